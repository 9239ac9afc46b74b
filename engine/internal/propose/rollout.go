package propose

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// roll moves a deployment or pool on by one machine.
func (p *plan) roll() *events.Decision {
	switch {
	case p.Outdated == 0:
		return nil
	case p.closed != nil:
		return p.block(*p.closed)
	case p.Strategy.Type == events.OnDelete && !p.StageFull():
		return p.block(events.Reason{Code: events.AwaitingDeletion})
	// At a stage's cap, a machine that someone deleted would only come back on the old template.
	case p.Strategy.Type == events.OnDelete, !p.D.Replaces() && p.StageFull(), p.D.Replaces() && !p.StageLetsOldGo():
		return p.block(*p.StageWait())
	}
	if wait := p.drivenWait(); wait != nil {
		return p.block(*wait)
	}
	c := &choice{plan: p, purpose: events.Rollout}
	next, ok := c.nextOutdated()
	if !ok {
		return nil
	}
	kind := p.commandFor(p.machine(next.Key))
	if kind != "" && p.State.Contested() {
		next, kind = c.contest(next, kind)
	}
	if kind == "" {
		return nil
	}
	m := p.machine(next.Key)
	if p.keptForCanary(m) {
		return p.block(*p.creatorWait())
	}
	return p.take(kind, m, events.Reason{Code: events.Rollout, Name: p.D.Current, Diff: p.changeOf(m), Rank: next.rank})
}

// commandFor returns the command that the rollout has for m, or "" if its stage or its rate blocks that.
func (p *plan) commandFor(m *state.Machine) events.DecisionKind {
	kind := events.DeleteMachine
	if p.D.Pool || p.worthUpdating(m) {
		if kind = events.UpdateMachine; p.StageFull() {
			p.block(*p.StageWait())
			return ""
		}
	}
	if wait := p.RateLimited(); wait != nil {
		p.block(*wait)
		return ""
	}
	return kind
}

// contest returns the machine and the command that the budgets and the lines leave of a choice.
func (c *choice) contest(first candidate, kind events.DecisionKind) (candidate, events.DecisionKind) {
	earlier := c.blocked
	if _, _, ok := c.passes(c.machine(first.Key), c.purpose, kind); !ok {
		// The cap fills without waking those who wait for a budget, so their wait must not change with it.
		c.refusedChoice = c
		if _, refuses := c.lastObstacle(c.sharedTake(c.machine(first.Key), c.purpose)); refuses {
			c.blocked = earlier
			c.blockByBudgets(first)
		}
		return first, ""
	}
	next := c.withinBudgets(first)
	if !next.found() {
		return next, ""
	}
	m := c.machine(next.Key)
	if kind := c.commandFor(m); kind != "" {
		if _, _, ok := c.passes(m, c.purpose, kind); ok {
			return next, kind
		}
	}
	// It is not like the first after all, so the wait depends on which machine the budgets leave.
	c.Needs.AnyLimit = true
	return next, ""
}

// nextOutdated returns the first machine that the limits and the zone allow. One
// that is in the middle of an update finishes that first.
func (c *choice) nextOutdated() (candidate, bool) {
	p := c.plan
	if p.D.Pool {
		c.considerNodes()
	} else {
		c.consider(p.takeable(), state.Down, state.Serving)
	}
	switch {
	case !c.first.found():
		wait := c.wait()
		if awaited := p.awaited(); wait.Code == events.Untakeable && awaited > 0 && awaited == wait.Refused {
			wait.Code, wait.Count = events.MembersDown, awaited
		}
		// While the floor would refuse any machine, it matters little that some are held.
		if b := p.Budget; wait.Code == events.Untakeable && b.Serving > b.CurrentServing && b.Serving <= b.Floor() {
			wait.Code, wait.Stalled = events.AtFloor, true
		}
		// A full stage is the better explanation of the rollout's own limits.
		if wait.Owner == "" && wait.Code != events.Untakeable && p.StageFull() {
			wait = *p.StageWait()
		}
		if p.block(wait); !p.StageFull() {
			p.refusedChoice = c
		}
		return c.first, false
	// A zone loses nothing by the going of a new machine that was never ready.
	case p.Strategy.ZoneLabel == "" || p.D.Replaces() && p.machine(c.first.Key).NeverReady():
		return c.first, true
	case c.inZone.found():
		return c.inZone, true
	}
	wait := p.ZoneBusy()
	if wait != nil {
		p.block(*wait)
	}
	return c.first, wait == nil
}

// changeOf returns how the template would change for m.
func (p *plan) changeOf(m *state.Machine) []events.Change {
	if !p.D.Pool {
		return brief(p.D.Sets.Get(m.Set).Template.Diff(p.D.Sets.Get(p.D.Current).Template), 4)
	}
	change := events.Change{Field: "config", From: m.Node.Running, To: p.D.Current}
	if change.From == change.To {
		change.From = m.InPool().Aim // it never got there, and is going back
	}
	return []events.Change{change}
}
