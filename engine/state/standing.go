package state

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Class is what a machine counts as in its deployment. It has exactly one.
type Class int

// The classes.
const (
	Serving  Class = iota // available, not judged unhealthy, and with no operation ordered
	Down                  // none of the others
	Updating              // being updated or repaired
	Ordered               // its creation is open
	Doomed                // to be deleted, whatever the rollout does
	Leaving               // being deleted, or its creation is being withdrawn
	classes
)

// Class returns what the machine counts as in its deployment.
func (m *Machine) Class() Class {
	switch {
	case m.deleting() || m.Doing(events.CreateMachine) && m.Op.Withdrawing:
		return Leaving
	case m.Removal != nil && m.Removal.Accepted, m.Remains():
		return Doomed
	case m.Doing(events.CreateMachine):
		return Ordered
	case m.updating() || m.Op != nil:
		return Updating
	case m.Sound():
		return Serving
	}
	return Down
}

// Remains reports whether the machine is what a creation or a deletion that failed part-way has left.
func (m *Machine) Remains() bool {
	failed := m.Troubles().Failed
	return failed == events.CreateMachine || failed == events.DeleteMachine
}

// spare lets a machine stay that was to be deleted.
func (m *Machine) spare() {
	if m.Removal = nil; m.Remains() {
		m.setTrouble(func(t *Trouble) { t.Failed = "" })
	}
}

// Phase returns the word that best describes the machine.
func (m *Machine) Phase() events.Phase {
	inPool := m.Pool() != ""
	switch {
	case m.deleting():
		return events.PhaseDeleting
	case m.Borrowed:
		return events.PhaseBorrowed
	case m.Excluded != nil && m.Op == nil:
		return events.PhaseExcluded
	case m.Doing(events.CreateMachine) && m.Host == nil:
		return events.PhaseOrdered
	case m.Doing(events.RepairMachine):
		return events.PhaseRepairing
	case m.Troubles().Failed != "" && m.Op == nil, inPool && m.degraded():
		return events.PhaseFailed
	case m.updating():
		return events.PhaseUpdating
	case m.Unhealthy() || m.Reported().Repairing:
		return events.PhaseUnhealthy
	case m.Unconfirmed:
		return events.PhaseNotReady
	case !m.Available() && m.Ready():
		return events.PhaseWarming
	case !m.Available() && !m.Started && (m.Ordered || m.Reported().Creating):
		return events.PhaseStarting
	case !m.Available() || inPool && m.Node.Unfit:
		return events.PhaseNotReady
	case inPool && m.Node.Cordoned:
		return events.PhaseCordoned
	}
	return events.PhaseServing
}

// Doing reports whether the machine's open command is of this kind.
func (m *Machine) Doing(kind events.DecisionKind) bool { return m.Op != nil && m.Op.Kind == kind }

// Begun reports whether the machine or its node shows work on its open command.
func (m *Machine) Begun() bool {
	if m.Doing(events.DeleteMachine) {
		return m.Reported().Deleting
	}
	return m.Op.Shown || m.Op.Underway
}

// Gone reports whether the machine has ceased to exist. It stays in the state
// until its command is settled. A node that no machine claims is its own machine.
func (m *Machine) Gone() bool {
	return m.Reported().Gone || m.Host == nil && m.Deployment == "" && m.Node.Gone
}

// Ready reports whether the host says it is ready and its node does not say otherwise.
func (m *Machine) Ready() bool {
	if m.Host == nil {
		return m.Deployment == "" && m.nodeReady()
	}
	return m.Host.Ready && m.nodeReady()
}

// Available reports whether the machine has been ready for long enough.
func (m *Machine) Available() bool {
	if judged := m.Reported().Available; judged != nil {
		return *judged && m.nodeReady()
	}
	return m.Proven
}

func (m *Machine) hasServed() bool { return m.Started && !m.Untried }

// Sound reports whether the machine is available, and no fault is known of it.
func (m *Machine) Sound() bool { return m.Available() && m.faultless() }

// faultless reports whether nothing but its readiness speaks against the machine.
func (m *Machine) faultless() bool {
	h, t := m.Reported(), m.Troubles()
	failed := t.Failed != "" || t.Aim != "" && m.Pool() != ""
	return !m.Unhealthy() && !h.Repairing && !h.Deleting && !h.Updating && !failed && !m.Borrowed && !m.Unconfirmed && m.Excluded == nil
}

// Serves reports whether taking the machine would cost its deployment a working
// one. A machine that waits to be removed still works.
func (m *Machine) Serves() bool {
	class := m.Class()
	return class == Serving || class == Doomed && m.Op == nil && m.wouldServe()
}

// wouldServe reports whether the machine would work if it had no command. One that
// someone else is updating would not, however sound it reports itself.
func (m *Machine) wouldServe() bool {
	idle := *m
	idle.Op = nil
	return m.Sound() && !idle.updating()
}

