package analysis

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A Verification is the result of deciding a whole history again.
type Verification struct {
	OK        bool `json:"ok"`
	Records   int  `json:"records"`
	Messages  int  `json:"messages"`
	Decisions int  `json:"decisions"`
	Commands  int  `json:"commands"`
	// Rules is the version of today's rules.
	Rules int `json:"rules"`
	// Mismatches holds the first few.
	Mismatches []Mismatch `json:"mismatches"`
}

// A Mismatch is a record that is damaged, or that today's rules decide differently.
type Mismatch struct {
	Record  uint64 `json:"record"`
	Problem string `json:"problem"`
	// Recorded and Today are the first decisions that differ. Either may be nil.
	Recorded *projections.Line `json:"recorded,omitempty"`
	Today    *projections.Line `json:"today,omitempty"`
}

const maxMismatches = 10

// A rerun decides recorded input again.
type rerun struct {
	state    *state.State
	engine   *engine.Engine
	recorded *events.Record
}

// rerunAfter starts from the state after record n.
func rerunAfter(j *journal.Journal, n uint64) (*rerun, error) {
	s, err := j.StateAfter(n)
	if err != nil {
		return nil, err
	}
	r := &rerun{state: s}
	r.engine = engine.New(s, recordedZones(func() *events.Record { return r.recorded }))
	return r, nil
}

func (r *rerun) decide(entry journal.Entry) (*events.Record, error) {
	r.recorded = entry.Record
	record, _, err := r.engine.Step(engine.Input{
		Wall: r.recorded.Wall, Now: r.recorded.Now, Previous: r.recorded.Previous, Messages: entry.Run, Backlog: r.recorded.Backlog,
	})
	return record, err
}

// Verify checks the chain of records, decides each again and compares. Damage
// is a finding, not an error.
func Verify(ctx context.Context, j *journal.Journal) (*Verification, error) {
	first, last := j.Bounds()
	v := &Verification{Rules: engine.Rules, Mismatches: []Mismatch{}}
	r, err := rerunAfter(j, first-1)
	if err != nil {
		return nil, err
	}
	var previous []byte
	n := first
	for entry, err := range j.Entries(first, last) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			return v.damaged(n, err), nil
		}
		if n > first && !bytes.Equal(entry.Record.Previous, previous) {
			v.Mismatches = append(v.Mismatches, Mismatch{Record: n - 1, Problem: "was altered: the next record holds another hash of it"})
		}
		hash := sha256.Sum256(entry.Stored)
		previous = hash[:]
		if !v.check(r, entry) {
			if len(v.Mismatches) >= maxMismatches {
				return v, nil
			}
			// Go on from what was recorded, so that one difference is reported once.
			if r, err = rerunAfter(j, n); err != nil {
				return v.damaged(n, err), nil
			}
		}
		n++
	}
	if err := sameAsStored(j, r.state); err != nil {
		return v.damaged(last, err), nil
	}
	v.OK = len(v.Mismatches) == 0
	return v, nil
}

func (v *Verification) damaged(record uint64, cause error) *Verification {
	v.Mismatches = append(v.Mismatches, Mismatch{Record: record, Problem: "is damaged, and nothing after it was checked: " + cause.Error()})
	return v
}

// check decides one record again, and reports whether it came out the same.
func (v *Verification) check(r *rerun, entry journal.Entry) bool {
	recorded := entry.Record
	v.Records++
	v.Messages += len(entry.Run)
	v.Decisions += len(recorded.Decisions)
	v.Commands += len(recorded.Commands)

	m := Mismatch{Record: recorded.Number}
	today, err := r.decide(entry)
	if err != nil {
		m.Problem = "cannot be decided again: " + err.Error()
	} else if m.Problem = compare(recorded, today, entry.Stored, &m); m.Problem == "" {
		return true
	}
	v.Mismatches = append(v.Mismatches, m)
	return false
}

func compare(recorded, today *events.Record, stored []byte, m *Mismatch) (problem string) {
	today.V, today.Rules = recorded.V, recorded.Rules
	if encoded, err := events.Msgpack.Marshal(today); err == nil && bytes.Equal(encoded, stored) {
		return ""
	}
	if !bytes.Equal(recorded.Digest, today.Digest) {
		return "was decided on other events than the journal now holds"
	}
	for i := range max(len(recorded.Decisions), len(today.Decisions)) {
		m.Recorded, m.Today = lineAt(recorded, i), lineAt(today, i)
		if m.Recorded == nil || m.Today == nil || !sameDecision(&m.Recorded.Decision, &m.Today.Decision) {
			if recorded.Rules != engine.Rules {
				return fmt.Sprintf("was decided by version %d of the rules, and today's decide differently", recorded.Rules)
			}
			return "differs from what the same rules decide from the same events"
		}
	}
	m.Recorded, m.Today = nil, nil
	if !reflect.DeepEqual(recorded.Commands, today.Commands) || recorded.CommandsBefore != today.CommandsBefore {
		return "holds other commands than its decisions call for"
	}
	return ""
}

func lineAt(r *events.Record, i int) *projections.Line {
	if i < 0 || i >= len(r.Decisions) {
		return nil
	}
	return new(projections.LineOf(r, i))
}

// sameDecision compares stored forms, in which nil and empty are alike.
func sameDecision(a, b *events.Decision) bool {
	x, errA := events.Msgpack.Marshal(a)
	y, errB := events.Msgpack.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(x, y)
}

// sameAsStored compares s with what the journal's newest snapshot leads to,
// since that is where every restart and every answer begins.
func sameAsStored(j *journal.Journal, s *state.State) error {
	stored, err := j.StateAfter(s.Position().Record)
	if err != nil {
		return err
	}
	a, errA := s.Snapshot().Encode()
	b, errB := stored.Snapshot().Encode()
	if errA == nil && errB == nil && !bytes.Equal(a, b) {
		return errors.New("the newest snapshot differs from the fold of the records")
	}
	return errors.Join(errA, errB)
}
