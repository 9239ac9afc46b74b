package propose

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Unfinished work always has a recorded wait. A wait is recorded when it
// changes, and only once nothing more can be done.

const (
	maxHolders         = 8
	holderMessageBytes = 160
)

// Explain records what a deployment or pool waits for or, in shadow mode, what foldout would do.
func (pl *Planner) Explain(name string) *events.Decision {
	p := pl.plan(name, queueing)
	if p == nil {
		return nil
	}
	var d events.Decision
	if p.D.Spec.Shadow {
		d = pl.advise(func() *events.Decision {
			trial := pl.plan(name, advising)
			if next := trial.chooseSet(); next != nil {
				return next
			}
			return trial.next()
		})
		p = pl.plan(name, advising) // the trial may have rebuilt the indexes
	}
	if d.Advice == nil {
		p.next()
		d = waitDecision(p.wait())
		d.Effect = p.ProgressClock(&d.Reason)
	}
	d.Deployment, d.Set = name, p.D.Current
	if p.Outdated == 0 && p.refusedChoice == nil {
		pl.searches.forget(name)
	}
	wants := ""
	if d.Kind == events.Wait && !p.D.Spec.Shadow {
		if wants = p.wants(); wants != "" {
			d.Effect = cmp.Or(d.Effect, &events.Effect{})
			d.Effect.Wants = wants
		}
	}
	if wants != p.D.Wants {
		return &d
	}
	return ifNews(p.D.Outlook, &d)
}

// ExplainUnfinished records that a deployment or pool has more commands coming than fit this record.
func (pl *Planner) ExplainUnfinished(name string) *events.Decision {
	p := pl.plan(name, queueing)
	return ifNews(p.D.Outlook, p.Decision(events.Wait, p.D.Current, events.Reason{Code: events.Planning}))
}

// ExplainCheck is Explain for a health check.
func (pl *Planner) ExplainCheck(name string) *events.Decision {
	c := pl.view.State.Check(name)
	if c == nil {
		return nil
	}
	var d events.Decision
	mode := onTurn
	if c.Spec.Shadow {
		mode = advising
		d = pl.advise(func() *events.Decision { return pl.repairPlan(c, advising).next() })
	}
	if d.Advice == nil {
		r := pl.repairPlan(c, mode)
		r.next()
		d = waitDecision(r.wait())
	}
	d.Check = name
	return ifNews(c.Outlook, &d)
}

func waitDecision(wait *events.Reason) events.Decision {
	if wait == nil {
		return events.Decision{Kind: events.EndWait, Reason: events.Reason{Code: events.Complete}}
	}
	return events.Decision{Kind: events.Wait, Reason: *wait}
}

// ifNews returns d unless it repeats what was last recorded.
func ifNews(last state.Outlook, d *events.Decision) *events.Decision {
	switch {
	case last.Wait == nil && d.Kind == events.EndWait:
		return nil
	case last.Wait != nil && d.Kind == events.Wait && last.Advice == nil && sameWait(last.Wait, &d.Reason):
		return nil
	case last.Advice != nil && d.Kind == events.Advise && last.Wait.Code == d.Reason.Code && sameAdvice(last.Advice, d.Advice):
		return nil
	}
	return d
}

// sameWait leaves out what merely drifts: times worked out from engine time,
// messages, and the events that happened to come last. A soak that has lost its
// end was stopped, so the next is another.
func sameWait(a, b *events.Reason) bool {
	sameHolder := func(x, y events.Holder) bool {
		return x.Machine == y.Machine && x.Phase == y.Phase && x.Command == y.Command && x.HeldBy == y.HeldBy && x.Deferred == y.Deferred
	}
	return limits.Same(a, b) && (a.Machine != "" || a.Count == b.Count && a.Limit == b.Limit && a.Name == b.Name) &&
		a.Stage == b.Stage && a.Timeout == b.Timeout && a.Holding == b.Holding && a.Stalled == b.Stalled &&
		(a.Code != events.WindowClosed || a.Until == b.Until) && (a.Code != events.Soaking || (a.Until == 0) == (b.Until == 0)) &&
		sameValue(a.Budget, b.Budget) && sameValue(a.Slots, b.Slots) && sameValue(a.Health, b.Health) &&
		a.Refused == b.Refused && slices.Equal(a.Refusals, b.Refusals) &&
		slices.EqualFunc(a.Holders, b.Holders, sameHolder)
}

