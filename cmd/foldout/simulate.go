package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/namespace"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/specs"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
)

func init() { verbs = append(verbs, simulateCommand) }

// assumptions are how simulated machines behave.
type assumptions struct {
	ready, delete, update time.Duration
	seed                  uint64
	broken                bool
}

func assumptionFlags(cmd *cobra.Command) *assumptions {
	a := &assumptions{ready: 5 * time.Minute, delete: time.Minute, update: 3 * time.Minute}
	a.register(cmd)
	return a
}

func (a *assumptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.DurationVar(&a.ready, "ready-after", a.ready, "how long a simulated machine takes to become ready")
	flags.DurationVar(&a.delete, "delete-after", a.delete, "how long a simulated deletion takes")
	flags.DurationVar(&a.update, "update-after", a.update, "how long a simulated update or repair takes")
	flags.Uint64Var(&a.seed, "seed", 0, "vary those durations by up to half, from this `NUMBER`")
	flags.BoolVar(&a.broken, "broken", false, "simulated machines on the new template never serve")
}

func (a *assumptions) assumed() (analysis.Assumed, error) {
	const longest = 365 * 24 * time.Hour
	if min(a.ready, a.delete, a.update) < 0 || max(a.ready, a.delete, a.update) > longest {
		return analysis.Assumed{}, usagef("--ready-after, --delete-after and --update-after must be from 0s to a year")
	}
	return analysis.Assumed{
		ReadyAfter: events.Duration(a.ready), DeleteAfter: events.Duration(a.delete), UpdateAfter: events.Duration(a.update),
		Seed: a.seed, Broken: a.broken,
	}, nil
}

func simulateOptions(a analysis.Assumed, start events.Time) analysis.SimulateOptions {
	return analysis.SimulateOptions{
		Start: start, ReadyAfter: a.ReadyAfter, DeleteAfter: a.DeleteAfter, UpdateAfter: a.UpdateAfter,
		Seed: a.Seed, Broken: a.Broken, Zones: analysis.Zones,
	}
}

func simulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "simulate -f NOW --to NEXT", GroupID: groupAnalyse, Args: takes(),
		Short: "Forecast a whole rollout, with no server",
		Long: `Simulate runs the real rules against simulated machines. A spec without machines starts as a
settled, healthy fleet; a dump starts as it is, so without --to it shows how its rollout would end.`,
		Example: `  foldout simulate -f workers.yaml --to workers-next.yaml --ready-after 8m
  foldout simulate -f workers.yaml --to workers-next.yaml --broken
  foldout simulate -f dump.yaml`,
	}
	paths, start := fileFlag(cmd, "the fleet as it is"), timeFlag(cmd, "now", "start at this time")
	to := cmd.Flags().StringArray("to", nil, "`PATH` of the specs to change to; may be repeated")
	assume, f := assumptionFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		assumed, err := assume.assumed()
		if err != nil {
			return err
		}
		var inputs [2][]events.Event
		for i, paths := range [][]string{*paths, *to} {
			if len(paths) == 0 {
				continue
			}
			in, err := load(cmd, paths, true)
			if err != nil {
				return err
			}
			warn(cmd, in.Warnings...)
			inputs[i] = in.Events
		}
		warn(cmd, namespace.Infer(inputs[0], inputs[1])...)
		forecast, err := analysis.Simulate(inputs[0], inputs[1], simulateOptions(assumed, start.orNow()))
		if err != nil {
			return err
		}
		return show(cmd, f, forecast, func(out *screen, forecast *analysis.Forecast) {
			printForecast(out, forecast, specs.Respecified(inputs[0], inputs[1]))
		})
	}
	return cmd
}

// unstatedKinds returns the kinds of command that no flag has given a duration.
func unstatedKinds(cmd *cobra.Command) (kinds []events.DecisionKind) {
	for flag, kind := range map[string]events.DecisionKind{"ready-after": events.CreateMachine, "delete-after": events.DeleteMachine, "update-after": events.UpdateMachine} {
		if !cmd.Flags().Changed(flag) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// rehearse forecasts a change to a fleet as it stands.
func rehearse(cmd *cobra.Command, t *target, f *format, change []events.Event, assume *assumptions) error {
	assumed, err := assume.assumed()
	if err != nil {
		return err
	}
	return t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) error {
		s, err := ask.State(ctx, answerer)
		if err != nil {
			return err
		}
		var names []string
		for _, d := range s.Deployments() {
			names = append(names, d.Name)
		}
		warn(cmd, namespace.Warnings(names, change)...)
		diff, err := specs.Compare(s, change, events.TimeOf(time.Now()))
		if err != nil {
			return fmt.Errorf("the engine would refuse it: %w", err)
		}
		if confirmed, _ := cmd.Flags().GetBool("confirm"); !confirmed && diff.NeedsConfirm != "" {
			warn(cmd, "the engine would refuse it: "+diff.NeedsConfirm)
		}
		options := simulateOptions(assumed, events.TimeOf(time.Now()))
		options.Timed = unstatedKinds(cmd)
		forecast, err := analysis.SimulateFrom(s, change, options)
		if err != nil {
			return err
		}
		return show(cmd, f, forecast, func(out *screen, forecast *analysis.Forecast) {
			printChanges(out, diff, false)
			printForecast(out, forecast, diff.Rollouts())
			out.printf("This was a dry run: nothing was sent.")
		})
	})
}
