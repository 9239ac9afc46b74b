package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A scale-down is not a rollout: no gate holds it up. Removals under way already
// count toward it, since a set's size leaves out machines that are leaving.

// keepFound raises replicas that nobody has stated, when machines are reported
// after their spec. Leaving a number out must never delete them.
//
// Each newcomer adds one, unless it fills a gap or the place of a creation that
// can still be withdrawn. With 3 replicas and 3 machines, 2 newcomers make it 5.
// Had one of the 3 gone, they would make it 4.
func (p *plan) keepFound() *events.Decision {
	if p.D.Found == 0 || p.D.AdoptsUpTo == 0 {
		return nil
	}
	size := p.Members.Size()
	for _, set := range p.Members.Sets {
		size -= set.Creates.Len()
	}
	d := p.Decision(events.Resize, "", events.Reason{Code: events.Adopted})
	d.Number = max(p.D.Replicas, min(p.D.Replicas+p.D.Found, size, p.D.AdoptsUpTo))
	return d
}

// trimCurrent deletes a machine if the current set alone has more than the replicas.
func (p *plan) trimCurrent() *events.Decision { return p.trim(p.Budget.Current - p.Budget.Replicas) }

// surplus returns how many machines a lowered replica count leaves over.
//
// Take 7 machines, 5 replicas and a surge of 1. If the replicas were lowered from 6,
// the surplus is 1: the other extra machine is the rollout's surge, which the rollout
// will use up itself. If they were lowered from 7, the surplus is 2. It is also 2 if a
// gate is closed and there is only one set, since no rollout is then using a surge.
func (p *plan) surplus() int {
	b := p.Budget
	over := b.Old + b.Current - b.Replicas
	if len(p.Members.Sets) == 1 && p.closed != nil {
		return over
	}
	return min(over, max(p.D.Shrink, over-b.Surge))
}

// deleteSurplus deletes one machine of the surplus. It prefers the old sets, whose
// machines the rollout would have to replace anyway. It falls back on the current set only if
// no rollout is going to remove the surplus: under OnDelete, or behind a closed gate.
func (p *plan) deleteSurplus() *events.Decision {
	over := p.surplus()
	if over <= 0 {
		return nil
	}
	onDelete, current := p.Strategy.Type == events.OnDelete, []*state.SetMembers{p.Current}
	c := &choice{plan: p, purpose: events.ScaleDown}
	if onDelete || floorOf(&p.Rollout).LetsOldGo() {
		if d := p.cancelCreation(p.Old); d != nil {
			return d
		}
		c.consider(p.Old, state.Updating, state.Down, state.Serving)
	}
	// A machine in mid-update is out of service already, whichever set it counts in.
	if !onDelete && p.D.Shrink > 0 {
		c.consider(current, state.Updating)
	}
	// Behind a closed gate, a new machine that is down goes before an old one that serves.
	if p.closed != nil && !onDelete && (!c.first.found() || c.first.rank == events.RankServing) {
		c.consider(current, state.Down)
	}
	switch wait := c.wait(); {
	case c.first.found():
		return c.scaleDown()
	case wait.Owner != "":
		p.refusedChoice = c
		return p.block(wait) // the right machines will do once their pool allows it
	case onDelete || p.closed != nil:
		return p.trim(over)
	}
	return nil
}

// trim deletes one of the machines that the current set has too many.
func (p *plan) trim(over int) *events.Decision {
	if over <= 0 {
		return nil
	}
	current := []*state.SetMembers{p.Current}
	c := &choice{plan: p, purpose: events.ScaleDown}
	c.consider(current, state.Updating, state.Down, state.Serving)
	if c.first.rank == events.RankMarked || c.first.rank == events.RankUpdating {
		return c.scaleDown()
	}
	if d := p.cancelCreation(current); d != nil {
		return d
	}
	// A machine on its way is cheaper to lose than one that serves, so wait for it.
	over -= p.Current.By[state.Ordered].Len()
	switch {
	case c.first.found() && (over > 0 || c.first.rank == events.RankDown):
		return c.scaleDown()
	case over <= 0:
		return p.stall(events.Settling)
	}
	p.refusedChoice = c
	return p.block(c.wait())
}

func (p *plan) cancelCreation(sets []*state.SetMembers) *events.Decision {
	for _, set := range sets {
		if key, ok := set.Creates.First(); ok && p.mode != advising {
			return p.withdrawal(p.machine(key), events.ScaleDown)
		}
	}
	return nil
}

// scaleDown deletes the choice's first machine or, if a budget refuses that, another of its rank.
// One that serves never goes in place of one that is marked or down.
func (c *choice) scaleDown() *events.Decision {
	next := c.first
	if c.State.Contested() {
		class := c.machine(next.Key).Class()
		c.Needs.AnyLimit = c.Needs.AnyLimit || c.mode == advising
		next = c.search(admit.Now, nil, func(src source) bool { return src.class == class || c.first.rank == events.RankMarked })
		if next.rank != c.first.rank {
			c.Needs.AnyLimit = c.Needs.AnyLimit || next.found()
			c.blockByBudgets(c.first)
			return nil
		}
	}
	return c.take(events.DeleteMachine, c.machine(next.Key), events.Reason{Code: events.ScaleDown, Rank: next.rank})
}
