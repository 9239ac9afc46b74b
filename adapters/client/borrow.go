package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/events"
)

// A Standing is how a request stands, with the reason in words.
type Standing struct {
	ID       string              `json:"id"`
	State    events.RequestState `json:"state"`
	Machines []string            `json:"machines,omitempty"`
	// Asked is the sequence number of the message that first made the request, while it is open.
	Asked   uint64   `json:"asked,omitempty"`
	Summary string   `json:"summary"`
	Details []string `json:"details,omitempty"`
	// Failed means that it was returned as failed.
	Failed bool `json:"failed,omitempty"`
	// FleetLock means that the ID is no request's, but a FleetLock node's name.
	FleetLock bool `json:"fleetLock,omitempty"`
	// Obstacles are, for a dry run, all the limits in the way.
	Obstacles []events.Reason `json:"obstacles,omitempty"`
}

// A Question asks the engine about a request, on the subject foldout.FLEET.grant.
type Question struct {
	ID string `json:"id,omitempty"`
	// Seq is that of a message, which the answer then reflects. It is the way to
	// learn that the request in that message was rejected.
	Seq uint64 `json:"seq,omitempty"`
	// Wait holds the answer back for so long, while the request waits.
	Wait events.Duration `json:"wait,omitempty"`
	// DryRun is a request to try in place of ID. If Selector is given, that picks its machines.
	DryRun   *events.Request  `json:"dryRun,omitempty"`
	Selector *events.Selector `json:"selector,omitempty"`
}

var (
	// ErrNotGranted means that a request was rejected, or has ended.
	ErrNotGranted = errors.New("not granted")
	// ErrNoRequest means that the engine knows of no request with that ID.
	ErrNoRequest = errors.New("no such request")
)

const (
	// pollFor is how long one question waits. An answer may be lost with its daemon, so this bounds that delay too.
	pollFor = 3 * events.Second
	// pollPause keeps a borrower from spinning while no engine runs.
	pollPause = 250 * time.Millisecond
)

// Borrow makes a request and waits for its grant, through restarts of the engine.
// The machines then count as down until Return. Repeating it with the same ID picks
// up the same request.
//
// Waiting, which may be nil, is told each time that the reason for waiting changes.
// If ctx ends first, the request stays: call Cancel.
func (c *Client) Borrow(ctx context.Context, r *events.Request, waiting func(*Standing)) (*Standing, error) {
	seq, err := c.Publish(ctx, r)
	if err != nil {
		return nil, err
	}
	return c.Await(ctx, r.ID, seq, waiting)
}

// Await is the second half of Borrow, for a request that was stored as message seq.
// With ErrNotGranted it also returns how the request ended.
func (c *Client) Await(ctx context.Context, id string, seq uint64, waiting func(*Standing)) (*Standing, error) {
	q, said := Question{ID: id, Seq: seq}, ""
	for {
		st, err := c.Ask(ctx, q)
		switch {
		case ctx.Err() != nil && err != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, ErrNoRequest), errors.Is(err, nats.ErrConnectionClosed):
			return nil, err
		case err != nil:
			st = &Standing{ID: id, State: events.RequestWaiting, Summary: fmt.Sprintf("Request %s is stored, and waits for an answer: %v.", id, err)}
			select {
			case <-time.After(pollPause):
			case <-ctx.Done():
			}
		case st.State == events.RequestGranted:
			return st, nil
		case st.State != events.RequestWaiting:
			return st, fmt.Errorf("%w: %s", ErrNotGranted, st.Summary)
		}
		if q.Wait = pollFor; waiting != nil && st.Summary != said {
			said = st.Summary
			waiting(st)
		}
	}
}

// Return gives a request's machines back, or cancels it if it still waits. Failed
// makes them count as down until each is reported ready. Once it is stored, it takes
// effect even if no engine runs yet.
func (c *Client) Return(ctx context.Context, id string, failed bool) error {
	_, err := c.Publish(ctx, &events.Return{ID: id, Failed: failed})
	return err
}

// Cancel ends a request only if it still waits, and says how it then stands. It
// may turn out to have been granted meanwhile.
func (c *Client) Cancel(ctx context.Context, id string) (*Standing, error) {
	seq, err := c.Publish(ctx, &events.Return{ID: id, IfWaiting: true})
	if err != nil {
		return nil, err
	}
	return c.Ask(ctx, Question{ID: id, Seq: seq})
}

// Ask puts one question to the engine. It stores nothing.
func (c *Client) Ask(ctx context.Context, q Question) (*Standing, error) {
	question, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	const margin = 2 * time.Second
	timeout := claimTimeout
	if q.Wait > 0 {
		timeout = q.Wait.Std() + margin
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	msg, err := c.request(ctx, c.subject("grant"), question)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, fmt.Errorf("%w for fleet %q", ErrNoEngine, c.fleet)
	}
	if err != nil {
		return nil, fmt.Errorf("asking the engine on %s: %w", c.subject("grant"), err)
	}
	var reply struct {
		Standing
		Error string `json:"error"`
	}
	switch err := json.Unmarshal(msg.Data, &reply); {
	case err != nil:
		return nil, fmt.Errorf("unreadable answer: %w", err)
	case reply.Error != "":
		return nil, errors.New(reply.Error)
	case reply.State == "":
		return nil, fmt.Errorf("%w: %s", ErrNoRequest, q.ID)
	}
	return &reply.Standing, nil
}

func (c *Client) request(ctx context.Context, subject string, data []byte) (*nats.Msg, error) {
	ctx, stop := c.whileConnected(ctx)
	defer stop()
	msg, err := c.nc.RequestWithContext(ctx, subject, data)
	if errors.Is(err, context.Canceled) && c.nc.IsReconnecting() {
		err = nats.ErrDisconnected
	}
	return msg, err
}
