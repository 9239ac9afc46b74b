package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/send"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A sender publishes a verb's events, and prints the engine's objections to them.
type sender struct {
	send.Sender
	cmd *cobra.Command
}

// senderFlags returns a function that runs a sending verb's body.
func senderFlags(cmd *cobra.Command) (*target, func(body func(context.Context, *sender) error) error) {
	t := targetFlags(cmd)
	by := cmd.Flags().String("by", "", "`NAME` to record as responsible (default: the user running this)")
	return t, func(body func(context.Context, *sender) error) error {
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			s := &sender{send.Sender{Client: c, Answerer: query.Remote(c.Conn(), t.fleet), Warn: warner(cmd), By: cmp.Or(*by, userName())}, cmd}
			s.Confirm, _ = cmd.Flags().GetBool("confirm") // false where the verb has no such flag
			stops := slices.Contains([]string{"freeze", "pause", "hold", "exclude"}, cmd.Name())
			if err := s.Prepare(ctx, stops); err != nil {
				return err
			}
			return body(ctx, s)
		})
	}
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

// send publishes events. It reports whether any took effect, and fails if any was rejected.
func (s *sender) send(ctx context.Context, batch ...events.Event) (applied bool, err error) {
	objections, err := s.Send(ctx, batch...)
	if err != nil {
		return false, err
	}
	out, rejected := newScreen(s.cmd.ErrOrStderr()), 0
	for i, line := range objections {
		if line.Kind == events.Reject {
			rejected++
			err = errors.New(line.Reason.Text)
		}
		if i < objectionsShown && (len(batch) > 1 || line.Kind == events.Skip) {
			out.printf("%s", line.Text)
		}
	}
	if more := len(objections) - objectionsShown; more > 0 {
		out.printf("… and %d more; see `foldout log --kind Reject --kind Skip`.", more)
	}
	if rejected > 0 && len(batch) > 1 {
		err = fmt.Errorf("%d of %s rejected; the others were applied", rejected, words.Count(len(batch), "event")+words.Pick(rejected, " was", " were"))
	}
	return len(objections) < len(batch), err
}
