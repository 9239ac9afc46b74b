package state

import "github.com/foldout-dev/foldout/events"

// Budget resolves a deployment's amounts and counts its machines. With 10
// replicas, 25% is a surge of 3 and an unavailable of 2. If both come to 0
// nothing could move, so 1 may be unavailable.
func (s *State) Budget(d *Deployment) events.Budget {
	b, members := events.Budget{Replicas: d.Replicas}, s.Members(d.Name)
	for _, set := range members.Sets {
		b.Machines += set.Total()
		b.Leaving += set.Total() - set.Size()
		b.Serving += set.By[Serving].Len()
		if set.Name == d.Current {
			b.Current, b.CurrentServing = set.Size(), set.By[Serving].Len()
		} else {
			b.Old += set.Size()
		}
	}
	strategy, surge := &d.Spec.Strategy, 1
	// A host that went during its update still counts, or the floor would sink with each one.
	if d.InPlace() {
		b.Replicas, surge = b.Machines+members.Missing.Len(), 0
	}
	if strategy.Type != events.OnDelete {
		b.Surge, b.Unavailable = strategy.MaxSurge.RoundUp(b.Replicas, surge), strategy.MaxUnavailable.RoundDown(b.Replicas, 0)
		if b.Surge == 0 {
			b.Unavailable = max(b.Unavailable, 1)
		}
		b.Unavailable = min(b.Unavailable, b.Replicas)
	}
	return b
}

// Slots resolves a pool's limit, which is at least 1, and counts its members.
// One that has vanished and still holds its slot counts as unavailable.
func (s *State) Slots(d *Deployment) events.Slots {
	members := s.Members(d.Name)
	nodes := members.Nodes()
	slots := nodes.Slots
	slots.Machines += nodes.Missing.Len()
	slots.Unavailable += nodes.Missing.Len()
	if aimed := members.missingByAim[d.Current]; aimed != nil {
		slots.Aimed += *aimed
	}
	slots.Limit = max(d.Spec.Strategy.MaxUnavailable.RoundDown(slots.Machines, 1), 1)
	return slots
}

// Health resolves a check's limit and counts its verdicts. Of 8 machines, 40%
// is a limit of 3: with 6 healthy, 1 more may fail; with 4, repair is blocked.
func (s *State) Health(c *Check) events.HealthBudget {
	coverage := s.Coverage(c.Spec.Name)
	h := events.HealthBudget{
		Expected: coverage.expected, Healthy: coverage.healthy,
		Unhealthy: coverage.Unhealthy.Len(), InFlight: coverage.InFlight.Len(),
		Limit: c.Spec.MaxUnhealthy.RoundDown(coverage.expected, coverage.expected),
	}
	if r := c.Spec.UnhealthyRange; r != nil {
		h.Min, h.Limit = r.Min, r.Max
	}
	return h
}
