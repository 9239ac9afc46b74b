package verify

import (
	"bytes"
	"reflect"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
	"github.com/foldout-dev/foldout/projections/journal"
)

func (r rules) decideSafely(run *rerun.Rerun, entry journal.Entry) (_ *events.Record, err error) {
	defer panicAsError(&err)
	return r.decide(run, entry)
}

// isStored reports whether today's record is the stored one, in every field.
func isStored(today *events.Record, entry journal.Entry) bool {
	// The format and its encoding may change while the rules stay the same.
	today.V = entry.Record.V
	encoded, err := events.Msgpack.Marshal(today)
	return err == nil && (bytes.Equal(encoded, entry.Stored) || sameEncoding(today, entry.Record))
}

// exactDifference says how a record of today's rules differs from the outcome of
// deciding it again. It returns nil if the rules are not the cause.
func exactDifference(recorded, today *events.Record, failure error) *Mismatch {
	m := &Mismatch{Record: recorded.Number, Part: partDecisions}
	if failure != nil {
		m.Problem = "cannot be decided again: " + failure.Error()
		return m
	}
	if !bytes.Equal(recorded.Digest, today.Digest) {
		return nil // Other events give other decisions. The chain reports the cause.
	}
	for i := range max(len(recorded.Decisions), len(today.Decisions)) {
		was, is := lineAt(recorded, i), lineAt(today, i)
		if was == nil || is == nil || !sameEncoding(&was.Decision, &is.Decision) {
			m.Problem, m.Recorded, m.Today = "differs from what the same rules decide from the same events", was, is
			return m
		}
	}
	m.Problem = "differs from what the same rules record, though its decisions are the same"
	if !reflect.DeepEqual(recorded.Commands, today.Commands) {
		m.Problem = "holds other commands than the same rules send"
	}
	return m
}

// sameEncoding compares stored forms, in which nil and empty are alike.
func sameEncoding[T events.Record | events.Decision](a, b *T) bool {
	x, errA := events.Msgpack.Marshal(a)
	y, errB := events.Msgpack.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(x, y)
}

func lineAt(r *events.Record, i int) *projections.Line {
	if i < 0 || i >= len(r.Decisions) {
		return nil
	}
	return new(projections.LineOf(r, i))
}
