package daemon

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
)

// auditEvery is how soon a purge or a trim is noticed while nothing else goes wrong.
const auditEvery = 5 * time.Second

var errElected = errors.New("this engine has won the lease")

// term catches up with the streams, and then leads or stands by until anything
// changes. Whether a failed write landed is never guessed: the next term reads
// the log. The lease saves work, but no promise depends on it.
func (f *fleet) term(ctx context.Context) error {
	end, err := f.follow(ctx)
	if err != nil {
		return err
	}
	messages, err := f.streams.Events.Read(ctx, f.state.Position().Through+1)
	if err != nil {
		return err
	}
	defer messages.Close()
	won, err := f.candidacy.contend(ctx)
	if err != nil {
		return err
	}
	if won {
		err = f.leadTerm(ctx, messages, end)
	} else {
		err = f.standBy(ctx, messages)
	}
	if errors.Is(err, errElected) || errors.Is(err, errDeposed) {
		return nil
	}
	return err
}

// together runs each task until the first of them fails.
func together(ctx context.Context, tasks ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, task := range tasks {
		group.Go(func() error { return task(ctx) })
	}
	return group.Wait()
}

func (f *fleet) leadTerm(ctx context.Context, messages *stream.Reader, end ends) error {
	return together(ctx, f.keepLease, f.audit, f.proveWritable, f.notify, func(ctx context.Context) error {
		if err := f.resumeRelay(ctx, end.commands); err != nil {
			return err
		}
		if err := f.takeRole(leading); err != nil {
			return err
		}
		defer f.working.Store(false)
		// Asked only now, since a claim that came before the role was taken found nobody to answer it.
		last, err := f.streams.Events.Last(ctx)
		if err != nil {
			return err
		}
		f.time.resume(f.state.Position())
		err = newLeader(f, messages, max(last, end.messages)).lead(ctx)
		// If the lease has lapsed this process may have been frozen, and that time must not count.
		if f.candidacy.valid() {
			f.time.pause(f.state.Position())
		}
		return err
	})
}

// notify runs beside the engine, and no failure of its own ends the term.
func (f *fleet) notify(ctx context.Context) error {
	if f.notifier != nil {
		src := f.source()
		f.notifier.Run(ctx, src.Journal, src.Live)
	}
	return nil
}

// keepLease lets the lease run out while this host's disk does not answer, so that a standby takes over.
func (f *fleet) keepLease(ctx context.Context) error {
	return f.candidacy.keep(ctx, f.health.stalled)
}

// standBy applies each record as it is committed, until this engine wins the lease.
func (f *fleet) standBy(ctx context.Context, messages *stream.Reader) error {
	records, err := f.streams.Decisions.Read(ctx, f.state.Position().Record+1)
	if err != nil {
		return err
	}
	defer records.Close()
	if err := f.takeRole(standing); err != nil {
		return err
	}
	defer f.working.Store(false)
	f.progressed()
	f.health.failure.Store(nil) // it is for the leader to say whether writes work
	return together(ctx, f.campaign, f.audit, func(ctx context.Context) error {
		for {
			if err := records.Await(ctx); err != nil {
				return err
			}
			if err := f.followOne(ctx, records, messages, noLimit); err != nil {
				return err
			}
		}
	})
}

// campaign outlasts failures, since following needs no lease.
func (f *fleet) campaign(ctx context.Context) error {
	for wait.For(ctx, lookEvery) {
		if won, _ := f.candidacy.contend(ctx); won {
			return errElected
		}
	}
	return ctx.Err()
}

// audit looks for damage in parts of the streams that are no longer read.
func (f *fleet) audit(ctx context.Context) error {
	for wait.For(ctx, auditEvery) {
		at := f.position()
		end, err := f.findEnds(ctx)
		if err == nil {
			err = f.checkEnds(at, end)
		}
		if asHalt(err) != nil {
			return err
		}
		if err == nil {
			f.haltDelay.clear()
			f.maintainer.wake()
		}
	}
	return ctx.Err()
}
