package audit

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A showing is what reports and open commands show of a machine, as a member of
// one deployment or pool. It owes nothing to the counters that the rules use, so
// a fault in those cannot hide itself. The zero showing is no member.
type showing struct {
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
func (v showing) counted() bool { return v.exists || v.ordered }

// standing reports whether the machine counts toward the floor.
func (v showing) standing() bool { return v.available && !v.leaving && !v.updating }

// memberships are the two ways in which a machine can belong.
var memberships = [...]func(*state.Machine) showing{inDeployment, inPool}

func inDeployment(m *state.Machine) showing {
	if m == nil || m.Deployment == "" {
		return showing{}
	}
	h := m.Reported()
	v := showing{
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

func inPool(m *state.Machine) showing {
	if m == nil || m.Pool() == "" || m.Node.Running == "" {
		return showing{}
	}
	reported := *m
	reported.Op = nil
	st := m.InPool()
	return showing{
		group: m.Pool(), pool: true, exists: true, available: !reported.InPool().Unavailable(),
		updating: st.AtWork(), sick: isSick(m) || st.Degraded,
	}
}

func isSick(m *state.Machine) bool {
	return m.Unhealthy() || m.Reported().Repairing || m.Reported().Marks.Repair
}

// A census counts the members of one deployment or pool.
type census struct{ machines, available, counted, standing, staying int }

// add counts a member in, or with a sign of -1 out.
func (c *census) add(v showing, sign int) {
	count := func(n *int, holds bool) {
		if holds {
			*n += sign
		}
	}
	count(&c.machines, v.exists)
	count(&c.available, v.available)
	count(&c.counted, v.counted())
	count(&c.standing, v.standing())
	count(&c.staying, v.counted() && !v.leaving)
}

// limits are those that a spec declares. Either may be nil.
type limits struct{ floor, ceiling *int }

func limitsOf(d *state.Deployment, members int) limits {
	if d == nil {
		return limits{}
	}
	strategy := &d.Spec.Strategy
	switch {
	case d.Pool:
		return limits{floor: new(max(members-max(strategy.MaxUnavailable.RoundDown(members, 1), 1), 0))}
	case strategy.Type == events.OnDelete:
		return limits{ceiling: new(d.Replicas)}
	}
	surge, unavailable := strategy.MaxSurge.RoundUp(d.Replicas, 1), strategy.MaxUnavailable.RoundDown(d.Replicas, 0)
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return limits{new(max(d.Replicas-unavailable, 0)), new(d.Replicas + surge)}
}

// broken returns the limit of this kind, and whether count is beyond it.
func (l limits) broken(kind string, count int) (limit int, broken bool) {
	switch {
	case kind == breachOfFloor && l.floor != nil:
		return *l.floor, count < *l.floor
	case kind == breachOfCeiling && l.ceiling != nil:
		return *l.ceiling, count > *l.ceiling
	}
	return 0, false
}
