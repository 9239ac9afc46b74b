package engine

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// updateNode tells the next member of a pool to change, if there is room.
//
// Room is the limit, less the unavailable, less those that failed on the
// target: with a limit of 20, 13 unavailable and 7 failed, there is none, even
// though the 7 are among the 13.
func (p *plan) updateNode() *events.Decision {
	if p.slots.Aimed == p.slots.Machines || !p.poolMayAim() {
		return nil
	}
	if p.slots.Room() <= 0 {
		return p.stallAtStage(events.NoRoom)
	}
	candidates := &p.members.Nodes().Candidates
	rank := func(key state.Key) events.Rank {
		if key.Rank == 0 {
			return events.RankDown // it failed on another config
		}
		return events.RankServing
	}
	c := choice{zone: &p.d.Rollout.Zone}
	if c.considerQueue(candidates, rank); !c.found {
		c.zone = nil
		if c.considerQueue(candidates, rank); !c.found {
			return p.stall(events.Untakeable)
		}
		if p.strategy.ZoneLabel != "" && !p.mayLeaveZone() {
			return nil
		}
	}
	if !p.paceAllows() {
		return nil
	}
	return p.aim(c.best.Machine, events.Reason{Code: events.Rollout, Name: p.d.Current, Rank: c.best.rank})
}

// rescue retargets a degraded node in the slot it already holds, even if it is
// cordoned. Without this, a bad config could never be rolled back.
func (p *plan) rescue() *events.Decision {
	nodes, slots := p.members.Nodes(), p.slots
	if slots.Failed > 0 || slots.AtWork >= slots.Limit {
		return nil
	}
	key, found := nodes.RescueDown.First()
	// A ready node still takes work, which the pool can spare only within its limit.
	if ready, ok := nodes.RescueReady.First(); ok && slots.Unavailable <= slots.Limit && (!found || ready.Compare(key) < 0) {
		key, found = ready, true
	}
	if !found || !p.poolMayAim() {
		return nil
	}
	return p.aim(key.Machine, events.Reason{Code: events.Rescue, Name: p.state.Machine(key.Machine).InPool().Aim})
}

func (p *plan) poolMayAim() bool {
	switch {
	case p.stop != nil:
		p.block(*p.stop)
	case p.slots.Aimed >= p.stageCap():
		p.block(*p.stageWait())
	default:
		return true
	}
	return false
}

func (p *plan) aim(name string, reason events.Reason) *events.Decision {
	m := p.state.Machine(name)
	if d := p.state.Deployment(m.Deployment); d != nil && p.mode != advising {
		p.agenda.dependOn(d.Name, task{advance, p.d.Name})
		if r := p.handsOff(d); r != nil {
			return p.block(*r)
		}
	}
	change := events.Change{Field: "config", From: m.Node.Running, To: p.d.Current}
	if change.From == change.To {
		change.From = m.InPool().Aim // it never got there, and is going back
	}
	reason.Diff = []events.Change{change}
	return p.command(events.UpdateMachine, p.d.Current, name, reason)
}

// handsOff returns why a pool or a check may not act on a deployment's machines.
func (e *Engine) handsOff(d *state.Deployment) *events.Reason {
	if d.Spec.Shadow {
		return &events.Reason{Code: events.Shadowed, Name: d.Name}
	}
	return e.frozen(d.Spec.Control)
}
