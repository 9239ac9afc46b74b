package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/projections/journal"
)

func markOf(at state.Position, hash []byte) stream.Mark {
	return stream.Mark{Record: at.Record, Hash: hash, Through: at.Through, Commands: at.Commands}
}

func restore(p *stream.Snapshot) (*state.State, error) {
	s, err := state.Restore(p.State)
	if err != nil {
		return nil, &halt{fmt.Errorf("the stored snapshot after record %d: %w", p.Record, err), newerOrRestore}
	}
	if at := s.Position(); at.Record != p.Record || at.Through != p.Through || at.Commands != p.Commands {
		return nil, fmt.Errorf("%w: the stored snapshot after record %d holds the state after record %d", stream.ErrDamaged, p.Record, at.Record)
	}
	return s, nil
}

// baseState returns the state that the streams begin after.
func (r *replica) baseState(ctx context.Context, base stream.Mark) (*state.State, error) {
	if base.Record == 0 {
		return state.New(), nil
	}
	p, err := r.streams.Base(ctx, base)
	if err != nil {
		return nil, err
	}
	return restore(p)
}

// leap moves the journal forward to a stored snapshot: to the latest if the
// journal is empty, and otherwise only if a trim has taken its next record.
func (r *replica) leap(ctx context.Context, end ends) error {
	at, base := r.state.Position().Record, r.streams.KnownBase()
	var s *state.State
	var hash []byte
	if at == 0 && r.quickStart && end.records > base.Record {
		s, hash = r.latestState(ctx, base, end)
	}
	if s == nil && at < base.Record {
		var err error
		if s, err = r.baseState(ctx, base); err != nil {
			return err
		}
		hash = base.Hash
	}
	if s == nil {
		return nil
	}
	r.log.Info("starting from a stored snapshot", "record", s.Position().Record)
	r.tending.Lock()
	defer r.tending.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.journal.Trim(ctx, s.Snapshot(), hash); err != nil {
		return r.abandon(r.journalFault(err))
	}
	r.state = s
	return nil
}

// latestState returns nil unless the latest snapshot is of use. Nothing depends on it.
func (r *replica) latestState(ctx context.Context, base stream.Mark, end ends) (*state.State, []byte) {
	p, err := r.streams.Latest(ctx)
	// Commands that are yet to be relayed can only be had from their records.
	if err == nil && (p == nil || p.Record <= base.Record || p.Record > end.records || p.Commands > end.commands) {
		return nil, nil
	}
	var s *state.State
	if err == nil {
		s, err = restore(p)
	}
	if err != nil {
		r.log.Warn("the latest snapshot is of no use, so the whole log is read", "cause", err)
		return nil, nil
	}
	return s, p.Hash
}

// align makes the journal begin where the streams do. The caller holds tending.
func (r *replica) align(ctx context.Context) error {
	j, base := r.source().Journal, r.streams.KnownBase()
	first, last := j.Bounds()
	if first-1 == base.Record || last < base.Record {
		return nil
	}
	s, err := r.baseState(ctx, base)
	if err != nil {
		return err
	}
	if first-1 < base.Record {
		return j.Trim(ctx, s.Snapshot(), base.Hash)
	}
	if err := r.backfill(ctx, j, s, base.Hash); err != nil {
		return err
	}
	r.log.Info("the journal holds the whole history again")
	return nil
}

// backfill gives a journal that started from a snapshot the records before it.
func (r *replica) backfill(ctx context.Context, j *journal.Journal, s *state.State, hash []byte) error {
	fill, err := j.Backfill(s, hash)
	if err != nil {
		return err
	}
	records, messages, err := r.readAfter(ctx, s.Position())
	if err != nil {
		return err
	}
	defer records.Close()
	defer messages.Close()
	first, _ := j.Bounds()
	for s.Position().Record+1 < first {
		e, err := r.nextEntry(ctx, records, messages, fill.LastHash(), s.Position().Through, noLimit)
		if err != nil {
			return err
		}
		mentions, err := s.Fold(e.Record, e.Run)
		if err != nil {
			return r.damagedRecord(e.Record.Number, err)
		}
		if err := fill.Append(e, mentions, s); err != nil {
			return err
		}
	}
	if next, err := j.Record(first); err == nil && !bytes.Equal(next.Previous, fill.LastHash()) {
		return r.damagedRecord(first, errUnlinked)
	}
	if err = fill.Finish(s); errors.Is(err, journal.ErrDiverged) {
		return &halt{err, fmt.Sprintf(dropSnapshot, r.streams.Bucket(), r.journalDir())}
	}
	return err
}

// unlessTrimmed runs a task that reads the streams. What it takes for damage is
// no more than an interruption if another engine trimmed them meanwhile.
func (r *replica) unlessTrimmed(ctx context.Context, task func(context.Context) error) error {
	before := r.streams.KnownBase().Record
	err := task(ctx)
	if !blamesStreams(err) {
		return err
	}
	if after, lookErr := r.streams.FindBase(ctx); lookErr == nil && after.Record != before {
		return errTrimmed
	}
	return err
}

var errTrimmed = errors.New("the history was trimmed")
