package engine

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A command that no worker has reported starting is withdrawn once it would no
// longer be issued. Its budget returns only when a worker confirms that.

func (e *Engine) withdrawForMachine(m *state.Machine) *events.Decision {
	op := m.Op
	if op == nil || !op.Unstarted() || op.Kind == events.CreateMachine || m.Reported().Deleting || e.state.Suspended(op) {
		return nil
	}
	switch {
	case m.Hold != nil:
		return withdrawal(m, events.Reason{Code: events.Held, By: m.Hold.By, Events: trail(m.Hold.Event)})
	case op.Reason == events.Repair && m.Verdict(op.Check).Verdict != events.Unhealthy:
		return withdrawal(m, events.Reason{Code: events.Recovered})
	}
	return nil
}

func withdrawal(m *state.Machine, reason events.Reason) *events.Decision {
	reason.Name = string(m.Op.Kind)
	return aboutCommand(m, events.WithdrawCommand, reason)
}

// withdrawFirst withdraws the first command of a queue, if there is one.
func (p *plan) withdrawFirst(q *state.Queue, code events.Code) *events.Decision {
	key, ok := q.First()
	if !ok || p.mode == advising {
		return nil
	}
	return withdrawal(p.state.Machine(key.Machine), p.reason(code))
}

func (p *plan) withdraw() *events.Decision {
	b, members := p.budget, p.members
	// Machines have failed since: 5 must serve and 4 do, so one that would serve is spared.
	if b.Serving+members.ReturningSound < b.Floor() {
		if d := p.withdrawFirst(&members.Spared, events.AtFloor); d != nil {
			return d
		}
	}
	if b.Old+b.Current+members.Returning < b.Replicas && p.mode != advising {
		for key := range members.Shrinks.Firsts() {
			// An old machine that was spared would only be taken by the rollout.
			if key.Group == p.d.Current || p.stop != nil || p.strategy.Type == events.OnDelete {
				return withdrawal(p.state.Machine(key.Machine), p.reason(events.NoLongerNeeded))
			}
		}
	}
	for _, set := range members.Sets {
		if d := p.withdrawFromSet(set); d != nil {
			return d
		}
	}
	return nil
}

func (p *plan) withdrawFromSet(set *state.SetMembers) *events.Decision {
	current := set.Name == p.d.Current
	var unwanted []*state.Queue
	code := events.NoLongerNeeded
	switch {
	case p.stop != nil:
		unwanted, code = append(unwanted, &set.Deletes, &set.Updates), p.stop.Code
	case !current:
		unwanted = append(unwanted, &set.Updates)
	case set.Size()+p.members.Returning < p.budget.Replicas:
		unwanted = append(unwanted, &set.Deletes) // a rollback wants these machines again
	}
	if set.Name != p.lastGood && (!current || p.d.Halt != nil) {
		unwanted = append(unwanted, &set.Creates)
	}
	for _, q := range unwanted {
		if d := p.withdrawFirst(q, code); d != nil {
			return d
		}
	}
	return nil
}

func (p *plan) withdrawInPool() *events.Decision {
	updates := &p.members.Nodes().Updates
	if p.stop != nil {
		return p.withdrawFirst(updates, p.stop.Code)
	}
	if key, ok := updates.First(); ok && p.state.Machine(key.Machine).Op.To != p.d.Current {
		return p.withdrawFirst(updates, events.NoLongerNeeded)
	}
	return nil
}
