// Package recorder owns the writing of a journal without streams: it runs the engine
// on a clock that its caller moves, and stores each record.
package recorder

import (
	"errors"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/history"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A Recorder is an engine with its journal. It is not safe for concurrent use.
type Recorder struct {
	Journal *journal.Journal
	State   *state.State
	Engine  *engine.Engine
	Wall    events.Time
}

// New returns a Recorder that fills j, which must be empty.
func New(j *journal.Journal) (*Recorder, error) {
	if _, last := j.Bounds(); last != 0 {
		return nil, errors.New("the journal already holds a history")
	}
	r := &Recorder{Journal: j, State: state.New()}
	r.Engine = engine.New(r.State, rerun.Zones)
	return r, nil
}

// Add fires the timers that fall due up to a time, and then records the events
// that one line of a file gave rise to, with every spec in shadow mode. It returns
// the rejections among them.
func (r *Recorder) Add(at events.Time, file string, line int, batch []events.Event) ([]events.Decision, error) {
	at = max(at, r.Wall)
	if err := r.passTime(at); err != nil {
		return nil, err
	}
	for _, e := range batch {
		if control := events.ControlOf(e); control != nil {
			control.Shadow = true
		}
		history.Cite(e, file, line)
	}
	messages, err := rerun.NextMessages(r.State, at, batch)
	if err != nil {
		return nil, err
	}
	record, err := r.Step(at, messages)
	if err != nil {
		return nil, err
	}
	var rejections []events.Decision
	for _, d := range record.Decisions {
		if d.Kind == events.Reject {
			rejections = append(rejections, d)
		}
	}
	return rejections, r.passTime(at)
}

func (r *Recorder) passTime(until events.Time) error {
	for r.Wall != 0 {
		in, ok := r.Engine.Due(r.Wall, events.Instant(r.Wall))
		if !ok || in > until.Sub(r.Wall) {
			break
		}
		if _, err := r.Step(r.Wall.Add(in), nil); err != nil {
			return err
		}
	}
	return nil
}

// Step decides on a run of messages at a time, and stores the record.
func (r *Recorder) Step(at events.Time, run []events.Message) (*events.Record, error) {
	r.Wall = at
	record, mentions, err := r.Engine.Step(engine.Input{Wall: at, Now: events.Instant(at), Previous: r.Journal.LastHash(), Messages: run})
	if err != nil {
		return nil, err
	}
	stored, err := events.Msgpack.Marshal(record)
	if err == nil {
		err = r.Journal.Append(stored, record, run, mentions)
	}
	if err == nil && r.Journal.SnapshotDue(r.State) {
		err = r.Journal.SaveSnapshot(r.State.Snapshot())
	}
	return record, err
}
