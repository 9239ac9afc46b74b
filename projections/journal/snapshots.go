package journal

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
)

const minSnapshotWork = 10_000

// A snapshot is the entry that makes a set of chunks count. It is written last.
type snapshot struct {
	record, work, chunks uint64
}

// SnapshotDue reports whether folding what came after the newest snapshot has
// grown dearer than saving s. Snapshots then take a steady share of the disk,
// whatever the size of the fleet.
func (j *Journal) SnapshotDue(s *state.State) bool {
	saved := j.snapshotWork.Load()
	return snapshotDue(j.head.Load().work-saved, s)
}

func snapshotDue(work uint64, s *state.State) bool {
	return work >= uint64(max(minSnapshotWork, 4*s.Size()))
}

// SaveSnapshot stores the state after a record that the journal holds. It may
// run beside Append.
func (j *Journal) SaveSnapshot(p *state.Snapshot) error {
	n := p.Position().Record
	_, work, err := j.stored(n)
	if err == nil {
		err = j.writeSnapshot(p, work, nil)
	}
	if err != nil {
		return fmt.Errorf("saving a snapshot after record %d: %w", n, err)
	}
	j.snapshotWork.Store(max(work, j.snapshotWork.Load()))
	return nil
}

// StartFrom makes an empty journal begin after base. PreviousHash is the
// SHA-256 of the last record that base covers.
func (j *Journal) StartFrom(base *state.Snapshot, previousHash []byte) error {
	if _, last := j.Bounds(); last != 0 {
		return errors.New("only an empty journal can start from a snapshot")
	}
	at := base.Position()
	h := &head{first: at.Record + 1, last: at.Record, wall: at.Wall, hash: slices.Clone(previousHash)}
	if err := j.writeSnapshot(base, 0, h); err != nil {
		return err
	}
	j.head.Store(h)
	return nil
}

// writeSnapshot stores p and, in the same step, a new head if one is given.
func (j *Journal) writeSnapshot(p *state.Snapshot, work uint64, h *head) error {
	n, chunks := p.Position().Record, uint64(0)
	// Each chunk is a write of its own, so that Append never queues behind them all.
	err := p.Stream(func(chunk []byte) error {
		chunks++
		return j.write(func(b batch) { b.set(key(chunkTable, n, chunks-1), chunk) })
	})
	if err != nil {
		return err
	}
	return j.write(func(b batch) {
		b.set(key(snapshotTable, n), appendNumbers(nil, work, chunks))
		if h != nil {
			b.set(headKey, h.encode())
		}
	})
}

// StateAfter returns the state after record n, which is the caller's to change.
// The record before the first gives the state that the journal starts from.
func (j *Journal) StateAfter(n uint64) (*state.State, error) {
	for {
		first, last := j.Bounds()
		if n < first-1 || n > last {
			return nil, j.outOfBounds(n)
		}
		s, err := j.fold(n)
		// A trim may have taken what the fold started from.
		if now, _ := j.Bounds(); now <= first {
			return s, err
		}
	}
}

func (j *Journal) fold(n uint64) (*state.State, error) {
	nearest, err := j.snapshotAtOrBefore(n)
	if err != nil {
		return nil, err
	}
	s, err := j.restore(nearest)
	if err != nil {
		return nil, fmt.Errorf("the snapshot after record %d: %w", nearest.record, err)
	}
	for e, err := range j.Entries(nearest.record+1, n) {
		if err != nil {
			return nil, err
		}
		if _, err := s.Fold(e.Record, e.Run); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
		}
	}
	return s, nil
}

// SnapshotRecords returns, in order, the records numbered from to to that a snapshot follows.
func (j *Journal) SnapshotRecords(from, to uint64) ([]uint64, error) {
	found, err := j.scan(key(snapshotTable, from), justAfter(key(snapshotTable, to)), ascending, math.MaxInt)
	records := make([]uint64, len(found))
	for i, p := range found {
		records[i] = numberIn(p.key)
	}
	return records, err
}

// snapshotAtOrBefore returns the zero snapshot, the empty state, if there is no other.
func (j *Journal) snapshotAtOrBefore(n uint64) (snapshot, error) {
	found, err := j.scan(key(snapshotTable), justAfter(key(snapshotTable, n)), descending, 1)
	if err != nil || len(found) == 0 {
		return snapshot{}, err
	}
	f := fields{rest: found[0].value}
	p := snapshot{record: numberIn(found[0].key), work: f.number(), chunks: f.number()}
	return p, f.err
}

func (j *Journal) restore(p snapshot) (*state.State, error) {
	if p.chunks == 0 {
		return state.New(), nil
	}
	var data []byte
	for i := range p.chunks {
		chunk, err := j.get(key(chunkTable, p.record, i))
		if err != nil {
			return nil, required(err)
		}
		data = append(data, chunk...)
	}
	s, err := state.Restore(data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return s, nil
}
