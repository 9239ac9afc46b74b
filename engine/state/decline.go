package state

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// Decline applies a Reject or a Skip. The event is nil if it was unreadable.
func (s *State) Decline(event events.Event, d *events.Decision) {
	if d.Kind == events.Skip {
		s.hear(event, *d.Event)
		return
	}
	s.fleet.Rejected++
	// A later release may be able to read an event that this one cannot, so only
	// the decision may be consulted.
	spoils := s.effectOf(d).Spoils
	for i, inv := range s.fleet.Inventories {
		if inv.Spoiled == nil && slices.Contains(spoils, inv.ID) {
			s.fleet.Inventories = slices.Clone(s.fleet.Inventories)
			s.fleet.Inventories[i].Spoiled = d.Event
			s.notify(OfPolicy, "")
		}
	}
}

// hear notes that a skipped report mentioned an object, so that an open
// inventory does not take the object for gone.
func (s *State) hear(event events.Event, id events.ID) {
	if len(s.fleet.Inventories) == 0 {
		return
	}
	switch e := event.(type) {
	case *events.Machine:
		if m := s.Machine(e.Name); m != nil && m.Host != nil {
			s.editMachine(m.Name, func(m *Machine) { m.Host = edit(m.Host); m.Host.Heard = id })
		}
	case *events.Node:
		if m := s.MachineOfNode(e.Name); m != nil && m.Node != nil {
			s.editMachine(m.Name, func(m *Machine) { m.Node = edit(m.Node); m.Node.Heard = id })
		}
	case *events.Set:
		if set := s.Sets(e.Deployment).Get(e.Name); set != nil {
			set = edit(set)
			set.Heard = id
			s.editDeployment(e.Deployment, func(d *Deployment) { d.putSet(set) })
		}
	case *events.Deployment, *events.Pool:
		s.editDeployment(e.About(), func(d *Deployment) { d.Heard = id })
	case *events.HealthCheck:
		if c := edit(s.Check(e.Name)); c.Spec != nil {
			c.Heard = id
			s.checks.put(e.Name, c)
		}
	case *events.Cluster:
		if c := edit(s.Cluster(e.Name)); c.Name != "" {
			c.Heard = id
			s.clusters.put(e.Name, c)
		}
	}
}
