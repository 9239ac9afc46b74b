package engine

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Two checks guard every take, whether a deletion or an update.

// floorAllows protects capacity. With 5 replicas and 1 unavailable the floor is
// 4, so a serving machine may go only while 5 serve.
func (p *plan) floorAllows() bool { return p.budget.Serving-1 >= p.budget.Floor() }

// newOnesAllow keeps a broken template from eating the fleet. Old machines count
// even when down, so broken old machines cannot deadlock the rollout; new ones
// count only when serving. With a floor of 3, 3 old machines and 1 new one that
// is down, no old one may go. A machine that works while it waits for its removal
// counts too, or it and a broken old one could each wait for the other.
func (p *plan) newOnesAllow() bool {
	return p.budget.Old-1+p.budget.CurrentServing+p.lingering >= p.budget.Floor()
}

// takeOld moves the rollout on by one machine.
func (p *plan) takeOld() *events.Decision {
	if p.budget.Old == 0 {
		return nil
	}
	if p.stop != nil {
		return p.block(*p.stop)
	}
	if p.strategy.Type == events.OnDelete {
		// At a stage's cap a deleted machine would only come back on the old template.
		if p.budget.Current >= p.stageCap() {
			return p.block(*p.stageWait())
		}
		return p.block(events.Reason{Code: events.AwaitingDeletion})
	}
	if !p.stageAllowsTake() {
		return p.block(*p.stageWait())
	}
	c, ok := p.nextOld()
	if !ok {
		return nil
	}
	m := p.state.Machine(c.Machine)
	kind, set := events.DeleteMachine, m.Set
	if p.worthUpdating(m) {
		if p.budget.Current >= p.stageCap() {
			return p.block(*p.stageWait())
		}
		kind, set = events.UpdateMachine, p.d.Current
	}
	if !p.paceAllows() {
		return nil
	}
	diff := p.d.Sets.Get(m.Set).Template.Diff(p.d.Sets.Get(p.d.Current).Template)
	return p.command(kind, set, m.Name, events.Reason{Code: events.Rollout, Name: p.d.Current, Diff: brief(diff, 4), Rank: c.rank})
}

// nextOld returns the first old machine that both checks and the zone allow.
// One that is mid-update finishes that first.
func (p *plan) nextOld() (candidate, bool) {
	var first choice
	first.consider(p.old, p.takeable()...)
	switch {
	case !first.found && p.budget.Serving > p.budget.CurrentServing && !p.floorAllows():
		p.stallAtStage(events.AtFloor)
	case !first.found:
		p.stall(events.Untakeable)
	case !p.newOnesAllow():
		p.stallAtStage(events.NewNotServing)
	case p.strategy.ZoneLabel == "" || p.state.Machine(first.best.Machine).NeverReady():
		return first.best, true
	default:
		inZone := choice{zone: &p.d.Rollout.Zone}
		inZone.consider(p.old, p.takeable()...)
		if inZone.found {
			return inZone.best, true
		}
		return first.best, p.mayLeaveZone()
	}
	return candidate{}, false
}

// takeable returns the classes that the floor lets go, after any others given.
func (p *plan) takeable(others ...state.Class) []state.Class {
	if p.floorAllows() {
		return append(others, state.Down, state.Serving)
	}
	return append(others, state.Down)
}

// removeDoomed deletes machines that were removed by name, and the remains of
// creations and deletions that failed part-way.
func (p *plan) removeDoomed() *events.Decision {
	for _, set := range p.members.Sets {
		for key := range set.By[state.Doomed].All() {
			if key.Skip {
				break
			}
			m := p.state.Machine(key.Machine)
			if m.Removal == nil {
				t := m.Troubles()
				return p.command(events.DeleteMachine, m.Set, m.Name, events.Reason{Code: events.CleanUp, Name: string(t.Failed), Text: t.Message})
			}
			if !m.Sound() || p.removalAllowed() {
				return p.command(events.DeleteMachine, m.Set, m.Name, events.Reason{Code: events.Removal, By: m.Removal.By, Events: trail(m.Removal.Event)})
			}
			p.stall(events.AtFloor)
		}
	}
	return nil
}

// removalAllowed is floorAllows for a working machine that was removed by name.
// Such machines are left out of Serving, but they do serve until they go.
func (p *plan) removalAllowed() bool {
	b := p.budget
	working, floor := b.Serving+p.lingering, b.Floor()
	// OnDelete has no room for the replacement to come first, so one may go when all else works.
	if floor == b.Ceiling() && working == b.Machines {
		floor--
	}
	return working-1 >= floor
}
