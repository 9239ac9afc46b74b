package specs

import (
	"reflect"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// An Easing is an event that is no spec, and loosens a limit. Apply sends whatever its
// files hold, so a Thaw or an Expedite can come in the same change as a template.
type Easing struct {
	Kind    string `json:"kind"`
	Name    string `json:"name,omitempty"`
	Loosens string `json:"loosens"`
}

func easings(change []events.Event, in setting) (all []Easing) {
	for _, e := range change {
		if text := in.eases(e); text != "" {
			all = append(all, Easing{events.KindOf(e), e.About(), text})
		}
	}
	return all
}

// eases goes by the two states, so that an event which stays in the files loosens only once.
func (in setting) eases(event events.Event) string {
	name := event.About()
	switch event.(type) {
	case *events.Machine, *events.Node, *events.Label:
		return in.relabelsMachine(name)
	case *events.Cluster:
		frozen := func(s *state.State) bool { return s.Freeze(events.Control{Cluster: name}) != nil }
		return when(frozen(in.before) && !frozen(in.state), "commands are issued again")
	case *events.Thaw:
		return when(in.before.Fleet().Frozen != nil && in.state.Fleet().Frozen == nil, "commands are issued again")
	case *events.Gate:
		was, is := in.before.Fleet().Gate(name), in.state.Fleet().Gate(name)
		return when(is.Closed == nil && (was.Closed != nil || endsBefore(was.Until, is.Until)), "the gate opens, or stays open for longer")
	case *events.Abandon:
		return "its machines stop counting as taken, whatever became of them"
	case *events.Hold, *events.Release, *events.Exclude, *events.Include:
		return easesMachine(in.before.Machine(name), in.state.Machine(name))
	case *events.Resume, *events.Promote, *events.Expedite, *events.Rollback:
		return easesRollout(event, in.before.Deployment(name), in.state.Deployment(name))
	// These tighten, or show in a spec's fields or in its Work.
	case *events.Freeze, *events.Pause, *events.TakeOver, *events.Scale, *events.Restart, *events.Remove:
		return ""
	}
	return when(events.ClassOf(event) == events.ClassOperator, unclassified)
}

// endsBefore compares two ends, of which 0 is never.
func endsBefore(a, b events.Time) bool { return a != 0 && (b == 0 || a < b) }

func easesMachine(was, is *state.Machine) string {
	switch {
	case was == nil || is == nil:
		return ""
	case was.Hold != nil && (is.Hold == nil || endsBefore(is.Hold.Until, was.Hold.Until)):
		return "its hold ends, or ends sooner"
	case was.Excluded == nil && is.Excluded != nil:
		return "the rollout goes on without it"
	}
	return when(was.Excluded != nil && is.Excluded == nil, "it may be taken again")
}

func easesRollout(event events.Event, was, is *state.Deployment) string {
	if was == nil {
		was = new(state.Deployment)
	}
	if is == nil {
		return ""
	}
	switch event.(type) {
	case *events.Resume:
		return when(was.Halt != nil && is.Halt == nil, "a halted rollout goes on")
	case *events.Promote:
		return when(!reflect.DeepEqual(was.Rollout.Promoted, is.Rollout.Promoted), "the rollout leaves its stage")
	case *events.Rollback:
		return when(was.Rollback == nil && is.Rollback != nil, "machines go back, past gates and stages")
	}
	x, earlier := is.Expedite, was.Expedite
	more := x != nil && (earlier == nil || earlier.Until < x.Until || slices.ContainsFunc(x.Skip, func(s events.Skippable) bool { return !was.Skips(s) }))
	return when(more, "the rollout skips what would hold it up")
}
