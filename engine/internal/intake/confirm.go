package intake

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/internal/gate"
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
func (e examiner) examineImpact(event events.Event) *Objection {
	if event.Header().Confirm {
		return nil
	}
	name := event.About()
	last := e.State.Deployment(name)
	if spec, ok := event.(*events.Deployment); ok && last.InPlace() && spec.Strategy.Type != events.InPlace && !spec.Gone {
		return reject(events.Unconfirmed, "%s is InPlace, and without that strategy.type its machines could be deleted; %s", name, howToConfirm)
	}
	// Its own controller has been told already, and nobody there could confirm.
	if spec, ok := event.(*events.Deployment); ok && (last.Driven() && spec.Shadow || spec.CreatedBy != "" && (last == nil || last.Observed())) {
		return nil
	} else if ok && last.Driven() && spec.CreatedBy == "" && !spec.Gone {
		return reject(events.Unconfirmed, "%s creates the machines of %s, and with that spec foldout would too; %s", last.Spec.CreatedBy, name, howToConfirm)
	}
	if handsBack(event, last) {
		return reject(events.Unconfirmed, "foldout is in charge of %s, and that would put it in shadow mode; %s", name, howToConfirm)
	}
	c := e.changeBy(event, last)
	if c == nil || c.next.Spec.Shadow || c.next.Spec.Gone || c.next.InPlace() {
		return nil
	}
	size := e.State.Members(name).Size()
	deleted := e.deletedAtOnce(c, size)
	if !drastic(deleted, size) || e.confirmedBefore(last, &c.next, event) {
		return nil
	}
	return reject(events.Unconfirmed, "that would delete %d of the %d machines of %s at once; %s", deleted, size, name, howToConfirm)
}

// A change is what an event would make of a deployment.
type change struct {
	next state.Deployment
	// outdated counts the machines that would have to be replaced.
	outdated int
	// returning means that the new template has a set, which may be past its stages.
	returning bool
}

// changeBy returns nil for an event that deletes nothing. Last is nil for a first spec.
func (e examiner) changeBy(event events.Event, last *state.Deployment) *change {
	name := event.About()
	c := &change{next: state.Deployment{Name: name}}
	if last != nil {
		c.next.Spec, c.next.Replicas, c.next.Expedite = last.Spec, last.Replicas, last.Expedite
	}
	members := e.State.Members(name)
	switch asked := event.(type) {
	case *events.Scale:
		c.next.Replicas = *asked.Replicas
	case *events.Restart:
		c.outdated = members.Size()
	case *events.Deployment:
		c.next.Spec, c.next.Replicas = asked, e.State.ReplicasUnder(asked)
		for _, set := range e.State.Sets(name) {
			expired := set.Created < asked.RolloutAfter && (last == nil || last.Spec.RolloutAfter != asked.RolloutAfter)
			diff := set.Template.Diff(asked.Template)
			if expired || diff != nil && !gate.AllInPlace(diff, asked.Strategy.InPlace) {
				c.outdated += members.Set(set.Name).Size()
			}
			c.returning = c.returning || diff == nil && !expired
		}
	default:
		return nil
	}
	return c
}

// deletedAtOnce returns how many of size machines would go before any new one has served.
func (e examiner) deletedAtOnce(c *change, size int) int {
	surplus, s := size-c.next.Replicas, &c.next.Spec.Strategy
	if s.Type == events.OnDelete {
		return surplus
	}
	taken := min(c.outdated, size-e.State.Budget(&c.next).Floor(), cmp.Or(s.MaxPerHour, size))
	if len(s.Stages) > 0 && !c.returning && !c.next.Skips(events.SkipStages) {
		taken = min(taken, s.Stages[0].Machines.RoundUp(c.next.Replicas, 0))
	}
	return max(surplus, taken)
}

func handsBack(event events.Event, last *state.Deployment) bool {
	_, isCheck := event.(*events.HealthCheck)
	control := events.ControlOf(event)
	return control != nil && control.Shadow && !isCheck && last != nil && !last.Spec.Shadow
}

// confirmedBefore reports whether an event only repeats what is already in force.
func (e examiner) confirmedBefore(last, next *state.Deployment, event events.Event) bool {
	if _, restart := event.(*events.Restart); restart || last == nil || last.Spec.Shadow {
		return false
	}
	return last.Replicas <= next.Replicas && e.State.Budget(last).Floor() <= e.State.Budget(next).Floor() &&
		last.Spec.RolloutAfter == next.Spec.RolloutAfter && last.Spec.Template.Diff(next.Spec.Template) == nil &&
		len(last.Spec.Strategy.Stages) <= len(next.Spec.Strategy.Stages)
}
