package state

import (
	"cmp"
	"iter"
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
func (s *State) WaitersFor(machine string) []Waiter { return edit(s.wanted[machine]).waiters }

// FirstInLine returns who is first in line for a limit, and yields the machines that it wants there.
func (s *State) FirstInLine(t *Tally) (first Waiter, machines iter.Seq[string], ok bool) {
	head, ok := t.line.First()
	if !ok {
		return Waiter{}, nil, false
	}
	return s.wanted[head.Machine].waiters[0], func(yield func(string) bool) {
		for key := range t.line.All() {
			if key.age != head.age || !yield(key.Machine) {
				return
			}
		}
	}, true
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
		s.notifyLine(l)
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
		s.notifyLine(t.Limit)
	}
	s.prune(want.lines...)
	want.lines = nil
}

func (s *State) limitsUsedBy(m *Machine) (limits []Limit) {
	if m == nil {
		return nil
	}
	if m.Serves() {
		limits = append(limits, Limit{Kind: LimitCap}, Limit{Kind: LimitFloor, Name: m.Deployment})
	}
	if s.NeedsSlot(m) {
		limits = append(limits, Limit{Kind: LimitSlots, Name: m.Pool()})
	}
	if u := s.UseOf(m.Name, m); u.Member && !u.Down {
		for _, group := range s.BudgetsOf(m.Name) {
			if limits = append(limits, group.Limit); group.IsRack() {
				limits = append(limits, group.Whole.Limit)
			}
		}
	}
	return limits
}

// notifyLine tells of a change in who waits for a limit.
func (s *State) notifyLine(l Limit) {
	if s.notifyLimit(l); (l.Kind == LimitFloor || l.Kind == LimitSlots) && s.Deployment(l.Name) != nil {
		s.notify(OfDeployment, l.Name)
	}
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
