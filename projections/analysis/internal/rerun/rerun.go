// Package rerun owns what the analyses share in running today's rules: the input of
// a recorded step, input that was never published, and time zones.
package rerun

import (
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A Rerun decides one record after another. Its State follows what it decides,
// which need not be what was recorded.
type Rerun struct {
	State    *state.State
	Engine   *engine.Engine
	recorded *events.Record
}

// From starts from s, which it takes over.
func From(s *state.State) *Rerun {
	r := &Rerun{State: s}
	r.Engine = engine.New(s, r.recordedZone)
	return r
}

// After starts from the state after record n.
func After(j *journal.Journal, n uint64) (*Rerun, error) {
	s, err := j.StateAfter(n)
	if err != nil {
		return nil, err
	}
	return From(s), nil
}

// Decide returns what today's rules make of the input that led to the entry.
func (r *Rerun) Decide(entry journal.Entry) (*events.Record, error) {
	r.recorded = entry.Record
	record, _, err := r.Engine.Step(Input(entry.Record, entry.Run))
	return record, err
}

// Input returns what the engine was given when it made a record.
func Input(r *events.Record, run []events.Message) engine.Input {
	return engine.Input{Wall: r.Wall, Now: r.Now, Previous: r.Previous, Messages: run, Backlog: r.Backlog, Unattended: r.Unattended}
}
