package engine

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A command is open until it is settled, and keeps its budget until then. A
// timeout raises an alarm and frees nothing.

const (
	defaultCommandTimeout = 30 * events.Minute
	firstBackoff          = 10 * events.Second
	longestBackoff        = 10 * events.Minute
)

// backoff doubles from first with each failure in a row.
func backoff(first, longest events.Duration, failures int) events.Duration {
	return min(first<<min(max(failures-1, 0), 16), longest)
}

// machineRules are the judgements on one machine, in the order they are tried.
var machineRules = []func(*Engine, *state.Machine) *events.Decision{
	(*Engine).settle,
	(*Engine).raiseAlarm,
	(*Engine).markAvailable,
	(*Engine).endHold,
	(*Engine).retry,
	(*Engine).acceptRemoval,
	(*Engine).judgeHealth,
	(*Engine).postponeRepair,
	(*Engine).withdrawForMachine,
}

// judgeMachine returns the next judgement on a machine, if one is due.
func (e *Engine) judgeMachine(name string) *events.Decision {
	m := e.state.Machine(name)
	if m == nil {
		return nil
	}
	for _, rule := range machineRules {
		if d := rule(e, m); d != nil {
			return d
		}
	}
	return nil
}

func about(m *state.Machine, kind events.DecisionKind, reason events.Reason) *events.Decision {
	return &events.Decision{Kind: kind, Deployment: m.Group(), Set: m.Set, Machine: m.Name, Reason: reason}
}

func aboutCommand(m *state.Machine, kind events.DecisionKind, reason events.Reason) *events.Decision {
	d := about(m, kind, reason)
	d.Deployment, d.Check, d.Command = m.Op.Deployment, m.Op.Check, m.Op.ID
	return d
}

func settlement(m *state.Machine, outcome events.Outcome, reason events.Reason) *events.Decision {
	reason.Name = string(m.Op.Kind)
	d := aboutCommand(m, events.Settle, reason)
	d.Outcome = outcome
	return d
}

func (e *Engine) settle(m *state.Machine) *events.Decision {
	op := m.Op
	if op == nil {
		return nil
	}
	gone := m.Reported().Gone || m.Host == nil && m.Deployment == "" && m.Node.Gone
	switch {
	case gone && op.Kind == events.DeleteMachine:
		return settlement(m, events.Done, observed(m))
	case gone:
		return settlement(m, events.Superseded, observed(m))
	case op.Outcome == events.Failed || op.Degraded:
		return e.failure(m, events.Failed)
	case achieved(m):
		return settlement(m, events.Done, observed(m))
	case op.Outcome == events.FailedNoEffect:
		return e.failure(m, events.FailedNoEffect)
	case op.Outcome == events.Withdrawn, op.Outcome == events.Done && op.Kind == events.RepairMachine:
		return settlement(m, op.Outcome, events.Reason{Code: events.Reported, Events: trail(op.Result)})
	case op.Abandoned != nil:
		note := op.Abandoned
		return settlement(m, events.Abandoned, events.Reason{Code: events.GivenUp, By: note.By, Text: clip(note.Text, 240), Events: trail(note.Event)})
	}
	return nil
}

// achieved reports whether a machine that still exists shows what its command asked for.
func achieved(m *state.Machine) bool {
	switch op := m.Op; {
	case op.Kind == events.RepairMachine:
		// Before a worker has started, recovery is grounds for withdrawal instead.
		return op.Outcome != "" && m.Verdict(op.Check).Verdict == events.Healthy
	case op.Kind == events.UpdateMachine && !op.InPool:
		return op.Shown && m.Available()
	case op.InPool:
		return op.Shown && m.Ready()
	default:
		return op.Shown
	}
}

func observed(m *state.Machine) events.Reason {
	heard := m.Reported().Heard
	if m.Node != nil && (m.Op.InPool || m.Host == nil) {
		heard = m.Node.Heard
	}
	return events.Reason{Code: events.Observed, Events: trail(heard)}
}

