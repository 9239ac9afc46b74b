package engine

import (
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/health"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// touch is the state's watcher: it puts whatever a change bears on onto the agenda.
func (e *Engine) touch(c state.Change) {
	a := &e.agenda
	if (c.Of == state.OfMachine || c.Of == state.OfLedger) && e.state.Contested() && e.state.Fleet().MaxDisrupted > 0 {
		e.touchLimit(state.Limit{Kind: state.LimitCap}, false)
	}
	switch c.Of {
	case state.OfMachine:
		a.add(judgeMachine, c.Name)
		e.touchRequests(c.Name)
		cause := c.Event
		if cause.Seq != 0 && c.Before != nil && c.After != nil && c.Before.Phase() == c.After.Phase() {
			cause = events.ID{}
		}
		e.touchOwners(c.Before, cause)
		e.touchOwners(c.After, cause)
	case state.OfLedger:
		a.add(judgeMachine, c.Name)
		e.touchRequests(c.Name)
		e.touchOwners(e.state.Machine(c.Name), events.ID{})
	case state.OfRequest:
		a.add(answerRequest, c.Name)
	case state.OfDeployment:
		e.touchDeployment(c.Name, c.Event)
	case state.OfSpec:
		a.specs.ReplaceOrInsert(c.Name)
	case state.OfCheck:
		a.add(repair, c.Name)
	case state.OfGate:
		a.add(lapseGate, c.Name)
	case state.OfPolicy:
		a.policy = true
	case state.OfEverything:
		a.everything = true
	}
}

func (e *Engine) touchRequests(machine string) {
	for _, id := range e.state.RequestsFor(machine) {
		e.agenda.add(answerRequest, id)
	}
}

// touchLimit is the state's watcher of shared limits. One decision changes the same
// few many times over, so they are only noted here.
func (e *Engine) touchLimit(l state.Limit, trial bool) {
	const recent = 24
	if a := &e.agenda; trial {
		e.planner.LimitChanged(l, true, nil)
	} else if !slices.Contains(a.limits[max(len(a.limits)-recent, 0):], l) {
		a.limits = append(a.limits, l)
	}
}

// expandLimits wakes those who may be waiting for the limits that have changed.
func (e *Engine) expandLimits() {
	a := &e.agenda
	if len(a.limits) == 0 {
		return
	}
	wake := func(name string) { a.add(prepare, name) }
	for _, l := range a.limits {
		e.planner.LimitChanged(l, false, wake)
		e.lines.limitChanged(l)
		a.watchers.wake(l, a)
	}
	a.watchers.wake(state.Limit{}, a)
	if a.limits = a.limits[:0]; cap(a.limits) > 1024 {
		a.limits = nil // a change of budgets may have touched them all
	}
}

func (e *Engine) touchOwners(m *state.Machine, cause events.ID) {
	if m == nil {
		return
	}
	e.planner.MachineChanged(m)
	e.touchDeployment(m.Deployment, cause)
	e.touchDeployment(m.Pool(), cause)
	for _, v := range m.Verdicts {
		e.agenda.add(repair, v.Check)
		e.draft.noteCause(task{repair, v.Check}, cause)
	}
	if m.Op != nil {
		e.agenda.add(repair, m.Op.Check)
	}
}

func (e *Engine) touchDeployment(name string, cause events.ID) {
	if name == "" {
		return
	}
	e.agenda.add(prepare, name)
	e.draft.noteCause(task{advance, name}, cause)
	e.agenda.dependants.wake(name, &e.agenda)
	e.planner.DeploymentChanged(name)
	slots := state.Limit{Kind: state.LimitSlots, Name: name}
	if e.state.Contested() {
		e.touchLimit(slots, false)
		e.touchLimit(state.Limit{Kind: state.LimitFloor, Name: name}, false)
	} else {
		e.lines.limitChanged(slots)
	}
	// Those who found a free slot and then waited for something else have a new reason to wait.
	if e.foundSlot[name] != nil && !e.planner.Opens(view.Line{Demand: view.Demand{Limit: slots}, Until: view.Room}, state.Waiter{}) {
		e.foundSlot.wake(name, &e.agenda)
	}
}

// expand turns the agenda's shorthands into tasks.
func (e *Engine) expand() {
	a := &e.agenda
	if e.expandLimits(); a.everything {
		e.checks = health.NewIndex(e.state.Checks())
		for _, g := range e.state.Fleet().Gates {
			if g.Until != 0 {
				a.add(lapseGate, g.Name)
			}
		}
		for _, m := range e.state.Machines() {
			a.add(judgeMachine, m.Name)
		}
	}
	if a.everything || a.policy {
		for _, l := range e.state.Ledgers() {
			a.add(judgeMachine, l.Machine) // a place may have counted only against a budget or the cap
		}
		for _, r := range e.state.Requests() {
			a.add(answerRequest, r.Spec.ID)
		}
		e.planner.PolicyChanged()
		for _, d := range e.state.Deployments() {
			a.add(prepare, d.Name)
		}
		for _, c := range e.state.Checks() {
			a.add(repair, c.Spec.Name)
		}
	}
	a.everything, a.policy = false, false
	for a.specs.Len() > 0 {
		name, _ := a.specs.DeleteMin()
		e.expandSpec(name)
	}
}

// expandSpec looks again at every machine of a deployment or pool, and at all else that they belong to.
func (e *Engine) expandSpec(name string) {
	a, members := &e.agenda, e.state.Members(name)
	e.planner.SpecChanged(name)
	for member := range members.Names() {
		m := e.state.Machine(member)
		a.add(judgeMachine, member)
		a.add(prepare, m.Deployment)
		if e.touchRequests(member); e.state.Contested() {
			e.planner.MachineChanged(m) // the spec's labels may have moved it to other budgets
			a.add(prepare, m.Pool())
		}
		for _, v := range m.Verdicts {
			a.add(repair, v.Check) // the spec's zone label groups the check's machines
		}
	}
	// A place ends with the last spec that it counts against, and is overdue by that spec's timeout.
	if e.state.Deployment(name) == nil || e.state.Contested() {
		for _, l := range e.state.Ledgers() {
			a.add(judgeMachine, l.Machine)
		}
	}
}
