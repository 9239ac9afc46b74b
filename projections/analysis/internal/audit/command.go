package audit

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A command has started once its claim is granted, or once a result or a report shows
// work on it. From then on its machine is down, whatever was last reported of it.

// A command is the one that is open for a machine.
type command struct {
	id      string
	kind    events.DecisionKind
	purpose events.Code
	// owner is the deployment or pool that ordered it, and to the set or config of an update.
	owner, to string
	inPool    bool

	started bool
	// withdrawn and refused mean that its worker was told not to run it, or not yet.
	withdrawn, refused bool
	// begun means that reports show work on it, and shown that they show the update done.
	begun, shown bool
	// answered means that its worker has said how it ended, or is no longer expected to.
	answered bool
	failed   bool
	// noEffect means that it is going to end without having changed anything.
	noEffect bool
	// broken lists what it has been found to break, so that a second claim adds no second breach.
	broken []string
}

// Hindsight is what only the end of a command tells about its beginning. It maps a command's ID to that.
type hindsight map[string]ending

type ending int

const (
	// endedWithoutEffect is for a command that started and changed nothing, so it was no downtime.
	endedWithoutEffect ending = iota + 1
	// ranUnclaimed is for one whose worker made no claim. It may have begun at once, and is taken to have.
	ranUnclaimed
	// ranAgainstOrders is for a deletion that its worker was told not to run, and owned up to after the machine had gone.
	ranAgainstOrders
)

func (a *auditor) open(m *machine, c *command) {
	if m.command != nil {
		delete(a.commands, m.command.id)
	}
	c.noEffect = a.known[c.id] == endedWithoutEffect
	m.command, a.commands[c.id] = c, m
}

// resumeCommand is for a command that was issued before the part of history that is audited.
func (a *auditor) resumeCommand(m *machine, op *state.Operation) {
	c := &command{
		id: op.ID, kind: op.Kind, purpose: op.Reason, owner: op.Deployment, to: op.To, inPool: op.InPool,
		withdrawn: op.Withdrawing, refused: op.Deferred != "", begun: op.Underway || op.Shown, shown: op.Shown,
		answered: op.Overdue || op.Outcome != "" && op.Outcome != events.Started,
	}
	c.started = c.begun || op.Outcome != "" && !c.withdrawn || a.known[c.id] == ranUnclaimed
	a.open(m, c)
}

// hearDecision takes in a decision before the fold does.
func (a *auditor) hearDecision(d *events.Decision) {
	switch d.Kind {
	case events.CreateMachine, events.DeleteMachine, events.UpdateMachine, events.RepairMachine:
		a.issue(d)
	case events.Grant:
		a.lend(d.Request, d.Machines)
	case events.ExcludeMachine, events.IncludeMachine:
		a.setAside(a.machine(d.Machine), d.Kind == events.ExcludeMachine)
	case events.EndHold:
		// A hold that has run out stays over, even if the wall clock is then set back.
		if m := a.machines[d.Machine]; m != nil && !m.heldAt(a.now()) {
			m.hold = nil
		}
	case events.MarkFailed:
		if m := a.machines[d.Machine]; m != nil && m.stored != nil && m.stored.Updated != nil {
			m.miss(m.stored.Updated.InPool, m.stored.Updated.To)
		}
	case events.Judge:
		if m := a.machines[d.Machine]; m != nil && m.failed == events.RepairMachine && d.Verdict == events.Healthy {
			m.failed = ""
		}
	default:
		if m := a.commands[d.Command]; m != nil {
			a.follow(m, d)
		}
	}
}

func (a *auditor) issue(d *events.Decision) {
	c := &command{id: d.ID, kind: d.Kind, purpose: d.Reason.Code, owner: d.Deployment, to: d.Set}
	if d.Effect != nil {
		c.purpose = d.Effect.Purpose
	}
	if owner := a.state.Deployment(d.Deployment); owner != nil {
		c.inPool = owner.Pool && d.Kind == events.UpdateMachine
	}
	m := a.machine(d.Machine)
	if a.open(m, c); a.known[c.id] == ranUnclaimed {
		a.start(m)
	}
}