func sameAdvice(a, b *events.Advice) bool {
	x, y := *a, *b
	x.NewSet, y.NewSet = nil, nil
	return (a.NewSet == nil) == (b.NewSet == nil) && reflect.DeepEqual(x, y)
}

func sameValue[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

// wait returns what a deployment that can do nothing more is waiting for, or nil.
func (p *plan) wait() *events.Reason {
	r := p.blocked
	switch {
	case p.D.Halt != nil && (r == nil || r.Stalled):
		r = p.HaltWait()
		r.Stalled = p.D.Halt.Return != "" && !p.Settled // the way back waits for machines
	case r != nil:
	case p.Settled:
		return nil
	case p.closed != nil && (p.D.Current == "" || p.Budget.Machines < p.Budget.Replicas):
		r = p.closed
	default:
		r = &events.Reason{Code: events.Settling, Stalled: true}
	}
	wait := p.Complete(*r)
	// A loan says nothing against the template, so it must not run the progress deadline.
	if p.State.Contested() && p.Proven+p.Lent >= p.Aimed && p.Members.Borrowed+p.Members.Away > 0 {
		wait.Stalled = false
	}
	// Nor does a host that was down before the rollout came to it, which nothing will replace.
	if p.D.InPlace() && p.Proven+p.Lent >= p.Aimed && (wait.Code == events.MembersDown || wait.Code == events.AtFloor) {
		wait.Stalled = false
	}
	p.nameHolders(&wait)
	return &wait
}

// nameHolders lists the machines that hold the budget, most telling first.
func (p *plan) nameHolders(r *events.Reason) {
	if p.D.Pool {
		nodes := p.Members.Nodes()
		addHolders(p.State, r, &nodes.Missing)
		addHolders(p.State, r, &nodes.Holders)
		if r.Code == events.Untakeable {
			addHolders(p.State, r, nodes.Next())
		}
		return
	}
	if p.Members.Away > 0 || p.D.InPlace() {
		addHolders(p.State, r, &p.Members.Missing)
	}
	sets := append([]*state.SetMembers{p.Current}, p.Old...)
	classes := []state.Class{state.Down, state.Updating, state.Ordered, state.Doomed, state.Leaving}
	switch r.Code {
	case events.AtCeiling:
		slices.Reverse(classes)
	case events.UnknownSet:
		sets, classes = []*state.SetMembers{p.Members.Set(r.Name)}, append(classes, state.Serving)
	}
	for _, class := range classes {
		for _, set := range sets {
			addHolders(p.State, r, &set.By[class])
		}
	}
	if r.Code == events.Untakeable || r.Code == events.AwaitingDeletion {
		if len(p.Old) > 0 {
			sets = p.Old
		}
		for _, set := range sets {
			addHolders(p.State, r, &set.By[state.Serving])
		}
	}
}

func (p *repairPlan) wait() *events.Reason {
	if p.blocked == nil {
		return nil
	}
	wait := p.complete(*p.blocked)
	switch wait.Code {
	case events.TooManyUnhealthy, events.TooFewUnhealthy:
		addHolders(p.State, &wait, &p.coverage.Unhealthy)
		addHolders(p.State, &wait, &p.coverage.Undecided)
	case events.RepairsInFlight:
		addHolders(p.State, &wait, &p.coverage.InFlight)
		addHolders(p.State, &wait, &p.coverage.Elsewhere)
	default:
		addHolders(p.State, &wait, &p.coverage.Untreated)
	}
	return &wait
}

func addHolders(s *state.State, r *events.Reason, q *state.Queue) {
	left := q.Len() - q.Outside()
	r.Holding += left
	for key := range q.All() {
		if left--; left < 0 || len(r.Holders) == maxHolders {
			return
		}
		h := s.Holder(key.Machine)
		h.Message = view.Clip(h.Message, holderMessageBytes)
		r.Holders = append(r.Holders, h)
	}
}
