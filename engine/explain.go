package engine

import (
	"reflect"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Unfinished work always has a recorded wait. A wait is recorded when it
// changes, and only once nothing more can be done.

const maxHolders = 8

func (e *Engine) explainDeployment(name string) *events.Decision {
	dep := e.state.Deployment(name)
	if dep == nil {
		return nil
	}
	var d events.Decision
	if dep.Spec.Shadow {
		d = e.advise(func() *events.Decision {
			p := e.newPlan(e.state.Deployment(name), advising)
			if next := p.chooseSet(); next != nil {
				return next
			}
			return p.next()
		})
	}
	if d.Advice == nil {
		p := e.newPlan(dep, forReal)
		if dep.Spec.Shadow {
			p.mode = advising
		}
		p.next()
		d = waitDecision(p.wait())
	}
	d.Deployment, d.Set = name, dep.Current
	return ifNews(dep.Outlook, &d)
}

func (e *Engine) explainCheck(name string) *events.Decision {
	c := e.state.Check(name)
	if c == nil {
		return nil
	}
	var d events.Decision
	t := e.newTriage(c, forReal)
	if c.Spec.Shadow {
		t.mode = advising
		d = e.advise(func() *events.Decision { return e.newTriage(c, advising).next() })
	}
	if d.Advice == nil {
		t = e.newTriage(c, t.mode)
		t.next()
		d = waitDecision(t.wait())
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
		return x.Machine == y.Machine && x.Phase == y.Phase && x.Command == y.Command && x.HeldBy == y.HeldBy
	}
	return a.Code == b.Code && a.Count == b.Count && a.Limit == b.Limit && a.Stage == b.Stage &&
		a.Name == b.Name && a.Text == b.Text && a.Timeout == b.Timeout && a.Holding == b.Holding && a.Stalled == b.Stalled &&
		(a.Code != events.WindowClosed || a.Until == b.Until) && (a.Code != events.Soaking || (a.Until == 0) == (b.Until == 0)) &&
		sameValue(a.Budget, b.Budget) && sameValue(a.Slots, b.Slots) && sameValue(a.Health, b.Health) &&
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
	case p.d.Halt != nil && (r == nil || r.Stalled && p.d.Halt.Return == ""):
		r = p.haltWait()
	case r != nil:
	case p.settled():
		return nil
	case p.stop != nil && (p.d.Current == "" || p.budget.Machines < p.budget.Replicas):
		r = p.stop
	default:
		r = &events.Reason{Code: events.Settling, Stalled: true}
	}
	wait := p.complete(*r)
	p.nameHolders(&wait)
	return &wait
}

// nameHolders lists the machines that hold the budget, most telling first.
func (p *plan) nameHolders(r *events.Reason) {
	if p.d.Pool {
		nodes := p.members.Nodes()
		p.addHolders(r, &nodes.Holders)
		if r.Code == events.Untakeable {
			p.addHolders(r, &nodes.Candidates)
		}
		return
	}
	sets := append([]*state.SetMembers{p.current}, p.old...)
	classes := []state.Class{state.Down, state.Updating, state.Ordered, state.Doomed, state.Leaving}
	switch r.Code {
	case events.AtCeiling:
		slices.Reverse(classes)
	case events.UnknownSet:
		sets, classes = []*state.SetMembers{p.members.Set(r.Name)}, append(classes, state.Serving)
	}
	for _, class := range classes {
		for _, set := range sets {
			p.addHolders(r, &set.By[class])
		}
	}
	if r.Code == events.Untakeable || r.Code == events.AwaitingDeletion {
		if len(p.old) > 0 {
			sets = p.old
		}
		for _, set := range sets {
			p.addHolders(r, &set.By[state.Serving])
		}
	}
}

func (t *triage) wait() *events.Reason {
	if t.blocked == nil {
		return nil
	}
	wait := t.complete(*t.blocked)
	switch wait.Code {
	case events.TooManyUnhealthy, events.TooFewUnhealthy:
		t.addHolders(&wait, &t.coverage.Unhealthy)
		t.addHolders(&wait, &t.coverage.Undecided)
	case events.RepairsInFlight:
		t.addHolders(&wait, &t.coverage.InFlight)
	default:
		t.addHolders(&wait, &t.coverage.Untreated)
	}
	return &wait
}

func (e *Engine) addHolders(r *events.Reason, q *state.Queue) {
	r.Holding += q.Len()
	for key := range q.All() {
		if len(r.Holders) == maxHolders {
			return
		}
		h := e.state.Machine(key.Machine).Holder()
		h.Message = clip(h.Message, 160)
		r.Holders = append(r.Holders, h)
	}
}
