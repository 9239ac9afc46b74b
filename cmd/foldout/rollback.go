package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// The verbs for a rollout that cannot wait.
func init() { verbs = append(verbs, rollbackCommand, expediteCommand) }

func rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollback DEPLOYMENT", Args: takes("DEPLOYMENT"),
		Short: "Go back to the last good template",
		Long: `Rollback aims a deployment or pool at its last good template, until its spec names another.
It passes gates, after and stages. It keeps to limits and holds, and waits for a pause or a freeze to end.
Machines that still serve wait for the window, unless you expedite.`,
		Example: `  foldout rollback gpu --note "NCCL hangs on 6.12"`,
	}
	cmd.Flags().Bool("confirm", false, "go back even if the rollout has finished, to the template before")
	note := noteFlag(cmd)
	return operatorVerb(cmd, true, func(_ context.Context, s *sender, args []string) (events.Event, error) {
		s.Afterwards = func(status *projections.Status) {
			for _, d := range status.Deployments {
				warnOfSlowRollback(cmd, args[0], d.Subject, d.Steering)
			}
			for _, p := range status.Pools {
				warnOfSlowRollback(cmd, args[0], p.Subject, p.Steering)
			}
		}
		return &events.Rollback{Deployment: args[0], Note: *note}, nil
	})
}

func warnOfSlowRollback(cmd *cobra.Command, name string, subject projections.Subject, steering projections.Steering) {
	if subject.FullName() != name || steering.Rollback == nil || subject.Waiting == nil {
		return
	}
	switch subject.Waiting.Code {
	case events.WindowClosed:
		warn(cmd, fmt.Sprintf("%s To go back now: `foldout expedite %s --skip window --until +2h --note TEXT`", subject.Waiting.Summary, name))
	case events.Paused:
		warn(cmd, fmt.Sprintf("%s `foldout resume %s` lets the rollback go on", subject.Waiting.Summary, name))
	case events.Frozen:
		warn(cmd, subject.Waiting.Summary)
	}
}

func expediteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "expedite DEPLOYMENT --skip LIST --until TIME --note TEXT", Args: takes("DEPLOYMENT"),
		Short: "Let a rollout pass its window, gates, after or stages for a while",
		Long:  "Expedite is recorded with your name and note, and runs out by itself. It never lifts a limit, a hold,\na pause, a freeze or a failure stop.",
		Example: `  foldout expedite gpu --skip window,gates --until +4h --note "CVE fix"
  foldout expedite gpu --cancel`,
	}
	skip := cmd.Flags().StringSlice("skip", nil, "`LIST` of window, gates, after and stages")
	cancel := cmd.Flags().Bool("cancel", false, "end it now")
	note, until := noteFlag(cmd), new(typedTime)
	cmd.Flags().Var(until, "until", "when it ends, within 30 days: +2h, 18:00 or RFC 3339")
	return operatorVerb(cmd, true, func(_ context.Context, _ *sender, args []string) (events.Event, error) {
		expedite := &events.Expedite{Deployment: args[0], Until: until.ResolveAhead(events.TimeOf(time.Now()), zone), Note: *note, Cancel: *cancel}
		for _, what := range *skip {
			expedite.Skip = append(expedite.Skip, events.Skippable(what))
		}
		if err := events.Validate(expedite); err != nil {
			return nil, usagef("--%v", err)
		}
		return expedite, nil
	})
}
