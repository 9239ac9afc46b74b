package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// The verbs that act on one machine or command.

func init() { verbs = append(verbs, holdCommand, releaseCommand, removeCommand, abandonCommand) }

func noteFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("note", "", "`TEXT` that tells others why")
}

func holdCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "hold MACHINE", Args: takes("MACHINE"),
		Short: "Keep a machine from being deleted, updated or repaired",
		Example: `  foldout hold workers-1-4 --note "reading a core dump"
  foldout hold workers-1-4 --until +2h`,
	}
	note, until := noteFlag(cmd), new(typedTime)
	cmd.Flags().Var(until, "until", "when the hold ends by itself: +2h, 18:00 (UTC) or RFC 3339")
	return operatorVerb(cmd, true, func(_ context.Context, _ *sender, args []string) (events.Event, error) {
		now := events.TimeOf(time.Now())
		hold := &events.Hold{Machine: args[0], Note: *note, Until: until.ahead(now)}
		if hold.Until != 0 && hold.Until <= now {
			return nil, usagef("--until %s is in the past", *until)
		}
		return hold, nil
	})
}

// confirmHold says what a hold that has been stored will do. It asks only afterwards,
// since no command starts on a held machine, and one may have until then.
func confirmHold(ctx context.Context, s *sender, hold *events.Hold) error {
	out := newScreen(s.cmd.OutOrStdout())
	if s.before != nil {
		x, err := query.Ask[projections.Explanation](ctx, s.oracle, query.Request{Verb: "why", Name: hold.Machine})
		if err != nil {
			return fmt.Errorf("the hold is recorded, but whether a command had started already is unknown: %w", err)
		}
		if x.Started != "" {
			out.line(yellow.of("The hold came too late: the %s of %s (command %s) has already started, and is not stopped.", words.Work(x.Started), words.Short(hold.Machine), words.ID(x.Decision)))
			out.printf("The hold stays, and stops only later commands.")
			return nil
		}
	}
	out.printf("Recorded: %s", words.Event(hold))
	return nil
}

func releaseCommand() *cobra.Command {
	return operatorVerb(&cobra.Command{
		Use: "release MACHINE", Args: takes("MACHINE"),
		Short:   "End a hold",
		Example: "  foldout release workers-1-4",
	}, true, func(_ context.Context, _ *sender, args []string) (events.Event, error) {
		return &events.Release{Machine: args[0]}, nil
	})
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
		if x, err := query.Ask[projections.Explanation](ctx, s.oracle, query.Request{Verb: "why", Name: args[0]}); err == nil && x.Kind == "Decision" {
			abandon.ID = x.Decision
		}
		return abandon, nil
	})
}
