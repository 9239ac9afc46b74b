package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/events"
)

// claimTimeout outlasts the engine's own wait, so that its explanation arrives.
const claimTimeout = 15 * time.Second

// Report tells the engine how a command stands or ended. Of a message beyond
// events.MaxTextBytes, the tail is kept.
//
// Commands on sets and WithdrawCommand need no answer, and none is sent, except
// that Withdrawn on a WithdrawCommand answers the command it takes back.
func (c *Client) Report(ctx context.Context, cmd *events.Command, outcome events.Outcome, message string) error {
	id := cmd.ID
	if cmd.Kind == events.WithdrawCommand && outcome == events.Withdrawn {
		id = cmd.Withdraws
	} else if isNotice(cmd) {
		return nil
	}
	_, err := c.Publish(ctx, &events.Result{Command: id, Outcome: outcome, Message: tail(message)})
	return err
}

// Claim reports cmd as started and asks the engine whether to run it. The
// engine grants that only if it would still issue the command, and never
// withdraws one that it has granted. A command that needs no answer is always granted.
func (c *Client) Claim(ctx context.Context, cmd *events.Command) (events.Claim, error) {
	if isNotice(cmd) {
		return events.ClaimGranted, nil
	}
	seq, err := c.Publish(ctx, &events.Result{Command: cmd.ID, Outcome: events.Started})
	if err != nil {
		return "", err
	}
	claim, err := c.askClaim(ctx, cmd.ID, seq)
	if err != nil {
		return "", fmt.Errorf("claiming command %s: %w", cmd.ID, err)
	}
	return claim, nil
}

func (c *Client) askClaim(ctx context.Context, id string, seq uint64) (events.Claim, error) {
	request, err := json.Marshal(struct {
		Command string `json:"command"`
		Seq     uint64 `json:"seq"`
	}{id, seq})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	msg, err := c.nc.RequestWithContext(ctx, c.subject("claim"), request)
	if errors.Is(err, nats.ErrNoResponders) {
		return "", fmt.Errorf("%w for fleet %q", ErrNoEngine, c.fleet)
	}
	if err != nil {
		return "", err
	}
	var reply struct {
		Claim events.Claim `json:"claim"`
		Error string       `json:"error"`
	}
	if err := json.Unmarshal(msg.Data, &reply); err != nil {
		return "", fmt.Errorf("unreadable answer: %w", err)
	}
	if reply.Error != "" {
		return "", errors.New(reply.Error)
	}
	return reply.Claim, nil
}

// isNotice reports whether the engine expects no result for cmd.
func isNotice(cmd *events.Command) bool {
	return cmd.Kind == events.CreateSet || cmd.Kind == events.DeleteSet || cmd.Kind == events.WithdrawCommand
}

// tail keeps the end of a long output, which is where the error usually is.
func tail(message string) string {
	const mark = "…"
	if len(message) <= events.MaxTextBytes {
		return message
	}
	return mark + strings.ToValidUTF8(message[len(message)-events.MaxTextBytes+len(mark):], "")
}
