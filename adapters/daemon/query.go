package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon/internal/transfer"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A Source is what can be read of one fleet.
type Source struct {
	Fleet   string
	Journal *journal.Journal
	// Live runs read on the state after the journal's last record. The engine
	// waits meanwhile, so read should copy what it needs and do no I/O.
	Live func(read func(*state.State))
}

// An Answer writes the reply to a request. It may be long and take long, and
// several may run at once. It should return soon after ctx ends.
type Answer func(ctx context.Context, src Source, request []byte, w io.Writer) error

// ErrStale comes after a whole answer from the journal of a fleet that has halted or
// cannot write, with the cause.
var ErrStale = errors.New("this answer ends where the journal does")

// ErrBusy refuses a question for which too many others are waiting. An Answer may wrap it, as the start of its error.
var ErrBusy = errors.New("the daemon is busy")

// Ask sends a request to a fleet's daemon and copies the answer to w. Unless
// the error is ErrStale, the answer reflects every event that was acknowledged
// before the call. An error from the daemon's Answer comes back as its text;
// with no daemon there, the error is client.ErrNoEngine.
func Ask(ctx context.Context, nc *nats.Conn, fleet string, request []byte, w io.Writer) error {
	err := receive(ctx, nc, fleet, querySubject(fleet), request, w)
	if err == nil {
		return nil
	}
	for _, known := range []error{ErrStale, ErrBusy} {
		if rest, found := strings.CutPrefix(err.Error(), known.Error()); found {
			return fmt.Errorf("%w%s", known, rest)
		}
	}
	return err
}

func receive(ctx context.Context, nc *nats.Conn, fleet, subject string, request []byte, w io.Writer) error {
	if err := events.CheckToken(fleet); err != nil {
		return fmt.Errorf("the fleet's name %w", err)
	}
	err := transfer.Receive(ctx, nc, subject, request, w)
	if errors.Is(err, nats.ErrNoResponders) {
		return fmt.Errorf("%w for fleet %q on this NATS server; check the name, or run foldout serve for it", client.ErrNoEngine, fleet)
	}
	return err
}

func trimSubject(fleet string) string { return "foldout." + fleet + ".trim" }

func querySubject(fleet string) string { return "foldout." + fleet + ".query" }

func claimSubject(fleet string) string { return "foldout." + fleet + ".claim" }

func grantSubject(fleet string) string { return "foldout." + fleet + ".grant" }
