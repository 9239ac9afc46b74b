// Package worker owns acting on commands by running the user's program: when it
// may run, what it is told, and what its ending means to the engine.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/events"
)

const (
	// Pauses between attempts to report double from the first to the longest.
	firstPause   = time.Second
	longestPause = time.Minute
	// shutdownGrace is how long a worker that is stopping tries to report finished work.
	shutdownGrace = 10 * time.Second
)

var errFrozen = errors.New("the command may not start at present; `foldout why` on its machine says why")

// A Config says what to run, and for which commands.
type Config struct {
	// Program is run directly, never through a shell, with Args.
	Program string
	Args    []string
	// Executor is events.DefaultExecutor if empty.
	Executor string
	// Concurrency bounds the commands worked on at once; 1 if zero.
	Concurrency int
	// Timeout bounds one run of the program. Zero means no bound.
	Timeout time.Duration
	// Log may be nil.
	Log *slog.Logger
}

type worker struct {
	Config
	client   *client.Client
	machines turns
	// toldOfFreeze is when that was last logged, in seconds.
	toldOfFreeze atomic.Int64
}

// Run obeys commands until ctx ends, and then returns nil. Programs that are
// still running are stopped, and their commands go to another worker.
func Run(ctx context.Context, c *client.Client, config Config) error {
	w := &worker{Config: config, client: c}
	if w.Executor == "" {
		w.Executor = events.DefaultExecutor
	}
	if w.Log == nil {
		w.Log = slog.New(slog.DiscardHandler)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	subscribers := max(w.Concurrency, 1)
	ended := make(chan error)
	for range subscribers {
		go func() { ended <- c.Subscribe(ctx, w.Executor, w.handle) }()
	}
	first := <-ended
	cancel()
	for range subscribers - 1 {
		<-ended
	}
	return first
}

func (w *worker) handle(ctx context.Context, cmd *events.Command) error {
	// Commands on sets ask for no work, and a claim tells of a withdrawal.
	if cmd.Machine == "" || cmd.Kind == events.WithdrawCommand {
		return nil
	}
	// The turn comes before the claim, so that a command overtaken meanwhile is found settled.
	defer w.machines.await(cmd.Machine)()
	log := w.Log.With("command", cmd.Kind, "machine", cmd.Machine, "id", cmd.ID)
	err := w.obey(ctx, cmd, log)
	if errors.Is(err, errFrozen) {
		// A freeze may hold up thousands of commands, and each comes back twice a minute.
		if now, last := time.Now().Unix(), w.toldOfFreeze.Load(); now-last >= 60 && w.toldOfFreeze.CompareAndSwap(last, now) {
			log.Warn("left for later, as may be others", "cause", err)
		}
	} else if err != nil {
		log.Warn("left for later", "cause", err)
	}
	return err
}

// obey runs the program once. Trying again is the engine's part: it first looks
// whether the command is still wanted, and here a hold or a pause would go unseen.
func (w *worker) obey(ctx context.Context, cmd *events.Command, log *slog.Logger) error {
	switch claim, err := w.client.Claim(ctx, cmd); {
	case err != nil || claim == events.ClaimSettled:
		return err
	case claim == events.ClaimWithdrawn:
		log.Info("withdrawn")
		return w.client.Report(ctx, cmd, events.Withdrawn, "")
	case claim != events.ClaimGranted:
		return errFrozen
	}
	log.Info("running")
	end, err := w.run(ctx, cmd)
	if err != nil {
		return err
	}
	log.Info("ended", "outcome", end.outcome, "output", end.message)
	return w.persist(ctx, log, func(ctx context.Context) error { return w.conclude(ctx, cmd, end) })
}

// persist repeats a report through an outage, since giving up would run finished work again.
func (w *worker) persist(ctx context.Context, log *slog.Logger, report func(context.Context) error) error {
	graceCtx, cancel := wait.WithGrace(ctx, shutdownGrace)
	defer cancel()
	backoff := wait.Backoff{First: firstPause, Longest: longestPause}
	for {
		err := report(graceCtx)
		if err == nil {
			return nil
		}
		log.Warn("the result is not yet reported", "error", err)
		if !backoff.Wait(graceCtx) {
			return err
		}
	}
}
