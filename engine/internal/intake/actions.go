package intake

import (
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// examineAction judges an operator's event.
func (e examiner) examineAction(event events.Event) *Objection {
	fleet := e.State.Fleet()
	switch a := event.(type) {
	case *events.Freeze:
		return repeatedIf(fleet.Frozen != nil, "the fleet is already frozen")
	case *events.Thaw:
		return repeatedIf(fleet.Frozen == nil, "the fleet is not frozen")
	case *events.Abandon:
		m := e.State.MachineOfCommand(a.ID)
		if m != nil && m.Hold != nil && m.Host == nil && m.Ordered {
			return reject(events.Refused, "%s has yet to be seen, so the hold by %s would end with its creation: release it first", m.Name, m.Hold.By)
		}
		ledger := e.State.LedgerOfPlace(a.ID)
		if r := e.State.Borrower(ledger.Machine); r != nil {
			return reject(events.Refused, "%s is borrowed by request %s: return that first", ledger.Machine, r.Spec.ID)
		}
		node := e.State.FleetLockNode(a.ID)
		held := m != nil || ledger.Place != nil || e.State.Request(a.ID) != nil || node != nil && node.Op != nil && node.Op.InPool
		if !held && fleet.FindInventory(func(inv *state.Inventory) bool { return inv.ID == a.ID }) == nil {
			return reject(events.NotFound, "no open command, request or inventory has the id %s", a.ID)
		}
		return nil
	case *events.Remove, *events.Hold, *events.Release:
		return e.examineMachineAction(event)
	case *events.Exclude, *events.Include:
		return e.examineExclusion(event)
	}
	d := e.State.Deployment(event.About())
	if d == nil {
		return reject(events.NotFound, "there is no deployment or pool named %s", event.About())
	}
	if d.Spec.Shadow {
		return reject(events.Refused, "%s is in shadow mode: another controller is in charge of it", d.Name)
	}
	return e.examineSteering(d, event)
}

// examineGate judges lateness by when the event was stored. After an outage, renewals
// that have since run out still show that the gate was open all along.
func (e examiner) examineGate(g *events.Gate, stored events.Time) *Objection {
	known := e.State.Fleet().Gate(g.Name)
	switch {
	// On a gate that is open for good, even a late event is applied: the gate then lapses at once.
	case g.Until != 0 && g.Until <= min(stored, e.Wall) && (known.Closed != nil || known.Until != 0):
		return skip(events.Stale, "it would open gate %s until %v, and came only at %v", g.Name, g.Until, stored)
	case g.Reading != "" && known.ClosedByHand():
		return skip(events.Held, "gate %s was closed by hand, so no reading changes it", g.Name)
	}
	return outdated(known.Origin, &g.Meta)
}

func (e examiner) examineSteering(d *state.Deployment, event events.Event) *Objection {
	switch event.(type) {
	case *events.Scale, *events.Restart, *events.Rollback, *events.TakeOver:
		if d.Driven() {
			return reject(events.Refused, "%s has the size and the template of %s: change them there", d.Spec.CreatedBy, d.Name)
		}
	}
	switch a := event.(type) {
	case *events.Pause:
		return repeatedIf(d.Paused != nil && (d.PausedByHand || !d.Driven()), "it is already paused")
	case *events.Resume:
		asked := d.Rollback != nil || d.Halt != nil && d.Halt.Reason.Code == events.RollbackAsked
		if asked && d.Paused == nil && !a.Confirm {
			return reject(events.Unconfirmed, "%s was rolled back, and that would roll out the same template again; %s", d.Name, howToConfirm)
		}
		return repeatedIf(d.Paused == nil && d.Halt == nil && !asked, "it is neither paused nor halted")
	case *events.Rollback:
		return e.examineRollback(d, a)
	case *events.Expedite:
		return e.examineExpedite(d, a)
	case *events.Promote:
		return e.examinePromotion(d, a)
	}
	if d.Pool {
		return reject(events.Refused, "%s is a pool, whose members foldout neither creates nor deletes", d.Name)
	}
	restart, ok := event.(*events.Restart)
	if d.InPlace() && !ok {
		return reject(events.Refused, "%s is InPlace: its size follows its members, which foldout neither creates nor deletes", d.Name)
	}
	if ok {
		if (d.Halt != nil || d.Rollback != nil) && !slices.Contains(d.Restarts, restart.ID) {
			return reject(events.Refused, "%s is halted, and a restart would roll out the template that failed: apply another template, or resume, first", d.Name)
		}
		return repeatedIf(slices.Contains(d.Restarts, restart.ID), "that restart was already asked for")
	}
	return nil
}

func (e examiner) examinePromotion(d *state.Deployment, p *events.Promote) *Objection {
	switch r, next := gate.Look(e.View, d), d.Rollout.Stage+1; {
	case p.Stage < next || p.Stage == next && d.Rollout.Promoted != nil && (d.Rollout.Confirmed || !p.Confirm):
		return skip(events.Repeated, "stage %d is already over", p.Stage)
	case r.Stage() == nil:
		return reject(events.Refused, "%s is not at any stage", d.Name)
	case p.Stage > next:
		return reject(events.Refused, "%s is at stage %d, not %d", d.Name, next, p.Stage)
	case !r.StageServes() && !p.Confirm:
		return reject(events.Unconfirmed, "stage %d of %s has only %d of %d serving on the new template; %s", next, d.Name, r.Proven, r.StageCap(), howToConfirm)
	}
	return nil
}

func (e examiner) examineMachineAction(event events.Event) *Objection {
	name := event.About()
	m := e.State.Machine(name)
	_, removing := event.(*events.Remove)
	switch {
	case m == nil && removing && len(e.State.TombstonesOf("Machine", name)) > 0:
		return skip(events.Repeated, "%s is already gone", name)
	case m == nil:
		return reject(events.NotFound, "there is no machine named %s", name)
	case !removing:
		_, releasing := event.(*events.Release)
		return repeatedIf(releasing && m.Hold == nil, "it is not held")
	}
	switch d := e.State.Deployment(m.Deployment); {
	case m.Removal != nil || m.Class() == state.Leaving:
		return skip(events.Repeated, "%s is already leaving", name)
	case d == nil || d.Spec.Shadow:
		return reject(events.Refused, "%s belongs to no deployment that foldout is in charge of", name)
	case d.Driven():
		return reject(events.Refused, "%s has the size of %s: mark the machine for deletion there, and lower the replicas", d.Spec.CreatedBy, d.Name)
	case d.InPlace():
		return reject(events.Refused, "%s is InPlace, and never deletes a machine: exclude %s, or if it is retired, report it gone", d.Name, name)
	case m.Excluded != nil:
		return reject(events.Refused, "%s is excluded: include it first", name)
	case m.Hold != nil:
		return reject(events.Refused, "%s is held by %s: release it first", name, m.Hold.By)
	}
	return nil
}

func repeatedIf(repeated bool, text string) *Objection {
	if repeated {
		return skip(events.Repeated, "%s", text)
	}
	return nil
}
