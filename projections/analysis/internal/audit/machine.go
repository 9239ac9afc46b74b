package audit

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A machine is what the audit knows under one name. From the fold it takes only what
// was reported, and health checks' verdicts. The rest is its own reading of commands,
// claims, results, holds and loans, so a fault in the engine's cannot hide itself.
type machine struct {
	name string
	// stored holds the last reports, and is nil while nothing bears the name.
	stored *state.Machine

	command  *command
	hold     *events.Hold
	excluded bool
	// borrower is the ID of the request that has it.
	borrower string
	// failed is the kind of work that ended badly, or Grant for a loan. The
	// machine is down until there is evidence that it works.
	failed events.DecisionKind
	// An update did not bring it to missedSet, or its node to missedConfig. It may be
	// reported ready all the same, but taking it then mends something and is no breach.
	missedSet, missedConfig string

	// readySince is 0 while it is not reported ready. Proven means that it has been so for minReady.
	readySince events.Instant
	proven     bool
	// joined means that it has served, or was there before anyone saw it being created.
	joined bool
	// since is when it entered the phase in which it was last counted.
	since events.Time

	// counted is how its deployment and its pool count it at present.
	counted [2]membership
}

// exists reports whether a host or a bare node bears the name.
func (m *machine) exists() bool {
	s := m.stored
	switch {
	case s == nil:
		return false
	case s.Host != nil:
		return !s.Host.Gone
	}
	return s.Deployment == "" && s.Node != nil && !s.Node.Gone
}

func (m *machine) heldAt(now events.Time) bool {
	return m.hold != nil && (m.hold.Until == 0 || now < m.hold.Until)
}

// nodeReady reports whether no report on the machine's node speaks against it.
func (m *machine) nodeReady() bool {
	n := m.stored.Node
	return n == nil || !n.Gone && cmp.Or(n.Conditions.Get("Ready").Status, events.True) == events.True
}

func (m *machine) ready() bool {
	return m.exists() && (m.stored.Host == nil || m.stored.Host.Ready) && m.nodeReady()
}

// available reports whether it has been ready for long enough, or its publisher says so.
func (m *machine) available() bool {
	if m.exists() && m.stored.Host != nil && m.stored.Host.Available != nil {
		return *m.stored.Host.Available && m.nodeReady()
	}
	return m.proven
}

// condemned reports whether a health check or another controller has found it unhealthy.
func (m *machine) condemned() bool {
	return m.stored.Reported().Repairing || slices.ContainsFunc(m.stored.Verdicts, func(v state.Verdict) bool { return v.Verdict == events.Unhealthy })
}

// faulty reports whether taking the machine would mend something, even if it is ready.
func (m *machine) faulty() bool {
	return m.condemned() || m.stored.Reported().Marks.Repair || m.missedUpdate()
}

func (m *machine) missedUpdate() bool { return m.missedSet != "" || m.missedConfig != "" }

// miss notes what an update of a deployment or of a pool did not reach, or with "" that one has arrived.
func (m *machine) miss(inPool bool, aim string) {
	if inPool {
		m.missedConfig = aim
	} else {
		m.missedSet = aim
	}
}

// busy reports whether work on a command keeps the machine out of service. An update does
// so from its start until the machine is back on the new template, whatever was last reported.
func (m *machine) busy() bool {
	c := m.command
	switch {
	case c == nil || !c.started || c.noEffect || c.failed || c.kind == events.CreateMachine:
		return false
	case c.inPool:
		return !c.shown || !m.ready()
	}
	return !c.shown || !m.available()
}

func (m *machine) busyWith(kind events.DecisionKind) bool { return m.busy() && m.command.kind == kind }

// untouched reports whether no loan, failure or reported work keeps the machine out of service.
func (m *machine) untouched() bool {
	h := m.stored.Reported()
	return !h.Deleting && !h.Updating && m.borrower == "" && m.failed == ""
}

func degraded(n *state.Node) bool {
	return n != nil && (n.State == events.NodeDegraded || n.State == events.NodeUnreconcilable)
}

// runs reports whether a node has arrived at a config.
func runs(n *state.Node, config string) bool {
	return n != nil && n.Running == config && cmp.Or(n.Desired, config) == config && cmp.Or(n.State, events.NodeDone) == events.NodeDone
}

// inDeployment is told whether another controller is in charge. That one is judged by the
// availability which it published and went by, though the node's own report may be ahead of it.
func (m *machine) inDeployment(shadow bool) membership {
	if m.stored.Deployment == "" {
		return membership{}
	}
	h := m.stored.Reported()
	v := membership{
		group: m.stored.Deployment, exists: m.exists(), joined: m.joined, sick: m.faulty(),
		ordered:  m.command != nil && m.command.kind == events.CreateMachine && !h.Gone,
		leaving:  h.Deleting || m.busyWith(events.DeleteMachine),
		updating: h.Updating || m.busyWith(events.UpdateMachine) && !m.command.inPool,
		taken:    m.busy() || m.borrower != "",
	}
	available := m.available()
	if shadow && h.Available != nil {
		available = *h.Available
	}
	v.working = v.exists && available && m.untouched()
	return v
}

func (m *machine) inPool() membership {
	if m.stored.Pool() == "" || m.stored.Node.Running == "" {
		return membership{}
	}
	n := m.stored.Node
	v := membership{
		group: n.Pool, pool: true, excluded: m.excluded, exists: true, joined: m.joined, sick: m.faulty() || degraded(n),
		updating: !runs(n, n.Running) && !degraded(n) || m.busy() && m.command.inPool,
		taken:    m.busy() || m.borrower != "",
	}
	// A node that could not apply a new config goes on working on its old one.
	steady := runs(n, n.Running) || degraded(n) && cmp.Or(n.Desired, n.Running) != n.Running
	v.working = steady && m.nodeReady() && !n.Cordoned && !n.Unfit && !m.stored.Reported().Gone && m.untouched()
	return v
}
