package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, applyCommand) }

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply -f PATH", GroupID: groupSteer, Args: takes(),
		Short: "Send specs or Kubernetes objects",
		Long: `Apply sends deployments, pools and health checks to the engine, as one change.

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
			change := application{Input: in, takeOver: *takeOver, confirmed: s.confirm, before: s.before}
			batch, err := change.events(cmd)
			if err == nil && len(batch) > 1 && s.before != nil {
				s.sign(batch)
				err = tryOut(ctx, s.oracle, batch)
			}
			if err == nil {
				_, err = s.send(ctx, batch...)
			}
			if err != nil {
				return err
			}
			return show(cmd, f, change.summary(), printApplied)
		})
	}
	return cmd
}

// An application turns what was read into the events to send.
type application struct {
	*files.Input
	takeOver, confirmed bool
	before              *projections.Status
}

// shadowed returns, for each deployment and pool the engine knows, whether it is in shadow mode.
func (a *application) shadowed() map[string]bool {
	known := map[string]bool{}
	if a.before != nil {
		for _, d := range a.before.Deployments {
			known[d.FullName()] = d.Shadow
		}
		for _, p := range a.before.Pools {
			known[p.FullName()] = p.Shadow
		}
	}
	return known
}

func (a *application) events(cmd *cobra.Command) ([]events.Event, error) {
	known := a.shadowed()
	var ours, fresh []string
	var takeOvers []events.Event
	for _, e := range a.Events {
		control, name := groupControl(e), e.Subject()
		shadow, exists := known[name]
		// The engine would refuse the spec, but take the dump's machines.
		if control != nil && control.Shadow && exists && !shadow && !a.confirmed && !e.Header().Confirm {
			return nil, fmt.Errorf("foldout is in charge of %s, and this would put it in shadow mode: add --confirm to hand it back, or --take-over to send only the specs", name)
		}
		if control == nil || control.Shadow || control.Gone {
			continue
		}
		if shadow && !a.takeOver {
			return nil, fmt.Errorf("%s is in shadow mode, and this spec would put foldout in charge of it: add --take-over if that is meant", name)
		}
		if exists && !shadow {
			ours = append(ours, name)
			continue
		}
		fresh = append(fresh, name)
		if _, is := e.(*events.Deployment); is && a.takeOver {
			takeOvers = append(takeOvers, &events.TakeOver{Deployment: name})
		}
	}
	// An old dump would make machines that foldout has since created count as gone.
	if a.Observed && a.takeOver && len(ours) > 0 {
		if len(fresh) > 0 {
			return nil, fmt.Errorf("foldout is already in charge of %s, so the dump's machines are out of date: leave that out", words.List(ours, 0))
		}
		warn(cmd, "foldout is already in charge of "+words.List(ours, 0)+", so only the specs are sent")
		a.Events = slices.DeleteFunc(a.Events, func(e events.Event) bool { return events.ClassOf(e) == events.ClassObserved })
		a.Observed = false
	}
	// Machines go ahead of their spec, so that the engine can judge what it would do to them.
	var reports, others []events.Event
	for _, e := range a.Events {
		if events.ClassOf(e) == events.ClassObserved {
			reports = append(reports, e)
		} else {
			others = append(others, e)
		}
	}
	return a.bracket(slices.Concat(reports, others, takeOvers))
}

// tryOut fails if the engine would reject any of the events, so that a change is
// sent whole or not at all.
func tryOut(ctx context.Context, o oracle, batch []events.Event) error {
	s, err := o.state(ctx)
	if err != nil {
		return err
	}
	if err := analysis.Try(s, batch); err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	return nil
}

func groupControl(e events.Event) *events.Control {
	switch spec := e.(type) {
	case *events.Deployment:
		return &spec.Control
	case *events.Pool:
		return &spec.Control
	}
	return nil
}

// bracket makes an inventory of a change that spans messages, so that nothing
// is planned from a part of it.
func (a *application) bracket(batch []events.Event) ([]events.Event, error) {
	if slices.ContainsFunc(batch, func(e events.Event) bool { _, is := e.(*events.InventoryBegin); return is }) {
		return nil, errors.New("apply makes its own inventory; send this input with `foldout publish`")
	}
	if messages, err := events.Pack(batch); err != nil || len(messages) == 1 {
		return batch, err
	}
	meta := events.Meta{Source: "apply"}
	if slices.ContainsFunc(batch, func(e events.Event) bool { return e.Header().Source == kube.Source }) {
		meta.Source = kube.Source
	}
	for _, e := range batch {
		if e.Header().Source == "" && e.Header().Version == 0 {
			e.Header().Source = meta.Source
		}
	}
	id := words.ID(uuid.NewString())
	begin := &events.InventoryBegin{Meta: meta, ID: id, Scope: a.Scope, Covers: a.covers()}
	return slices.Concat([]events.Event{begin}, batch, []events.Event{&events.InventoryComplete{Meta: meta, ID: id}}), nil
}

// covers returns the kinds that a dump lists in full. One that lacks a spec for
// some of its machines is taken to be a fragment, which proves nothing gone.
func (a *application) covers() []string {
	specified, kinds := map[string]bool{}, map[string]bool{}
	for _, e := range a.Events {
		if events.ClassOf(e) == events.ClassSpec {
			specified[e.Subject()] = true
		}
		kinds[events.KindOf(e)] = true
	}
	if !a.Observed || len(a.Scope) == 0 || slices.ContainsFunc(a.Scope, func(name string) bool { return !specified[name] }) {
		return nil
	}
	return slices.DeleteFunc([]string{"Machine", "Node", "Set"}, func(kind string) bool { return !kinds[kind] })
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

func (a *application) summary() applied {
	result := applied{Specs: []appliedSpec{}}
	for _, e := range a.Events {
		if events.ClassOf(e) != events.ClassSpec {
			result.Reports++
			continue
		}
		control := groupControl(e)
		result.Specs = append(result.Specs, appliedSpec{events.KindOf(e), e.Subject(), control != nil && control.Shadow})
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
