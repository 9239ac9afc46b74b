package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A command that no worker has been granted is withdrawn once it would no longer
// be issued. Its budget returns only when a worker confirms that.

// WithdrawForMachine takes back a command whose machine is held or excluded, may not be deleted, or has recovered.
func WithdrawForMachine(v *view.View, m *state.Machine) *events.Decision {
	op := m.Op
	if op == nil || !op.Unstarted() || op.Kind == events.CreateMachine || m.Reported().Deleting || v.State.Suspended(op) {
		return nil
	}
	switch {
	case m.Hold != nil:
		return view.AboutCommand(m, events.WithdrawCommand, events.Reason{Code: events.Held, By: m.Hold.By, Events: view.Trail(m.Hold.Event)})
	case m.Excluded != nil:
		return view.AboutCommand(m, events.WithdrawCommand, events.Reason{Code: events.Excluded, By: m.Excluded.By, Events: view.Trail(m.Excluded.Event)})
	case op.Kind == events.DeleteMachine && v.State.Deployment(m.Deployment).InPlace():
		return view.AboutCommand(m, events.WithdrawCommand, events.Reason{Code: events.NeverReplaced, Owner: m.Deployment})
	case recovered(m):
		return view.AboutCommand(m, events.WithdrawCommand, events.Reason{Code: events.Recovered})
	}
	return nil
}

func recovered(m *state.Machine) bool {
	return m.Op.Reason == events.Repair && m.Verdict(m.Op.Check).Verdict != events.Unhealthy
}

func (p *plan) withdrawal(m *state.Machine, code events.Code) *events.Decision {
	return view.AboutCommand(m, events.WithdrawCommand, p.Complete(events.Reason{Code: code}))
}

// withdraw takes back a command that the floor or the spec no longer allows.
func (p *plan) withdraw() *events.Decision {
	members := p.Members
	if p.mode == advising {
		return nil
	}
	// Machines have failed since: 5 must serve and 4 do, so one that would serve is spared.
	if key, ok := members.Spared.First(); ok && p.Budget.Serving+members.ReturningSound < p.Budget.Floor() {
		return p.withdrawal(p.machine(key), events.AtFloor)
	}
	if d := p.withdrawUnwanted(&members.Shrinks, &members.Nodes().Updates); d != nil {
		return d
	}
	for _, set := range members.Sets {
		if d := p.withdrawUnwanted(&set.Deletes, &set.Updates, &set.Creates); d != nil {
			return d
		}
	}
	return nil
}

// withdrawUnwanted looks only at the first of each group, since the commands of one have the same purpose.
func (p *plan) withdrawUnwanted(queues ...*state.Queue) *events.Decision {
	for _, q := range queues {
		for key := range q.Firsts() {
			m := p.machine(key)
			if code := p.unwanted(m, m.Op.Reason); code != "" {
				return p.withdrawal(m, code)
			}
		}
	}
	return nil
}

// unwanted returns why the spec no longer calls for m's open command, if it does not.
func (p *plan) unwanted(m *state.Machine, purpose events.Code) events.Code {
	op, b, current := m.Op, p.Budget, m.Set == p.D.Current
	gate := p.closed
	var wanted bool
	switch {
	case op.Kind == events.CreateMachine && p.D.InPlace():
		return events.NeverReplaced
	case op.Kind == events.CreateMachine:
		if m.Set == p.LastGood || current && p.D.Halt == nil {
			return ""
		}
	case purpose == events.ScaleDown:
		// An old machine that was spared would only be taken by the rollout.
		stays := current || p.closed != nil || p.Strategy.Type == events.OnDelete
		gate, wanted = nil, !stays || b.Old+b.Current+p.Members.Returning >= b.Replicas
	case purpose != events.Rollout && purpose != events.Rescue:
		return ""
	case op.Kind == events.UpdateMachine:
		wanted = op.To == p.D.Current
	default:
		wanted = !current || b.Current+p.Members.Returning >= b.Replicas // a rollback wants it again
	}
	if purpose == events.Rescue {
		gate = p.Stopped()
	}
	switch {
	case gate != nil:
		return gate.Code
	case !wanted:
		return events.NoLongerNeeded
	}
	return ""
}
