package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// A sender publishes events and reports what the engine made of them.
type sender struct {
	cmd    *cobra.Command
	client *client.Client
	oracle query.Oracle
	by     string
	// confirm says that a drastic change is meant.
	confirm bool
	// before is the status ahead of sending, or nil if no engine is running.
	before *projections.Status
	// afterwards, if set, is shown the status once the events are judged.
	afterwards func(*projections.Status)
}

// senderFlags returns a function that runs a sending verb's body.
func senderFlags(cmd *cobra.Command) (*target, func(body func(context.Context, *sender) error) error) {
	t := targetFlags(cmd)
	by := cmd.Flags().String("by", "", "`NAME` to record as responsible (default: the user running this)")
	return t, func(body func(context.Context, *sender) error) error {
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			s := &sender{cmd: cmd, client: c, oracle: query.Remote(c.Conn(), t.fleet), by: cmp.Or(*by, userName())}
			s.confirm, _ = cmd.Flags().GetBool("confirm") // false where the verb has no such flag
			if err := s.look(ctx); err != nil {
				return err
			}
			return body(ctx, s)
		})
	}
}

// look gets the status ahead of sending. A verb that stops things is not itself stopped
// by an engine that is slow or cannot answer: once stored, it comes before any later claim.
func (s *sender) look(ctx context.Context) (err error) {
	stops := slices.Contains([]string{"freeze", "pause", "hold", "exclude"}, s.cmd.Name())
	if stops {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, 3*time.Second, errors.New("the engine is slow to answer"))
		defer cancel()
	}
	s.before, err = query.Ask[projections.Status](ctx, s.oracle, query.Request{Verb: "status", Brief: true})
	switch {
	case err == nil || errors.Is(err, client.ErrNoEngine):
	case stops && s.cmd.Context().Err() == nil:
		warn(s.cmd, fmt.Sprintf("%v; sending it all the same", cmp.Or(context.Cause(ctx), err)))
	default:
		return err
	}
	return nil
}

func confirmFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("confirm", false, "go ahead even if that deletes most of a deployment at once, or puts it in shadow mode")
}

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "unknown"
}

const objectionsShown = 10

func (s *sender) sign(batch []events.Event) {
	for _, e := range batch {
		if class := events.ClassOf(e); class != events.ClassObserved && class != events.ClassResult {
			e.Header().By = cmp.Or(e.Header().By, s.by)
			e.Header().Confirm = e.Header().Confirm || s.confirm
		}
	}
}

// send publishes events. It reports whether any took effect, and fails if any was rejected.
func (s *sender) send(ctx context.Context, batch ...events.Event) (applied bool, err error) {
	s.sign(batch)
	through, err := s.client.Publish(ctx, batch...)
	if err != nil {
		return false, err
	}
	if s.before == nil {
		warn(s.cmd, "stored, but no engine is running to judge it; `foldout log` will show a rejection, if there is one")
		return true, nil
	}
	receipt, err := query.Ask[projections.Receipt](ctx, s.oracle, query.Request{Verb: "receipt", After: s.before.Events, Through: through})
	if err != nil {
		return true, fmt.Errorf("stored, but the engine's verdict is unknown: %w", err)
	}
	if s.afterwards != nil {
		status, err := query.Ask[projections.Status](ctx, s.oracle, query.Request{Verb: "status", Brief: true})
		if err != nil {
			return true, err
		}
		s.afterwards(status)
	}
	return s.report(batch, receipt)
}

func (s *sender) report(batch []events.Event, receipt *projections.Receipt) (applied bool, err error) {
	// Other publishers' events lie among ours.
	type signature struct{ kind, source string }
	ours := map[signature]bool{}
	for _, e := range batch {
		ours[signature{events.KindOf(e), e.Header().Source}] = true
	}
	out := newScreen(s.cmd.ErrOrStderr())
	objections, rejected := 0, 0
	for _, line := range receipt.Objections {
		if !ours[signature{line.Reason.Name, line.Reason.By}] {
			continue
		}
		if objections++; line.Kind == events.Reject {
			rejected++
			err = errors.New(line.Reason.Text)
		}
		if objections <= objectionsShown && (len(batch) > 1 || line.Kind == events.Skip) {
			out.printf("%s", line.Text)
		}
	}
	if objections > objectionsShown {
		out.printf("… and %d more; see `foldout log --kind Reject --kind Skip`.", objections-objectionsShown)
	}
	if rejected > 0 && len(batch) > 1 {
		err = fmt.Errorf("%d of %s rejected; the others were applied", rejected, words.Count(len(batch), "event")+words.Pick(rejected, " was", " were"))
	}
	return objections < len(batch), err
}

// fullName returns the name that a deployment, pool or machine has in history,
// given one that may lack its namespace.
func (s *sender) fullName(ctx context.Context, name string) (string, error) {
	if s.before == nil {
		return name, nil
	}
	full, err := query.Ask[string](ctx, s.oracle, query.Request{Verb: "resolve", Name: name})
	if err != nil {
		return "", err
	}
	return cmp.Or(*full, name), nil
}
