package engine

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A scale-down is not a rollout: no gate holds it up. Removals under way already
// count toward it, since a set's size leaves out machines that are leaving.

// trimCurrent cuts a current set that is above the replicas.
func (p *plan) trimCurrent() *events.Decision {
	return p.trim(p.budget.Current-p.budget.Replicas, []*state.SetMembers{p.current})
}

// shrink deletes what a lowered replica count leaves over.
func (p *plan) shrink() *events.Decision {
	b := p.budget
	over := b.Old + b.Current - b.Replicas
	if over <= 0 {
		return nil
	}
	// Surge machines are left to the rollout, even a stopped one. One set alone has none.
	if len(p.members.Sets) > 1 {
		over = max(min(over, p.d.Shrink), over-b.Surge)
	} else if p.stop == nil {
		over = min(over, max(p.d.Shrink, over-b.Surge))
	}
	if over <= 0 {
		return nil
	}

	onDelete := p.strategy.Type == events.OnDelete
	var c choice
	if onDelete || p.newOnesAllow() {
		if d := p.cancelCreation(p.old); d != nil {
			return d
		}
		c.consider(p.old, p.takeable(state.Updating)...)
	}
	current := []*state.SetMembers{p.current}
	if !onDelete && p.d.Shrink > 0 {
		c.consider(current, state.Updating)
	}
	if p.stop != nil && !onDelete && (!c.found || c.best.rank == events.RankServing) {
		c.consider(current, state.Down)
	}
	if c.found {
		return p.scaleDown(c.best)
	}
	if onDelete || p.stop != nil {
		return p.trim(over, current)
	}
	return nil
}

// trim deletes one of the machines that these sets have too many.
func (p *plan) trim(over int, sets []*state.SetMembers) *events.Decision {
	if over <= 0 {
		return nil
	}
	var c choice
	c.consider(sets, p.takeable(state.Updating)...)
	if c.found && (c.best.rank == events.RankMarked || c.best.rank == events.RankUpdating) {
		return p.scaleDown(c.best)
	}
	if d := p.cancelCreation(sets); d != nil {
		return d
	}
	// A machine on its way is cheaper to lose than one that serves, so wait for it.
	for _, set := range sets {
		over -= set.By[state.Ordered].Len()
	}
	switch {
	case c.found && (over > 0 || c.best.rank == events.RankDown):
		return p.scaleDown(c.best)
	case over <= 0:
		return p.stall(events.Settling)
	case !p.floorAllows() && p.budget.Serving > 0:
		return p.stall(events.AtFloor)
	}
	return p.stall(events.Untakeable)
}

func (p *plan) cancelCreation(sets []*state.SetMembers) *events.Decision {
	for _, set := range sets {
		if d := p.withdrawFirst(&set.Creates, events.ScaleDown); d != nil {
			return d
		}
	}
	return nil
}

func (p *plan) scaleDown(c candidate) *events.Decision {
	m := p.state.Machine(c.Machine)
	return p.command(events.DeleteMachine, m.Set, m.Name, events.Reason{Code: events.ScaleDown, Rank: c.rank})
}
