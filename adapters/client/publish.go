package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/events"
)

// All attempts at one message fit well within the stream's two-minute memory of message IDs.
const (
	publishAttempts = 6
	publishTimeout  = 5 * time.Second
	// electionWait is how long a cluster's stream may be without a leader before it is taken to be missing.
	electionWait = 20 * time.Second
)

// Publish stores events in order, and returns the sequence number of the last
// message that held them. If any event is invalid, none is sent. On any other
// error, some first part of the events may have been stored.
//
// Stored is not applied: the engine may still reject or skip an event, and
// records why.
func (c *Client) Publish(ctx context.Context, batch ...events.Event) (seq uint64, err error) {
	for i, e := range batch {
		if e == nil {
			return 0, fmt.Errorf("event %d is nil", i+1)
		}
		if err := events.Validate(e); err != nil {
			return 0, fmt.Errorf("event %d (%s): %w", i+1, events.KindOf(e), err)
		}
	}
	messages, err := events.Pack(batch)
	if err != nil {
		return 0, err
	}
	// One at a time, because NATS would store the messages behind a refused one.
	for i, m := range messages {
		if seq, err = c.store(ctx, m); err != nil {
			if i > 0 {
				err = fmt.Errorf("after %d of %d messages were stored: %w", i, len(messages), err)
			}
			return 0, err
		}
	}
	return seq, nil
}

// store repeats an unanswered message under one ID, so that it is stored once.
func (c *Client) store(ctx context.Context, m events.Message) (uint64, error) {
	subject, id := c.subject("events", string(m.Class)), jetstream.WithMsgID(rand.Text())
	for attempt, began := 1, time.Now(); ; {
		limited, cancel := context.WithTimeout(ctx, publishTimeout)
		ack, err := c.js.Publish(limited, subject, m.Data, id)
		cancel()
		switch {
		case err == nil:
			return ack.Sequence, nil
		case ctx.Err() != nil:
			return 0, ctx.Err()
		// Publish has paused between tries of its own already.
		case errors.Is(err, jetstream.ErrNoStreamResponse) && c.nc.ConnectedClusterName() != "":
			if time.Since(began) > electionWait {
				return 0, fmt.Errorf("%w, unless its cluster has been without a leader for %s", c.explain(err), electionWait)
			}
			continue
		case !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, nats.ErrDisconnected):
			return 0, c.explain(err)
		case attempt == publishAttempts:
			return 0, fmt.Errorf("NATS did not acknowledge a message on %s: the server is down or cannot write to its disk, or this user may not publish there: %w", subject, err)
		}
		attempt++
	}
}
