package live

import (
	"context"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// ProbeEvery spares a test the wait for what only a probe finds.
func (w *Watch) ProbeEvery(interval time.Duration) {
	for _, c := range w.clusters {
		c.probeEvery = interval
	}
}

// FirstListing returns what Shadow would publish first.
func (w *Watch) FirstListing(ctx context.Context) ([]events.Event, error) {
	b, err := w.listAll(ctx)
	return w.newTranslation().events(b), err
}
