package intake

import (
	"reflect"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// examineKept objects to a change of a spec that the node driver keeps in its file. The driver
// would undo it at its next start, and for a pool's target that means rebooting every node again.
func (e examiner) examineKept(event events.Event) *Objection {
	origin, same := e.inForce(event)
	switch meta := event.Header(); {
	case origin.Source != events.NodeDriverSource || meta.Source == origin.Source || meta.Confirm:
		return nil
	case same:
		return skip(events.Repeated, "the file of `foldout drive` says the same")
	}
	return reject(events.Unconfirmed, "it comes from the file of `foldout drive`, which would undo this at its next start: change it there; %s", howToConfirm)
}

// inForce returns where the spec that an event would replace came from, and whether they say the same.
func (e examiner) inForce(event events.Event) (origin state.Origin, same bool) {
	switch spec := event.(type) {
	case *events.Pool:
		if d := e.State.Deployment(spec.Name); d != nil {
			paused := spec.Paused == nil || *spec.Paused == (d.Paused != nil)
			return d.Origin, paused && spec.Target == d.Target && spec.Control == d.Spec.Control && reflect.DeepEqual(spec.Strategy, d.Spec.Strategy)
		}
	case *events.BudgetSpec:
		if b := e.State.NamedBudget(spec.Name); b != nil {
			next := *spec
			next.Meta = b.Spec.Meta
			return b.Origin, reflect.DeepEqual(&next, b.Spec)
		}
	case *events.Fleet:
		return e.State.Fleet().Spec, spec.MaxDisrupted == e.State.Fleet().MaxDisrupted
	}
	return origin, false
}
