package propose

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A drain may take hours. At a checkpoint its worker says that the machine could
// still be given back, and asks whether to go on. So unlike a repeated claim, it gets
// no allowance for the work that has been done.

// answerCheckpoint is Answer for a checkpoint.
func (pl *Planner) answerCheckpoint(m *state.Machine) *events.Decision {
	op := m.Op
	p := pl.plan(op.Deployment, onTurn)
	if p != nil {
		if d := p.readGates(); d != nil {
			return d
		}
	}
	refusal, trail := pl.admitAtCheckpoint(p, m), view.Trail(op.Checkpoint.Event)
	if refusal.Admitted() {
		return view.AboutCommand(m, events.PassCheckpoint, events.Reason{Code: events.StillWanted, Events: trail})
	}
	d := view.AboutCommand(m, events.FailCheckpoint, events.Reason{Code: refusal.Code, Events: trail})
	if d.Effect = (&events.Effect{Purpose: refusal.Code}); refusal.Owner != op.Deployment {
		d.Reason.Owner = refusal.Owner
	}
	if refusal.Code == events.Held {
		d.Reason.By = m.Hold.By
	}
	return d
}

func (pl *Planner) admitAtCheckpoint(p *plan, m *state.Machine) admit.Refusal {
	op := m.Op
	switch {
	case pl.view.State.Suspended(op):
		return admit.Refusal{Code: events.Frozen}
	case p != nil && p.blocked != nil && p.blocked.Code != events.NoTarget:
		return admit.Refusal{Code: p.blocked.Code}
	case op.Kind == events.CreateMachine && p != nil:
		return admit.Refusal{Code: p.unwantedCreation(m)}
	case op.Kind == events.CreateMachine:
		return admit.Refusal{}
	}
	draining := !op.WasDown && op.Reason != events.Rescue && op.Reason != events.Repair
	t, all := pl.describeAgain(m, draining)
	if stop := admit.Stop(t, all); !stop.Admitted() {
		return stop
	}
	// The worker's own reports may say that the machine is being updated.
	idle := *m
	idle.Working = 0
	return cmp.Or(admit.Refusal{Code: obsolete(p, &idle, t.Purpose)}, admit.Admit(t, all),
		pl.askBudgetsAgain(limits.Take{Take: t, Machine: m, Issued: true, Draining: draining}))
}
