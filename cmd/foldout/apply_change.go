package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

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

// events returns what to send. Machines go ahead of their spec, so that the
// engine can judge what it would do to them.
func (a *application) events(cmd *cobra.Command) ([]events.Event, error) {
	ours, fresh, err := a.inCharge()
	if err != nil {
		return nil, err
	}
	// An old dump would make machines that foldout has since created count as gone.
	if a.Observed && a.takeOver && len(ours) > 0 {
		if len(fresh) > 0 {
			return nil, fmt.Errorf("foldout is already in charge of %s, so the dump's machines are out of date: leave that out", words.List(ours, 0))
		}
		warn(cmd, "foldout is already in charge of "+words.List(ours, 0)+", so only the specs are sent")
		a.Events, a.Observed = slices.DeleteFunc(a.Events, isReport), false
	}
	var reports, others, takeOvers []events.Event
	for _, e := range a.Events {
		if isReport(e) {
			reports = append(reports, e)
		} else {
			others = append(others, e)
		}
	}
	for _, spec := range fresh {
		if d, is := spec.(*events.Deployment); is && a.takeOver {
			takeOvers = append(takeOvers, &events.TakeOver{Deployment: d.Name})
		}
	}
	return a.bracket(slices.Concat(reports, others, takeOvers))
}

// warningsIn returns the warnings about the specs that were applied. Each begins with its name.
func (a *application) warningsIn(status *projections.Status) []string {
	applied := map[string]bool{}
	for _, e := range a.Events {
		applied[e.About()] = applied[e.About()] || events.ClassOf(e) == events.ClassSpec
	}
	return slices.DeleteFunc(status.Warnings, func(warning string) bool {
		name, _, _ := strings.Cut(warning, " ")
		if budget, _, ok := strings.Cut(warning, " is a budget "); ok {
			name = budget
		}
		return !applied[name]
	})
}

func isReport(e events.Event) bool { return events.ClassOf(e) == events.ClassObserved }

// inCharge sorts the deployments and pools that foldout would be in charge of
// into those that it already is, and the others. It refuses a change of hands
// that was not asked for.
func (a *application) inCharge() (ours []string, fresh []events.Event, _ error) {
	known := a.shadowed()
	for _, e := range a.Events {
		control, name := events.ControlOf(e), e.About()
		if _, isCheck := e.(*events.HealthCheck); control == nil || isCheck {
			continue
		}
		shadow, exists := known[name]
		switch {
		case control.Shadow && exists && !shadow && !a.confirmed && !e.Header().Confirm:
			// The engine would refuse the spec, but take the dump's machines.
			return nil, nil, fmt.Errorf("foldout is in charge of %s, and this would put it in shadow mode: add --confirm to hand it back, or --take-over to send only the specs", name)
		case control.Shadow || control.Gone:
		case shadow && !a.takeOver:
			return nil, nil, fmt.Errorf("%s is in shadow mode, and this spec would put foldout in charge of it: add --take-over if that is meant", name)
		case exists && !shadow:
			ours = append(ours, name)
		default:
			fresh = append(fresh, e)
		}
	}
	return ours, fresh, nil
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
			specified[e.About()] = true
		}
		kinds[events.KindOf(e)] = true
	}
	if !a.Observed || len(a.Scope) == 0 || slices.ContainsFunc(a.Scope, func(name string) bool { return !specified[name] }) {
		return nil
	}
	return slices.DeleteFunc([]string{"Machine", "Node", "Set"}, func(kind string) bool { return !kinds[kind] })
}
