package daemon

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/foldout-dev/foldout/adapters/stream"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// ends are the last sequence numbers of a fleet's streams.
type ends struct{ commands, records, messages uint64 }

// follow checks that the streams are the ones the journal was made from, and
// applies the records that it lacks. It returns where the streams ended.
func (r *replica) follow(ctx context.Context) (ends, error) {
	end, err := r.findEnds(ctx)
	if err != nil {
		return end, err
	}
	if err := r.checkOrigin(ctx, end); err != nil {
		return end, err
	}
	at := r.state.Position()
	if at.Record == end.records {
		return end, nil
	}
	records, err := r.streams.Decisions.Read(ctx, at.Record+1)
	if err != nil {
		return end, err
	}
	defer records.Close()
	messages, err := r.streams.Events.Read(ctx, at.Through+1)
	if err != nil {
		return end, err
	}
	defer messages.Close()
	for n := at.Record + 1; n <= end.records && err == nil; n++ {
		err = r.followOne(ctx, records, messages, end)
	}
	return end, err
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

// checkOrigin fetches the last applied record and message again. A stream that
// was rewound and has grown since looks whole in every other way.
func (r *replica) checkOrigin(ctx context.Context, end ends) error {
	at, decisions, messages := r.state.Position(), r.streams.Decisions, r.streams.Events
	switch {
	case end.records < at.Record:
		return r.mismatch("it has %d records, and stream %s only %d", at.Record, decisions.Name(), end.records)
	case end.messages < at.Through:
		return r.mismatch("it has %d messages, and stream %s only %d", at.Through, messages.Name(), end.messages)
	case at.Record == 0:
		return nil
	}
	record, err := decisions.Get(ctx, at.Record)
	if err != nil {
		return err
	}
	if hash := sha256.Sum256(record.Data); !bytes.Equal(hash[:], r.journal.LastHash()) {
		return r.mismatch("its record %d is not the one in stream %s", at.Record, decisions.Name())
	}
	ours, err := r.journal.Message(at.Through)
	if errors.Is(err, journal.ErrNotFound) {
		return nil // no record since the journal's start has covered a message
	}
	if err != nil {
		return r.journalFault(err)
	}
	theirs, err := messages.Get(ctx, at.Through)
	if err == nil && (theirs.At != ours.At || !bytes.Equal(theirs.Data, ours.Data)) {
		return r.mismatch("its message %d is not the one in stream %s", at.Through, messages.Name())
	}
	return err
}

func (r *replica) mismatch(format string, args ...any) error {
	return &halt{fmt.Errorf("the journal does not match the streams: "+format, args...), fmt.Sprintf(matchJournal, r.journalDir())}
}

func (r *replica) followOne(ctx context.Context, records, messages *stream.Reader, end ends) error {
	stored, err := records.Next(ctx)
	if err != nil {
		return err
	}
	damaged := func(cause error) error {
		return fmt.Errorf("%w: message %d of stream %s: %w", stream.ErrDamaged, stored.Seq, r.streams.Decisions.Name(), cause)
	}
	record, err := events.DecodeRecord(stored.Data)
	switch {
	case err != nil:
		return &halt{fmt.Errorf("message %d of stream %s: %w", stored.Seq, r.streams.Decisions.Name(), err), "Unless a newer release wrote it, restore the fleet's streams from a backup"}
	case !bytes.Equal(record.Previous, r.journal.LastHash()):
		return damaged(errors.New("the record does not link to the one before it"))
	case record.Through > end.messages:
		return damaged(fmt.Errorf("the record covers events up to message %d, and stream %s ends at %d", record.Through, r.streams.Events.Name(), end.messages))
	}
	var run []events.Message
	for seq := r.state.Position().Through; seq < record.Through; seq++ {
		m, err := messages.Next(ctx)
		if err != nil {
			return err
		}
		run = append(run, m)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	mentions, err := r.state.Fold(record, run)
	if err != nil {
		return r.abandon(damaged(err))
	}
	return r.keep(stored.Data, record, run, mentions)
}
