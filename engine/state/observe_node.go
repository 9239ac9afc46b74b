package state

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

var noNode Node

func (s *State) observeNode(e *events.Node) *Machine {
	before := s.MachineOfNode(e.Name)
	m := edit(before)
	last := cmp.Or(m.Node, &noNode)
	if e.Gone {
		return s.loseNode(before, e.Name, s.originAfter(last.Origin, &e.Meta, "", e.Created), false)
	}
	origin := s.originAfter(last.Origin, &e.Meta, e.Command, e.Created)
	first := m.Node == nil && !m.Ordered
	if before == nil {
		m.Name, m.Created, m.Born = e.Name, cmp.Or(e.Created, s.position.Wall), s.instantOf(e.Created)
	}
	m.Node = &Node{
		Origin: origin, Pool: shared(e.Pool), Zone: shared(e.Zone), Labels: packLabels(e.Labels), Created: e.Created,
		Conditions: s.conditionsAfter(last.Conditions, e.Conditions, first), Cordoned: e.Cordoned, Unfit: e.Unfit, Last: e.Last,
		Running: shared(e.Running), Desired: shared(e.Desired), State: shared(e.State), Message: e.Message,
	}
	// Leaving the pool's count would hand back a slot with no outcome observed.
	if m.updatingInPool() {
		m.Node.Pool, m.Node.Running = m.Op.Deployment, cmp.Or(m.Node.Running, last.Running)
	}
	if last.Differs(e.UID) {
		s.renewNode(before, m)
	}
	if m.Node.Conditions.Get("Ready").Status == events.True || m.Host == nil && m.nodeReady() {
		m.Unconfirmed = false
	}
	s.notePoolProgress(m, last)
	s.watchNodeFallback(m)
	m.endReporting(e.Command, m.Ready())
	s.update(before, m)
	if s.endAwaiting(m.Pool()) {
		s.notify(OfSpec, m.Pool()) // the deployments and checks of its other nodes have waited too
	}
	s.noteDrained(m.Name, e.DrainedFor)
	return m
}

// notePoolProgress compares a node's report with the update that is open, or that failed.
func (s *State) notePoolProgress(m *Machine, last *Node) {
	n := m.Node
	runs := func(config string) bool {
		return n.Running == config && cmp.Or(n.Desired, config) == config && cmp.Or(n.State, events.NodeDone) == events.NodeDone
	}
	if m.updatingInPool() {
		op := edit(m.Op)
		op.Shown = runs(op.To)
		// What the node was doing or aiming at before the command is no sign of it.
		takenUp := n.Desired == op.To && last.Desired != op.To || n.State == events.NodeWorking && last.State != events.NodeWorking
		op.Underway = (op.Underway || takenUp) && (n.Desired == op.To || n.State == events.NodeWorking) && !s.underRules1()
		// A node that was degraded already has yet to say anything about this attempt.
		op.Degraded = n.degraded() && (!last.degraded() || n.Desired == op.To && n.Message != last.Message)
		m.Op = op
	}
	if aim := m.Troubles().Aim; aim != "" && (runs(aim) || last.degraded() && !n.degraded()) {
		m.setTrouble(func(t *Trouble) { t.Aim, t.Message = "", "" })
	}
}

func (s *State) loseNode(before *Machine, name string, origin Origin, omitted bool) *Machine {
	s.noteLoss(before, false)
	if before == nil || before.Host == nil && before.Deployment == "" {
		s.bury("Node", name, origin, omitted)
		if before != nil && before.Op == nil {
			s.remove(before)
		}
		if before == nil || before.Op == nil {
			return before
		}
	}
	m := edit(before)
	m.Node = &Node{Origin: origin, Gone: true}
	// Losing its node must not take the machine out of the budgets that it is now down in.
	if last := before.Node; last != nil && s.Contested() {
		m.Node.Pool, m.Node.Zone, m.Node.Labels = last.Pool, last.Zone, last.Labels
	}
	return s.update(before, m)
}
