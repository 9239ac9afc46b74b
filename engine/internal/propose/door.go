package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/gate"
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
		Held: m.Hold != nil, BackingOff: m.Troubles().RetryAt != 0,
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
	var limits admit.Limits
	if r := look(m.Deployment, false); r != nil {
		limits.Deployment = floorOf(r)
		if r != own {
			limits.Deployment.Stop = stopOf(r, mode != advising)
		}
	}
	if r := look(m.Pool(), true); r != nil {
		limits.Pool = &admit.Pool{Name: r.D.Name, Slots: r.Slots, Returning: r.Returning()}
		// Another controller's pool says when a machine may go. It has no say in whether.
		if r != own {
			limits.Pool.Stop = stopOf(r, mode != advising && limits.Deployment == nil)
		}
	}
	return limits
}

func floorOf(r *gate.Rollout) *admit.Deployment {
	return &admit.Deployment{
		Name: r.D.Name, Budget: r.Budget, AwaitingRemoval: r.AwaitingRemoval,
		Repairs: r.Members.Repairs, OthersRepairs: r.Members.Repairing, MaxRepairs: r.D.Spec.MaxRepairs,
	}
}

// stopOf returns why others may not act on the machines of a deployment or pool.
func stopOf(r *gate.Rollout, mindShadow bool) events.Code {
	if r.D.Spec.Shadow && mindShadow {
		return events.Shadowed
	}
	wait := r.Suspended()
	// A pool's slots can be counted whatever else it lacks.
	if wait != nil && (!r.D.Pool || wait.Code == events.Frozen || wait.Code == events.InventoryOpen) {
		return wait.Code
	}
	return ""
}

func capOf(s *state.State) admit.Fleet {
	attention := s.Attention()
	return admit.Fleet{Limit: s.Fleet().MaxDisrupted, Open: attention.Disrupted.Len(), Unreturned: attention.Unreturned.Len()}
}

// HasRoom reports whether the limit that a line waits for would admit a take now.
func (pl *Planner) HasRoom(line view.Line) bool {
	s := pl.view.State
	if pool := s.Deployment(line.Pool); pool != nil && pool.Pool {
		return s.Slots(pool).Room() > 0
	}
	return !line.Fleet || capOf(s).HasRoom(line.Serves)
}

// ask puts a candidate to the limits of its deployment and pool. The fleet's cap
// does not tell candidates apart, so it is left to take.
func (p *plan) ask(m *state.Machine, purpose events.Code) admit.Refusal {
	t, limits := p.describe(m, purpose)
	return p.admit(t, limits)
}

func (p *plan) describe(m *state.Machine, purpose events.Code) (admit.Take, admit.Limits) {
	t, limits := takeOf(p.State, m, purpose, p.D.Pool), limitsOn(p.View, m, &p.Rollout, p.mode)
	if t.ByPool && m.Op != nil {
		limits.Pool.Slots.AtWork-- // the update that a rescue would cut short
	}
	return t, limits
}

// admit asks, and notes what could change the answer.
func (p *plan) admit(t admit.Take, limits admit.Limits) admit.Refusal {
	refusal, needs := admit.Admit(t, limits), &p.Needs
	switch {
	case t.ByPool && limits.Deployment != nil:
		p.DependOn(limits.Deployment.Name)
	case t.ByPool || limits.Pool == nil:
	case refusal.Code == events.NoRoom:
		needs.Lines = append(needs.Lines, view.Line{Pool: limits.Pool.Name})
	case refusal.Admitted() && t.Available:
		needs.FreeSlots = append(needs.FreeSlots, limits.Pool.Name)
	}
	if refusal.Code == events.FleetCap {
		needs.Lines = append(needs.Lines, view.Line{Fleet: true, Serves: t.CostsFleet()})
	}
	return refusal
}

// take orders a deletion or an update, if every limit admits it. The code of its
// reason is its purpose.
func (p *plan) take(kind events.DecisionKind, m *state.Machine, reason events.Reason) *events.Decision {
	t, limits := p.describe(m, reason.Code)
	if p.mode != advising {
		limits.Fleet = capOf(p.State)
	}
	if refusal := p.admit(t, limits); !refusal.Admitted() {
		return p.block(p.refused(refusal))
	}
	if p.mode == queueing && admit.Shared(t, limits) {
		p.Needs.Lines = append(p.Needs.Lines, view.Line{})
		return nil
	}
	set, from := m.Set, ""
	if kind == events.UpdateMachine {
		if set, from = p.D.Current, m.Set; t.ByPool {
			from = m.Node.Running
		}
	}
	d := p.command(kind, set, m.Name, reason)
	d.Effect.From, d.Effect.TakesPlace = from, admit.TakesPlace(t, limits)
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
