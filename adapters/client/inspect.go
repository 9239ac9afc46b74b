package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/events"
)

// A View is what the engine knows of one node and one pool at one moment.
type View struct {
	// Through is the sequence number of the last event message that it reflects.
	Through uint64 `json:"through"`
	// Node is the last report on the node, or nil if there is none.
	Node *events.Node `json:"node,omitempty"`
	// Command is that of the node's machine, or nil if none is open.
	Command *OpenCommand `json:"command,omitempty"`
	// Pool is nil if there is no such pool.
	Pool *PoolView `json:"pool,omitempty"`
}

// An OpenCommand is a command that has not been settled.
type OpenCommand struct {
	ID   string              `json:"id"`
	Kind events.DecisionKind `json:"kind"`
	Node string              `json:"node"`
	// Pool is given when a pool updates the node.
	Pool string `json:"pool,omitempty"`
	// Age is counted up to the engine's last record.
	Age events.Duration `json:"age"`
	// Outcome is a worker's last word, if any, given in event message ReportedIn.
	Outcome    events.Outcome `json:"outcome,omitempty"`
	ReportedIn uint64         `json:"reportedIn,omitempty"`
}

// A PoolView is how a pool stands.
type PoolView struct {
	events.Control
	Target string       `json:"target,omitempty"`
	Slots  events.Slots `json:"slots"`
	// Wait is why the pool updates no further member, and Waiting says so in words.
	Wait    events.Code `json:"wait,omitempty"`
	Waiting string      `json:"waiting,omitempty"`
	// Unstarted holds the first few of its commands that no worker has started.
	Unstarted []OpenCommand `json:"unstarted,omitempty"`
}

// Inspect returns what the engine knows of a node and of a pool; either name
// may be empty. The answer reflects every event that was acknowledged before
// the call, and the decisions taken on them. It changes nothing.
func (c *Client) Inspect(ctx context.Context, node, pool string) (*View, error) {
	type filter struct {
		Pool string `json:"deployment"`
	}
	request, err := json.Marshal(struct {
		Verb   string `json:"verb"`
		Node   string `json:"name"`
		Filter filter `json:"filter"`
	}{"machine", node, filter{pool}})
	if err != nil {
		return nil, err
	}
	answer, err := c.query(ctx, request)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, fmt.Errorf("%w for fleet %q", ErrNoEngine, c.fleet)
	}
	view := new(View)
	if err == nil {
		err = json.Unmarshal(answer, view)
	}
	if err != nil {
		return nil, fmt.Errorf("asking the engine on %s: %w", c.subject("query"), err)
	}
	return view, nil
}

// query reads an answer short enough that the daemon sends all its frames
// without waiting for them to be acknowledged.
func (c *Client) query(ctx context.Context, request []byte) (answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	ctx, stop := c.whileConnected(ctx)
	defer stop()
	frames, err := c.nc.SubscribeSync(c.nc.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = frames.Unsubscribe() }() // fails only if the connection is gone
	if err := c.nc.PublishRequest(c.subject("query"), frames.Subject, request); err != nil {
		return nil, err
	}
	for {
		frame, err := frames.NextMsgWithContext(ctx)
		if errors.Is(err, context.Canceled) && c.nc.IsReconnecting() {
			return nil, nats.ErrDisconnected
		}
		if err != nil {
			return nil, err
		}
		switch frame.Header.Get("Foldout-Frame") {
		case "data":
			answer = append(answer, frame.Data...)
		case "end":
			return answer, nil
		case "error":
			return nil, errors.New(string(frame.Data))
		}
	}
}

// whileConnected returns a context that ends when the connection is lost, and with it any answer under way.
func (c *Client) whileConnected(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	lost := c.nc.StatusChanged(nats.RECONNECTING)
	go func() {
		select {
		case <-lost:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel()
		c.nc.RemoveStatusListener(lost)
	}
}
