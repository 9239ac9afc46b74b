package engine

import (
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// examineAction judges an operator's event.
func (e *Engine) examineAction(event events.Event) *objection {
	fleet := e.state.Fleet()
	switch a := event.(type) {
	case *events.Freeze:
		return repeatedIf(fleet.Frozen != nil, "the fleet is already frozen")
	case *events.Thaw:
		return repeatedIf(fleet.Frozen == nil, "the fleet is not frozen")
	case *events.Gate:
		return outdated(fleet.Gate(a.Name).Origin, &a.Meta)
	case *events.Abandon:
		if e.state.MachineOfCommand(a.ID) == nil && fleet.FindInventory(func(inv *state.Inventory) bool { return inv.ID == a.ID }) == nil {
			return reject(events.NotFound, "no open command or inventory has the id %s", a.ID)
		}
		return nil
	case *events.Remove, *events.Hold, *events.Release:
		return e.examineMachineAction(event)
	}
	d := e.state.Deployment(event.About())
	if d == nil {
		return reject(events.NotFound, "there is no deployment or pool named %s", event.About())
	}
	if d.Spec.Shadow {
		return reject(events.Refused, "%s is in shadow mode: another controller is in charge of it", d.Name)
	}
	return e.examineSteering(d, event)
}

func (e *Engine) examineSteering(d *state.Deployment, event events.Event) *objection {
	switch a := event.(type) {
	case *events.Pause:
		return repeatedIf(d.Paused != nil, "it is already paused")
	case *events.Resume:
		return repeatedIf(d.Paused == nil && d.Halt == nil, "it is neither paused nor halted")
	case *events.Promote:
		switch next := d.Rollout.Stage + 1; {
		case a.Stage < next || a.Stage == next && d.Rollout.Promoted != nil:
			return skip(events.Repeated, "stage %d is already over", a.Stage)
		case e.newPlan(d, forReal).stage() == nil:
			return reject(events.Refused, "%s is not at any stage", d.Name)
		case a.Stage > next:
			return reject(events.Refused, "%s is at stage %d, not %d", d.Name, next, a.Stage)
		}
		return nil
	}
	if d.Pool {
		return reject(events.Refused, "%s is a pool, whose members foldout neither creates nor deletes", d.Name)
	}
	if restart, ok := event.(*events.Restart); ok {
		if d.Halt != nil && !slices.Contains(d.Restarts, restart.ID) {
			return reject(events.Refused, "%s is halted, and a restart would roll out the template that failed: apply another template, or resume, first", d.Name)
		}
		return repeatedIf(slices.Contains(d.Restarts, restart.ID), "that restart was already asked for")
	}
	return nil
}

func (e *Engine) examineMachineAction(event events.Event) *objection {
	name := event.About()
	m := e.state.Machine(name)
	_, removing := event.(*events.Remove)
	switch {
	case m == nil && removing && len(e.state.TombstonesOf("Machine", name)) > 0:
		return skip(events.Repeated, "%s is already gone", name)
	case m == nil:
		return reject(events.NotFound, "there is no machine named %s", name)
	case !removing:
		_, releasing := event.(*events.Release)
		return repeatedIf(releasing && m.Hold == nil, "it is not held")
	}
	switch d := e.state.Deployment(m.Deployment); {
	case m.Removal != nil || m.Class() == state.Leaving:
		return skip(events.Repeated, "%s is already leaving", name)
	case d == nil || d.Spec.Shadow:
		return reject(events.Refused, "%s belongs to no deployment that foldout is in charge of", name)
	case m.Hold != nil:
		return reject(events.Refused, "%s is held by %s: release it first", name, m.Hold.By)
	}
	return nil
}

func repeatedIf(repeated bool, text string) *objection {
	if repeated {
		return skip(events.Repeated, "%s", text)
	}
	return nil
}
