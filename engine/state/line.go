package state

import (
	"cmp"
	"math"
	"slices"
)

// A Waiter is a request, deployment or pool, with its standing among those that want machines.
type Waiter struct {
	Name     string
	Request  bool
	Priority int
	// Ticket rises with the time at which it began to wait. One that has none comes last.
	Ticket uint64
}

// Compare orders waiters by priority, then by age.
func (w Waiter) Compare(other Waiter) int {
	return cmp.Or(cmp.Compare(other.Priority, w.Priority), cmp.Compare(cmp.Or(w.Ticket, math.MaxUint64), cmp.Or(other.Ticket, math.MaxUint64)))
}

// Waiter returns the standing of a deployment or pool.
func (d *Deployment) Waiter() Waiter {
	return Waiter{Name: d.Name, Priority: d.Spec.Strategy.Priority, Ticket: d.Ticket}
}

// A waiter is in line for every limit that its machines would use. The first in
// line for a limit is also the first for each of its machines there. So only the
// first waiter of a machine needs a place in the lines of that machine's limits.

// wanted is a machine that someone is in line for.
type wanted struct {
	// waiters are in order. The first stands in lines, under key.
	waiters []Waiter
	lines   []*Tally
	key     Key
}

// WaitersFor returns, in order, those that are in line for a machine.
func (s *State) WaitersFor(machine string) []Waiter {
	if want := s.wanted[machine]; want != nil {
		return want.waiters
	}
	return nil
}

// FirstInLine returns who is first in line for the limit, if anyone is.
func (t *Tally) FirstInLine() (first Waiter, ok bool) { return t.first, len(t.wanted) > 0 }

// Wanted returns the machines under the limit that the first in line wants.
func (t *Tally) Wanted() []string { return t.wanted }

// findFirst follows a change in a line, and tells of it if the first in line or its machines have changed.
func (s *State) findFirst(t *Tally) {
	var first Waiter
	var machines []string
	for key := range t.line.All() {
		if machines == nil {
			first = s.wanted[key.Machine].waiters[0]
		} else if key.age != int64(first.Ticket) {
			break
		}
		machines = append(machines, key.Machine)
	}
	if first == t.first && slices.Equal(machines, t.wanted) {
		return
	}
	t.first, t.wanted = first, machines
	if s.notifyLimit(t.Limit); (t.Kind == LimitFloor || t.Kind == LimitSlots) && s.Deployment(t.Name) != nil {
		s.notify(OfDeployment, t.Name)
	}
}

func (s *State) nextTicket() uint64 {
	s.fleet.Tickets++
	return s.fleet.Tickets
}

// setInLine puts a waiter in line for a machine, or takes it out.
func (s *State) setInLine(w Waiter, machine string, in bool) {
	s.leaveLines(machine)
	want := ensure(s.wanted, machine)
	i, found := slices.BinarySearchFunc(want.waiters, w, Waiter.Compare)
	if in && !found {
		want.waiters = slices.Insert(want.waiters, i, w)
	} else if !in && found {
		want.waiters = slices.Delete(want.waiters, i, i+1)
	}
	if len(want.waiters) == 0 {
		delete(s.wanted, machine)
	}
	s.requeue(machine)
	s.notify(OfLedger, machine)
}

// requeue stands a machine's first waiter in the lines of the limits that taking it would use.
func (s *State) requeue(machine string) {
	want := s.wanted[machine]
	if want == nil {
		return
	}
	limits := s.limitsUsedBy(s.Machine(machine))
	if slices.EqualFunc(limits, want.lines, func(l Limit, t *Tally) bool { return l == t.Limit }) {
		return
	}
	s.leaveLines(machine)
	first := want.waiters[0]
	want.key = Key{Rank: int8(-first.Priority), age: int64(first.Ticket), Machine: machine}
	for _, l := range limits {
		t := s.ensureTally(l)
		t.users++
		t.line.add(want.key, s.freeNodes())
		want.lines = append(want.lines, t)
		s.findFirst(t)
	}
}

func (s *State) leaveLines(machine string) {
	want := s.wanted[machine]
	if want == nil {
		return
	}
	for _, t := range want.lines {
		t.users--
		t.line.remove(want.key)
		s.findFirst(t)
	}
	s.prune(want.lines...)
	want.lines = nil
}

func (s *State) limitsUsedBy(m *Machine) (limits []Limit) {
	if m == nil {
		return nil
	}
	if m.Serves() {
		limits = append(limits, Limit{Kind: LimitFloor, Name: m.Deployment})
	}
	u := s.UseOf(m.Name, m)
	felt := !u.Down || u.Works
	if felt && s.Ledger(m.Name).Place == nil {
		limits = append(limits, Limit{Kind: LimitCap})
	}
	if s.NeedsSlot(m) {
		limits = append(limits, Limit{Kind: LimitSlots, Name: m.Pool()})
	}
	if u.Member && felt {
		for _, group := range s.BudgetsOf(m.Name) {
			if limits = append(limits, group.Limit); group.IsRack() {
				limits = append(limits, group.Whole.Limit)
			}
		}
	}
	return limits
}

// queueRollout follows a change in the machine that a deployment or pool is in line for.
func (s *State) queueRollout(before, after *Deployment) {
	type want struct {
		Waiter
		machine string
	}
	of := func(d *Deployment) want {
		if d == nil || d.Wants == "" {
			return want{}
		}
		return want{d.Waiter(), d.Wants}
	}
	was, is := of(before), of(after)
	if was != is && was.machine != "" {
		s.setInLine(was.Waiter, was.machine, false)
	}
	if was != is && is.machine != "" {
		s.setInLine(is.Waiter, is.machine, true)
	}
}

// want notes the machine that a rollout is in line for, if any. It keeps its ticket until it leaves the line.
func (s *State) want(d *Deployment, machine string) {
	if d.Wants = machine; machine == "" {
		d.Ticket = 0
	} else if d.Ticket == 0 {
		d.Ticket = s.nextTicket()
	}
}
