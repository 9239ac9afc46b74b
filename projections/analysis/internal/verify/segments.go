package verify

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/foldout-dev/foldout/projections/journal"
)

const (
	// maxSegments does not depend on the cores, so every machine checks the same snapshots.
	maxSegments = 8
	// minSnapshots keeps a segment long enough to repay loading and comparing its snapshots.
	minSnapshots = 4
	// maxCores bounds the memory, since each core holds up to three copies of the state.
	maxCores = 4
)

// A segment is the records after one snapshot, up to another or to the end of the history.
type segment struct{ after, last uint64 }

// segmentsOf cuts a history at some of its snapshots. Those are saved after equal
// amounts of work, so the segments take about equally long.
func (r rules) segmentsOf(j *journal.Journal) []segment {
	first, last := j.Bounds()
	// If the list is damaged, the check of the one segment reports that.
	snapshots, _ := j.SnapshotRecords(first, last)
	count := min(maxSegments, len(snapshots)/minSnapshots)
	var segments []segment
	after := first - 1
	for i := 1; i < count; i++ {
		// Records of older rules share one allowance of work, so they all stay in the first segment.
		cut := snapshots[i*len(snapshots)/count-1]
		if record, err := j.Record(cut); err == nil && record.Rules == r.version {
			segments, after = append(segments, segment{after, cut}), cut
		}
	}
	return append(segments, segment{after, last})
}

var errUnsound = errors.New("a segment has a finding")

// inParallel returns the verification of a sound history, and nil for any other.
//
// Each segment starts from a stored snapshot, and the one before it must end in
// that very state. If all do, the result is that of one pass through the whole.
// After a finding the later snapshots prove nothing, so the caller makes that pass.
func (r rules) inParallel(ctx context.Context, j *journal.Journal, segments []segment, cores, olderWork int) *Verification {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(cores, maxCores))
	parts := make([]*Verification, len(segments))
	for i := range segments {
		group.Go(func() (err error) {
			defer panicAsError(&err)
			if parts[i], err = r.inOrder(ctx, j, segments[i:i+1], olderWork); err == nil && (!parts[i].OK || i > 0 && parts[i].Older != nil) {
				return errUnsound
			}
			return err
		})
	}
	if group.Wait() != nil {
		return nil
	}
	whole := parts[0]
	for _, part := range parts[1:] {
		whole.Records += part.Records
		whole.Messages += part.Messages
		whole.Decisions += part.Decisions
		whole.Commands += part.Commands
	}
	return whole
}
