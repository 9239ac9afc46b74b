package whatif

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A member is a machine in one deployment or pool, as reports and open commands
// show it. A command counts from when it is issued, since that is when a
// simulated machine begins its work. The zero value stands for no membership.
type member struct {
	group string
	pool  bool
	// exists and available are as reported.
	exists, available bool
	// ordered, leaving and updating hold from the command on, or else from the report.
	ordered, leaving, updating bool
	// sick means a controller has found it unhealthy.
	sick bool
}

// counted reports whether the machine counts against the ceiling.
func (v member) counted() bool { return v.exists || v.ordered }

// standing reports whether the machine counts toward the floor.
func (v member) standing() bool { return v.available && !v.leaving && !v.updating }

// memberships are the two ways in which a machine can belong.
var memberships = [...]func(*state.Machine) member{inDeployment, inPool}

func inDeployment(m *state.Machine) member {
	if m == nil || m.Deployment == "" {
		return member{}
	}
	h := m.Reported()
	v := member{
		group: m.Deployment, exists: m.Host != nil && !h.Gone, sick: isSick(m),
		ordered:  m.Doing(events.CreateMachine) && !h.Gone,
		leaving:  h.Deleting || m.Doing(events.DeleteMachine),
		updating: h.Updating || m.Doing(events.UpdateMachine) && !m.Op.InPool,
	}
	available := m.Available()
	if h.Available != nil {
		available = *h.Available // what the controller in charge went by
	}
	v.available = v.exists && available && !h.Deleting && !h.Updating && !m.Borrowed && !m.Unconfirmed
	return v
}

func inPool(m *state.Machine) member {
	if m == nil || m.Pool() == "" || m.Node.Running == "" {
		return member{}
	}
	reported := *m
	reported.Op = nil
	st := m.InPool()
	return member{
		group: m.Pool(), pool: true, exists: true, available: !reported.InPool().Unavailable(),
		updating: st.AtWork(), sick: isSick(m) || st.Degraded,
	}
}

func isSick(m *state.Machine) bool {
	return m.Unhealthy() || m.Reported().Repairing || m.Reported().Marks.Repair
}