func (e *Engine) failure(m *state.Machine, outcome events.Outcome) *events.Decision {
	failures := m.Troubles().Failures + 1
	if dep := e.state.Deployment(m.Deployment); dep != nil && m.Doing(events.CreateMachine) {
		failures = dep.Backoff.Failures + 1
	}
	reason := events.Reason{Code: events.Reported, Count: failures, Text: clip(m.Message(), events.MaxTextBytes/4), Events: trail(m.Op.Result)}
	if m.Op.Degraded {
		reason.Events = observed(m).Events
	}
	d := settlement(m, outcome, reason)
	// A failed update is never tried again, so nothing should delay its rollback.
	if outcome == events.FailedNoEffect || !m.Doing(events.UpdateMachine) {
		d.Backoff = backoff(firstBackoff, longestBackoff, failures)
	}
	return d
}

func (e *Engine) raiseAlarm(m *state.Machine) *events.Decision {
	if m.Op == nil || m.Op.Overdue {
		return nil
	}
	timeout := cmp.Or(e.state.ControlOf(m.Op).CommandTimeout, defaultCommandTimeout)
	if c := e.state.Check(m.Op.Check); c != nil {
		timeout = cmp.Or(c.Spec.CommandTimeout, timeout)
	}
	if !e.passed(m.Op.Issued.Add(timeout)) {
		return nil
	}
	reason := events.Reason{Code: events.Overdue, Name: string(m.Op.Kind), Since: e.state.WallOf(m.Op.Issued), Timeout: timeout}
	return aboutCommand(m, events.Alarm, reason)
}

func (e *Engine) markAvailable(m *state.Machine) *events.Decision {
	if m.Proven || m.ReadyAt == 0 || m.Reported().Available != nil {
		return nil
	}
	d := e.state.Deployment(m.Deployment)
	if d == nil || !e.passed(m.ReadyAt.Add(d.Spec.MinReady)) {
		return nil
	}
	return about(m, events.MarkAvailable, events.Reason{Code: events.ReadyLongEnough, Timeout: d.Spec.MinReady})
}

func (e *Engine) endHold(m *state.Machine) *events.Decision {
	if m.Hold == nil || m.Hold.Until == 0 || !e.passedOnCalendar(m.Hold.Until) {
		return nil
	}
	return about(m, events.EndHold, events.Reason{Code: events.TimeUp, By: m.Hold.By, Events: trail(m.Hold.Event)})
}

func (e *Engine) retry(m *state.Machine) *events.Decision {
	t := m.Troubles()
	if t.RetryAt != 0 && e.passed(t.RetryAt) || t.RepairAt != 0 && e.passed(t.RepairAt) {
		return about(m, events.Retry, events.Reason{Code: events.TimeUp})
	}
	return nil
}

// acceptRemoval lowers the count in the same decision that dooms the machine,
// so the two change together or not at all. A surplus machine lowers nothing.
func (e *Engine) acceptRemoval(m *state.Machine) *events.Decision {
	if m.Removal == nil || m.Removal.Accepted {
		return nil
	}
	dep := e.state.Deployment(m.Deployment)
	if dep == nil {
		return nil
	}
	d := about(m, events.AcceptRemoval, events.Reason{Code: events.Removal, By: m.Removal.By, Events: trail(m.Removal.Event)})
	others := e.state.Members(dep.Name).Set(dep.Current).Size()
	if m.Set == dep.Current && m.Class() < state.Doomed {
		others--
	}
	// A count that came after the removal has the last word, however the two were batched.
	overruled := compareIDs(dep.Counted, m.Removal.Event) > 0
	if d.Number = dep.Replicas - 1; others >= dep.Replicas || overruled {
		d.Number, d.Reason.Code = dep.Replicas, events.Surplus
	}
	return d
}
