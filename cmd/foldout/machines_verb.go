package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/selector"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// machinesVerb completes a verb that sends one event for each machine that is named or selected.
func machinesVerb(cmd *cobra.Command, eventFor func(machine string) (events.Event, error)) *cobra.Command {
	cmd.GroupID = groupSteer
	labels := cmd.Flags().StringP("selector", "l", "", "the machines whose labels match `SELECTOR`, such as rack=r7,role!=db")
	var selector *events.Selector
	cmd.Args = func(cmd *cobra.Command, args []string) (err error) {
		switch selects := cmd.Flags().Changed("selector"); {
		case selects && len(args) > 0:
			return usagef("%s takes machines or -l, not both", cmd.Name())
		case selects:
			selector, err = parseSelector(*labels)
		case len(args) == 0:
			err = usagef("%s needs MACHINE", cmd.Name())
		}
		return err
	}
	_, withSender := senderFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return withSender(func(ctx context.Context, s *sender) error {
			machines, err := s.machines(ctx, args, selector)
			if err != nil {
				return err
			}
			batch := make([]events.Event, len(machines))
			for i, name := range machines {
				if batch[i], err = eventFor(name); err != nil {
					return err
				}
			}
			if applied, err := s.send(ctx, batch...); err != nil || !applied {
				return err
			}
			return s.confirmMachines(ctx, batch[0], machines)
		})
	}
	return cmd
}

// machines returns the full names of the machines that are named, or that a selector matches at present.
func (s *sender) machines(ctx context.Context, names []string, selector *events.Selector) (_ []string, err error) {
	if selector == nil {
		for i, name := range names {
			if names[i], err = s.FullName(ctx, name); err != nil {
				return nil, err
			}
		}
		return names, nil
	}
	selected, err := query.Ask[[]string](ctx, s.Answerer, query.Request{Verb: "select", Selector: selector})
	if err != nil {
		return nil, fmt.Errorf("nothing was sent, since only an engine can say what -l selects: %w", err)
	}
	if names = *selected; len(names) == 0 {
		return nil, fmt.Errorf("no machine matches -l %s", s.cmd.Flag("selector").Value)
	}
	return names, nil
}

func (s *sender) confirmMachines(ctx context.Context, first events.Event, machines []string) error {
	out, kind := newScreen(s.cmd.OutOrStdout()), events.KindOf(first)
	if what, stops := map[string]string{"Hold": "hold", "Exclude": "exclusion"}[kind]; stops && s.Before != nil {
		if late, err := confirmStop(ctx, s, what, machines); err != nil || late && len(machines) == 1 {
			return err
		}
	}
	if len(machines) == 1 {
		out.printf("Recorded: %s", words.Event(first))
	} else {
		out.printf("Recorded: %s %s: %s", kind, words.Count(len(machines), "machine"), words.List(machines, 0))
	}
	return nil
}

func parseSelector(text string) (*events.Selector, error) {
	parsed, err := selector.Parse(text)
	return parsed, asUsage(err)
}
