package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Starting is admitted too. A command may have waited for hours, so a worker's
// claim is granted only if the command would still be issued.

// Answer decides the claim on a machine's command, if one is waiting. What it
// returns first may be a halt, or whatever else the answer depends on.
func (pl *Planner) Answer(machine string) *events.Decision {
	m := pl.view.State.Machine(machine)
	if m == nil || m.Op == nil || !m.Op.Claimed {
		return nil
	}
	op := m.Op
	if pl.view.State.Suspended(op) {
		return deferral(m, events.Frozen)
	}
	p := pl.plan(op.Deployment, onTurn)
	if p != nil {
		if d := p.readGates(); d != nil {
			return d
		}
		if p.blocked != nil && p.blocked.Code != events.NoTarget {
			return deferral(m, p.blocked.Code)
		}
	}
	refusal := pl.admitAgain(p, m)
	switch code := refusal.Code; {
	case refusal.Admitted():
		return view.AboutCommand(m, events.Start, events.Reason{Code: events.StillWanted, Events: view.Trail(op.Result)})
	// A first worker may be at work or have left its mark, so the place stays held.
	case !op.Unstarted() || m.Begun() || passesByItself(code):
		return deferral(m, code)
	}
	reason := events.Reason{Code: refusal.Code}
	if refusal.Owner != op.Deployment {
		reason.Owner = refusal.Owner
	}
	return view.AboutCommand(m, events.WithdrawCommand, reason)
}

// passesByItself reports whether a refusal suspends a command, and says nothing against it.
func passesByItself(code events.Code) bool {
	return code == events.Frozen || code == events.InventoryOpen || code == events.PartialView || code == events.UnknownSet
}

func deferral(m *state.Machine, code events.Code) *events.Decision {
	d := view.AboutCommand(m, events.Defer, events.Reason{Code: code})
	d.Effect = &events.Effect{Purpose: code}
	return d
}

// admitAgain judges m's open command as if it were proposed now. P is the plan of
// the deployment or pool that ordered it, and may be nil.
func (pl *Planner) admitAgain(p *plan, m *state.Machine) admit.Refusal {
	v, op := pl.view, m.Op
	if op.Kind == events.CreateMachine {
		if p == nil || op.Outcome != "" || m.Host != nil {
			return admit.Refusal{}
		}
		return admit.Refusal{Code: p.unwantedCreation(m)}
	}
	idle := *m
	idle.Op = nil
	t, limits := takeOf(v.State, &idle, op.Reason, op.InPool), limitsOn(v, m, nil, onTurn)
	t.BackingOff = false
	// A machine that has come back by itself is in no need of a rescue.
	if t.Purpose == events.Rescue && (op.InPool && t.Available || !op.InPool && t.Serves) {
		t.Purpose = events.Rollout
	}
	if op.Reason == events.Repair {
		if recovered(m) {
			return admit.Refusal{Code: events.Recovered}
		}
		if c := v.State.Check(op.Check); c != nil {
			if wait := gate.AwaitingInventory(v.State, op.Check); wait != nil {
				return admit.Refusal{Code: wait.Code}
			}
			limits.Check = pl.repairPlan(c, onTurn).limitOn(m)
		}
	}
	limits.Fleet = capOf(v.State)
	giveBack(v.State, m, &t, &limits)
	refusal := admit.Admit(t, limits)

	// Work that has begun is best finished. Only a hold or a freeze stops that.
	underWay := m.Begun() || op.Outcome != "" && !t.Serves
	switch {
	case refusal.Code == events.Held || passesByItself(refusal.Code):
		return refusal
	case underWay:
		return admit.Refusal{}
	case op.InPool && m.Pool() == "":
		return admit.Refusal{Code: events.Vanished}
	case p != nil && p.unwanted(m, t.Purpose) != "":
		return admit.Refusal{Code: p.unwanted(m, t.Purpose)}
	case p != nil && (t.Purpose == events.Rollout || t.Purpose == events.Rescue) && p.beyondStage(m):
		return admit.Refusal{Code: events.StageFilling}
	}
	return refusal
}

// beyondStage reports whether the stage has shrunk since m's command was issued, and no longer covers it.
func (p *plan) beyondStage(m *state.Machine) bool {
	if m.Op.Kind != events.DeleteMachine {
		return p.Aimed > p.StageCap()
	}
	before := p.Rollout
	before.Budget.Old += p.Members.Returning + 1
	return !before.StageSparesOld()
}

// giveBack takes m's open command out of the counts, along with the commands that are being withdrawn.
func giveBack(s *state.State, m *state.Machine, t *admit.Take, limits *admit.Limits) {
	op := m.Op
	if place := s.Ledger(m.Name).Place; place != nil && place.Command == op.ID {
		t.HoldsPlace = false
	}
	limits.Fleet.Open--
	if limits.Check != nil {
		limits.Check.Health.InFlight--
	}
	if d := limits.Deployment; d != nil {
		members := s.Members(d.Name)
		d.Budget.Serving += members.ReturningSound
		switch {
		case op.Reason == events.Repair:
			d.Repairs--
		case t.Serves && m.Removal != nil:
			d.AwaitingRemoval++
		case t.Serves:
			d.Budget.Serving++
		}
		d.Budget.Old += members.Returning + 1
	}
	if pool := limits.Pool; pool != nil {
		if t.Available {
			pool.Slots.Unavailable--
		}
		if op.InPool {
			pool.Slots.AtWork--
		}
	}
}

// unwantedCreation is stricter than unwanted. A creation harms nothing while it
// waits in the queue, so a gate that closes for a while need not withdraw it.
func (p *plan) unwantedCreation(m *state.Machine) events.Code {
	b, onTrial := p.Budget, p.LastGood != "" && m.Set != p.LastGood
	switch code := p.unwanted(m, m.Op.Reason); {
	case code != "":
		return code
	case m.Set == p.D.Current && b.Current > b.Replicas, b.Old+b.Current > b.Ceiling():
		return events.ScaleDown
	case m.Set == p.D.Current && p.beyondStage(m):
		return events.StageFilling
	case !onTrial || p.closed == nil:
		return ""
	case p.closed.Code != events.WindowClosed || b.Old+b.Current > b.Replicas:
		return p.closed.Code
	}
	return ""
}
