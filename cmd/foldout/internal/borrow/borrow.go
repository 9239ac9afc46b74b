// Package borrow is the borrower's side of a request for machines: asking, waiting, giving
// up, running a program while they are granted, and returning them.
package borrow

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
)

// A Borrower sees one request through.
type Borrower struct {
	Client  *client.Client
	Request events.Request
	// Wait is how long to wait for the grant, if that is limited.
	Wait *time.Duration
	// Tell is given news of the request, and Warn what is amiss.
	Tell, Warn func(string)

	// seq is the message that holds this run's request.
	seq uint64
	// lock is held by the program too, if there is one and it could be run twice.
	lock *os.File
}

// A GaveUpError means that the time to wait is up, and the request is cancelled.
type GaveUpError struct {
	// Last is how the request stood while it waited, if an engine has said.
	Last *client.Standing
}

func (*GaveUpError) Error() string { return errWaitedEnough.Error() }

// Try says how the request would stand if it were made now, and stores nothing.
func (b *Borrower) Try(ctx context.Context, selector *events.Selector) (*client.Standing, error) {
	st, err := b.Client.Ask(ctx, client.Question{DryRun: &b.Request, Selector: selector})
	// A request for machines that exist, but that can never be granted, has a limit in its way too.
	if err == nil && st.State == events.RequestRefused && len(st.Obstacles) == 0 {
		return nil, errors.New(st.Summary)
	}
	return st, err
}

// Select turns a selector into the machines that it matches now.
func (b *Borrower) Select(ctx context.Context, selector *events.Selector) error {
	if selector == nil {
		return nil
	}
	st, err := b.Client.Ask(ctx, client.Question{DryRun: &b.Request, Selector: selector})
	if err == nil && st.State == events.RequestRefused {
		err = errors.New(st.Summary)
	}
	if err == nil {
		b.Request.Machines = st.Machines
	}
	return err
}

var errWaitedEnough = errors.New("the time to wait is up")

// Await makes the request, and returns only with its grant or an error.
func (b *Borrower) Await(ctx context.Context) (*client.Standing, error) {
	waiting := ctx
	if b.Wait != nil {
		// The engine ends it too, in case this process is killed. The margin is for clocks that differ.
		const margin = time.Minute
		b.Request.Until = events.TimeOf(time.Now().Add(*b.Wait + margin))
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeoutCause(ctx, *b.Wait, errWaitedEnough)
		defer cancel()
	}
	// An interruption must not leave it unknown whether the request was stored.
	var err error
	if b.seq, err = b.Client.Publish(context.WithoutCancel(ctx), &b.Request); err != nil {
		return nil, err
	}
	var last *client.Standing
	st, err := b.Client.Await(waiting, b.Request.ID, b.seq, func(st *client.Standing) {
		last = st
		b.Tell(st.Summary)
	})
	switch {
	case errors.Is(err, client.ErrNotGranted):
		return nil, errors.New(st.Summary)
	case ctx.Err() == nil && (err == nil || waiting.Err() == nil):
		return st, err
	}
	return b.giveUp(ctx, last)
}

// giveUp cancels a request that has waited long enough, or was interrupted. Its grant may have come meanwhile.
func (b *Borrower) giveUp(ctx context.Context, last *client.Standing) (*client.Standing, error) {
	id, interrupted := b.Request.ID, ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	// An id that was someone else's all along must not cost them their place in line.
	if st, err := b.Client.Ask(ctx, client.Question{ID: id, Seq: b.seq}); err == nil && st.State == events.RequestRefused {
		return nil, errors.New(st.Summary)
	} else if err == nil && st.State == events.RequestWaiting {
		last = st
	}
	seq, err := b.Client.Publish(ctx, &events.Return{Meta: events.Meta{By: b.Request.By}, ID: id, IfWaiting: true})
	if err != nil {
		return nil, fmt.Errorf("request %s could not be cancelled, and may yet be granted; run `foldout return %s`: %w", id, id, err)
	}
	st, err := b.Client.Ask(ctx, client.Question{ID: id, Seq: seq})
	gaveUp := new(GaveUpError)
	switch {
	case err != nil:
		b.Tell(fmt.Sprintf("The cancellation of request %s is stored, but no engine has confirmed it. `foldout why %s` will say how it ended.", id, id))
	case st.State == events.RequestGranted && !slices.Equal(slices.Sorted(slices.Values(st.Machines)), slices.Sorted(slices.Values(b.Request.Machines))):
		return nil, fmt.Errorf("the id %s is that of a request for other machines: choose another", id)
	case st.State == events.RequestGranted && !interrupted:
		return st, nil
	case st.State == events.RequestGranted && st.Asked != b.seq:
		return nil, fmt.Errorf("interrupted; an earlier run made request %s, so its machines stay borrowed until `foldout return %s`", id, id)
	case st.State == events.RequestGranted:
		// Nobody has heard of the grant but this run, which has done nothing with it.
		if err := b.giveBack(ctx, false); err != nil {
			return nil, err
		}
	default:
		gaveUp.Last = last
	}
	if interrupted {
		return nil, fmt.Errorf("interrupted; request %s is cancelled", id)
	}
	return nil, gaveUp
}
