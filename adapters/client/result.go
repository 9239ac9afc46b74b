package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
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
	// Each claim is stored, so one that was turned away is not made again until that may help.
	// A daemon that cannot be asked this is simply sent the claim.
	if c.frozen.has(cmd.ID) {
		if reply, _ := c.askClaim(ctx, claimRequest{Command: cmd.ID, Peek: true}); reply.Claim == events.ClaimFrozen {
			return reply.Claim, nil
		}
	}
	seq, err := c.Publish(ctx, &events.Result{Command: cmd.ID, Outcome: events.Started})
	if err != nil {
		return "", err
	}
	reply, err := c.askClaim(ctx, claimRequest{Command: cmd.ID, Seq: seq})
	if err != nil {
		return "", fmt.Errorf("claiming command %s: %w", cmd.ID, err)
	}
	c.frozen.set(cmd.ID, reply.Claim == events.ClaimFrozen)
	return reply.Claim, nil
}

// ErrGiveBack is the refusal of a checkpoint.
var ErrGiveBack = errors.New("give the machine back")

// Checkpoint asks whether a command that was granted may still take the step that
// cannot be undone, such as a reboot after a long drain. Go on only if it returns nil.
// Otherwise undo what was done, and report FailedNoEffect. An error other than
// ErrGiveBack means that there was no answer, so asking again is an option too.
func (c *Client) Checkpoint(ctx context.Context, cmd *events.Command) error {
	seq, err := c.Publish(ctx, &events.Result{Command: cmd.ID, Outcome: events.Checkpoint})
	if err != nil {
		return err
	}
	switch reply, err := c.askClaim(ctx, claimRequest{Command: cmd.ID, Seq: seq, Checkpoint: true}); {
	case err != nil:
		return err
	case reply.Checkpoint == "":
		return fmt.Errorf("%w: the daemon is of a release that knows no checkpoints", ErrGiveBack)
	case reply.Checkpoint != "Passed":
		return fmt.Errorf("%w: %s", ErrGiveBack, reply.Text)
	}
	return nil
}

// Progress says how far the work on a command has got. `foldout why` shows the last such text.
func (c *Client) Progress(ctx context.Context, cmd *events.Command, text string) error {
	return c.Report(ctx, cmd, events.Progress, text)
}

// frozenClaims holds the commands whose last claim was answered with Frozen.
type frozenClaims struct {
	mu  sync.Mutex
	ids map[string]bool
}

func (f *frozenClaims) has(id string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ids[id]
}

func (f *frozenClaims) set(id string, frozen bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// Commands that go to other workers are never taken out, and forgetting costs only a claim.
	const most = 200_000
	if f.ids == nil || len(f.ids) > most {
		f.ids = map[string]bool{}
	}
	if f.ids[id] = true; !frozen {
		delete(f.ids, id)
	}
}

type claimRequest struct {
	Command    string `json:"command"`
	Seq        uint64 `json:"seq,omitempty"`
	Peek       bool   `json:"peek,omitempty"`
	Checkpoint bool   `json:"checkpoint,omitempty"`
}

type claimReply struct {
	Claim      events.Claim `json:"claim"`
	Checkpoint string       `json:"checkpoint"`
	Text       string       `json:"text"`
	Error      string       `json:"error"`
}

func (c *Client) askClaim(ctx context.Context, question claimRequest) (reply claimReply, err error) {
	request, err := json.Marshal(question)
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	msg, err := c.nc.RequestWithContext(ctx, c.subject("claim"), request)
	if errors.Is(err, nats.ErrNoResponders) {
		return reply, fmt.Errorf("%w for fleet %q", ErrNoEngine, c.fleet)
	}
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(msg.Data, &reply); err != nil {
		return reply, fmt.Errorf("unreadable answer: %w", err)
	}
	if reply.Error != "" {
		return reply, errors.New(reply.Error)
	}
	return reply, nil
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
