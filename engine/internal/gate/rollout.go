// Package gate owns what stops a rollout as a whole, whichever machine it wants
// next: a freeze, a partial view, a pause, a halt, other rollouts, signals,
// windows, stages and the rate. Deployments and pools pass the same gates.
package gate

import (
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A Rollout is one look at a deployment or pool, good until the next decision.
type Rollout struct {
	*view.View
	D        *state.Deployment
	Strategy *events.Strategy
	Members  *state.Members

	// Size is how many machines it should have. Aimed ones are on the template or
	// have been told to be, Proven ones serve on it, and Outdated ones are still to be taken.
	Size, Aimed, Proven, Outdated int
	// Lent machines served on the template until they were borrowed. Were a rollout
	// to wait for them, a stream of loans would keep it from ever finishing.
	Lent int
	// Settled means that every machine is where the spec wants it.
	Settled bool
	// LastGood is the newest set or config that finished a rollout, or else the oldest set with machines.
	LastGood string

	// A deployment has a budget and sets; a pool has slots.
	Budget  events.Budget
	Current *state.SetMembers
	Old     []*state.SetMembers
	Slots   events.Slots
	// AwaitingRemoval counts the machines that were removed by name and still work.
	AwaitingRemoval int
}

// Look counts a deployment's or pool's machines.
func Look(v *view.View, d *state.Deployment) Rollout {
	r := Rollout{View: v, D: d, Strategy: &d.Spec.Strategy, Members: v.State.Members(d.Name), LastGood: d.LastGood}
	if d.Pool {
		s, present := v.State.Slots(d), r.Members.Nodes().Slots
		r.Slots, r.Size, r.Aimed, r.Proven, r.Outdated = s, s.Machines, s.Aimed, s.Ready, present.Machines-present.Aimed
		r.Lent = r.Members.Nodes().Lent
		r.Settled = s.Ready+r.Lent == s.Machines
		return r
	}
	b := v.State.Budget(d)
	r.Budget, r.Size, r.Aimed, r.Proven, r.Outdated = b, b.Replicas, b.Current, b.CurrentServing, b.Old
	r.Current = r.Members.Set(d.Current)
	r.Lent = r.Current.Lent
	r.Settled = d.Current != "" && b.CurrentServing+r.Lent == b.Replicas && b.Machines == b.Replicas
	for _, set := range r.Members.Sets {
		r.AwaitingRemoval += set.Lingering
		if set != r.Current && set.Total() > 0 {
			r.Old = append(r.Old, set)
		}
	}
	if r.LastGood == "" && d.Replaces() {
		r.LastGood = r.oldestInUse()
	}
	return r
}

// oldestInUse returns the oldest set with machines. Of sets that are as old, the
// current one is the least likely to be what the rollout started from.
func (r *Rollout) oldestInUse() string {
	var oldest *state.Set
	for _, set := range r.D.Sets {
		if r.Members.Set(set.Name).Size() > 0 && (oldest == nil || oldest.Name == r.D.Current && oldest.Created == set.Created) {
			oldest = set
		}
	}
	if oldest == nil {
		return ""
	}
	return oldest.Name
}

// Rolling reports whether a rollout is under way, as opposed to resizing and repair.
// A latecomer to a finished one is not outdated once it has its command, but must still pass the gates to start.
func (r *Rollout) Rolling() bool {
	return r.D.Rollout.Finished == 0 && !r.empty() || len(r.Old) > 0 || r.Outdated > 0 || r.Members.Taking > 0
}

func (r *Rollout) empty() bool { return r.Size+r.Budget.Machines == 0 }

// Progress rises with each machine that serves on the template, and each old one that goes.
func (r *Rollout) Progress() int { return r.Proven - r.Budget.Old }

// Abandoned reports whether a set or config came after the last good one, and
// is not wanted any more.
func (r *Rollout) Abandoned(name string) bool {
	d := r.D
	if name == d.Current || name == r.LastGood {
		return false
	}
	if d.LastGood != "" || d.Pool || d.Halt != nil && d.Halt.Return != "" {
		return true
	}
	// Nothing has finished yet, so only age tells the sets apart, and sets that were reported together have none.
	good, set := d.Sets.Get(r.LastGood), d.Sets.Get(name)
	return good != nil && set != nil && good.Created < set.Created
}

// Returning reports whether the rollout is a rollback: it leads to the last good template.
func (r *Rollout) Returning() bool {
	for _, set := range r.Old {
		if !r.Abandoned(set.Name) {
			return false
		}
	}
	d := r.D
	// Where nothing has finished yet, it is a rollback only if some set came later.
	wentBack := d.LastGood != "" || len(d.Sets) > 0 && r.Abandoned(d.Sets[len(d.Sets)-1].Name)
	return d.Rollout.Finished == 0 && d.Current == r.LastGood && wentBack
}

// MatchingSet returns the set that should be current. The one that is stays so
// while it fits; otherwise the largest wins, then the oldest.
func (r *Rollout) MatchingSet() *state.Set {
	fits := func(set *state.Set) bool {
		return !r.Outlived(set) && set.Template.Diff(r.D.Spec.Template) == nil
	}
	if set := r.D.Sets.Get(r.D.Current); set != nil && fits(set) {
		// A spec without replicas that came before its hosts has made a set and a
		// machine of its own. That is no reason to replace hosts on the same template.
		if set.Decision != "" && r.D.AdoptsUpTo > 0 && r.D.MachinesMade <= 1 && (r.D.Replaces() || !r.Members.Set(set.Name).Used()) {
			for _, found := range r.D.Sets {
				if found.Decision == "" && fits(found) && r.Members.Set(found.Name).Size() > 0 {
					return found
				}
			}
		}
		return set
	}
	var best *state.Set
	for _, set := range r.D.Sets {
		if fits(set) && (best == nil || set.Intended > best.Intended) {
			best = set
		}
	}
	return best
}

// Outlived reports whether a restart or a rolloutAfter has been asked for since the set was made.
func (r *Rollout) Outlived(set *state.Set) bool {
	after := r.D.Spec.RolloutAfter
	return set.Restarts != r.D.RestartCount || set.Created < after && r.PassedOnCalendar(after)
}

// Complete adds the arithmetic and the events behind a reason.
func (r *Rollout) Complete(reason events.Reason) events.Reason {
	if r.D.Pool {
		reason.Slots = new(r.Slots)
	} else {
		reason.Budget = new(r.Budget)
	}
	asked := r.D.Changed
	if reason.Code == events.ScaleUp || reason.Code == events.ScaleDown {
		asked = r.D.Resized
	}
	reason.Events = view.Trail(append(reason.Events, asked, r.Cause)...)
	return reason
}

// Decision returns a decision about the deployment or pool.
func (r *Rollout) Decision(kind events.DecisionKind, set string, reason events.Reason) *events.Decision {
	return &events.Decision{Kind: kind, Deployment: r.D.Name, Set: set, Reason: r.Complete(reason)}
}
