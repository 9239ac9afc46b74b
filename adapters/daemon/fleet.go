package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/daemon/internal/notify"
	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/events"
)

const (
	// After a failure that may pass, a fleet tries again ever more slowly.
	firstRetry = 10 * time.Millisecond
	lastRetry  = time.Second
	// clusterWait is how long a cluster gets to elect its leaders when a daemon starts.
	clusterWait = time.Minute
)

// A role is what an engine does for its fleet, in the words of the log.
type role string

const (
	leading  role = "leading"
	standing role = "standing by"
)

// A fleet keeps one replica following and, when elected, leading, whatever interrupts it.
type fleet struct {
	*replica
	config     Config
	time       stopwatch
	candidacy  *candidacy
	service    *service
	maintainer *maintainer
	// notifier is nil without a webhook.
	notifier *notify.Notifier
	// helpers are the goroutines that close must wait for.
	helpers sync.WaitGroup
	// started says, once, whether the fleet came up.
	started chan bool
	// role is empty until then.
	role role
	// working is set from catching up until the next interruption.
	working atomic.Bool
	// trouble is the failure last logged, so that a long outage is logged once.
	trouble   string
	backoff   wait.Backoff
	haltDelay haltDelay
}

func newFleet(name string, nc *nats.Conn, config Config, self *candidate) (*fleet, error) {
	streams, err := stream.Open(nc, name)
	if err != nil {
		return nil, err
	}
	streams.MaxBytes = config.MaxBytes
	r := newReplica(name, folder(config.Data), streams, config.Log.With("fleet", name))
	s := &candidacy{candidate: self, lease: streams.Lease(config.Replicas, config.NATS == "")}
	f := &fleet{
		replica:    r,
		config:     config,
		backoff:    wait.Backoff{First: firstRetry, Longest: lastRetry},
		time:       stopwatch{clock: config.Clock},
		candidacy:  s,
		service:    newService(r, nc, config),
		maintainer: &maintainer{replica: r, candidacy: s, woken: make(chan struct{}, 1)},
		started:    make(chan bool, 1),
	}
	r.quickStart, r.snapshotted = true, f.maintainer.offer
	if config.Notify != "" {
		f.notifier = &notify.Notifier{
			Fleet: name, Streams: streams, Bookmark: streams.Bookmark(config.Replicas), StallAfter: events.Duration(config.StallAfter), Log: r.log,
		}
		f.notifier.Webhook, err = notify.NewWebhook(config.Notify)
	}
	return f, err
}

// run returns nil when ctx ends, and otherwise the reason for halting.
func (f *fleet) run(ctx context.Context) error {
	defer close(f.started)
	err := f.prepare(ctx)
	if err == nil {
		err = together(ctx, f.serve, f.maintainer.run, f.watchDisk)
	}
	f.candidacy.release(ctx)
	if h := asHalt(err); h != nil && ctx.Err() == nil {
		return f.halted(h)
	}
	if f.role != "" && f.config.NATS == "" {
		return f.markIfLevel(context.WithoutCancel(ctx))
	}
	return nil
}

func (f *fleet) prepare(ctx context.Context) error {
	clustered := f.service.nc.ConnectedClusterName() != ""
	for began := time.Now(); ; {
		err := f.streams.SetUp(ctx, f.config.Replicas)
		if err == nil && f.notifier != nil {
			err = f.notifier.Prepare(ctx)
		}
		if err == nil {
			break
		}
		_, unfit := errors.AsType[stream.UnfitError](err)
		if unfit || !clustered || time.Since(began) > clusterWait || ctx.Err() != nil {
			return &halt{err, mendAndRestart}
		}
		f.backOff(ctx, err)
	}
	if clustered {
		f.haltDelay.length, f.maintainer.haltDelay.length = clusterHaltDelay, clusterHaltDelay
	}
	return f.rebuildIfCorrupt(ctx, f.open(ctx))
}

// serve runs one term after another. It returns a halt, or ctx's error.
func (f *fleet) serve(ctx context.Context) error {
	for {
		err := f.rebuildIfCorrupt(ctx, f.unlessTrimmed(ctx, f.term))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if h := f.haltDelay.confirm(err); h != nil {
			return h
		}
		if err != nil {
			if !errors.Is(err, stream.ErrConflict) {
				f.health.fail(err)
			}
			f.backOff(ctx, err)
		}
	}
}

// takeRole notes that the fleet has caught up.
func (f *fleet) takeRole(now role) error {
	f.working.Store(true)
	if f.role == "" {
		if err := f.service.start(); err != nil {
			f.working.Store(false)
			return err
		}
		f.log.Info("serving", "records", f.state.Position().Record)
		defer func() { f.started <- true }()
	}
	if f.role != now {
		f.log.Info(string(now), "daemon", f.candidacy.name)
	}
	f.role = now
	f.maintainer.wake()
	return nil
}

// progressed notes that a term has done work, so the last trouble is over.
func (f *fleet) progressed() {
	if f.trouble != "" {
		f.log.Info("serving again")
	}
	f.trouble = ""
	f.backoff.Reset()
}

func (f *fleet) backOff(ctx context.Context, cause error) {
	text := cause.Error()
	if errors.Is(cause, stream.ErrConflict) {
		text = stream.ErrConflict.Error()
	}
	if text != f.trouble {
		f.log.Warn("interrupted; catching up again", "cause", text)
	}
	f.trouble = text
	f.backoff.Wait(ctx)
}

// halted leaves the service up, so that whoever asks is told why.
func (f *fleet) halted(h *halt) error {
	f.log.Error("halted", "cause", h.cause, "advice", h.advice)
	err := haltOf(f.name, h)
	f.service.refuse(err)
	startErr := f.service.start()
	f.helpers.Go(func() { f.giveWay(f.service.open) })
	if f.role == "" {
		return errors.Join(err, startErr)
	}
	return err
}

func haltOf(fleet string, h *halt) error { return fmt.Errorf("fleet %q has halted: %w", fleet, h) }

// giveWay keeps a halted fleet silent for as long as a sound engine leads elsewhere.
func (f *fleet) giveWay(ctx context.Context) {
	for wait.For(ctx, renewEvery) {
		if f.candidacy.look(ctx) == nil && f.candidacy.rivalLeads() {
			f.service.withdraw()
		} else {
			_ = f.service.start() // fails only without a connection, and is tried again
		}
	}
}

func (f *fleet) close() error {
	f.service.shut()
	f.helpers.Wait()
	f.service.stop()
	return f.closeJournal()
}
