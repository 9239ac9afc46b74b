package propose

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/internal/limits"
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
	if m == nil || m.Op == nil || !m.Op.Asks() {
		return nil
	}
	op := m.Op
	if !op.Claimed {
		return pl.answerCheckpoint(m)
	}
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
	var refusal admit.Refusal
	var takesPlace bool
	if op.Kind == events.CreateMachine {
		refusal = admitCreation(p, m)
	} else {
		t, all := pl.describeAgain(m, false)
		refusal = pl.admitAgain(p, m, t, all)
		// A machine that was down when it was taken, and has come back, costs a place after all.
		takesPlace = pl.view.State.Ledger(m.Name).Place == nil && admit.TakesPlace(t, all) || limits.TakesPlace(pl.view.State, view.Idle(m))
	}
	switch code := refusal.Code; {
	case refusal.Admitted():
		d := view.AboutCommand(m, events.Start, events.Reason{Code: events.StillWanted, Events: view.Trail(op.Result)})
		if takesPlace {
			d.Effect = &events.Effect{TakesPlace: true}
		}
		return d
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
	return slices.Contains([]events.Code{events.Frozen, events.Shadowed, events.InventoryOpen, events.PartialView, events.UnknownSet}, code)
}

func deferral(m *state.Machine, code events.Code) *events.Decision {
	d := view.AboutCommand(m, events.Defer, events.Reason{Code: code})
	d.Effect = &events.Effect{Purpose: code}
	return d
}

// admitCreation is admitAgain for a creation, which takes nothing from any limit.
func admitCreation(p *plan, m *state.Machine) admit.Refusal {
	if p == nil || !p.D.InPlace() && (m.Op.Outcome == events.Started || m.Host != nil) {
		return admit.Refusal{}
	}
	return admit.Refusal{Code: p.unwantedCreation(m)}
}

// admitAgain judges m's open command as if it were proposed now. P is the plan of
// the deployment or pool that ordered it, and may be nil.
func (pl *Planner) admitAgain(p *plan, m *state.Machine, t admit.Take, all admit.Limits) admit.Refusal {
	op, granted := m.Op, m.Op.Outcome == events.Started
	if op.Check != "" && gate.AwaitingInventory(pl.view.State, op.Check) != nil {
		return admit.Refusal{Code: events.InventoryOpen}
	}
	if stop := admit.Stop(t, all); !stop.Admitted() {
		return stop
	}
	// Work that has begun is best finished, whatever the gates and the other limits.
	if m.Begun() {
		return admit.Refusal{}
	}
	budgets := pl.askBudgetsAgain(limits.Take{Take: t, Machine: m, Issued: true})
	if granted && !t.Serves && !recovered(m) {
		return budgets
	}
	code := obsolete(p, m, t.Purpose)
	// It is updated when it returns.
	if code == "" && p != nil && p.D.InPlace() && t.Purpose == events.Rollout && !m.Ready() {
		code = events.MembersDown
	}
	// A command that was granted once cannot be withdrawn, since nobody knows what
	// its first worker did. If no gate will ever open for it, the only way on is
	// through: as if that worker had lived, but within the limits.
	permanent := code == events.NoLongerNeeded || code == events.Vanished || code == events.StageFilling || code == events.Recovered && op.Kind == events.DeleteMachine
	if code == "" || granted && permanent {
		return cmp.Or(admit.Admit(t, all), budgets)
	}
	return admit.Refusal{Code: code}
}

func (pl *Planner) askBudgetsAgain(t limits.Take) admit.Refusal {
	if no := obstacles(pl.view, t, limits.Ahead); len(no) > 0 {
		return admit.Refusal{Code: no[0].Reason.Code, Owner: no[0].Reason.Owner}
	}
	return admit.Refusal{}
}

