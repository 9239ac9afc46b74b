package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/events"
)

// A Verdict is what the engine made of one message. An event that is in neither list was applied.
type Verdict struct {
	Rejected []Objection `json:"rejected"`
	Skipped  []Objection `json:"skipped"`
}

// An Objection says why the event at Index, counted from 0 in its message, was not applied.
type Objection struct {
	Index int         `json:"index"`
	Code  events.Code `json:"code"`
	Text  string      `json:"text"`
	// Decision is the ID of the Reject or the Skip.
	Decision string `json:"decision,omitempty"`
}

// Verdict waits until the engine has judged the message with a sequence number that Publish returned.
// Publish needs several messages for events of several classes, so publish each class by itself.
func (c *Client) Verdict(ctx context.Context, seq uint64) (*Verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	msg, err := c.nc.RequestWithContext(ctx, c.subject("verdict"), fmt.Appendf(nil, `{"seq": %d}`, seq))
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, fmt.Errorf("%w for fleet %q", ErrNoEngine, c.fleet)
	}
	if err != nil {
		return nil, err
	}
	var reply struct {
		Verdict
		Error string `json:"error"`
	}
	if err := json.Unmarshal(msg.Data, &reply); err != nil {
		return nil, fmt.Errorf("unreadable answer: %w", err)
	}
	if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return &reply.Verdict, nil
}
