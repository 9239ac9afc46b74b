package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/cmd/foldout/internal/apply"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, applyCommand) }

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply -f PATH", GroupID: groupSteer, Args: takes(),
		Short: "Send specs or Kubernetes objects",
		Long: `Apply sends deployments, pools, health checks and budgets to the engine, as one change.

A Kubernetes dump that holds Machines or Nodes is shadowed: foldout advises, and issues no command.
With --take-over foldout is in charge, and also issues commands for the creations and deletions
already under way. Stop the other controller first.`,
		Example: `  foldout apply -f workers.yaml
  foldout apply -f workers.yaml --dry-run
  kubectl get cluster,md,ms,machines -A -o yaml | foldout apply -f -`,
	}
	paths := fileFlag(cmd, "what to send")
	takeOver := cmd.Flags().Bool("take-over", false, "take charge of machines that another controller has been running")
	dryRun := cmd.Flags().Bool("dry-run", false, "forecast what the change would do, and send nothing")
	confirmFlag(cmd)
	assume := assumptionFlags(cmd)
	f := outputFlag(cmd)
	t, withSender := senderFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		in, err := load(cmd, *paths, *takeOver)
		if err != nil {
			return err
		}
		warn(cmd, in.Warnings...)
		if *dryRun {
			return rehearse(cmd, t, f, in.Events, assume)
		}
		return withSender(func(ctx context.Context, s *sender) error {
			change := apply.Change{Input: in, TakeOver: *takeOver, Confirmed: s.Confirm, Before: s.Before}
			s.Afterwards = func(status *projections.Status) { warn(cmd, change.WarningsIn(status)...) }
			warn(cmd, change.NamespaceWarnings()...)
			batch, err := change.Batch(warner(cmd))
			if err == nil && len(batch) > 1 && s.Before != nil {
				err = s.Try(ctx, batch)
			}
			if err == nil {
				_, err = s.send(ctx, batch...)
			}
			if err != nil {
				return err
			}
			return show(cmd, f, summaryOf(in.Events), printApplied)
		})
	}
	return cmd
}

// applied is what apply prints.
type applied struct {
	Specs   []appliedSpec `json:"specs"`
	Reports int           `json:"reports"`
}

type appliedSpec struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Shadow bool   `json:"shadow"`
}

func summaryOf(input []events.Event) applied {
	result := applied{Specs: []appliedSpec{}}
	for _, e := range input {
		if events.ClassOf(e) != events.ClassSpec {
			result.Reports++
			continue
		}
		control := events.ControlOf(e)
		result.Specs = append(result.Specs, appliedSpec{events.KindOf(e), e.About(), control != nil && control.Shadow})
	}
	return result
}

func printApplied(out *screen, a applied) {
	for _, spec := range a.Specs[:min(len(a.Specs), screenful)] {
		note := ""
		if spec.Shadow {
			note = "  in shadow mode: foldout advises, and issues no command"
		}
		out.line(plain.of("Applied %s ", spec.Kind), bold.of("%s", spec.Name), dim.of("%s", note))
	}
	if more := len(a.Specs) - screenful; more > 0 {
		out.printf("Applied %d more specs", more)
	}
	if a.Reports > 0 {
		out.printf("Sent %s", words.Count(a.Reports, "other event"))
	}
}
