// Package simfleet plays simulated machines against a real fleet, in real time.
// It is a subscriber like any other, so everything but the machines is real.
package simfleet

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/events"
)

// retryAfter is the pause before asking again a server that is away or a fleet that is frozen.
const retryAfter = 250 * time.Millisecond

// A Fleet is a set of simulated machines.
type Fleet struct {
	client *client.Client
	log    *slog.Logger
	nudge  chan struct{}

	mu    sync.Mutex
	world *sim.World
	// playing holds a channel for each command, closed once its reports are stored.
	playing map[string]chan struct{}
	// withdrawn holds the commands that it has confirmed as not run.
	withdrawn map[string]bool
}

// New returns machines that behave as b says.
func New(c *client.Client, b sim.Behaviour, log *slog.Logger) *Fleet {
	return &Fleet{
		client: c, log: log, nudge: make(chan struct{}, 1), world: sim.NewWorld(b),
		playing: map[string]chan struct{}{}, withdrawn: map[string]bool{},
	}
}

// Run obeys an executor's commands, so many at once, until ctx ends.
func (f *Fleet) Run(ctx context.Context, executor string, concurrency int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return f.report(ctx) })
	for range concurrency {
		group.Go(func() error { return f.client.Subscribe(ctx, executor, f.obey) })
	}
	return group.Wait()
}

// Fail makes a machine's node stop being ready.
func (f *Fleet) Fail(machine string) {
	f.change(func() { f.world.Fail(machine, events.TimeOf(time.Now())) })
}

func (f *Fleet) change(do func()) {
	f.mu.Lock()
	do()
	f.mu.Unlock()
	select {
	case f.nudge <- struct{}{}:
	default:
	}
}

// obey returns only when the command has been played to its end, so that if
// this process dies, another is given the command.
func (f *Fleet) obey(ctx context.Context, c *events.Command) error {
	if c.Machine == "" || c.Kind == events.WithdrawCommand {
		return nil // a claim tells of a withdrawal
	}
	claim, err := f.client.Claim(ctx, c)
	for ; err != nil || claim == events.ClaimFrozen; claim, err = f.client.Claim(ctx, c) {
		if !wait.For(ctx, retryAfter) {
			return ctx.Err()
		}
	}
	switch withdrawn := f.everWithdrawn(c.ID, claim); {
	case claim == events.ClaimWithdrawn:
		return f.client.Report(ctx, c, events.Withdrawn, "")
	// A creation is settled once the machine is seen, which is before it is ready.
	// But one that was withdrawn is settled too, and may be delivered again.
	case claim == events.ClaimSettled && (c.Kind != events.CreateMachine || withdrawn):
		return nil
	}
	f.log.Info("playing", "command", c.Kind, "machine", c.Machine)
	var done chan struct{}
	f.change(func() {
		f.world.Obey(c, events.TimeOf(time.Now()))
		if done = f.playing[c.ID]; done == nil {
			done = make(chan struct{})
			f.playing[c.ID] = done
		}
	})
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// everWithdrawn reports whether this or an earlier claim on a command found it withdrawn.
func (f *Fleet) everWithdrawn(id string, claim events.Claim) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if claim == events.ClaimWithdrawn {
		f.withdrawn[id] = true
	}
	return f.withdrawn[id]
}

// report publishes what the machines have to say, when they have to say it.
func (f *Fleet) report(ctx context.Context) error {
	for {
		due, finished, next := f.collect()
		for len(due) > 0 {
			_, err := f.client.Publish(ctx, due...)
			if _, invalid := errors.AsType[*events.FieldError](err); invalid {
				return err
			}
			if err == nil {
				break
			}
			if !wait.For(ctx, retryAfter) {
				return nil
			}
		}
		for _, done := range finished {
			close(done)
		}
		select {
		case <-next:
		case <-f.nudge:
		case <-ctx.Done():
			return nil
		}
	}
}

func (f *Fleet) collect() (due []events.Event, finished []chan struct{}, next <-chan time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	due = f.world.Reports(events.TimeOf(time.Now()))
	for id, done := range f.playing {
		if !f.world.Busy(id) {
			finished = append(finished, done)
			delete(f.playing, id)
		}
	}
	if at, ok := f.world.Next(); ok {
		next = time.After(time.Until(at.Std()))
	}
	return due, finished, next
}
