package engine

import (
	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/internal/health"
	"github.com/foldout-dev/foldout/engine/internal/propose"
	"github.com/foldout-dev/foldout/engine/internal/settle"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// work runs tasks until none has anything to do or the record is full.
func (e *Engine) work() {
	a := &e.agenda
	e.lines.sweep()
	a.engineTimers.fire(int64(e.view.Now), a.reconsider)
	a.wallTimers.fire(int64(e.view.Wall), a.reconsider)
	for !e.draft.full() {
		e.expand()
		t, found := a.first(e.shares.from)
		if !found || t.job >= explainDeployment {
			if first, ok := e.lines.first(e.planner.Opens); ok {
				e.run(first.task(), true)
				continue
			}
		}
		if found {
			a.remove(t)
			e.run(t, e.isNext(t))
		} else if !e.renewShares() {
			return
		}
	}
	e.draft.record.LastTurn = e.shares.last
	for _, name := range e.shares.unfinished() {
		e.view.Begin(events.ID{})
		e.decide(e.planner.ExplainUnfinished(name))
	}
	e.renewShares()
}

// isNext reports whether a rollout or a request would get the very next turn, so
// that it need not be planned once to queue for that and once more to act.
func (e *Engine) isNext(t task) bool {
	if t.job != advance && t.job != answerRequest || !e.state.Contested() {
		return false
	}
	if other, found := e.agenda.first(""); found && other.job < explainDeployment {
		return false
	}
	c, exists := e.contender(t)
	e.lines.leave(t)
	first, open := e.lines.first(e.planner.Opens)
	return exists && (!open || c.less(first))
}

// renewShares wakes those that rest, and reports whether there were any.
func (e *Engine) renewShares() bool {
	resting := e.shares.unfinished()
	for _, name := range resting {
		e.agenda.add(prepare, name)
	}
	clear(e.shares.used)
	return len(resting) > 0
}

// run does one task. After a decision its subject starts again from its first
// job; without one, it moves on to its next.
func (e *Engine) run(t task, hasTurn bool) {
	switch t.job {
	case prepare, advance:
		e.lines.leave(task{advance, t.name})
	case answerRequest:
		e.lines.leave(t)
	}
	if (t.job == advance || t.job == explainDeployment) && e.shares.resting(t.name) {
		return
	}
	e.view.Begin(e.causeOf(t))
	d, next := e.perform(t, hasTurn)
	e.noteNeeds(t)
	if d == nil {
		if next != t.job {
			e.agenda.add(next, t.name)
		}
		return
	}
	e.agenda.reconsider(t)
	before := e.draft.bytes
	if e.decide(d); t.job == advance {
		e.shares.spend(t.name, e.draft.bytes-before)
	}
}

// perform returns a task's decision, if any, and the job that follows it.
func (e *Engine) perform(t task, hasTurn bool) (*events.Decision, job) {
	switch t.job {
	case lapseGate:
		return gate.Lapse(&e.view, t.name), t.job
	case judgeMachine:
		m := e.state.Machine(t.name)
		if m != nil && m.Op != nil && m.Op.Asks() {
			return e.judgeMachine(t.name, m), answerClaim
		}
		return e.judgeMachine(t.name, m), t.job
	case prepare:
		return e.planner.Prepare(t.name), advance
	case answerClaim:
		return e.planner.Answer(t.name), t.job
	case repair:
		return e.planner.Repair(t.name), explainCheck
	case advance:
		return e.planner.Advance(t.name, hasTurn), explainDeployment
	case answerRequest:
		return e.planner.Request(t.name, hasTurn), t.job
	case explainDeployment:
		delete(e.shares.rested, t.name)
		return e.planner.Explain(t.name), t.job
	default:
		return e.planner.ExplainCheck(t.name), t.job
	}
}

// judgeMachine returns the next judgement on a name, and on its machine if there is one.
func (e *Engine) judgeMachine(name string, m *state.Machine) *events.Decision {
	ledger := e.state.Ledger(name)
	for _, rule := range [...]func(*view.View, *state.Ledger) *events.Decision{health.JudgeLoss, settle.Unsettled, settle.Place} {
		if d := rule(&e.view, ledger); d != nil {
			return d
		}
	}
	if m == nil {
		return nil
	}
	if op := m.Op; op != nil && op.Deployment != m.Deployment && op.Deployment != m.Pool() {
		e.view.DependOn(op.Deployment) // the machine has left the spec that ordered its command
	}
	for _, rule := range [...]func(*view.View, *state.Machine) *events.Decision{
		settle.Command, settle.Alarm, settle.EndHold, settle.Retry, health.MarkAvailable, health.MarkFailed,
		propose.Spare, propose.AcceptRemoval, e.checks.Judge, health.Postpone, propose.Include, propose.WithdrawForMachine,
	} {
		if d := rule(&e.view, m); d != nil {
			return d
		}
	}
	return nil
}

// causeOf returns the last event of this record that mattered to a task's deployment or check.
func (e *Engine) causeOf(t task) events.ID {
	switch t.job {
	case lapseGate, judgeMachine, answerClaim, answerRequest:
		return events.ID{}
	case repair, explainCheck:
		return e.draft.causes[task{repair, t.name}]
	}
	return e.draft.causes[task{advance, t.name}]
}

// noteNeeds arranges for a task to run again when what it has looked at changes.
func (e *Engine) noteNeeds(t task) {
	if t.job == answerClaim {
		return // a claim is answered at once, and for good
	}
	a, needs := &e.agenda, &e.view.Needs
	a.engineTimers.set(t, int64(needs.Instant))
	a.wallTimers.set(t, int64(needs.Time))
	for _, name := range needs.Others {
		a.dependants.add(name, t)
	}
	for _, pool := range needs.FreeSlots {
		e.foundSlot.add(pool, t)
	}
	for _, l := range needs.Limits {
		a.watchers.add(l, t)
	}
	if needs.AnyLimit {
		a.watchers.add(state.Limit{}, t)
	}
	if len(needs.Lines) == 0 || t.job != advance && t.job != explainDeployment && t.job != answerRequest {
		return
	}
	if t.job == answerRequest || !e.state.Deployment(t.name).Spec.Shadow {
		c, _ := e.contender(t)
		e.lines.join(c, needs.Lines)
		return
	}
	// Advice reserves nothing, so a shadowed deployment cannot wait in line.
	for _, line := range needs.Lines {
		if line.Kind == state.LimitSlots {
			a.dependants.add(line.Name, t)
		} else {
			a.watchers.add(state.Limit{}, t)
		}
	}
}

// contender returns the standing of a task's request, deployment or pool, if that exists.
func (e *Engine) contender(t task) (c contender, exists bool) {
	if t.job == answerRequest {
		r := e.state.Request(t.name)
		if r != nil {
			c.Waiter = r.Waiter()
		}
		return c, r != nil
	}
	d := e.state.Deployment(t.name)
	if d == nil {
		return c, false
	}
	c = contender{Waiter: d.Waiter(), taking: e.state.Members(d.Name).Taking}
	if len(d.Takes) > 0 {
		c.lastTake = d.Takes[len(d.Takes)-1]
	}
	return c, true
}
