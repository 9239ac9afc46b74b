package specs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Work counts the machines that it takes to reach a spec.
//
// It is worked out, and not forecast: a forecast ends at a pause, a manual stage or a closed
// gate, and would say that a change which replaces every machine deletes none.
type Work struct {
	Create int `json:"create"`
	Update int `json:"update"`
	Delete int `json:"delete"`
}

func (w Work) plus(other Work) Work {
	return Work{w.Create + other.Create, w.Update + other.Update, w.Delete + other.Delete}
}

// workCaused leaves out the rest of a rollout that is under way, unless the change gives that a new aim.
func workCaused(before, after *state.State, name string) Work {
	was, is := before.Deployment(name), after.Deployment(name)
	due, left := workLeft(before, was), workLeft(after, is)
	if was == nil || is == nil || was.Changed != is.Changed || returnsTo(was) != returnsTo(is) {
		return left
	}
	// Machines that the rollout would have replaced some day are deleted by a scale-down at once, and for good.
	dropped := min(was.Replicas-is.Replicas, left.Delete)
	return Work{max(left.Create-due.Create, 0), max(left.Update-due.Update, 0), max(left.Delete-due.Delete, dropped, 0)}
}

func workLeft(s *state.State, d *state.Deployment) Work {
	if d == nil || d.Spec.Shadow {
		return Work{}
	}
	var current, updatable, outdated, removed int
	for _, name := range slices.Compact(slices.Sorted(s.Members(d.Name).Names())) {
		switch m := s.Machine(name); {
		case m == nil || m.Class() == state.Leaving || m.Excluded != nil && !d.Replaces():
		case m.Removal != nil:
			removed++
		case arrived(d, m):
			current++
		case !d.Replaces() || m.Updatable() && changesInPlace(d, d.Sets.Get(m.Set)):
			updatable++
		default:
			outdated++
		}
	}
	switch {
	case !d.Replaces():
		return Work{Update: updatable}
	case d.Spec.Strategy.Type == events.OnDelete:
		current, updatable, outdated = current+updatable+outdated, 0, 0
	}
	replicas := d.Replicas
	// A removal lowers the size once it is accepted, and the engine has not planned yet.
	for name := range s.Members(d.Name).Names() {
		if m := s.Machine(name); m != nil && m.Removal != nil && !m.Removal.Accepted && current < replicas {
			replicas--
		}
	}
	// Of 5 replicas with 1 current, 3 updatable and 2 outdated, 3 are updated, 1 is created and 2 are deleted.
	kept := min(current, replicas)
	updated := min(updatable, replicas-kept)
	// With none to spare, an update needs one extra machine first, so the last old one is deleted instead.
	if updated > 0 && s.Budget(d).Unavailable == 0 && (current == 0 || current+updatable+outdated <= replicas) {
		updated--
	}
	return Work{Create: replicas - kept - updated, Update: updated, Delete: current + updatable + outdated + removed - kept - updated}
}

// returnsTo names the set or config that a rollback aims at, if there is one.
func returnsTo(d *state.Deployment) string {
	switch {
	// The engine has not planned yet, so a rollback that was just asked for has no halt.
	case d.Rollback != nil && d.Current == d.LastGood:
		return d.EarlierGood
	case d.Rollback != nil:
		return d.LastGood
	case d.Halt != nil:
		return d.Halt.Return
	}
	return ""
}

// arrived reports whether a machine is where the spec wants it, or has been told to go there.
func arrived(d *state.Deployment, m *state.Machine) bool {
	if d.Pool {
		aim := cmp.Or(returnsTo(d), d.Target)
		return aim == "" || m.Node == nil || m.Node.Running == "" || m.InPool().Aim == aim
	}
	name := m.Set
	if m.Doing(events.UpdateMachine) && !m.Op.InPool {
		name = m.Op.To
	}
	if back := returnsTo(d); back != "" {
		return name == back
	}
	set := d.Sets.Get(name)
	return set != nil && !dueForReplacement(d, set) && set.Template.Diff(d.Spec.Template) == nil
}

// dueForReplacement counts a rolloutAfter that has yet to come, since the change is what brings it.
func dueForReplacement(d *state.Deployment, set *state.Set) bool {
	return set.Restarts != d.RestartCount || set.Created < d.Spec.RolloutAfter
}

func changesInPlace(d *state.Deployment, from *state.Set) bool {
	if from == nil || dueForReplacement(d, from) {
		return false
	}
	aim := d.Spec.Template
	if back := d.Sets.Get(returnsTo(d)); back != nil {
		aim = back.Template
	}
	return !slices.ContainsFunc(from.Template.Diff(aim), func(c events.Change) bool { return !covers(d.Spec.Strategy.InPlace, c.Field) })
}

// covers reports whether a field is one of some, or is nested under one.
func covers(fields []string, field string) bool {
	return slices.ContainsFunc(fields, func(f string) bool {
		return field == f || strings.HasPrefix(field, f+".") || strings.HasPrefix(field, f+"[")
	})
}
