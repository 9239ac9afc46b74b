package daemon

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// noLimit stands for the end of an event stream that is still growing.
const noLimit = math.MaxUint64

var (
	errMismatch = errors.New("the journal does not match the streams")
	errUnlinked = errors.New("the record does not link to the one before it")
)

// ends are the last sequence numbers of a fleet's streams.
type ends struct{ commands, records, messages uint64 }

// follow checks that the streams are the ones the journal was made from, and
// applies the records that it lacks. It returns where the streams ended.
func (r *replica) follow(ctx context.Context) (ends, error) {
	end, err := r.findEnds(ctx)
	if err == nil {
		err = r.leap(ctx, end)
	}
	if err == nil {
		err = r.checkOrigin(ctx, end)
	}
	at := r.state.Position()
	if err != nil || at.Record == end.records {
		return end, err
	}
	records, messages, err := r.readAfter(ctx, at)
	if err != nil {
		return end, err
	}
	defer records.Close()
	defer messages.Close()
	for n := at.Record + 1; n <= end.records && err == nil; n++ {
		err = r.followOne(ctx, records, messages, end.messages)
	}
	return end, err
}

func (r *replica) readAfter(ctx context.Context, at state.Position) (records, messages *stream.Reader, err error) {
	if records, err = r.streams.Decisions.Read(ctx, at.Record+1); err != nil {
		return nil, nil, err
	}
	if messages, err = r.streams.Events.Read(ctx, at.Through+1); err != nil {
		records.Close()
		return nil, nil, err
	}
	return records, messages, nil
}

// findEnds goes against the flow, so that another engine's progress cannot make
// a stream seem to be ahead of the one that feeds it.
func (r *replica) findEnds(ctx context.Context) (end ends, err error) {
	if end.commands, err = r.streams.Commands.Last(ctx); err != nil {
		return end, adviseOnDamage(err, refillCommands)
	}
	if end.records, err = r.streams.Decisions.Last(ctx); err != nil {
		return end, err
	}
	end.messages, err = r.streams.Events.Last(ctx)
	return end, err
}

// checkEnds wants a position that was taken before the ends were.
func (r *replica) checkEnds(at state.Position, end ends) error {
	switch {
	case end.records < at.Record:
		return r.mismatch("it has %d records, and stream %s only %d", at.Record, r.streams.Decisions.Name(), end.records)
	case end.messages < at.Through:
		return r.mismatch("it has %d messages, and stream %s only %d", at.Through, r.streams.Events.Name(), end.messages)
	}
	return nil
}

// checkOrigin fetches the last applied record and message again. A stream that
// was rewound and has grown since looks whole in every other way.
func (r *replica) checkOrigin(ctx context.Context, end ends) error {
	at := r.state.Position()
	if err := r.checkEnds(at, end); err != nil || at.Record == 0 {
		return err
	}
	stored, err := r.streams.Decisions.Get(ctx, at.Record)
	if err != nil {
		return err
	}
	if hash := sha256.Sum256(stored.Data); !bytes.Equal(hash[:], r.journal.LastHash()) {
		return r.mismatch("its record %d is not the one in stream %s", at.Record, r.streams.Decisions.Name())
	}
	if err := r.checkMessage(ctx, at.Through); err != nil {
		return err
	}
	if record, err := events.DecodeRecord(stored.Data); err == nil && !record.Backlog {
		r.planned.set(record.Through)
	}
	return nil
}

func (r *replica) checkMessage(ctx context.Context, seq uint64) error {
	ours, err := r.journal.Message(seq)
	if errors.Is(err, journal.ErrNotFound) {
		return nil // no record since the journal's start has covered a message
	}
	if err != nil {
		return r.journalFault(err)
	}
	theirs, err := r.streams.Events.Get(ctx, seq)
	if err == nil && (theirs.At != ours.At || !bytes.Equal(theirs.Data, ours.Data)) {
		return r.mismatch("its message %d is not the one in stream %s", seq, r.streams.Events.Name())
	}
	return err
}

func (r *replica) mismatch(format string, args ...any) error {
	return &halt{fmt.Errorf("%w: %s", errMismatch, fmt.Sprintf(format, args...)), fmt.Sprintf(matchJournal, r.journalDir())}
}

func (r *replica) followOne(ctx context.Context, records, messages *stream.Reader, lastMessage uint64) error {
	e, err := r.nextEntry(ctx, records, messages, r.journal.LastHash(), r.state.Position().Through, lastMessage)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	mentions, err := r.state.Fold(e.Record, e.Run)
	if err != nil {
		return r.abandon(r.damagedRecord(e.Record.Number, err))
	}
	return r.keep(e.Stored, e.Record, e.Run, mentions)
}

// nextEntry reads the record that follows the one with the given hash, and its
// messages, which begin after number through.
func (r *replica) nextEntry(ctx context.Context, records, messages *stream.Reader, hash []byte, through, lastMessage uint64) (e journal.Entry, _ error) {
	stored, err := records.Next(ctx)
	if err != nil {
		return e, err
	}
	e.Stored = stored.Data
	switch e.Record, err = events.DecodeRecord(stored.Data); {
	case err != nil:
		return e, &halt{fmt.Errorf("message %d of stream %s: %w", stored.Seq, r.streams.Decisions.Name(), err), newerOrRestore}
	case !bytes.Equal(e.Record.Previous, hash):
		return e, r.damagedRecord(stored.Seq, errUnlinked)
	case e.Record.Through > lastMessage:
		return e, r.damagedRecord(stored.Seq, fmt.Errorf("the record covers events up to message %d, and stream %s ends at %d", e.Record.Through, r.streams.Events.Name(), lastMessage))
	}
	for ; through < e.Record.Through; through++ {
		m, err := messages.Next(ctx)
		if err != nil {
			return e, err
		}
		e.Run = append(e.Run, m)
	}
	return e, nil
}

func (r *replica) damagedRecord(number uint64, cause error) error {
	return fmt.Errorf("%w: message %d of stream %s: %w", stream.ErrDamaged, number, r.streams.Decisions.Name(), cause)
}