// obsolete returns why nobody would propose m's open command now, if that is so. P may be nil.
func obsolete(p *plan, m *state.Machine, purpose events.Code) events.Code {
	switch op := m.Op; {
	case recovered(m):
		return events.Recovered
	case op.InPool && m.Pool() == "":
		return events.Vanished
	case op.Kind == events.UpdateMachine && m.Reported().Deleting:
		return events.NoLongerNeeded
	case op.Kind == events.DeleteMachine && purpose == events.Rollout && updatedByOthers(m):
		return events.Untakeable
	case p == nil:
		return ""
	case p.leftToCreator(m):
		return events.NoLongerNeeded
	}
	code := p.unwanted(m, purpose)
	if rolling := purpose == events.Rollout || purpose == events.Rescue; code == "" && rolling && p.beyondStage(m) {
		return events.StageFilling
	}
	if code == "" && purpose == events.Rollout && p.keptForCanary(m) {
		return events.NewNotServing
	}
	return code
}

// updatedByOthers asks what the rollout would ask before it took m, or it would order again what is withdrawn.
func updatedByOthers(m *state.Machine) bool {
	return m.Working != 0 && view.Idle(m).Class() == state.Updating
}

// describeAgain returns m's open command as a proposal, and the limits as they would stand without it.
// A machine that is draining is taken to serve, whatever it reports.
func (pl *Planner) describeAgain(m *state.Machine, draining bool) (admit.Take, admit.Limits) {
	v, op := pl.view, m.Op
	t, all := takeOf(v.State, view.Idle(m), op.Reason, op.InPool), limitsOn(v, m, nil, onTurn)
	t.BackingOff, t.Deletes, all.Fleet = false, op.Kind == events.DeleteMachine, capOf(v.State)
	if draining {
		t.Serves, t.Available = true, m.Pool() != "" && m.InPool().Managed
	}
	// Shadow mode stops a pool's claim only where it would have stopped the command.
	if op.InPool && all.Deployment != nil {
		r := gate.Look(v, v.State.Deployment(m.Deployment))
		all.Deployment.Stop = limits.Stop(&r, limits.KeepsFloor(&r))
	}
	// A machine that has come back by itself has lost its exemptions.
	switch c := v.State.Check(op.Check); {
	case t.Purpose == events.Rescue && (op.InPool && t.Available || !op.InPool && t.Serves):
		t.Purpose = events.Rollout
	case recovered(m):
		t.Purpose = events.ScaleDown
	case c != nil:
		all.Check = pl.repairPlan(c, onTurn).limitOn(m)
	}
	giveBack(v.State, m, &t, &all)
	return t, all
}

// beyondStage reports whether the stage has shrunk since m's command was issued, and no longer covers it.
func (p *plan) beyondStage(m *state.Machine) bool {
	if m.Op.Kind != events.DeleteMachine {
		return p.Aimed > p.StageCap() || !p.D.StageSelects(m) && int(m.Stage) >= p.D.Rollout.Stage
	}
	before := p.Rollout
	before.Budget.Old += p.Members.Returning + 1
	return !before.StageLetsOldGo()
}

// giveBack takes m's open command out of the counts, along with the commands that are being withdrawn.
func giveBack(s *state.State, m *state.Machine, t *admit.Take, all *admit.Limits) {
	op := m.Op
	if place := s.Ledger(m.Name).Place; place != nil && place.Command == op.ID {
		t.HoldsPlace = false
	}
	all.Fleet.Open--
	if all.Check != nil {
		all.Check.Health.InFlight--
	}
	if d := all.Deployment; d != nil {
		members := s.Members(d.Name)
		d.Budget.Serving += members.ReturningSound
		switch {
		case t.Purpose == events.Repair:
			d.Repairs--
		case t.Serves && m.Removal != nil:
			d.AwaitingRemoval++
		case t.Serves:
			d.Budget.Serving++
		}
		d.Budget.Old += members.Returning + 1
	}
	if pool := all.Pool; pool != nil {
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
	case m.Removal != nil:
		return events.NoLongerNeeded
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
