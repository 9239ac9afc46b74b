package borrow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
)

func (b *Borrower) giveBack(ctx context.Context, failed bool) error {
	id := b.Request.ID
	ret := &events.Return{Meta: events.Meta{By: b.Request.By}, ID: id, Failed: failed}
	// A return is safe to repeat, and NATS may be down for longer than one attempt lasts.
	for warned := false; ; warned = true {
		_, err := b.Client.Publish(context.WithoutCancel(ctx), ret)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil || b.Client.Conn().IsClosed():
			return fmt.Errorf("the machines are still borrowed; run `foldout return %s`: %w", id, err)
		case !warned:
			b.Warn(fmt.Sprintf("still trying to return request %s: %v", id, err))
		}
		time.Sleep(time.Second)
	}
}

// An Ending is what it takes to end a request.
type Ending struct {
	// Event is the one to publish. It is nil if the request is over already, and Summary then says how it ended.
	Event   events.Event
	Summary string
	// Unjudged means that no engine has answered, so the event may yet be rejected.
	Unjudged bool
}

// EndingOf looks up the request that ret names. It asks no query, so that a borrower's rights are enough.
func EndingOf(ctx context.Context, c *client.Client, ret *events.Return) (Ending, error) {
	switch st, err := c.Ask(ctx, client.Question{ID: ret.ID}); {
	case errors.Is(err, client.ErrNoRequest):
		return Ending{}, fmt.Errorf("there is no request with the id %s; `foldout status` lists them", ret.ID)
	case err != nil:
		return Ending{Event: ret, Unjudged: true}, nil //nolint:nilerr // A return must be stored even while no engine runs.
	case st.FleetLock && ret.Failed:
		return Ending{}, fmt.Errorf("%s is a FleetLock node: report it not ready, and return it without --failed", ret.ID)
	case st.FleetLock:
		return Ending{Event: &events.Abandon{Meta: ret.Meta, ID: ret.ID}}, nil
	case st.State == events.RequestWaiting || st.State == events.RequestGranted:
		return Ending{Event: ret}, nil
	case ret.Failed:
		return Ending{}, fmt.Errorf("request %s was already over, so nothing is marked as failed: report its machines not ready", ret.ID)
	default:
		return Ending{Summary: st.Summary}, nil
	}
}