// follow takes in a decision on a machine's open command.
func (a *auditor) follow(m *machine, d *events.Decision) {
	switch c := m.command; d.Kind {
	case events.Start:
		a.start(m)
	case events.Defer:
		c.refused = true
	case events.WithdrawCommand:
		c.withdrawn = true
	case events.Alarm:
		c.answered = true
	case events.Settle:
		a.settle(m, d)
	}
}

// hearResult takes in a worker's word, even one that the engine passed over as late or repeated.
func (a *auditor) hearResult(r *events.Result) {
	m := a.commands[r.Command]
	if m == nil {
		a.hearLateResult(r)
		return
	}
	switch c := m.command; r.Outcome {
	case events.Started:
		a.hearClaim(m)
	case events.Done, events.Failed, events.OutcomeUnknown:
		a.seeWork(m)
		if c.answered = true; r.Outcome == events.Failed && !c.failed {
			c.failed = true
			a.fail(m, c)
		}
	}
}

// hearLateResult is for a command that the engine has settled already.
func (a *auditor) hearLateResult(r *events.Result) {
	late, awaited := a.unanswered[r.Command]
	if !awaited || r.Outcome == events.Started {
		return
	}
	delete(a.unanswered, r.Command)
	switch m := late.machine; {
	case r.Outcome != events.Done:
	case late.kind == events.DeleteMachine:
		a.learnt[r.Command] = ranAgainstOrders
	case m.failed == events.RepairMachine:
		m.failed = ""
		a.recount(m)
	}
}

// An unanswered command was settled before its worker was heard from.
type unanswered struct {
	kind    events.DecisionKind
	machine *machine
}

func (a *auditor) hearClaim(m *machine) {
	if m.stored == nil || m.stored.Op == nil {
		return
	}
	c, op := m.command, m.stored.Op
	control := a.state.ControlOf(op)
	switch {
	case c.withdrawn || control.Shadow || a.state.Freeze(control) != nil:
		c.refused = true
	// Rules 1 recorded no answer to a claim. They granted every other one, and every repeat.
	case a.rules < 2 && (op.Outcome == "" || op.Outcome == events.Started):
		a.start(m)
	}
}

// seeWork is for any sign that a command is being carried out.
func (a *auditor) seeWork(m *machine) {
	c := m.command
	if !c.started && c.kind != events.CreateMachine {
		if !c.withdrawn && !c.refused {
			a.learnt[c.id] = ranUnclaimed
		}
		a.start(m)
		a.sample() // the same report may show the machine back
	}
	c.begun = true
}

func (a *auditor) fail(m *machine, c *command) {
	if c.kind == events.CreateMachine || m.stored == nil {
		return
	}
	m.failed = c.kind
	a.recount(m)
	if g := a.group(m.stored.Group()); g != nil {
		a.note("failure", g, m.name, "The %s of %s failed, so it counts as down until it is reported ready. That left %d available.", words.Work(c.kind), words.Short(m.name), g.available)
	}
}

func (a *auditor) settle(m *machine, d *events.Decision) {
	c := m.command
	switch d.Outcome {
	case events.FailedNoEffect, events.Withdrawn:
		if c.started && c.kind != events.CreateMachine {
			a.learnt[c.id] = endedWithoutEffect
		}
	case events.Done:
		if c.kind == events.UpdateMachine {
			m.miss(c.inPool, "")
		} else if c.kind == events.DeleteMachine && !c.started {
			a.unanswered[c.id] = unanswered{c.kind, m}
		}
		// A machine may look healthy while its worker has yet to reboot it.
		if c.kind == events.RepairMachine && c.started && !c.answered {
			m.failed, a.unanswered[c.id] = c.kind, unanswered{c.kind, m}
		} else if c.kind != events.RepairMachine || m.failed == events.RepairMachine {
			m.failed = ""
		}
	default:
		if d.Effect != nil && d.Effect.Rests {
			break
		}
		if c.kind == events.UpdateMachine {
			m.miss(c.inPool, c.to)
		}
		// Nobody knows how far a worker got with an update that was cut short. Only
		// in a pool is abandoning it also the operator's word that its slot is free.
		if d.Outcome != events.Failed && m.busyWith(events.UpdateMachine) && (!c.inPool || d.Outcome != events.Abandoned) {
			m.failed = c.kind
		}
	}
	a.close(m)
}

func (a *auditor) close(m *machine) {
	if m.command != nil {
		delete(a.commands, m.command.id)
		m.command = nil
	}
}
