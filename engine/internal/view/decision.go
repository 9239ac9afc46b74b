package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// About returns a decision about a machine.
func About(m *state.Machine, kind events.DecisionKind, reason events.Reason) *events.Decision {
	return &events.Decision{Kind: kind, Deployment: m.Group(), Set: m.Set, Machine: m.Name, Reason: reason}
}

// AboutCommand returns a decision about a machine's open command.
func AboutCommand(m *state.Machine, kind events.DecisionKind, reason events.Reason) *events.Decision {
	reason.Name = string(m.Op.Kind)
	d := About(m, kind, reason)
	d.Deployment, d.Check, d.Command = m.Op.Deployment, m.Op.Check, m.Op.ID
	return d
}

// Trail orders the events behind a decision, and drops those that are unset.
func Trail(ids ...events.ID) []events.ID {
	ids = slices.DeleteFunc(ids, func(id events.ID) bool { return id.Seq == 0 })
	if len(ids) == 0 {
		return nil
	}
	slices.SortFunc(ids, CompareIDs)
	return slices.Compact(ids)
}

// CompareIDs orders events as they were stored.
func CompareIDs(a, b events.ID) int {
	return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Index, b.Index))
}

// NoteBytes is how much of a person's note a reason repeats.
const NoteBytes = 240

// Clip shortens text for a reason. The whole of it stays in its event.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// CommandTimeout returns how long work on a machine may take before it is
// overdue, by the spec that ordered op.
func (v *View) CommandTimeout(op *state.Operation) events.Duration {
	timeout := cmp.Or(v.State.ControlOf(op).CommandTimeout, 30*events.Minute)
	if c := v.State.Check(op.Check); c != nil {
		return cmp.Or(c.Spec.CommandTimeout, timeout)
	}
	return timeout
}

// Backoff doubles from first with each failure in a row.
func Backoff(first, longest events.Duration, failures int) events.Duration {
	return min(first<<min(max(failures-1, 0), 16), longest)
}
