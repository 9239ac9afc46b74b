package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// The verbs that give up a machine or a command.

func init() { verbs = append(verbs, removeCommand, abandonCommand) }

func noteFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("note", "", "`TEXT` that tells others why")
}

func removeCommand() *cobra.Command {
	return operatorVerb(&cobra.Command{
		Use: "remove MACHINE", Args: takes("MACHINE"),
		Short:   "Delete one machine and lower its deployment's count",
		Long:    "Remove deletes the named machine and lowers the replicas by one, unless the machine was surplus.\nAsking twice changes nothing.",
		Example: "  foldout remove workers-1-4",
	}, true, func(_ context.Context, _ *sender, args []string) (events.Event, error) {
		return &events.Remove{Machine: args[0]}, nil
	})
}

func abandonCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "abandon ID", Args: takes("ID"),
		Short: "Give up on a command or an inventory that will never be answered",
		Long: `Abandon frees the budget of an open command, on your word that it will not be carried out.
An abandoned creation is forgotten, an abandoned deletion leaves the machine as it is reported,
and an abandoned update counts as failed.

Given a command that is over, it frees the place that the command's machine still holds
because it has failed or vanished. Where no command took that place, give the machine's name.
Given a request, it returns the machines as failed. Given a FleetLock slot, or its node, it frees that.`,
		Example: `  foldout abandon 3fa85f64 --note "the worker's host is gone"`,
	}
	note := noteFlag(cmd)
	return operatorVerb(cmd, false, func(ctx context.Context, s *sender, args []string) (events.Event, error) {
		abandon := &events.Abandon{ID: args[0], Note: *note}
		// What is not the start of a decision's ID may be an inventory's.
		if x, err := query.Ask[projections.Explanation](ctx, s.Answerer, query.Request{Verb: "why", Name: args[0]}); err == nil && x.Kind == "Decision" {
			abandon.ID = x.Decision
		}
		return abandon, nil
	})
}
