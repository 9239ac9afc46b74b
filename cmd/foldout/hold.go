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

// The verbs that keep commands from machines, and let them through again.
func init() { verbs = append(verbs, holdCommand, releaseCommand, excludeCommand, includeCommand) }

func holdCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hold (MACHINE... | -l SELECTOR)",
		Short: "Keep machines from being deleted, updated or repaired",
		Example: `  foldout hold workers-1-4 --note "reading a core dump"
  foldout hold -l rack=a01 --until +2h`,
	}
	note, until := noteFlag(cmd), new(typedTime)
	cmd.Flags().Var(until, "until", "when the hold ends by itself: +2h, 18:00 or RFC 3339")
	return machinesVerb(cmd, func(machine string) (events.Event, error) {
		now := events.TimeOf(time.Now())
		hold := &events.Hold{Machine: machine, Note: *note, Until: until.ResolveAhead(now, zone)}
		if hold.Until != 0 && hold.Until <= now {
			return nil, usagef("--until %s is in the past", until)
		}
		return hold, nil
	})
}

func releaseCommand() *cobra.Command {
	return machinesVerb(&cobra.Command{
		Use:     "release (MACHINE... | -l SELECTOR)",
		Short:   "End a hold",
		Example: "  foldout release workers-1-4\n  foldout release -l rack=a01",
	}, func(machine string) (events.Event, error) { return &events.Release{Machine: machine}, nil })
}

func excludeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exclude (MACHINE... | -l SELECTOR)",
		Short: "Let rollouts go on, and finish, without some hosts",
		Long: `Exclude sets members of an InPlace deployment or of a pool aside. They get no command, and count toward
no rollout's limit, stage or completion. Budgets count them as down.`,
		Example: `  foldout exclude gpu-a01-07 --note "waiting for a power supply"
  foldout exclude -l rack=a01`,
	}
	note := noteFlag(cmd)
	return machinesVerb(cmd, func(machine string) (events.Event, error) { return &events.Exclude{Machine: machine, Note: *note}, nil })
}

func includeCommand() *cobra.Command {
	return machinesVerb(&cobra.Command{
		Use:     "include (MACHINE... | -l SELECTOR)",
		Short:   "End an exclusion, and let the hosts catch up",
		Long:    "Include ends an exclusion. It also has an update that failed on a host tried again.",
		Example: "  foldout include gpu-a01-07",
	}, func(machine string) (events.Event, error) { return &events.Include{Machine: machine}, nil })
}

// confirmStop says which of the machines that were held or excluded had a command started already.
// It asks only afterwards, since none starts on such a machine, and one may have until then.
func confirmStop(ctx context.Context, s *sender, what string, machines []string) (late bool, _ error) {
	out := newScreen(s.cmd.OutOrStdout())
	// Whoever stops thousands wants to hear that soon, and can ask about the rest.
	const most = 500
	for _, name := range machines[:min(len(machines), most)] {
		x, err := query.Ask[projections.Explanation](ctx, s.Answerer, query.Request{Verb: "why", Name: name})
		if err != nil {
			return false, fmt.Errorf("the %s is recorded, but whether a command had started already is unknown: %w", what, err)
		}
		if x.Started != "" {
			out.line(yellow.of("The %s of %s (command %s) had started before the %s, and stops only at a checkpoint.", words.Work(x.Started), words.Short(name), words.ID(x.Decision), what))
			late = true
		}
	}
	if len(machines) > most {
		out.printf("Commands that had started already are named only for the first %d machines.", most)
	}
	if late {
		out.printf("The %s stays, and stops later commands.", what)
	}
	return late, nil
}
