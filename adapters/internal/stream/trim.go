package stream

import (
	"bytes"
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// Trim makes base the start of the fleet's history. It stores the snapshot,
// reads it back, and only then purges. If it is interrupted nothing is lost,
// and doing it again finishes the work.
//
// The base's own record and message stay, to tie the snapshot to the streams.
func (f *Fleet) Trim(ctx context.Context, base *Snapshot) error {
	known, err := f.FindBase(ctx)
	if err != nil {
		return err
	}
	if known.Record < base.Record {
		// An earlier trim's licence must outlive it.
		base.FirstCommand = max(base.FirstCommand, known.FirstCommand)
		if err := f.put(ctx, baseObject(base.Record), base.Mark, bytes.NewReader(base.State)); err != nil {
			return err
		}
	}
	if err := f.checkBucket(ctx); err != nil {
		return err
	}
	stored, err := f.Base(ctx, base.Mark)
	if err != nil {
		return err
	}
	if !bytes.Equal(stored.State, base.State) {
		return fmt.Errorf("the snapshot after record %d came back changed, so nothing was dropped", base.Record)
	}
	if _, err := f.FindBase(ctx); err != nil {
		return err
	}
	for _, s := range []*Stream{f.Commands, f.Events, f.Decisions} {
		if err := s.purge(ctx, s.firstKept(stored.Mark)); err != nil {
			return fmt.Errorf("purging stream %s: %w", s.name, err)
		}
	}
	return f.dropBasesBefore(ctx, base.Record)
}

// checkBucket refuses to leave the history to fewer replicas than held it.
func (f *Fleet) checkBucket(ctx context.Context) error {
	decisions, err := f.Decisions.info(ctx)
	if err != nil {
		return err
	}
	bucket, err := (&Stream{js: f.js, name: f.bucketStream()}).info(ctx)
	if err != nil {
		return err
	}
	if want := decisions.Config.Replicas; bucket.Config.Replicas < want {
		return unfit("nothing was dropped, since the snapshot would have fewer replicas than the history: set num_replicas of stream %s to %d", f.bucketStream(), want)
	}
	return nil
}

// firstKept returns the first message that a trim up to m leaves in the stream.
func (s *Stream) firstKept(m Mark) uint64 {
	switch s {
	case s.fleet.Events:
		return max(m.Through, 1)
	case s.fleet.Decisions:
		return max(m.Record, 1)
	}
	return max(m.FirstCommand, 1)
}

// checkStart accepts only the losses that a trim accounts for.
func (s *Stream) checkStart(ctx context.Context, info *jetstream.StreamInfo) error {
	first := info.State.FirstSeq
	excused := func(m Mark) bool {
		refilled := s == s.fleet.Commands && first == info.Config.FirstSeq && first <= m.Commands+1
		return first <= s.firstKept(m) || refilled
	}
	if excused(s.fleet.KnownBase()) {
		return nil
	}
	base, err := s.fleet.FindBase(ctx)
	if err != nil || excused(base) {
		return err
	}
	return fmt.Errorf("%w: messages %d to %d of stream %s were purged or deleted, and not by foldout trim", ErrDamaged, s.firstKept(base), first-1, s.name)
}

func (s *Stream) purge(ctx context.Context, keepFrom uint64) error {
	if keepFrom <= 1 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	found, err := s.js.Stream(ctx, s.name)
	if err != nil {
		return err
	}
	return found.Purge(ctx, jetstream.WithPurgeSequence(keepFrom))
}

func (f *Fleet) dropBasesBefore(ctx context.Context, record uint64) error {
	marks, err := f.bases(ctx)
	if err != nil {
		return err
	}
	store, err := f.js.ObjectStore(ctx, f.Bucket())
	for _, m := range marks {
		if err == nil && m.Record < record {
			err = store.Delete(ctx, baseObject(m.Record))
		}
	}
	return err
}

// FirstUndelivered returns a number before which every durable subscriber has
// acknowledged its commands. An executor that has none, such as FleetLock's, holds nothing back.
func (f *Fleet) FirstUndelivered(ctx context.Context) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := f.js.Stream(ctx, f.Commands.name)
	if err != nil {
		return 0, err
	}
	first, consumers := found.CachedInfo().State.LastSeq+1, found.ListConsumers(ctx)
	for c := range consumers.Info() {
		if c.Config.Durable != "" && (c.NumPending > 0 || c.NumAckPending > 0) {
			first = min(first, c.AckFloor.Stream+1)
		}
	}
	return first, consumers.Err()
}
