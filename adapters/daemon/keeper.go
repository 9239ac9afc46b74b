package daemon

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/foldout-dev/foldout/engine/state"
)

// uploadEvery bounds how often a snapshot is copied to JetStream.
const uploadEvery = time.Minute

// A keeper does a fleet's slow work on its history, beside the engine: it
// backfills and trims the journal, and copies snapshots to JetStream.
type keeper struct {
	*replica
	seat     *seat
	woken    chan struct{}
	offered  atomic.Pointer[offer]
	uploaded time.Time
	doubt    doubt
}

// An offer is a snapshot, with the hash of the record it follows.
type offer struct {
	snapshot *state.Snapshot
	hash     []byte
}

func (k *keeper) wake() {
	select {
	case k.woken <- struct{}{}:
	default:
	}
}

// offer leaves the copying to the leader, so that each snapshot is sent once.
func (k *keeper) offer(p *state.Snapshot, hash []byte) {
	if k.seat.valid() {
		k.offered.Store(&offer{p, hash})
		k.wake()
	}
}

// run returns nil when ctx ends, and otherwise a halt.
func (k *keeper) run(ctx context.Context) error {
	for {
		select {
		case <-k.woken:
		case <-ctx.Done():
			return nil
		}
		k.tending.Lock()
		err := k.unlessTrimmed(ctx, k.align)
		k.tending.Unlock()
		if h := k.doubt.confirm(err); h != nil {
			return h
		}
		if err == nil {
			err = k.upload(ctx)
		}
		if err != nil && ctx.Err() == nil {
			k.log.Warn("work on the history was put off", "cause", err)
		}
	}
}

func (k *keeper) upload(ctx context.Context) error {
	if time.Since(k.uploaded) < uploadEvery {
		return nil
	}
	o := k.offered.Swap(nil)
	if o == nil {
		return nil
	}
	k.uploaded = time.Now()
	r, w := io.Pipe()
	defer r.Close()
	go func() {
		w.CloseWithError(o.snapshot.Stream(func(chunk []byte) error { _, err := w.Write(chunk); return err }))
	}()
	return k.streams.SaveLatest(ctx, markOf(o.snapshot.Position(), o.hash), r)
}
