package specs

import (
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Budgets and health checks find machines by their labels, so a label can loosen one whose own spec stays as it is.

// relabelsMembers is for the labels that a deployment gives the machines it creates. A selector
// may also ask for labels that machines report, so each member stands in for its successor.
func relabelsMembers(e rolloutEdit) string {
	if text := relabels(e.state, "", e.was.Name, e.was.Labels, e.is.Labels); text != "" {
		return text
	}
	for _, name := range slices.Sorted(e.state.Members(e.was.Name).Names()) {
		was, is := map[string]string{}, map[string]string{}
		for key, value := range e.before.LabelsOf(name) {
			if _, given := e.was.Labels[key]; !given {
				was[key], is[key] = value, value
			}
		}
		maps.Copy(was, e.was.Labels)
		maps.Copy(is, e.is.Labels)
		if text := relabels(e.state, name, e.was.Name, was, is); text != "" {
			return text
		}
	}
	return ""
}

func (in setting) relabelsMachine(name string) string {
	m := in.state.Machine(name)
	if m == nil || in.before.Machine(name) == nil {
		return ""
	}
	return relabels(in.state, name, m.Deployment, in.before.LabelsOf(name), in.state.LabelsOf(name))
}

// relabels says what other labels allow for a machine, whose name is empty if it is yet to be created.
func relabels(s *state.State, machine, deployment string, was, is map[string]string) string {
	if maps.Equal(was, is) {
		return ""
	}
	pool := ""
	if m := s.Machine(machine); m != nil {
		pool = m.Pool()
	}
	within := func(scope string) bool { return scope == "" || scope == deployment || scope == pool }
	for _, b := range s.Budgets() {
		if !within(b.Spec.Deployment) || b.Spec.Machines != nil && !slices.Contains(b.Spec.Machines, machine) {
			continue
		}
		group, grouped := was[b.Spec.Per]
		switch before, after := selects(b.Spec.Selector, was), selects(b.Spec.Selector, is); {
		case before && (!after || grouped && is[b.Spec.Per] != group):
			return "machines leave budget " + b.Spec.Name + ", or their group in it"
		case after && !before && growsWithMembers(b.Spec):
			return "machines join budget " + b.Spec.Name + ", so that more may be down"
		}
	}
	for _, c := range s.Checks() {
		if within(c.Spec.Deployment) && !c.Spec.Shadow && selects(&c.Spec.Selector, is) && !selects(&c.Spec.Selector, was) {
			return "health check " + c.Spec.Name + " may repair machines that it did not cover"
		}
	}
	return ""
}

func selects(s *events.Selector, labels map[string]string) bool {
	return s == nil || s.Matches(func(key string) (string, bool) { value, ok := labels[key]; return value, ok })
}
