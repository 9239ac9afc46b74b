package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/borrow"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, returnCommand) }

func returnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "return ID", GroupID: groupSteer, Args: takes("the ID of a request"),
		Short: "Give borrowed machines back, or cancel a request that waits",
		Long: `Return ends a request. Asking twice changes nothing.
Given the name of a FleetLock node, it frees that node's slot, which takes an operator's rights.`,
		Example: `  foldout return bios-r7
  foldout return bios-r7 --failed    # they count as down until reported ready`,
	}
	ret := &events.Return{}
	cmd.Flags().BoolVar(&ret.Failed, "failed", false, "count the machines as down until each is reported ready")
	cmd.Flags().StringVar(&ret.By, "by", "", "`NAME` to record as responsible (default: the user running this)")
	t := targetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ret.ID, ret.By = args[0], cmp.Or(ret.By, userName())
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error { return endRequest(ctx, cmd, c, ret) })
	}
	return cmd
}

func endRequest(ctx context.Context, cmd *cobra.Command, c *client.Client, ret *events.Return) error {
	out := newScreen(cmd.OutOrStdout())
	ending, err := borrow.EndingOf(ctx, c, ret)
	switch {
	case err != nil:
		return err
	case ending.Event == nil:
		out.paragraph("", plain, ending.Summary)
		return nil
	case ending.Unjudged:
		defer warn(cmd, "no engine has judged it; `foldout log` will show a rejection, if there is one")
	}
	if _, err := c.Publish(ctx, ending.Event); err != nil {
		return err
	}
	out.printf("Recorded: %s", words.Event(ending.Event))
	return nil
}
