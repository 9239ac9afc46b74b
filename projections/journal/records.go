package journal

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// An Entry is a record with the messages it covers.
type Entry struct {
	// Stored is the record as it was committed.
	Stored []byte
	Record *events.Record
	Run    []events.Message
}

// Append adds the record after the last, with its messages and indexes, all or
// nothing. Checking its hash and digest is the caller's part.
func (j *Journal) Append(stored []byte, r *events.Record, run []events.Message, mentions []state.Mention) error {
	j.moving.Lock()
	defer j.moving.Unlock()
	old, e := j.head.Load(), Entry{stored, r, run}
	next, err := old.after(e, mentions)
	if err != nil {
		return err
	}
	err = j.write(func(b batch) {
		b.setEntry(e, mentions, next.work)
		indexTime(b, r, old.wall)
		b.set(headKey, next.encode())
	})
	if err != nil {
		return fmt.Errorf("appending record %d: %w", r.Number, err)
	}
	j.head.Store(next)
	return nil
}

// after returns the head that follows from adding e.
func (h *head) after(e Entry, mentions []state.Mention) (*head, error) {
	r := e.Record
	if r.Number != h.last+1 {
		return nil, fmt.Errorf("record %d cannot follow record %d in the journal", r.Number, h.last)
	}
	if uint64(len(e.Run)) != r.Through-r.After {
		return nil, fmt.Errorf("record %d covers %d messages, and came with %d", r.Number, r.Through-r.After, len(e.Run))
	}
	hash := sha256.Sum256(e.Stored)
	work := h.work + uint64(1+max(len(mentions), len(e.Run))+len(r.Decisions))
	return &head{first: h.first, last: r.Number, work: work, wall: r.Wall, hash: hash[:]}, nil
}

// setEntry writes all of a record but its place in the index of times.
func (b batch) setEntry(e Entry, mentions []state.Mention, work uint64) {
	b.set(key(recordTable, e.Record.Number), append(appendNumbers(nil, work), e.Stored...))
	if len(e.Run) > 0 {
		b.set(key(runTable, e.Record.Through), encodeRun(e.Run))
	}
	indexIDs(b, e.Record)
	indexNames(b, e.Record, mentions)
}

// Record returns record n.
func (j *Journal) Record(n uint64) (*events.Record, error) {
	e, err := j.entryWithoutRun(n)
	return e.Record, err
}

// Entry returns record n with its messages.
func (j *Journal) Entry(n uint64) (Entry, error) {
	e, err := j.entryWithoutRun(n)
	if err != nil || e.Record.Through == e.Record.After {
		return e, err
	}
	value, err := j.get(key(runTable, e.Record.Through))
	if err == nil {
		e.Run, err = decodeRun(value)
	}
	if first, _ := j.Bounds(); n < first { // trimmed meanwhile
		return Entry{}, j.outOfBounds(n)
	}
	if err != nil {
		return Entry{}, fmt.Errorf("the messages of record %d: %w", n, required(err))
	}
	return e, nil
}

// Entries yields the records numbered from to to, both included, as far as
// Bounds reach. It ends after an error.
func (j *Journal) Entries(from, to uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		first, last := j.Bounds()
		for n := max(from, first); n <= min(to, last); n++ {
			if e, err := j.Entry(n); !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// Message returns the message with sequence number seq.
func (j *Journal) Message(seq uint64) (events.Message, error) {
	runs, err := j.scan(key(runTable, seq), key(runTable+1), ascending, 1)
	var run []events.Message
	if err == nil && len(runs) > 0 {
		run, err = decodeRun(runs[0].value)
	}
	if err != nil {
		return events.Message{}, fmt.Errorf("message %d: %w", seq, err)
	}
	for _, m := range run {
		if m.Seq == seq {
			return m, nil
		}
	}
	return events.Message{}, fmt.Errorf("message %d: %w in the journal", seq, ErrNotFound)
}

func (j *Journal) entryWithoutRun(n uint64) (Entry, error) {
	stored, _, err := j.stored(n)
	if err != nil {
		return Entry{}, err
	}
	r, err := events.DecodeRecord(stored)
	if err != nil {
		return Entry{}, fmt.Errorf("record %d: %w: %w", n, ErrCorrupt, err)
	}
	return Entry{Stored: stored, Record: r}, nil
}

// stored returns the bytes of record n, and the head's work as of that record.
func (j *Journal) stored(n uint64) (stored []byte, work uint64, err error) {
	if first, last := j.Bounds(); n < first || n > last {
		return nil, 0, j.outOfBounds(n)
	}
	value, err := j.get(key(recordTable, n))
	if first, _ := j.Bounds(); n < first { // trimmed meanwhile
		return nil, 0, j.outOfBounds(n)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("record %d: %w", n, required(err))
	}
	f := fields{rest: value}
	work = f.number()
	return f.rest, work, f.err
}

func (j *Journal) outOfBounds(n uint64) error {
	first, last := j.Bounds()
	if 0 < n && n < first {
		return fmt.Errorf("record %d: %w; history before record %d was trimmed or left out", n, ErrNotFound, first)
	}
	if last < first {
		return fmt.Errorf("record %d: %w; the journal holds no records", n, ErrNotFound)
	}
	return fmt.Errorf("record %d: %w; the journal holds records %d to %d", n, ErrNotFound, first, last)
}

// required treats the absence of something that was written as damage.
func required(err error) error {
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%w: it is missing", ErrCorrupt)
	}
	return err
}
