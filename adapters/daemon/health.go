package daemon

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/foldout-dev/foldout/adapters/internal/wait"
)

const (
	// stallLimit is how long a write to this host's disk may take before the fleet is left to others.
	stallLimit = 3 * time.Second
	// heartbeatEvery bounds how long an idle fleet can be unwritable without anyone knowing.
	heartbeatEvery = time.Minute
	// lastingTrouble is how long questions wait for an interruption to pass.
	lastingTrouble = 5 * time.Second
)

var errStalled = fmt.Errorf("a write to the journal or the log has taken over %s: check this host's disk", stallLimit)

// A health knows what keeps a fleet from deciding. Reads prove nothing of that: a
// NATS server whose disk was full answers them all, and drops every write.
type health struct {
	// server returns the fault of the embedded server. It is nil if there is none.
	server func() error
	// failure is kept until an event has been stored and decided on again.
	failure atomic.Pointer[failure]
	// writing is when the write to this host's disk that is under way began.
	writing atomic.Pointer[time.Time]
}

type failure struct {
	cause error
	since time.Time
}

func (h *health) fail(cause error) {
	f := &failure{cause, time.Now()}
	if earlier := h.failure.Load(); earlier != nil {
		f.since = earlier.since
	}
	h.failure.Store(f)
}

// write marks the start of a write to this host's disk, and returns what marks its end.
func (h *health) write() (done func()) {
	h.writing.Store(new(time.Now()))
	return func() { h.writing.Store(nil) }
}

func (h *health) stalled() bool {
	began := h.writing.Load()
	return began != nil && time.Since(*began) > stallLimit
}

// trouble leaves out a failure that is younger than patience.
func (h *health) trouble(patience time.Duration) error {
	if h.stalled() {
		return errStalled
	}
	if h.server != nil && h.server() != nil {
		return h.server()
	}
	if f := h.failure.Load(); f != nil && time.Since(f.since) >= patience {
		return f.cause
	}
	return nil
}

// proveWritable has a leader store an event and decide on it: after a failure, and
// whenever the fleet is idle on a server whose own faults it cannot see.
func (f *fleet) proveWritable(ctx context.Context) error {
	planned, since := f.planned.get(), time.Now()
	backoff := wait.Backoff{First: firstRetry, Longest: renewEvery}
	for backoff.Wait(ctx) {
		if now := f.planned.get(); now != planned {
			planned, since = now, time.Now()
		}
		idle := f.config.NATS != "" && time.Since(since) > heartbeatEvery
		if !f.working.Load() || !idle && f.health.failure.Load() == nil {
			continue
		}
		// While decisions cannot be stored, heartbeats would only pile up.
		last, err := f.streams.Events.Last(ctx)
		if err == nil {
			err = f.planned.await(ctx, last)
		}
		if err == nil {
			last, err = f.streams.Heartbeat(ctx)
		}
		if err == nil {
			err = f.planned.await(ctx, last)
		}
		if err != nil {
			return err
		}
		f.health.failure.Store(nil)
	}
	return ctx.Err()
}

// watchDisk leaves questions to other daemons for as long as this one is stuck.
func (f *fleet) watchDisk(ctx context.Context) error {
	for silent := false; wait.For(ctx, renewEvery); {
		if f.config.NATS != "" && f.health.stalled() {
			silent = true
			f.service.withdraw()
		} else if silent && f.working.Load() {
			silent = f.service.start() != nil
		}
	}
	return nil
}
