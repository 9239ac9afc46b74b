// Package settle owns the end of a command, and of the place that it took. Each
// lasts until there is evidence. A timeout raises an alarm and frees nothing.
package settle

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/internal/health"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const (
	firstBackoff   = 10 * events.Second
	longestBackoff = 10 * events.Minute
)

// Command settles a machine's open command, if it is over.
func Command(v *view.View, m *state.Machine) *events.Decision {
	op := m.Op
	if op == nil {
		return nil
	}
	switch {
	case m.Gone() && op.Kind == events.DeleteMachine:
		return settlement(v, m, events.Done, observed(m))
	case m.Gone():
		return settlement(v, m, events.Superseded, observed(m))
	case op.Outcome == events.Failed || op.Degraded || op.Kind == events.UpdateMachine && health.FellBack(v, m):
		return failure(v, m, events.Failed)
	case achieved(v, m):
		return settlement(v, m, events.Done, observed(m))
	// This worker has changed nothing, but the one before may have taken the step that cannot be undone.
	case op.Outcome == events.FailedNoEffect && op.Interrupted && op.Kind == events.UpdateMachine:
		return failure(v, m, events.Failed)
	case op.Outcome == events.FailedNoEffect:
		return failure(v, m, events.FailedNoEffect)
	case op.Outcome == events.Withdrawn, op.Outcome == events.Done && op.Kind == events.RepairMachine:
		return settlement(v, m, op.Outcome, events.Reason{Code: events.Reported, Events: view.Trail(op.Result)})
	case op.Abandoned != nil:
		d := settlement(v, m, events.Abandoned, givenUp(op.Abandoned))
		// A FleetLock node that kept asking would be handed the slot again.
		d.Effect.Rests = op.InPool && v.State.Deployment(op.Deployment).FleetLock()
		return d
	}
	return nil
}

// GiveUp settles the command of a machine that has not come back from it in time.
func GiveUp(v *view.View, m *state.Machine, reason events.Reason) *events.Decision {
	reason.Text = cmp.Or(view.Clip(m.Message(), events.MaxTextBytes/4), "it did not come back")
	return settlement(v, m, events.Failed, reason)
}

// Unsettled settles a command whose machine has given up its name to another.
// That is no evidence for its place, which the successor has to earn back.
func Unsettled(v *view.View, l *state.Ledger) *events.Decision {
	if len(l.Unsettled) == 0 {
		return nil
	}
	op, successor := l.Unsettled[0], v.State.Machine(l.Machine)
	d := &events.Decision{
		Kind: events.Settle, Deployment: op.Deployment, Check: op.Check, Machine: l.Machine, Command: op.ID,
		Outcome: events.Superseded, Reason: events.Reason{Code: events.NewUID, Name: string(op.Kind)},
	}
	if successor != nil {
		d.Reason.Events = view.Trail(successor.Reported().Heard)
	}
	reimaged := op.Kind == events.UpdateMachine && !op.InPool && successor != nil && successor.Set == op.To && successor.Updated == nil
	if reimaged || op.Kind == events.DeleteMachine {
		d.Outcome = events.Done
	}
	return d
}

// Supersede ends the update that a new command cuts short, so that a machine never has two.
func Supersede(v *view.View, next *events.Decision) *events.Decision {
	if next.Kind != events.DeleteMachine && next.Kind != events.RepairMachine && next.Kind != events.UpdateMachine {
		return nil
	}
	m := v.State.Machine(next.Machine)
	if m == nil || !m.Doing(events.UpdateMachine) {
		return nil
	}
	return settlement(v, m, events.Superseded, events.Reason{Code: next.Reason.Code})
}

// achieved reports whether a machine that still exists shows what its command asked for.
func achieved(v *view.View, m *state.Machine) bool {
	switch op := m.Op; {
	case op.Kind == events.RepairMachine:
		// A machine may look healthy for a moment while its worker has yet to reboot
		// it. So health ends a repair only once no word from the worker is to be expected.
		silent := op.Outcome == events.OutcomeUnknown || op.Outcome == events.Started && op.Overdue
		return silent && health.Symptomless(v, m, op.Check)
	case op.Kind == events.UpdateMachine && !op.InPool:
		return op.Shown && m.Available()
	case op.InPool:
		return op.Shown && m.Ready()
	default:
		return op.Shown
	}
}

func settlement(v *view.View, m *state.Machine, outcome events.Outcome, reason events.Reason) *events.Decision {
	d := view.AboutCommand(m, events.Settle, reason)
	d.Outcome = outcome
	// A creation is settled at first sight, and a failure by its result. In both
	// cases the worker's report on the machine is still to come.
	booting := outcome == events.Done && m.Doing(events.CreateMachine) && !m.Started
	failed := outcome == events.Failed || outcome == events.FailedNoEffect || outcome == events.Abandoned
	if frees := freesPlace(v, m, outcome); frees || booting || failed {
		d.Effect = &events.Effect{FreesPlace: frees, AwaitsReport: booting || failed, Message: reason.Text}
	}
	return d
}

func observed(m *state.Machine) events.Reason {
	heard := m.Reported().Heard
	if m.Node != nil && (m.Op.InPool || m.Host == nil) {
		heard = m.Node.Heard
	}
	return events.Reason{Code: events.Observed, Events: view.Trail(heard)}
}

func givenUp(note *state.Note) events.Reason {
	return events.Reason{Code: events.GivenUp, By: note.By, Text: view.Clip(note.Text, view.NoteBytes), Events: view.Trail(note.Event)}
}

func failure(v *view.View, m *state.Machine, outcome events.Outcome) *events.Decision {
	failures := m.Troubles().Failures + 1
	if dep := v.State.Deployment(m.Deployment); dep != nil && m.Doing(events.CreateMachine) {
		failures = dep.Backoff.Failures + 1
	}
	reason := events.Reason{Code: events.Reported, Count: failures, Text: view.Clip(m.Message(), events.MaxTextBytes/4), Events: view.Trail(m.Op.Result)}
	if m.Op.Outcome != outcome {
		reason.Events = observed(m).Events
	}
	d := settlement(v, m, outcome, reason)
	d.Number = failures
	// A failed update is never tried again, so nothing should delay its rollback.
	if outcome == events.FailedNoEffect || !m.Doing(events.UpdateMachine) {
		d.Backoff = view.Backoff(firstBackoff, longestBackoff, failures)
	}
	return d
}

// Alarm says, once, that a command is overdue.
func Alarm(v *view.View, m *state.Machine) *events.Decision {
	if m.Op == nil || m.Op.Overdue {
		return nil
	}
	timeout := v.CommandTimeout(m.Op)
	if !v.Passed(m.Op.Issued.Add(timeout)) {
		return nil
	}
	return view.AboutCommand(m, events.Alarm, events.Reason{Code: events.Overdue, Since: v.State.WallOf(m.Op.Issued), Timeout: timeout})
}

// Retry ends the back-off after a failed command.
func Retry(v *view.View, m *state.Machine) *events.Decision {
	if at := m.Troubles().RetryAt; at == 0 || !v.Passed(at) {
		return nil
	}
	return view.About(m, events.Retry, events.Reason{Code: events.TimeUp})
}

// EndHold ends a hold whose time is up.
func EndHold(v *view.View, m *state.Machine) *events.Decision {
	if m.Hold == nil || m.Hold.Until == 0 || !v.PassedOnCalendar(m.Hold.Until) {
		return nil
	}
	return view.About(m, events.EndHold, events.Reason{Code: events.TimeUp, By: m.Hold.By, Events: view.Trail(m.Hold.Event)})
}
