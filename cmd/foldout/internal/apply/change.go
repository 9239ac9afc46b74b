// Package apply turns what `foldout apply` has read into the events to send. It checks who
// is in charge of each deployment, adds the take-overs, and keeps a long change together.
package apply

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/namespace"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Change is an input, and the fleet that it is to be applied to.
type Change struct {
	*files.Input
	// TakeOver and Confirmed are the flags --take-over and --confirm.
	TakeOver, Confirmed bool
	// Before is the fleet's status, or nil if no engine is running.
	Before *projections.Status
}

// NamespaceWarnings names the manifests that lack the namespace of a deployment which exists.
func (c *Change) NamespaceWarnings() []string {
	return namespace.Warnings(slices.Sorted(maps.Keys(c.shadowed())), c.Events)
}

// shadowed returns, for each deployment and pool the engine knows, whether it is in shadow mode.
func (c *Change) shadowed() map[string]bool {
	known := map[string]bool{}
	if c.Before != nil {
		for _, d := range c.Before.Deployments {
			known[d.FullName()] = d.Shadow
		}
		for _, p := range c.Before.Pools {
			known[p.FullName()] = p.Shadow
		}
	}
	return known
}

// Batch returns what to send. Machines go ahead of their spec, so that the
// engine can judge what it would do to them.
func (c *Change) Batch(warn func(string)) ([]events.Event, error) {
	ours, fresh, err := c.splitByCharge()
	if err != nil {
		return nil, err
	}
	// An old dump would make machines that foldout has since created count as gone.
	if c.Observed && c.TakeOver && len(ours) > 0 {
		if len(fresh) > 0 {
			return nil, fmt.Errorf("foldout is already in charge of %s, so the dump's machines are out of date: leave that out", words.List(ours, 0))
		}
		warn("foldout is already in charge of " + words.List(ours, 0) + ", so only the specs are sent")
		c.Events, c.Observed = slices.DeleteFunc(c.Events, isReport), false
	}
	var reports, others, takeOvers []events.Event
	for _, e := range c.Events {
		if isReport(e) {
			reports = append(reports, e)
		} else {
			others = append(others, e)
		}
	}
	for _, spec := range fresh {
		if d, is := spec.(*events.Deployment); is && c.TakeOver {
			takeOvers = append(takeOvers, &events.TakeOver{Deployment: d.Name})
		}
	}
	return c.asInventory(slices.Concat(reports, others, takeOvers))
}

// WarningsIn returns the warnings about the specs that were applied. Each begins with its name.
func (c *Change) WarningsIn(status *projections.Status) []string {
	applied := map[string]bool{}
	for _, e := range c.Events {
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

// splitByCharge sorts the deployments and pools that foldout would be in charge of
// into those that it already is, and the others. It refuses a change of hands
// that was not asked for.
func (c *Change) splitByCharge() (ours []string, fresh []events.Event, _ error) {
	known := c.shadowed()
	for _, e := range c.Events {
		control, name := events.ControlOf(e), e.About()
		if _, isCheck := e.(*events.HealthCheck); control == nil || isCheck {
			continue
		}
		shadow, exists := known[name]
		switch {
		case control.Shadow && exists && !shadow && !c.Confirmed && !e.Header().Confirm:
			// The engine would refuse the spec, but take the dump's machines.
			return nil, nil, fmt.Errorf("foldout is in charge of %s, and this would put it in shadow mode: add --confirm to hand it back, or --take-over to send only the specs", name)
		case control.Shadow || control.Gone:
		case shadow && !c.TakeOver:
			return nil, nil, fmt.Errorf("%s is in shadow mode, and this spec would put foldout in charge of it: add --take-over if that is meant", name)
		case exists && !shadow:
			ours = append(ours, name)
		default:
			fresh = append(fresh, e)
		}
	}
	return ours, fresh, nil
}
