package engine

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// touch is the state's watcher: it puts whatever a change bears on onto the agenda.
func (e *Engine) touch(c state.Change) {
	a := &e.agenda
	switch c.Of {
	case state.OfMachine:
		a.add(judgeMachine, c.Name)
		cause := c.Event
		if cause.Seq != 0 && c.Before != nil && c.After != nil && c.Before.Phase() == c.After.Phase() {
			cause = events.ID{}
		}
		e.touchOwners(c.Before, cause)
		e.touchOwners(c.After, cause)
	case state.OfDeployment:
		e.touchDeployment(c.Name, c.Event)
	case state.OfSpec:
		a.specs.ReplaceOrInsert(c.Name)
	case state.OfCheck:
		a.add(repair, c.Name)
	case state.OfPolicy:
		a.policy = true
	case state.OfEverything:
		a.everything = true
	}
}

func (e *Engine) touchOwners(m *state.Machine, cause events.ID) {
	if m == nil {
		return
	}
	e.touchDeployment(m.Deployment, cause)
	e.touchDeployment(m.Pool(), cause)
	for _, v := range m.Verdicts {
		e.agenda.add(repair, v.Check)
		e.draft.blame(task{repair, v.Check}, cause)
	}
	if m.Op != nil {
		e.agenda.add(repair, m.Op.Check)
	}
}

func (e *Engine) touchDeployment(name string, cause events.ID) {
	if name == "" {
		return
	}
	a := &e.agenda
	a.add(chooseSet, name)
	e.draft.blame(task{advance, name}, cause)
	if waiting := a.dependants[name]; waiting != nil {
		delete(a.dependants, name)
		waiting.Ascend(func(t task) bool { a.reconsider(t); return true })
	}
}

// expand turns the agenda's shorthands into tasks.
func (e *Engine) expand() {
	a := &e.agenda
	if a.everything {
		e.checks = indexChecks(e.state.Checks())
		for _, m := range e.state.Machines() {
			a.add(judgeMachine, m.Name)
		}
	}
	if a.everything || a.policy {
		for _, d := range e.state.Deployments() {
			a.add(chooseSet, d.Name)
		}
		for _, c := range e.state.Checks() {
			a.add(repair, c.Spec.Name)
		}
	}
	a.everything, a.policy = false, false
	for a.specs.Len() > 0 {
		name, _ := a.specs.DeleteMin()
		for member := range e.state.Members(name).Names() {
			a.add(judgeMachine, member)
			for _, v := range e.state.Machine(member).Verdicts {
				a.add(repair, v.Check) // the spec's zone label groups the check's machines
			}
		}
	}
}

// work runs tasks until none has anything to do or the record is full.
func (e *Engine) work() {
	a := &e.agenda
	a.engineTimers.fire(int64(e.now()), a.reconsider)
	a.wallTimers.fire(int64(e.wall()), a.reconsider)
	for !e.draft.full() {
		e.expand()
		t, ok := a.tasks.Min()
		switch {
		case (!ok || t.job >= explainDeployment) && a.contenders.Len() > 0 && e.fleetHasRoom():
			c, _ := a.contenders.Min()
			a.withdrawContender(c.name)
			e.decide(e.advance(c.name, true))
		case !ok:
			return
		default:
			a.removeFirst()
			e.run(t)
		}
	}
}

// run does one task. After a decision its subject starts again from its first
// job; without one, it moves on to its next.
func (e *Engine) run(t task) {
	a := &e.agenda
	a.engineTimers.begin()
	a.wallTimers.begin()
	var d *events.Decision
	next := t.job
	switch t.job {
	case judgeMachine:
		d = e.judgeMachine(t.name)
	case chooseSet:
		a.withdrawContender(t.name)
		d, next = e.chooseSet(t.name), advance
	case repair:
		d, next = e.repair(t.name), explainCheck
	case advance:
		d, next = e.advance(t.name, false), explainDeployment
	case explainDeployment:
		d = e.explainDeployment(t.name)
	case explainCheck:
		d = e.explainCheck(t.name)
	}
	a.engineTimers.end(t)
	a.wallTimers.end(t)
	if d != nil {
		a.reconsider(t)
		e.decide(d)
	} else if next != t.job {
		a.add(next, t.name)
	}
}
