package journal

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/foldout-dev/foldout/engine/state"
)

// sweepPage is how many index entries are looked at in one step.
const sweepPage = 4096

// Trim makes the journal begin after base, and drops what came before. Hash is
// the SHA-256 of the last record that base covers. That record may lie beyond
// the journal's last, and then nothing may append meanwhile.
func (j *Journal) Trim(ctx context.Context, base *state.Snapshot, hash []byte) error {
	at := base.Position()
	if first, _ := j.Bounds(); at.Record < first {
		return nil
	}
	_, work, err := j.stored(at.Record)
	if errors.Is(err, ErrNotFound) {
		work, err = j.head.Load().work, nil
	}
	if err != nil {
		return err
	}
	if err := j.writeSnapshot(base, work, nil); err != nil {
		return err
	}
	err = j.moveHead(func(h *head, b batch) {
		h.first = at.Record + 1
		if h.last < at.Record {
			h.last, h.wall, h.hash = at.Record, at.Wall, slices.Clone(hash)
		}
		b.deleteRange(key(recordTable), key(recordTable, h.first))
		b.deleteRange(key(runTable), key(runTable, at.Through+1))
		b.deleteRange(key(snapshotTable), key(snapshotTable, at.Record))
		b.deleteRange(key(chunkTable), key(chunkTable, at.Record))
	})
	if err != nil {
		return err
	}
	return j.sweep(ctx, at.Record+1)
}

// moveHead stores a changed head, and what else change writes, in one step.
func (j *Journal) moveHead(change func(*head, batch)) error {
	j.moving.Lock()
	defer j.moving.Unlock()
	old := j.head.Load()
	err := j.write(func(b batch) {
		next := *old
		change(&next, b)
		b.set(headKey, next.encode())
		// Readers must learn that records are gone before they find them missing.
		j.head.Store(&next)
	})
	if err != nil {
		j.head.Store(old)
	}
	return err
}

// sweep drops the index entries of the records before first, and frees their
// space. What an interrupted sweep leaves, the next one takes.
func (j *Journal) sweep(ctx context.Context, first uint64) error {
	for _, table := range []byte{decisionTable, historyTable, timeTable} {
		for lower := key(table); lower != nil; {
			page, err := j.scan(lower, key(table+1), ascending, sweepPage)
			if err := errors.Join(err, ctx.Err(), j.dropBefore(first, page)); err != nil {
				return err
			}
			if lower = nil; len(page) == sweepPage {
				lower = justAfter(page[sweepPage-1].key)
			}
		}
	}
	return j.use(func(db *pebble.DB) error {
		return db.Compact(ctx, key(decisionTable), key(timeTable+1), false)
	})
}

func (j *Journal) dropBefore(first uint64, page []pair) error {
	return j.write(func(b batch) {
		for _, p := range page {
			record := (&fields{rest: p.value}).number()
			if bytes.HasPrefix(p.key, key(historyTable)) {
				record = numberIn(p.key)
			}
			if record < first {
				_ = b.Delete(p.key, nil) // a batch has no index, so this cannot fail
			}
		}
	})
}
