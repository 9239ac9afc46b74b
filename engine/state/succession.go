package state

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

// A name may pass to a host or node with a new uid, as when it is reinstalled.

// A legacy is what goes with a machine's name to its successor.
type legacy struct {
	member bool
	hold   *Hold
	// node is the successor's own, if that was reported first.
	node *Node
	// update is one that the successor has fallen back from, or is still at.
	update *Update

	excluded *Exclusion
	// A host that cannot be replaced is the same host after a reinstall, so these
	// three hold for it unless its first report says otherwise.
	deployment, set string
	labels          Labels
}

// passTo gives a successor what holds whatever its first report says, or where that is silent.
func (l legacy) passTo(m *Machine) {
	m.Hold, m.Excluded = cmp.Or(m.Hold, l.hold), cmp.Or(m.Excluded, l.excluded)
	m.Host.Labels = cmp.Or(m.Host.Labels, l.labels)
}

// legacyOfOmitted returns what was left under a name, if an inventory has merely omitted its host.
func (s *State) legacyOfOmitted(name string) legacy {
	graves := s.TombstonesOf("Machine", name)
	if len(graves) == 0 {
		return legacy{}
	}
	last := graves[len(graves)-1]
	return legacy{hold: last.Hold, excluded: last.Excluded}
}

// passName removes a machine whose name has passed to the one that e reports.
func (s *State) passName(m *Machine, e *events.Machine) legacy {
	l := s.legacyOf(m, e)
	if !m.Host.Gone {
		if l.update == nil {
			s.noteLoss(m, true)
		}
		s.bury("Machine", m.Name, m.Host.Origin, false)
	}
	s.remove(m)
	if !s.underRules1() {
		s.leaveUnsettled(m)
		s.watchSoak(m)
	}
	return l
}

func (s *State) legacyOf(m *Machine, e *events.Machine) legacy {
	if s.underRules1() {
		return legacy{}
	}
	l := legacy{member: m.Deployment != "" && !m.Host.Gone, hold: m.Hold, excluded: m.Excluded}
	if m.Host.Gone {
		return l
	}
	if n := m.Node; n != nil && e.Created != 0 && n.Made >= e.Created && e.Node == m.Host.Node {
		l.node = n
	}
	d, u := s.Deployment(m.Deployment), m.Updated
	if d.InPlace() && cmp.Or(e.Deployment, d.Name) == d.Name {
		l.deployment, l.set, l.labels = d.Name, cmp.Or(edit(m.Op).From, d.setForRetry(m)), m.Host.Labels
	}
	// Were a host that its update reinstalls on the old template taken for a
	// stranger, it would be sent that update again and again.
	if d != nil && !d.Spec.Shadow && u != nil && m.Doing(events.UpdateMachine) && !m.Op.InPool && m.Op.Outcome != "" &&
		cmp.Or(e.Deployment, l.deployment) == d.Name && e.Set != u.To && d.Sets.Get(cmp.Or(e.Set, l.set)) != nil {
		l.update = &Update{From: u.From, To: u.To, Shown: true, Witness: new(shared(e.Source))}
	}
	return l
}

// renewNode is for m, an edited copy of before, whose node has taken a new uid. If
// that interrupts its pool's update and does not go on with it, it has fallen back.
func (s *State) renewNode(before, m *Machine) {
	n := m.Node
	switch {
	case s.underRules1():
	case !m.updatingInPool():
		if !before.Node.Gone && m.Op == nil {
			s.noteLoss(before, false)
		}
	case m.Op.Outcome != "" && n.Running != m.Op.To && n.Desired != m.Op.To:
		m.Updated = &Update{From: n.Running, To: m.Op.To, InPool: true, Shown: true}
	}
}
