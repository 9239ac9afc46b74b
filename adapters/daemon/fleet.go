package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/stream"
)

// After a failure that may pass, a fleet tries again ever more slowly.
const (
	firstRetry = 10 * time.Millisecond
	lastRetry  = time.Second
)

// A fleet keeps one replica following and leading, whatever interrupts it.
type fleet struct {
	*replica
	config  Config
	time    stopwatch
	service *service
	// started says, once, whether the fleet came up.
	started chan bool
	up      bool
	// working is set from catching up until the next interruption.
	working atomic.Bool
	// trouble is the failure last logged, so that a long outage is logged once.
	trouble string
	delay   time.Duration
}

func newFleet(name string, nc *nats.Conn, config Config) (*fleet, error) {
	streams, err := stream.Open(nc, name)
	if err != nil {
		return nil, err
	}
	r := newReplica(name, folder(config.Data), streams, config.Log.With("fleet", name))
	return &fleet{
		replica: r,
		config:  config,
		time:    stopwatch{clock: config.Clock},
		service: newService(r, nc, config.Answer),
		started: make(chan bool, 1),
	}, nil
}

// run returns nil when ctx ends, and otherwise the reason for halting.
func (f *fleet) run(ctx context.Context) error {
	defer close(f.started)
	err := f.prepare(ctx)
	for ctx.Err() == nil {
		if h := asHalt(err); h != nil {
			return f.halted(h)
		}
		if err != nil {
			f.backOff(ctx, err)
		}
		err = f.rebuildIfCorrupt(ctx, f.term(ctx))
	}
	if f.up && f.config.NATS == "" {
		return f.markIfLevel(context.WithoutCancel(ctx))
	}
	return nil
}

func (f *fleet) prepare(ctx context.Context) error {
	if err := f.streams.SetUp(ctx, f.config.Replicas); err != nil {
		return &halt{err, mendAndRestart}
	}
	return f.rebuildIfCorrupt(ctx, f.open(ctx))
}

// term catches up with the streams and then leads, until anything goes wrong.
// Whether a failed write landed is never guessed: the next term reads the log.
// Being the only engine saves work, but nothing here depends on it.
func (f *fleet) term(ctx context.Context) error {
	end, err := f.follow(ctx)
	if err != nil {
		return err
	}
	if err := f.resumeRelay(ctx, end.commands); err != nil {
		return err
	}
	messages, err := f.streams.Events.Read(ctx, f.state.Position().Through+1)
	if err != nil {
		return err
	}
	defer messages.Close()
	if err := f.caughtUp(); err != nil {
		return err
	}
	f.working.Store(true)
	defer f.working.Store(false)
	f.time.resume(f.state.Position().Now)
	defer f.time.pause()
	return newLeader(f, messages, end.messages).lead(ctx)
}

func (f *fleet) caughtUp() error {
	if !f.up {
		if err := f.service.start(); err != nil {
			return err
		}
		f.up = true
		f.log.Info("serving", "records", f.state.Position().Record)
		f.started <- true
	}
	return nil
}

// progressed notes that a term has done work, so the last trouble is over.
func (f *fleet) progressed() {
	if f.trouble != "" {
		f.log.Info("serving again")
	}
	f.trouble, f.delay = "", 0
}

func (f *fleet) backOff(ctx context.Context, cause error) {
	text := cause.Error()
	if errors.Is(cause, stream.ErrConflict) {
		text = stream.ErrConflict.Error()
	}
	if text != f.trouble {
		f.log.Warn("interrupted; catching up again", "cause", text)
	}
	f.trouble, f.delay = text, min(max(2*f.delay, firstRetry), lastRetry)
	select {
	case <-time.After(f.delay):
	case <-ctx.Done():
	}
}

// halted leaves the service up, so that whoever asks is told why.
func (f *fleet) halted(h *halt) error {
	f.log.Error("halted", "cause", h.cause, "advice", h.advice)
	err := fmt.Errorf("fleet %q has halted: %w", f.name, h)
	f.service.refuse(err)
	if !f.up {
		return errors.Join(err, f.service.start())
	}
	return err
}

func (f *fleet) close() error {
	f.service.stop()
	return f.closeJournal()
}
