package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// This file gathers what package admit needs to know. Nothing else in the engine
// orders a deletion, an update or a repair than take here, and repair.

// takeOf describes a proposal on m.
func takeOf(s *state.State, m *state.Machine, purpose events.Code, byPool bool) admit.Take {
	return admit.Take{
		Purpose: purpose, ByPool: byPool,
		Held: m.Hold != nil, Excluded: m.Excluded != nil, Borrowed: m.Borrowed, BackingOff: m.Troubles().RetryAt != 0,
		Serves: m.Serves(), Available: s.NeedsSlot(m), NodeReady: m.Pool() != "" && m.InPool().Ready(),
		Broken: m.Updated != nil && !m.Ready(), HoldsPlace: s.Ledger(m.Name).Place != nil, Repairing: m.Reported().Repairing,
	}
}

// limitsOn returns the limits of m's deployment and pool. Own, which may be nil,
// is a look at one of them that has been taken already.
func limitsOn(v *view.View, m *state.Machine, own *gate.Rollout, mode mode) admit.Limits {
	look := func(name string, pool bool) *gate.Rollout {
		switch d := v.State.Deployment(name); {
		case d == nil || d.Pool != pool:
			return nil
		case own != nil && own.D == d:
			return own
		default:
			return new(gate.Look(v, d))
		}
	}
	var all admit.Limits
	if r := look(m.Deployment, false); r != nil {
		all.Deployment = floorOf(r)
		if r != own {
			all.Deployment.Stop = limits.Stop(r, mode != advising && (own == nil || limits.KeepsFloor(r)))
		}
	}
	if r := look(m.Pool(), true); r != nil {
		all.Pool = &admit.Pool{Name: r.D.Name, Slots: r.Slots, Returning: r.Returning()}
		// Another controller's pool says when a machine may go. It has no say in whether.
		if r != own {
			all.Pool.Stop = limits.Stop(r, mode != advising && all.Deployment == nil)
		}
	}
	return all
}

func floorOf(r *gate.Rollout) *admit.Deployment {
	return &admit.Deployment{
		Name: r.D.Name, Budget: r.Budget, AwaitingRemoval: r.AwaitingRemoval,
		Repairs: r.Members.Repairs, OthersRepairs: r.Members.Repairing, MaxRepairs: r.D.Spec.MaxRepairs, InPlace: r.D.InPlace(),
	}
}

func capOf(s *state.State) admit.Fleet {
	attention := s.Attention()
	return admit.Fleet{Limit: s.Fleet().MaxDisrupted, Open: attention.Disrupted.Len(), Unreturned: attention.Unreturned.Len()}
}

// ask puts a candidate to the limits of its deployment and pool. The fleet's cap
// does not tell candidates apart, so it is left to take.
func (p *plan) ask(m *state.Machine, purpose events.Code) admit.Refusal {
	t, all := p.describe(m, purpose)
	return p.admit(t, all)
}

func (p *plan) describe(m *state.Machine, purpose events.Code) (admit.Take, admit.Limits) {
	t, all := takeOf(p.State, m, purpose, p.D.Pool), limitsOn(p.View, m, &p.Rollout, p.mode)
	if t.ByPool && m.Op != nil {
		all.Pool.Slots.AtWork-- // the update that a rescue would cut short
	}
	return t, all
}

// admit asks, and notes what could change the answer.
func (p *plan) admit(t admit.Take, all admit.Limits) admit.Refusal {
	refusal, needs := admit.Admit(t, all), &p.Needs
	switch {
	case t.ByPool && all.Deployment != nil:
		p.DependOn(all.Deployment.Name)
	case t.ByPool || all.Pool == nil:
	case refusal.Code == events.NoRoom:
		p.WaitFor(view.Demand{Limit: state.Limit{Kind: state.LimitSlots, Name: all.Pool.Name}}, view.Room)
	case refusal.Admitted() && t.Available:
		needs.FreeSlots = append(needs.FreeSlots, all.Pool.Name)
	}
	if refusal.Code == events.FleetCap {
		p.WaitFor(view.Demand{Limit: state.Limit{Kind: state.LimitCap}, Need: admit.Need{Felt: t.CostsFleet()}}, view.Room)
	}
	return refusal
}

// passes puts a take to its deployment, its pool and the cap, and blocks if one refuses.
func (p *plan) passes(m *state.Machine, purpose events.Code, kind events.DecisionKind) (t admit.Take, all admit.Limits, ok bool) {
	t, all = p.describe(m, purpose)
	if t.Deletes = kind == events.DeleteMachine; p.mode != advising {
		all.Fleet = capOf(p.State)
	}
	refusal := p.admit(t, all)
	if !refusal.Admitted() {
		p.block(p.refused(refusal))
	}
	return t, all, refusal.Admitted()
}

// take orders a deletion or an update, if every limit admits it. The code of its
// reason is its purpose.
func (p *plan) take(kind events.DecisionKind, m *state.Machine, reason events.Reason) *events.Decision {
	t, all, ok := p.passes(m, reason.Code, kind)
	shared := limits.Take{Take: t, Machine: m}
	if ok && p.State.Contested() {
		if wait := p.sharedWait(shared); wait != nil {
			ok = false
			p.block(*wait)
		}
		p.Needs.AnyLimit = p.Needs.AnyLimit || p.mode == advising
	}
	if !ok {
		if reason.Code == events.Removal && p.refusedTake == nil {
			p.refusedTake = new(shared)
		}
		return nil
	}
	if p.mode == queueing && (admit.Shared(t, all) || p.State.Contested() && reason.Code != events.Rescue) {
		p.Needs.Lines = append(p.Needs.Lines, view.Line{})
		p.awaitsTurn = p.State.Contested()
		return nil
	}
	set, from := m.Set, ""
	if kind == events.UpdateMachine {
		if set, from = p.D.Current, m.Set; t.ByPool {
			from = m.Node.Running
		}
	}
	d := p.command(kind, set, m.Name, reason)
	d.Effect.From, d.Effect.TakesPlace = from, admit.TakesPlace(t, all) || limits.TakesPlace(p.State, m)
	return d
}

// refused returns the wait that a refusal leads to. A limit that others have
// used up says nothing against the template, so it runs the progress deadline
// only while the rollout's own new machines do not all serve.
func (p *plan) refused(r admit.Refusal) events.Reason {
	if r.Owner == p.D.Name {
		return p.stalled(r.Code)
	}
	wait := reasonOf(r)
	wait.Stalled = p.Proven < p.Aimed && (r.Code == events.AtFloor || r.Code == events.NoRoom || r.Code == events.FleetCap)
	return wait
}

func reasonOf(r admit.Refusal) events.Reason {
	return events.Reason{Code: r.Code, Owner: r.Owner, Name: r.Name, Count: r.Count, Limit: r.Limit}
}