// NeedsSlot reports whether taking m would cost its pool a slot. One that is
// unavailable, or has failed on the target, holds a slot already.
func (s *State) NeedsSlot(m *Machine) bool {
	if m.Pool() == "" {
		return false
	}
	st := m.InPool()
	return st.Managed && !st.Unavailable() && (!st.failing || st.Aim != s.deployments.get(m.Pool()).ordering().config)
}

// Unhealthy reports whether any check has judged the machine so.
func (m *Machine) Unhealthy() bool {
	return slices.ContainsFunc(m.Verdicts, func(v Verdict) bool { return v.Verdict == events.Unhealthy })
}

// HasNode reports whether the machine has an agent that could act on it. Where
// nobody reports on nodes, having been ready is the evidence.
func (m *Machine) HasNode() bool {
	if m.Node != nil {
		return !m.Node.Gone
	}
	return m.Started || m.Reported().Node != ""
}

// NeverReady reports whether foldout created the machine and it has yet to be
// ready. Its zone loses nothing by its going.
func (m *Machine) NeverReady() bool { return m.Ordered && !m.Started }

// Updatable reports whether the machine is worth updating in place.
func (m *Machine) Updatable() bool {
	return m.HasNode() && !m.Reported().Marks.Delete && !m.Unhealthy() && !m.Reported().Repairing
}

// offLimits reports whether a hold, a loan, an exclusion or a back-off keeps commands away.
func (m *Machine) offLimits() bool {
	return m.Hold != nil || m.Borrowed || m.Excluded != nil || m.Troubles().RetryAt != 0
}

// silent reports whether the machine's node has stopped answering.
func (m *Machine) silent() bool {
	return m.Node != nil && m.Node.Conditions.Get("Ready").Status == events.Unknown
}

func (m *Machine) nodeReady() bool {
	if m.Node == nil {
		return true
	}
	status := m.Node.Conditions.Get("Ready").Status
	return !m.Node.Gone && (status == "" || status == events.True)
}

func (m *Machine) deleting() bool {
	return m.Reported().Deleting || m.Reported().Gone || m.Doing(events.DeleteMachine)
}

func (m *Machine) updating() bool {
	if m.Doing(events.UpdateMachine) || m.Reported().Updating {
		return true
	}
	if m.Pool() != "" {
		return m.InPool().AtWork()
	}
	return m.Working != 0
}

func (m *Machine) updatingInPool() bool { return m.Op != nil && m.Op.InPool }

func (m *Machine) degraded() bool {
	if m.updatingInPool() {
		return false // an earlier failure does not count against the new attempt
	}
	return m.Node.degraded() || m.Troubles().Aim != ""
}

func (n *Node) degraded() bool {
	return n.State == events.NodeDegraded || n.State == events.NodeUnreconcilable
}

// A Standing is what a machine counts as in its pool.
type Standing struct {
	// Managed members report the config they run. Others are skipped.
	Managed bool
	// Aim is the config the member has been told to run.
	Aim string
	// ready members can take work, and have no command open for another purpose.
	ready bool
	// done members run their Aim. Degraded ones failed at something, and failing
	// ones at a change that is still outstanding.
	done, Degraded, failing bool
}

// InPool returns what the machine counts as in its pool. It must have a node.
func (m *Machine) InPool() Standing {
	n := m.Node
	st := Standing{
		Managed:  n.Running != "",
		Aim:      cmp.Or(m.Troubles().Aim, n.Desired, n.Running),
		ready:    m.nodeReady() && !n.Cordoned && !n.Unfit && !m.deleting() && !m.Reported().Updating && !m.Borrowed && !m.Unconfirmed && m.Excluded == nil,
		Degraded: m.degraded(),
	}
	switch {
	case m.updatingInPool():
		st.Aim = m.Op.To
		return st
	case m.Op != nil, m.damaged:
		st.ready = false
	}
	st.done = st.Aim == n.Running && !st.Degraded && n.State != events.NodeWorking
	st.failing = st.Degraded && st.Aim != n.Running
	return st
}

// Ready reports whether the member can take work, and has no command open for another purpose.
func (st Standing) Ready() bool { return st.ready }

// Unavailable reports whether the member is not ready, or about not to be.
func (st Standing) Unavailable() bool { return !st.ready || !st.done && !st.failing }

// AtWork reports whether the member is in the middle of a change.
func (st Standing) AtWork() bool { return st.Managed && !st.done && !st.Degraded }

// Holder describes the machine as a reason names it.
func (m *Machine) Holder() events.Holder {
	h := events.Holder{Machine: m.Name, Set: m.Set, Phase: m.Phase(), Since: m.Since, Message: m.Message()}
	if m.Op != nil {
		h.Command = m.Op.ID
		if m.Op.Outcome == events.Started {
			h.Deferred = m.Op.Deferred
		}
	}
	if m.Hold != nil {
		h.HeldBy = m.Hold.By
	}
	return h
}
