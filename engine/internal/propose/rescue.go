package propose

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// The way back is open. A machine that is down on a template that nobody wants
// any more is retargeted in the place it holds, whatever the signals, windows,
// zones and rate: waiting protects nothing. A pause, a halt, a freeze, a hold and
// the stage still stop it.

// rescueMachine retargets or deletes a deployment's machine that the rollout itself may not take.
func (p *plan) rescueMachine() *events.Decision {
	if p.Outdated == 0 || p.Strategy.Type == events.OnDelete || p.D.Current == "" || p.Stopped() != nil {
		return nil
	}
	var best candidate
	for _, set := range p.takeable() {
		if !p.leftBehind(set.Name) {
			continue
		}
		for _, q := range [...]*state.Queue{&set.By[state.Down], &set.Stranded} {
			for key := range q.Firsts() {
				m := p.machine(key)
				if kind := p.rescueKind(m); kind != "" && (q == &set.Stranded || p.risksLittle(kind, m, set)) && p.mayRescue(m, kind) {
					best.offer(candidate{Key: key, rank: events.RankDown})
				}
			}
		}
	}
	if !best.found() {
		return nil
	}
	m := p.machine(best.Key)
	return p.take(p.rescueKind(m), m, events.Reason{Code: events.Rescue, Name: m.Set, Diff: p.changeOf(m)})
}

// mayRescue asks every limit. Budgets mind a rescue only if the machine still works, or a quorum is lost.
func (p *plan) mayRescue(m *state.Machine, kind events.DecisionKind) bool {
	if !p.ask(m, events.Rescue).Admitted() {
		return false
	}
	t := p.sharedTake(m, events.Rescue)
	t.Deletes = kind == events.DeleteMachine
	return p.sharedWait(t) == nil
}

// risksLittle is for a machine that is down, but that foldout did not leave so. It
// may only be cut off, or have fallen back and still work. If there are more of
// them than the rollout has places, they are left to it, or to repair.
func (p *plan) risksLittle(kind events.DecisionKind, m *state.Machine, set *state.SetMembers) bool {
	b, down := p.Budget, set.By[state.Down].Len()+p.Members.Taking
	switch places := max(b.Unavailable, 1); {
	case kind == events.DeleteMachine:
		return !m.Available() && down <= max(b.Unavailable+b.Surge, 1)
	case m.Available():
		return down <= places || p.Aimed-p.Proven < places
	}
	return true
}

// leftBehind reports whether a set or config was abandoned, or has been reverted
// after it had finished its rollout.
func (p *plan) leftBehind(name string) bool {
	return p.Abandoned(name) || p.D.Current == p.D.EarlierGood
}

// rescueKind returns the command that would bring m back, if there is one.
func (p *plan) rescueKind(m *state.Machine) events.DecisionKind {
	if m.Phase() == events.PhaseWarming {
		return "" // it is about to serve
	}
	if p.changesInPlace(m.Set) && p.Aimed < p.Size && m.HasNode() && !m.Reported().Marks.Delete {
		if p.StageFull() {
			return ""
		}
		return events.UpdateMachine
	}
	// While a gate is closed, a replacement would come back on the last good set, so
	// that set's machines stay. And until some rollout has finished, nothing shows
	// that a replacement would be any better.
	if p.Abandoned(m.Set) && p.StageLetsOldGo() && (p.D.LastGood != "" || floorOf(&p.Rollout).LetsOldGo()) {
		return events.DeleteMachine
	}
	return ""
}

// rescueNode retargets a pool's node in the slot it already holds, even if it is cordoned.
func (p *plan) rescueNode() *events.Decision {
	if p.Outdated == 0 || p.Stopped() != nil || p.StageFull() {
		return nil
	}
	nodes := p.Members.Nodes()
	var best candidate
	consider := func(key state.Key, eligible bool) {
		if eligible && p.mayRescue(p.machine(key), events.UpdateMachine) {
			best.offer(candidate{Key: key, rank: events.RankDown})
		}
	}
	// A degraded node has failed at something, so any other config is worth a try.
	for _, q := range [...]*state.Queue{&nodes.RescueDown, &nodes.RescueReady} {
		for key := range q.Firsts() {
			// With no config known to be good, the one that it has always run may be.
			m := p.machine(key)
			moved := p.LastGood != "" || m.Updated != nil || m.Node.Running != key.Group
			consider(key, p.closed == nil || moved && p.leftBehind(key.Group))
		}
	}
	// One that is merely down may be a dead host, whose update would only fail. It is
	// rescued if foldout brought it to that config, or else once the pool is stuck.
	// With no config known to be good, the target must have shown itself, and the gates hold.
	stuck := nodes.Next().Len() == 0 || p.Slots.Room() <= 0 && p.Slots.AtWork == 0
	trusted := p.D.Rollout.Failures == 0 && (p.LastGood != "" || p.Proven > 0 && p.closed == nil)
	for key := range nodes.Stranded.Firsts() {
		consider(key, p.leftBehind(key.Group) && (key.Rank == 0 || stuck && trusted))
	}
	if !best.found() {
		return nil
	}
	m := p.machine(best.Key)
	return p.take(events.UpdateMachine, m, events.Reason{Code: events.Rescue, Name: best.Group, Diff: p.changeOf(m)})
}
