package gate

import (
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Each gate returns nil to permit, or its reason not to. All must permit, so
// their order only decides which reason is shown.

// Frozen returns the wait of a spec that may issue nothing at all.
func Frozen(s *state.State, control events.Control) *events.Reason {
	f := s.Freeze(control)
	if f == nil {
		return nil
	}
	return &events.Reason{Code: events.Frozen, Name: f.Scope, By: f.By, Text: view.Clip(f.Text, view.NoteBytes), Since: f.At, Events: view.Trail(f.Event)}
}

// AwaitingInventory returns the wait of a spec in the scope of an open inventory.
func AwaitingInventory(s *state.State, name string) *events.Reason {
	inv := s.Fleet().InventoryOver(name)
	if inv == nil {
		return nil
	}
	r := &events.Reason{Code: events.InventoryOpen, Name: inv.ID, By: inv.Source, Since: inv.Begun.At, Events: view.Trail(inv.Begun.Event)}
	if inv.Spoiled != nil {
		r.Text = inv.Spoiled.String()
	}
	return r
}

// Incomplete returns the wait of a deployment or pool of which too little is known to plan.
func (r *Rollout) Incomplete() *events.Reason {
	if wait := AwaitingInventory(r.State, r.D.Name); wait != nil {
		return wait
	}
	// This comes before NoTarget, which does not keep others from the pool's nodes.
	if missing := r.State.UnreportedNodes(r.D); missing > 0 {
		return &events.Reason{Code: events.PartialView, Name: r.D.Name, Count: missing}
	}
	if r.D.Pool && r.D.Current == "" {
		return &events.Reason{Code: events.NoTarget}
	}
	for _, set := range r.D.Sets {
		if set.Missing > 0 {
			return &events.Reason{Code: events.PartialView, Name: set.Name, Count: set.Missing}
		}
	}
	for _, set := range r.Members.Sets {
		if r.D.Sets.Get(set.Name) == nil && set.Total() > set.By[state.Leaving].Len() {
			return &events.Reason{Code: events.UnknownSet, Name: set.Name, Count: set.Total()}
		}
	}
	return nil
}

// Suspended returns what stops every command of the deployment or pool.
func (r *Rollout) Suspended() *events.Reason {
	if wait := Frozen(r.State, r.D.Spec.Control); wait != nil {
		return wait
	}
	return r.Incomplete()
}

// Stopped returns the pause or the halt that stops the rollout. Unlike the other
// gates, these two close the way back as well.
func (r *Rollout) Stopped() *events.Reason {
	if note := r.D.Paused; note != nil {
		return &events.Reason{Code: events.Paused, By: note.By, Since: note.At, Events: view.Trail(note.Event)}
	}
	if halt := r.D.Halt; halt != nil && halt.Return == "" && r.Rolling() {
		return r.HaltWait()
	}
	return nil
}

// Closed returns the first gate that keeps the rollout from taking machines.
func (r *Rollout) Closed() *events.Reason {
	if wait := r.Stopped(); wait != nil || !r.Rolling() {
		return wait
	}
	// The alert that closed a gate is often the very reason for a rollback.
	if len(r.Strategy.After)+len(r.Strategy.Gates) > 0 && !r.Returning() && r.changesGatedField() {
		if wait := r.awaitOthers(r.Strategy.After, map[string]bool{}); wait != nil && !r.D.Skips(events.SkipAfter) {
			return wait
		}
		if wait := r.signals(); wait != nil && !r.D.Skips(events.SkipGates) {
			return wait
		}
	}
	if r.D.Skips(events.SkipWindow) {
		return nil
	}
	return r.windows()
}

// changesGatedField reports whether some machine has yet to get one of the fields
// that the spec gates. A spec that names none gates them all.
func (r *Rollout) changesGatedField() bool {
	for _, old := range r.Old {
		for _, field := range r.Strategy.GatedFields {
			if set := r.D.Sets.Get(old.Name); set == nil || set.Template[field] != r.D.Spec.Template[field] {
				return true
			}
		}
	}
	return len(r.Strategy.GatedFields) == 0
}

// awaitOthers waits for other rollouts, and for those that they go after. If c
// goes after b and b after a, c waits for a even when b has nothing to change.
func (r *Rollout) awaitOthers(names []string, seen map[string]bool) *events.Reason {
	for _, name := range names {
		if seen[name] {
			continue
		}
		seen[name] = true
		r.DependOn(name)
		d := r.State.Deployment(name)
		if d == nil {
			return &events.Reason{Code: events.AwaitingOther, Name: name, Text: "unknown"}
		}
		if other := Look(r.View, d); !other.fulfilled() {
			return &events.Reason{Code: events.AwaitingOther, Name: name}
		}
		if wait := r.awaitOthers(d.Spec.Strategy.After, seen); wait != nil {
			return wait
		}
	}
	return nil
}

// fulfilled reports whether the rollout that the spec now asks for has finished,
// or has no machines to roll.
func (r *Rollout) fulfilled() bool {
	if r.D.Halt != nil || r.Incomplete() != nil {
		return false
	}
	// Another controller's deployment may never be given machines here. One that has
	// sets has been seen, and is without machines because they are down or being replaced.
	unseen := r.D.Spec.Shadow && !r.D.Pool && r.Budget.Machines+len(r.D.Sets) == 0
	// A deployment is also empty if every host was excluded for failing on the template. That is no success.
	failedHosts := r.Members.Excluded.Len() > 0 && r.D.Rollout.Failures > 0
	return r.empty() && !failedHosts || unseen || r.D.Rollout.Finished != 0 && (r.D.Pool || r.MatchingSet() == r.D.Sets.Get(r.D.Current))
}

// EndExpedite puts the gates back once an Expedite has run out.
func (r *Rollout) EndExpedite() *events.Decision {
	x := r.D.Expedite
	if x == nil || !r.PassedOnCalendar(x.Until) {
		return nil
	}
	return r.Decision(events.EndExpedite, "", events.Reason{Code: events.TimeUp, By: x.By, Until: x.Until, Events: view.Trail(x.Event)})
}

// RateLimited returns the wait of a rollout that has taken its share of the last hour.
func (r *Rollout) RateLimited() *events.Reason {
	limit, takes := r.Strategy.MaxPerHour, r.D.Takes
	if limit == 0 || len(takes) < limit {
		return nil
	}
	free := takes[len(takes)-limit].Add(events.Hour)
	if r.Passed(free) {
		return nil
	}
	return &events.Reason{Code: events.RateLimited, Limit: limit, Until: r.State.WallOf(free)}
}

// ZoneBusy keeps the rollout from another zone until all that it took in this one serves again or has been replaced.
func (r *Rollout) ZoneBusy() *events.Reason {
	b := r.Budget
	quiet := b.Current == b.CurrentServing && b.Old+b.Current+r.AwaitingRemoval >= b.Replicas
	if quiet && r.Slots.Aimed == r.Slots.Updated && r.Members.Taking == 0 && r.Members.Nodes().Missing.Len() == 0 {
		return nil
	}
	wait := &events.Reason{Code: events.ZoneBusy, Name: r.D.Rollout.Zone, Stalled: true}
	// What holds it up may have failed since, in a zone that it has left.
	if m := r.firstDown(); m != nil {
		wait.Name, wait.Text = m.Zone(r.Strategy.ZoneLabel), m.Name
	}
	return wait
}

// firstDown returns a machine that is down on the template with nothing under way, if there is one.
func (r *Rollout) firstDown() *state.Machine {
	down := &r.Members.Nodes().Holders // those that failed come first
	if !r.D.Pool {
		down = &r.Current.By[state.Down]
	}
	for key := range down.All() {
		if m := r.State.Machine(key.Machine); m.Started && (!r.D.Pool || m.InPool().Degraded && m.InPool().Aim == r.D.Current) {
			return m
		}
		break
	}
	return nil
}
