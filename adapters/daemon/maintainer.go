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

// A maintainer does a fleet's slow work on its history, beside the engine: it
// backfills and trims the journal, and copies snapshots to JetStream.
type maintainer struct {
	*replica
	candidacy *candidacy
	woken     chan struct{}
	offered   atomic.Pointer[offer]
	uploaded  time.Time
	haltDelay haltDelay
}

// An offer is a snapshot, with the hash of the record it follows.
type offer struct {
	snapshot *state.Snapshot
	hash     []byte
}

func (m *maintainer) wake() {
	select {
	case m.woken <- struct{}{}:
	default:
	}
}

// offer leaves the copying to the leader, so that each snapshot is sent once.
func (m *maintainer) offer(p *state.Snapshot, hash []byte) {
	if m.candidacy.valid() {
		m.offered.Store(&offer{p, hash})
		m.wake()
	}
}

// run returns nil when ctx ends, and otherwise a halt.
func (m *maintainer) run(ctx context.Context) error {
	for {
		select {
		case <-m.woken:
		case <-ctx.Done():
			return nil
		}
		m.tending.Lock()
		err := m.unlessTrimmed(ctx, m.align)
		m.tending.Unlock()
		if h := m.haltDelay.confirm(err); h != nil {
			return h
		}
		if err == nil {
			err = m.upload(ctx)
		}
		if err != nil && ctx.Err() == nil {
			m.log.Warn("work on the history was put off", "cause", err)
		}
	}
}

func (m *maintainer) upload(ctx context.Context) error {
	if time.Since(m.uploaded) < uploadEvery {
		return nil
	}
	o := m.offered.Swap(nil)
	if o == nil {
		return nil
	}
	m.uploaded = time.Now()
	r, w := io.Pipe()
	defer r.Close()
	go func() {
		w.CloseWithError(o.snapshot.Stream(func(chunk []byte) error { _, err := w.Write(chunk); return err }))
	}()
	return m.streams.SaveLatest(ctx, markOf(o.snapshot.Position(), o.hash), r)
}
