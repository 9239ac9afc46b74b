package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// The verbs that stop and start more than one deployment.

func init() { verbs = append(verbs, freezeCommand, thawCommand, gateCommand) }

func freezeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "freeze", Args: takes(),
		Short:   "Stop all commands in the fleet",
		Long:    "Freeze stops rollouts, resizing and repair. Workers finish what they have started, and start nothing more.",
		Example: `  foldout freeze --note "incident 4711"`,
	}
	note := noteFlag(cmd)
	return operatorVerb(cmd, false, func(context.Context, *sender, []string) (events.Event, error) {
		return &events.Freeze{Note: *note}, nil
	})
}

func thawCommand() *cobra.Command {
	return operatorVerb(&cobra.Command{
		Use: "thaw", Args: takes(),
		Short:   "End a freeze",
		Example: "  foldout thaw",
	}, false, func(context.Context, *sender, []string) (events.Event, error) { return &events.Thaw{}, nil })
}

func gateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate open|close NAME",
		Short: "Open or close a gate that rollouts wait on",
		Long:  "A rollout that lists a gate under strategy.gates stops while that gate is closed.",
		Example: `  foldout gate close error-rate --note "5xx above 1%"
  foldout gate open error-rate`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] != "open" && args[0] != "close" {
				return usagef("gate needs open or close, not %q", args[0])
			}
			return takes("open or close", "NAME")(cmd, args)
		},
	}
	note := noteFlag(cmd)
	return operatorVerb(cmd, false, func(_ context.Context, s *sender, args []string) (events.Event, error) {
		s.afterwards = func(status *projections.Status) {
			if slices.Contains(status.UnusedGates, args[1]) {
				warn(cmd, unusedGate(args[1]))
			}
		}
		return &events.Gate{Name: args[1], Open: args[0] == "open", Note: *note}, nil
	})
}

func unusedGate(name string) string {
	return "No spec lists " + name + " under strategy.gates, so closing it stops nothing"
}
