package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/events"
)

func init() { verbs = append(verbs, labelCommand) }

func labelCommand() *cobra.Command {
	label := &events.Label{Labels: map[string]string{}}
	return operatorVerb(&cobra.Command{
		Use:     "label MACHINE KEY=VALUE... KEY-...",
		Short:   "Change a machine's labels, and nothing else",
		Example: "  foldout label gpu-a01-07 rack=b02 spare-    # moves it, and removes the label spare",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return usagef("label needs MACHINE, and KEY=VALUE or KEY-")
			}
			for _, change := range args[1:] {
				if key, value, ok := strings.Cut(change, "="); ok {
					label.Labels[key] = value
				} else if key, ok := strings.CutSuffix(change, "-"); ok {
					label.Remove = append(label.Remove, key)
				} else {
					return usagef("%q is neither KEY=VALUE nor KEY-", change)
				}
			}
			return nil
		},
	}, true, func(_ context.Context, s *sender, args []string) (events.Event, error) {
		label.Machine, label.By = args[0], s.By
		return label, nil
	})
}
