package analysis

import (
	"context"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/extent"
	"github.com/foldout-dev/foldout/projections/journal"
)

// An Extent is the unbroken run of records that answers on a stretch of time need.
type Extent = extent.Extent

// ExtentOf returns the records in a range that bear on a deployment, or on any if
// that is empty, and the earlier ones that their chains of causes reach back to.
func ExtentOf(ctx context.Context, j *journal.Journal, deployment string, since, until events.Time) (*Extent, error) {
	return extent.Of(ctx, j, deployment, since, until)
}
