package engine

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A slip of the finger must not empty a deployment. A change needs confirming if
// it would at once delete all of several machines, or more than half of many.
const manyMachines = 5

const howToConfirm = "if it is meant, send it with --confirm, or confirm: true"

func drastic(deleted, of int) bool {
	return deleted >= manyMachines && 2*deleted > of || deleted > 1 && deleted == of
}

// examineImpact objects to an unconfirmed change that would delete most of a
// deployment at once, or leave it with nobody in charge.
func (e *Engine) examineImpact(event events.Event) *objection {
	if event.Header().Confirm {
		return nil
	}
	name := event.Subject()
	if e.handsBack(event) {
		return reject(events.Unconfirmed, "foldout is in charge of %s, and that would put it in shadow mode; %s", name, howToConfirm)
	}
	next := state.Deployment{Name: name, Replicas: 1}
	last := e.state.Deployment(name)
	if last != nil {
		next.Spec, next.Replicas = last.Spec, last.Replicas
	}
	var replicas *int
	outdated, returning := 0, false // a set that exists may be past its stages
	members := e.state.Members(name)
	switch change := event.(type) {
	case *events.Scale:
		replicas = change.Replicas
	case *events.Restart:
		outdated = members.Size()
	case *events.Deployment:
		next.Spec, replicas = change, change.Replicas
		for _, set := range e.state.Sets(name) {
			expired := set.Created < change.RolloutAfter && (last == nil || last.Spec.RolloutAfter != change.RolloutAfter)
			diff := set.Template.Diff(change.Template)
			if expired || diff != nil && !allInPlace(diff, change.Strategy.InPlace) {
				outdated += members.Set(set.Name).Size()
			}
			returning = returning || diff == nil && !expired
		}
	default:
		return nil
	}
	if replicas != nil {
		next.Replicas = *replicas
	}
	if next.Spec.Shadow || next.Spec.Gone {
		return nil
	}

	size, floor := members.Size(), e.state.Budget(&next).Floor()
	deleted := size - next.Replicas
	if s := next.Spec.Strategy; s.Type != events.OnDelete {
		if len(s.Stages) > 0 && !returning {
			outdated = min(outdated, s.Stages[0].Machines.RoundUp(next.Replicas, 0))
		}
		deleted = max(deleted, min(outdated, size-floor, cmp.Or(s.MaxPerHour, size)))
	}
	if !drastic(deleted, size) || e.confirmedBefore(last, &next, event) {
		return nil
	}
	return reject(events.Unconfirmed, "that would delete %d of the %d machines of %s at once; %s", deleted, size, name, howToConfirm)
}

func (e *Engine) handsBack(event events.Event) bool {
	shadow := false
	switch spec := event.(type) {
	case *events.Deployment:
		shadow = spec.Shadow
	case *events.Pool:
		shadow = spec.Shadow
	}
	last := e.state.Deployment(event.Subject())
	return shadow && last != nil && !last.Spec.Shadow
}

// confirmedBefore reports whether an event only repeats what is already in force.
func (e *Engine) confirmedBefore(last, next *state.Deployment, event events.Event) bool {
	if _, restart := event.(*events.Restart); restart || last == nil || last.Spec.Shadow {
		return false
	}
	return last.Replicas <= next.Replicas && e.state.Budget(last).Floor() <= e.state.Budget(next).Floor() &&
		last.Spec.RolloutAfter == next.Spec.RolloutAfter && last.Spec.Template.Diff(next.Spec.Template) == nil &&
		len(last.Spec.Strategy.Stages) <= len(next.Spec.Strategy.Stages)
}
