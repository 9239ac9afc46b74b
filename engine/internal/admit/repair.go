package admit

import "github.com/foldout-dev/foldout/events"

// A Check is a health check's limits on repair.
type Check struct {
	Health events.HealthBudget
	// OthersRepairs counts its machines that another check or controller is
	// repairing. MaxInFlight bounds those and its own.
	OthersRepairs int
	MaxInFlight   events.Amount
	// Zone is the machine's, if the check watches zones. Silent of the ZoneSize
	// machines there have stopped answering.
	Zone             string
	Silent, ZoneSize int
}

// Blocked returns what stops all of the check's repairs, whatever the machine.
func (c *Check) Blocked() events.Code {
	switch h := c.Health; {
	case h.NotHealthy() > h.Limit:
		return events.TooManyUnhealthy
	case h.NotHealthy() < h.Min:
		return events.TooFewUnhealthy
	}
	return ""
}

func (c *Check) admit(t Take) Refusal {
	if c == nil {
		return Refusal{}
	}
	if code := c.Blocked(); code != "" {
		return Refusal{Code: code}
	}
	if count, limit := repairsInFlight(t, c.Health.InFlight, c.OthersRepairs, c.MaxInFlight, c.Health.Expected); count >= limit {
		return Refusal{Code: events.RepairsInFlight, Count: count, Limit: limit}
	}
	// When most of a zone falls silent together, the network is the likely fault:
	// 3 of 5 is a partition, and 2 of 4 is not.
	if c.Silent > 1 && 2*c.Silent > c.ZoneSize {
		return Refusal{Code: events.ZoneSilent, Name: c.Zone, Count: c.Silent, Limit: c.ZoneSize}
	}
	return Refusal{}
}

// repairsInFlight returns the repairs that count against a bound, and the bound.
// A machine that someone else has begun on adds nothing to their number, so for
// it only foldout's own count. Otherwise two such machines, left behind by a
// controller that has stopped, would each wait for the other.
func repairsInFlight(t Take, own, others int, most events.Amount, of int) (count, limit int) {
	if count = own; !t.Repairing {
		count += others
	}
	return count, most.RoundUp(of, count+1)
}
