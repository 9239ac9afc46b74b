package audit

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A membership is how one deployment or pool counts a machine. The zero membership is no member.
type membership struct {
	group string
	pool  bool
	// exists is as reported, and joined as for a machine.
	exists, joined bool
	// working means that it would be available if no command had started on it.
	working bool
	// taken means that a started command or a loan keeps it out of service.
	taken bool
	// ordered holds from the command on. Leaving and updating hold from its start, or else from the report.
	ordered, leaving, updating bool
	// sick means that it is known to be faulty, even if it is ready.
	sick bool
	// excluded means that the limits of its deployment or pool leave it out.
	excluded bool
}

// counted reports whether the machine counts against the ceiling.
func (v membership) counted() bool { return v.exists || v.ordered }

// available reports whether the machine counts toward the floor.
func (v membership) available() bool { return v.working && !v.taken }

// A census counts the members of one deployment or pool.
type census struct {
	machines, available, counted, staying, joined int
	// excluded are among the machines, and excludedAvailable among the available.
	excluded, excludedAvailable int
}

// add counts a member in, or with a sign of -1 out.
func (c *census) add(v membership, sign int) {
	count := func(n *int, holds bool) {
		if holds {
			*n += sign
		}
	}
	count(&c.machines, v.exists)
	count(&c.available, v.available())
	count(&c.counted, v.counted())
	count(&c.staying, v.counted() && !v.leaving)
	count(&c.excluded, v.exists && v.excluded)
	count(&c.excludedAvailable, v.available() && v.excluded)
	count(&c.joined, v.exists && v.joined)
}

// limits are those that a spec declares. Either may be nil.
type limits struct{ floor, ceiling *int }

func limitsOf(d *state.Deployment, c census) limits {
	if d == nil {
		return limits{}
	}
	strategy := &d.Spec.Strategy
	switch {
	case d.Pool || strategy.Type == events.InPlace:
		// An excluded machine that is up makes no room for a take, so it raises the floor.
		members := c.machines - c.excluded
		return limits{floor: new(max(members-max(strategy.MaxUnavailable.RoundDown(members, 1), 1), 0) + c.excludedAvailable)}
	case strategy.Type == events.OnDelete:
		return limits{ceiling: new(d.Replicas)}
	}
	surge, unavailable := strategy.MaxSurge.RoundUp(d.Replicas, 1), strategy.MaxUnavailable.RoundDown(d.Replicas, 0)
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return limits{new(max(d.Replicas-unavailable, 0)), new(d.Replicas + surge)}
}

// forOthers returns the limits that bind a pool or a borrower that takes a deployment's
// machine. They cannot create one first, so they may always have one at a time.
func (l limits) forOthers(d *state.Deployment) limits {
	if d == nil || d.Pool {
		return l
	}
	floor := max(d.Replicas-1, 0)
	if l.floor != nil {
		floor = min(floor, *l.floor)
	}
	return limits{floor: &floor}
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
