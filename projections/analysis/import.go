package analysis

import (
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/recorder"
	"github.com/foldout-dev/foldout/projections/journal"
)

// An Importer writes the journal that the engine would have kept, had it been
// watching another controller. It is not safe for concurrent use.
type Importer struct{ recorder *recorder.Recorder }

// NewImporter returns an Importer that fills j, which must be empty.
func NewImporter(j *journal.Journal) (*Importer, error) {
	r, err := recorder.New(j)
	if err != nil {
		return nil, err
	}
	return &Importer{r}, nil
}

// Add fires the timers that fall due up to a time, and then records the events
// that one line of a file gave rise to. It returns the rejections among them.
func (im *Importer) Add(at events.Time, file string, line int, batch []events.Event) ([]events.Decision, error) {
	return im.recorder.Add(at, file, line, batch)
}
