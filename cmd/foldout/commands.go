package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, commandsCommand) }

func commandsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "commands", GroupID: groupAsk, Args: takes(),
		Short: "Follow the commands as subscribers get them",
		Long:  "Commands prints the command stream from its start, and then follows it. It takes no command away from a worker.",
		Example: `  foldout commands
  foldout commands --follow=false -o json | jq -r .machine`,
	}
	from := cmd.Flags().Uint64("from", 0, "the `NUMBER` of the first command to show")
	executor := cmd.Flags().String("executor", "", "show only the commands of executor `NAME`")
	follow := cmd.Flags().Bool("follow", true, "wait for more; with =false, stop after those issued so far")
	t, f := targetFlags(cmd), outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			var last uint64
			if !*follow {
				status, err := ask.Status(ctx, query.Remote(c.Conn(), t.fleet))
				if err != nil || status.Commands < max(*from, 1) {
					return err
				}
				last = status.Commands
			}
			out, lines, caughtUp := newScreen(cmd.OutOrStdout()), jsonLines(cmd), errors.New("caught up")
			err := c.Follow(ctx, *from, func(_ context.Context, command *events.Command) (err error) {
				switch {
				case *executor != "" && *executor != command.Executor:
				case f.isJSON():
					err = lines.Encode(command)
				default:
					printCommand(out, command)
				}
				if err == nil && command.Number == last {
					return caughtUp
				}
				return err
			})
			if errors.Is(err, caughtUp) {
				return nil
			}
			return err
		})
	}
	return cmd
}

func printCommand(out *screen, c *events.Command) {
	out.line(
		dim.of("%5d  %s  %s  ", c.Number, clock(c.At, events.TimeOf(time.Now())), words.ID(c.ID)),
		kindStyle(c.Kind).of("%-15s ", c.Kind),
		plain.of("%s  ", cmp.Or(c.Machine, c.Set)),
		dim.of("%s  %s", c.Reason, cmp.Or(c.Target, words.Template(c.Template))),
	)
}
