package state

import (
	"github.com/foldout-dev/foldout/events"
)

// rememberedRestarts bounds how late a repeated Restart is still recognised.
const rememberedRestarts = 32

// operate applies an operator's event.
func (s *State) operate(event events.Event) Mention {
	switch e := event.(type) {
	case *events.Remove:
		return s.mention(s.editMachine(e.Machine, func(m *Machine) { m.Removal = &Removal{Note: *s.note(&e.Meta, "")} }))
	case *events.Hold:
		return s.mention(s.editMachine(e.Machine, func(m *Machine) { m.Hold = &Hold{*s.note(&e.Meta, e.Note), e.Until} }))
	case *events.Release:
		return s.mention(s.editMachine(e.Machine, func(m *Machine) { m.Hold = nil }))
	case *events.Exclude:
		return s.mention(s.editMachine(e.Machine, func(m *Machine) { m.Excluded = &Exclusion{Note: *s.note(&e.Meta, e.Note)} }))
	case *events.Include:
		return s.mention(s.editMachine(e.Machine, func(m *Machine) {
			s.include(m)
			s.retry(m)
		}))
	case *events.Abandon:
		s.closeInventory(func(inventory Inventory) bool { return inventory.ID == e.ID })
		s.releasePlace(e)
		s.giveUpSlot(e.ID, s.note(&e.Meta, e.Note))
		s.takeReturn(e.ID, s.note(&e.Meta, e.Note), true)
		return s.mention(s.editOperation(e.ID, func(op *Operation) { op.Abandoned = s.note(&e.Meta, e.Note) }))
	case *events.Freeze:
		s.fleet.Frozen = s.note(&e.Meta, e.Note)
		s.notify(OfEverything, "")
	case *events.Thaw:
		s.fleet.Frozen = nil
		s.notify(OfEverything, "")
	case *events.TakeOver:
		s.takeOver(e.Deployment)
		return Mention{Event: s.event, Deployment: e.Deployment}
	default:
		s.editDeployment(event.About(), func(d *Deployment) { s.steer(d, event) })
		return Mention{Event: s.event, Deployment: event.About()}
	}
	return Mention{Event: s.event}
}

func (s *State) steer(d *Deployment, event events.Event) {
	switch e := event.(type) {
	case *events.Scale:
		s.resize(d, *e.Replicas)
		d.AdoptsUpTo = 0
	case *events.Pause:
		d.Paused, d.PausedByHand = s.note(&e.Meta, ""), d.Driven()
	case *events.Resume:
		// Whoever ends the pause of a rollback wants that to go on, not the bad template again.
		if d.Paused != nil && d.RollingBack() && !s.underRules1() {
			d.Paused = nil
			return
		}
		if d.Halt != nil {
			d.Rollout.Failures, d.Rollout.Stalled = 0, 0
		}
		d.Paused, d.Halt, d.Rollback, d.PausedByHand = nil, nil, nil, false
		if d.Pool && d.Current != d.Target {
			s.makeCurrent(d, d.Target)
		}
	case *events.Restart:
		d.Restarts = with(d.Restarts[max(len(d.Restarts)+1-rememberedRestarts, 0):], e.ID)
		d.RestartCount++
		d.Changed = s.event
	case *events.Rollback:
		d.Rollback = s.note(&e.Meta, e.Note)
	case *events.Expedite:
		if d.Expedite = nil; !e.Cancel {
			d.Expedite = &Expedite{*s.note(&e.Meta, e.Note), e.Skip, e.Until}
		}
	case *events.Promote:
		d.Rollout.Promoted, d.Rollout.Confirmed = s.note(&e.Meta, ""), e.Confirm && !s.underRules1()
	}
}

// editMachine stores a changed copy of a machine and returns it, or nil if there is none.
func (s *State) editMachine(name string, change func(*Machine)) *Machine {
	before := s.Machine(name)
	if before == nil {
		return nil
	}
	m := edit(before)
	change(m)
	return s.update(before, m)
}

func (s *State) takeOver(deployment string) {
	var underWay []string
	for name := range s.Members(deployment).Names() {
		if m := s.Machine(name); m.Op == nil && (m.Reported().Creating || m.Reported().Deleting) {
			underWay = append(underWay, name)
		}
	}
	for _, name := range underWay {
		s.editMachine(name, func(m *Machine) { m.Inherited = true })
	}
}
