package sim_test

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// borrowers are the rivals of a run: teams that ask for hosts, and really take them down.
type borrowers struct {
	*run
	checker *sharing
}

func newBorrowers(r *run) *borrowers {
	b := &borrowers{r, &sharing{outside: r.outside}}
	r.outside.sharing = b.checker
	return b
}

func (r *borrowers) rank(s *events.Strategy) { s.Priority = pick(r.run, 0, 0, 0, 1, -1) }

func (r *borrowers) enter(storm events.Duration) {
	for range r.IntN(4) {
		r.changeBudget()
	}
	for range r.IntN(3) {
		r.within(storm, r.changeBudget)
	}
	// Requests come in bursts, so that they meet each other.
	for range r.IntN(4) {
		r.within(storm/2, func() {
			for range 1 + r.IntN(6) {
				r.within(10*events.Minute, r.ask)
			}
		})
	}
}

func (r *borrowers) someNames(most int) (names []string) {
	for range 1 + r.IntN(most) {
		if len(r.boxes) > 0 {
			names = append(names, pick(r.run, r.boxes...).name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *borrowers) changeBudget() {
	if r.hostile == 0 {
		return
	}
	b := &events.BudgetSpec{Name: pick(r.run, "b1", "b2", "b3"), Gone: r.oneIn(10)}
	switch r.IntN(6) {
	case 0:
		b.Deployment = pick(r.run, "a", "b", "pool")
	case 1:
		b.Selector = &events.Selector{MatchLabels: map[string]string{"zone": "x"}}
	case 2:
		b.Machines = r.someNames(3)
	case 3, 4:
		b.Per, b.MaxGroupsDown = "zone", pick[events.Amount](r.run, "", "1", "1", "2")
	}
	switch r.IntN(6) {
	case 0:
		b.Quorum = true
	case 1:
		b.MinUp = "1"
	case 2:
		b.MaxTaken, b.MaxDown = "1", pick[events.Amount](r.run, "", "3")
	default:
		b.MaxDown = pick[events.Amount](r.run, "1", "2", "3", "50%", "100%")
	}
	r.publish(b)
}

func (r *borrowers) ask() {
	names := r.someNames(pick(r.run, 1, 1, 3))
	if r.hostile == 0 || len(names) == 0 {
		return
	}
	request := &events.Request{ID: r.fresh("request"), Machines: names, Priority: pick(r.run, 0, 0, 0, 0, 1, -1), Expected: pick(r.run, 0, 5*events.Minute)}
	if r.oneIn(6) {
		request.Until = r.wall().Add(15 * events.Minute)
	}
	r.send(request)
	if r.oneIn(8) {
		r.within(20*events.Minute, func() { r.publish(&events.Return{ID: request.ID, IfWaiting: true}) })
	}
}

func (r *borrowers) hear(record *events.Record) {
	for i := range record.Decisions {
		if d := &record.Decisions[i]; d.Kind == events.Grant {
			r.within(r.pace(), func() { r.work(d.Request, d.Machines) })
		}
	}
}

// work takes the hosts down and brings them back, unless the borrower fails or dies.
func (r *borrowers) work(id string, names []string) {
	turn := func(status events.Status) {
		for _, name := range names {
			if b := r.findBox(name); b != nil {
				b.status = status
				r.showNode(b)
			}
		}
	}
	if r.oneIn(2) {
		turn(events.False)
	}
	r.within(r.pace()*4, func() {
		switch {
		case !r.mishap():
			turn(events.True)
			r.send(&events.Return{ID: id})
		case r.oneIn(2):
			r.send(&events.Return{ID: id, Failed: true})
			r.within(events.Hour, func() { turn(events.True) })
		default:
			r.within(events.Hour, func() { turn(events.True) }) // and nobody returns them
		}
	})
}

// tend does what the warnings and the waits ask of an operator, one thing at a time.
func (r *borrowers) tend() {
	for _, q := range r.checker.requests {
		if q.overdue && r.firstTime("return "+q.ID) {
			r.publish(pick[events.Event](r.run, &events.Return{ID: q.ID}, &events.Abandon{ID: q.ID}))
			return
		}
	}
	for _, h := range r.outside.hosts {
		if b := r.findBox(h.name); h.doubted && b != nil && b.nodeStatus() == events.True && r.firstTime(fmt.Sprint("report ", h.name, r.now)) {
			r.showNode(b)
			return
		}
	}
	// While anything is yet to happen by itself, waiting is all that is asked.
	if in, due := r.engine.Due(r.wall(), r.engineTime()); due && in <= 30*events.Minute {
		return
	}
	for _, s := range r.outside.specs {
		if s.wait != nil && r.unblock(s.wait) {
			return
		}
	}
	for _, q := range r.checker.requests {
		// A request that its fleet has shrunk under, or that a broken host keeps waiting, is given up.
		if q.wait != nil && !r.unblock(q.wait) && !q.inLine {
			r.publish(&events.Return{ID: q.ID})
		}
	}
}

// unblock frees a place whose host will never be back, or drops a budget that
// the fleet cannot meet. A budget that all is well with stays.
func (r *borrowers) unblock(wait *events.Reason) bool {
	for _, name := range r.checker.unreturned {
		if r.firstTime("free " + name) {
			r.publish(&events.Abandon{ID: name})
			return true
		}
	}
	spec := find(r.checker.budgets, func(b *events.BudgetSpec) bool { return b.Name == wait.Owner })
	if spec == nil || r.checker.mustPermit(spec) {
		return false
	}
	r.publish(&events.BudgetSpec{Name: spec.Name, Gone: true})
	return true
}

func (r *borrowers) shortfall() string {
	if all := r.checker.requests; len(all) > 0 {
		return fmt.Sprintf("%s is never over: %s", all[0].ID, value(events.JSON.Marshal(all[0].wait)))
	}
	return ""
}
