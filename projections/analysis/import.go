package analysis

import (
	"errors"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/history"
	"github.com/foldout-dev/foldout/projections/journal"
)

// An Importer writes the journal that the engine would have kept, had it been
// watching another controller. It is not safe for concurrent use.
type Importer struct {
	journal *journal.Journal
	state   *state.State
	engine  *engine.Engine
	wall    events.Time
}

// NewImporter returns an Importer that fills j, which must be empty.
func NewImporter(j *journal.Journal) (*Importer, error) {
	if _, last := j.Bounds(); last != 0 {
		return nil, errors.New("the journal already holds a history")
	}
	im := &Importer{journal: j, state: state.New()}
	im.engine = engine.New(im.state, Zones)
	return im, nil
}

// Add fires the timers that fall due up to a time, and then records the events
// that one line of a file gave rise to. It returns the rejections among them.
func (im *Importer) Add(at events.Time, file string, line int, batch []events.Event) ([]events.Decision, error) {
	at = max(at, im.wall)
	if err := im.passTime(at); err != nil {
		return nil, err
	}
	for _, e := range batch {
		if control := events.ControlOf(e); control != nil {
			control.Shadow = true
		}
		history.Cite(e, file, line)
	}
	messages, err := nextMessages(im.state, at, batch)
	if err != nil {
		return nil, err
	}
	record, err := im.step(at, messages)
	if err != nil {
		return nil, err
	}
	var rejections []events.Decision
	for _, d := range record.Decisions {
		if d.Kind == events.Reject {
			rejections = append(rejections, d)
		}
	}
	return rejections, im.passTime(at)
}

func (im *Importer) passTime(until events.Time) error {
	for im.wall != 0 {
		in, ok := im.engine.Due(im.wall, events.Instant(im.wall))
		if !ok || in > until.Sub(im.wall) {
			break
		}
		if _, err := im.step(im.wall.Add(in), nil); err != nil {
			return err
		}
	}
	return nil
}

func (im *Importer) step(at events.Time, run []events.Message) (*events.Record, error) {
	im.wall = at
	record, mentions, err := im.engine.Step(engine.Input{Wall: at, Now: events.Instant(at), Previous: im.journal.LastHash(), Messages: run})
	if err != nil {
		return nil, err
	}
	stored, err := events.Msgpack.Marshal(record)
	if err == nil {
		err = im.journal.Append(stored, record, run, mentions)
	}
	if err == nil && im.journal.SnapshotDue(im.state) {
		err = im.journal.SaveSnapshot(im.state.Snapshot())
	}
	return record, err
}
