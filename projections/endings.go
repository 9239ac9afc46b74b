package projections

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// Endings says whether some rollouts are over, for those who wait on them.
type Endings struct {
	// Halted and Unfinished hold full names, in order. A rollout that is in neither has finished.
	Halted     []string `json:"halted,omitempty"`
	Unfinished []string `json:"unfinished,omitempty"`
	// Problem is why waiting is of no use.
	Problem string `json:"problem,omitempty"`
	// Status has only the deployments and pools that were asked about.
	Status *Status `json:"status"`
}

// Endings answers for the named deployments and pools, or for all if there is no name.
func (src Source) Endings(names []string) (*Endings, error) {
	e := new(Endings)
	isNamed := func(full string) func(string) bool {
		return func(name string) bool { return name == full || name == words.Short(full) }
	}
	other := func(full string) bool { return len(names) > 0 && !slices.ContainsFunc(names, isNamed(full)) }
	err := src.at(0, func(s *state.State, now events.Time) {
		unknown, all := slices.Clone(names), s.Deployments()
		for _, d := range all {
			switch unknown = slices.DeleteFunc(unknown, isNamed(d.Name)); {
			case other(d.Name):
			case d.Halt != nil || d.Rollback != nil:
				e.Halted = append(e.Halted, d.Name)
			case !hasFinished(s, d, now):
				e.Unfinished = append(e.Unfinished, d.Name)
			}
		}
		if len(unknown) > 0 {
			e.Problem = fmt.Sprintf("there is no deployment or pool named %q", unknown[0])
		} else if len(all) == 0 {
			e.Problem = "the fleet has no deployment or pool to wait for"
		}
		only := ""
		if len(names) == 1 {
			only = names[0]
		}
		e.Status = StatusOf(s, only, now)
	})
	if err != nil {
		return nil, err
	}
	e.Status.Deployments = slices.DeleteFunc(e.Status.Deployments, func(d DeploymentStatus) bool { return other(d.FullName()) })
	e.Status.Pools = slices.DeleteFunc(e.Status.Pools, func(p PoolStatus) bool { return other(p.FullName()) })
	return e, nil
}

// hasFinished reports whether the rollout that the spec asks for is over, at the size that it asks for.
// A machine that fails afterwards does not undo that, or one dead host would hold up every pipeline.
func hasFinished(s *state.State, d *state.Deployment, now events.Time) bool {
	switch {
	case d.Wait == nil && d.Advice == nil && !unplanned(s, d):
		return true
	// The finish on record may be the last template's, if a pause or a freeze keeps the next from beginning.
	case d.Rollout.Finished == 0 || !onTemplate(d) || s.Fleet().InventoryOver(d.Name) != nil:
		return false
	case d.Pool:
		slots := s.Slots(d)
		return slots.Updated == slots.Machines && s.UnreportedNodes(d) == 0
	}
	if after := d.Spec.RolloutAfter; d.Sets.Get(d.Current).Created < after && after <= now {
		return false
	}
	b := s.Budget(d)
	sized := d.InPlace() || b.Current == b.Replicas && b.Machines == b.Replicas && s.Members(d.Name).Unproven == 0
	return b.Old == 0 && sized && !awaitsUpdate(s, d)
}

// awaitsUpdate reports whether an update is open or has failed. A machine counts as on
// its new set from the command on, and one that joined late brings no new rollout.
func awaitsUpdate(s *state.State, d *state.Deployment) bool {
	members := s.Members(d.Name)
	for _, set := range members.Sets {
		for key := range set.By[state.Down].All() {
			if s.Machine(key.Machine).Troubles().Failed == events.UpdateMachine {
				return true
			}
		}
	}
	return members.Taking > 0 || d.InPlace() && members.Missing.Len() > members.Away
}
