package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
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

// endRequest asks no query, so that a borrower's rights are enough.
func endRequest(ctx context.Context, cmd *cobra.Command, c *client.Client, ret *events.Return) error {
	var event events.Event = ret
	out := newScreen(cmd.OutOrStdout())
	switch st, err := c.Ask(ctx, client.Question{ID: ret.ID}); {
	case errors.Is(err, client.ErrNoRequest):
		return fmt.Errorf("there is no request with the id %s; `foldout status` lists them", ret.ID)
	case err != nil:
		defer warn(cmd, "no engine has judged it; `foldout log` will show a rejection, if there is one")
	case st.FleetLock && ret.Failed:
		return fmt.Errorf("%s is a FleetLock node: report it not ready, and return it without --failed", ret.ID)
	case st.FleetLock:
		event = &events.Abandon{Meta: ret.Meta, ID: ret.ID}
	case st.State == events.RequestWaiting || st.State == events.RequestGranted:
	case ret.Failed:
		return fmt.Errorf("request %s was already over, so nothing is marked as failed: report its machines not ready", ret.ID)
	default:
		out.paragraph("", plain, st.Summary)
		return nil
	}
	if _, err := c.Publish(ctx, event); err != nil {
		return err
	}
	out.printf("Recorded: %s", words.Event(event))
	return nil
}
