package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// ErrDiverged means the earlier records do not lead to the snapshot that the
// journal started from.
var ErrDiverged = errors.New("the records do not lead to the snapshot that the journal started from")

// A Backfill adds the records before a journal's first, while the journal is in
// use. They count only once Finish succeeds, so it may be abandoned at any point.
type Backfill struct {
	journal *Journal
	head    *head
	// saved is the work as of the last snapshot written.
	saved uint64
	// indexed is the latest wall time that the backfill has indexed.
	indexed events.Time
}

// Backfill begins after base, where hash is the SHA-256 of its last record.
func (j *Journal) Backfill(base *state.State, hash []byte) (*Backfill, error) {
	n := base.Position().Record
	f := &Backfill{journal: j, head: &head{first: n + 1, last: n, hash: hash}, indexed: math.MinInt64}
	if n == 0 {
		return f, nil
	}
	return f, j.writeSnapshot(base.Snapshot(), 0, nil)
}

// LastHash returns what the next record must name as its Previous.
func (f *Backfill) LastHash() []byte { return f.head.hash }

// Append adds the next record. After is the state that it leads to.
func (f *Backfill) Append(e Entry, mentions []state.Mention, after *state.State) error {
	next, err := f.head.after(e, mentions)
	if err != nil {
		return err
	}
	later, err := f.journal.RecordAt(e.Record.Wall)
	if err != nil {
		return err
	}
	err = f.journal.write(func(b batch) {
		b.setEntry(e, mentions, next.work)
		if later <= next.last { // as in indexTime, but sparing the journal's own records
			if next.wall < f.indexed {
				b.deleteRange(timeKey(next.wall), justAfter(timeKey(f.indexed)))
			}
			b.set(timeKey(next.wall), appendNumbers(nil, next.last))
			f.indexed = next.wall
		}
	})
	if err != nil {
		return err
	}
	f.head = next
	if first, _ := f.journal.Bounds(); next.last+1 == first || !snapshotDue(next.work-f.saved, after) {
		return nil
	}
	f.saved = next.work
	// With no work to its name, it cannot put off the journal's next snapshot.
	return f.journal.writeSnapshot(after.Snapshot(), 0, nil)
}

// Finish joins the records to the journal, if reached, the state after the last
// of them, is the one that the journal started from.
func (f *Backfill) Finish(reached *state.State) error {
	first, _ := f.journal.Bounds()
	start, err := f.journal.StateAfter(first - 1)
	if err != nil {
		return err
	}
	want, wantErr := start.Snapshot().Encode()
	got, gotErr := reached.Snapshot().Encode()
	if err := errors.Join(wantErr, gotErr); err != nil {
		return err
	}
	if f.head.last+1 != first || !bytes.Equal(got, want) {
		return fmt.Errorf("%w, after record %d", ErrDiverged, first-1)
	}
	return f.journal.moveHead(func(h *head, _ batch) { h.first = f.head.first })
}
