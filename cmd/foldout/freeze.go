package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/events"
)

// The verbs that stop and start more than one deployment.

func init() { verbs = append(verbs, freezeCommand, thawCommand) }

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
