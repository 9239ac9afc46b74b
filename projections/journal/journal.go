// Package journal owns the local copy of a fleet's history: its records, their
// messages, snapshots of state, and indexes by name, time and decision ID. It
// is the only package that knows of Pebble.
//
// Everything here can be rebuilt from the streams, so writes are not synced. A
// crash leaves some first part of them, in whole records.
package journal

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// format is the version of the keys and values that this release writes.
const format = 1

var (
	// ErrLocked means the journal is open elsewhere. Even a reader excludes all others.
	ErrLocked = errors.New("the journal is in use")
	// ErrNotFound means there is no such journal, record or message.
	ErrNotFound = errors.New("not found")
	// ErrCorrupt means the journal's files or contents are damaged.
	ErrCorrupt = errors.New("the journal is corrupt")

	errClosed = errors.New("the journal is closed")
)

// A Journal serves any number of readers beside one goroutine that appends, one
// that saves snapshots, and one that trims or backfills.
type Journal struct {
	// mu keeps Close from taking the store from under a call. It is never held
	// while a caller's code runs.
	mu   sync.RWMutex
	db   *pebble.DB
	lock *pebble.Lock

	// moving is held by whoever replaces the head.
	moving sync.Mutex
	head   atomic.Pointer[head]
	// snapshotWork is the head's work as of the newest snapshot.
	snapshotWork atomic.Uint64
	// failure is what stopped Pebble's flushes or compactions, if anything has.
	failure atomic.Pointer[error]
}

// Bounds returns the numbers of the first and last record. While there are
// none, last is first-1: that is 0 unless the journal starts from a snapshot.
func (j *Journal) Bounds() (first, last uint64) {
	h := j.head.Load()
	return h.first, h.last
}

// LastHash returns the SHA-256 of the last record's stored bytes, which the
// next record must name as its Previous.
func (j *Journal) LastHash() []byte { return bytes.Clone(j.head.Load().hash) }

// Close writes out what is buffered and frees the journal for others. Later
// calls on it fail.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.db == nil {
		return nil
	}
	err := errors.Join(j.db.Close(), j.lock.Close())
	j.db = nil
	return err
}

// load checks the format, marking a new journal with it, and reads the head.
func (j *Journal) load(readOnly bool) error {
	j.head.Store(&head{first: 1})
	version, err := j.get(formatKey)
	if errors.Is(err, ErrNotFound) {
		if readOnly {
			return nil
		}
		return j.db.Set(formatKey, []byte(strconv.Itoa(format)), pebble.Sync)
	}
	if err != nil {
		return err
	}
	if string(version) != strconv.Itoa(format) {
		return fmt.Errorf("it has journal format %.20s, and this release reads format %d: upgrade foldout", version, format)
	}
	value, err := j.get(headKey)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	h, err := decodeHead(value)
	if err != nil {
		return err
	}
	j.head.Store(h)
	newest, err := j.snapshotAtOrBefore(h.last)
	j.snapshotWork.Store(newest.work)
	return err
}

// use runs f on the store, unless that is closed.
func (j *Journal) use(f func(*pebble.DB) error) error {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if j.db == nil {
		return errClosed
	}
	switch err := f(j.db); {
	case errors.Is(err, pebble.ErrNotFound):
		return ErrNotFound
	case pebble.IsCorruptionError(err):
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	default:
		return err
	}
}

// write commits what fill puts in a batch, all or nothing.
func (j *Journal) write(fill func(batch)) error {
	// Pebble retries a failed flush for ever, and in the end blocks its writers.
	if failure := j.failure.Load(); failure != nil {
		return j.use(func(*pebble.DB) error { return fmt.Errorf("the journal cannot write its files: %w", *failure) })
	}
	return j.use(func(db *pebble.DB) error {
		b := db.NewBatch()
		defer b.Close()
		fill(batch{b})
		return b.Commit(pebble.NoSync)
	})
}

// A batch has no index, so adding to it cannot fail.
type batch struct{ *pebble.Batch }

func (b batch) set(key, value []byte)       { _ = b.Set(key, value, nil) }
func (b batch) deleteRange(from, to []byte) { _ = b.DeleteRange(from, to, nil) }

func (j *Journal) get(key []byte) (value []byte, err error) {
	err = j.use(func(db *pebble.DB) error {
		borrowed, closer, err := db.Get(key)
		if err != nil {
			return err
		}
		value = bytes.Clone(borrowed)
		return closer.Close()
	})
	return value, err
}

type pair struct{ key, value []byte }

// A direction says which end of a range a scan starts from.
type direction bool

const (
	ascending  direction = false
	descending direction = true
)

// scan returns up to limit pairs with keys from lower up to, but not including, upper.
func (j *Journal) scan(lower, upper []byte, dir direction, limit int) (pairs []pair, err error) {
	if bytes.Compare(lower, upper) >= 0 {
		return nil, nil
	}
	err = j.use(func(db *pebble.DB) error {
		it, err := db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
		if err != nil {
			return err
		}
		start, advance := it.First, it.Next
		if dir == descending {
			start, advance = it.Last, it.Prev
		}
		for ok := start(); ok; ok = len(pairs) < limit && advance() {
			pairs = append(pairs, pair{bytes.Clone(it.Key()), bytes.Clone(it.Value())})
		}
		return it.Close()
	})
	return pairs, err
}
