package projections

import (
	"fmt"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A CheckStatus is a health check at one moment.
type CheckStatus struct {
	Subject
	ExpectedMachines int `json:"expectedMachines"`
	CurrentHealthy   int `json:"currentHealthy"`
	// Undecided machines are neither healthy nor unhealthy, and use up the limit too.
	Undecided    int `json:"undecided"`
	MaxUnhealthy int `json:"maxUnhealthy"`
	// AllowedRemediations is headroom, not a quota: at 0, repair may still go on.
	AllowedRemediations int         `json:"allowedRemediations"`
	Blocked             bool        `json:"blocked"`
	BlockedReason       events.Code `json:"blockedReason,omitempty"`
	BlockedSince        events.Time `json:"blockedSince,omitempty"`
	// Unhealthy and Repairing name the first few of their machines.
	Unhealthy       []string `json:"unhealthy"`
	Repairing       []string `json:"repairing"`
	RepairsInFlight int      `json:"repairsInFlight"`
	// Summary gives the numbers in words.
	Summary string `json:"summary"`
}

func checkStatus(s *state.State, c *state.Check, now events.Time) CheckStatus {
	h, coverage := s.Health(c), s.Coverage(c.Spec.Name)
	rules := s.Rules()
	if s.Position().Record == 0 {
		rules = events.RecordVersion // a state without history has no old words to keep
	}
	status := CheckStatus{
		Subject:          subjectOf(s, c.Spec.Name, c.Spec.Shadow, c.Outlook, now),
		ExpectedMachines: h.Expected, CurrentHealthy: h.Healthy, Undecided: h.NotHealthy() - h.Unhealthy,
		MaxUnhealthy: h.Limit, AllowedRemediations: h.Allowed(), Blocked: h.Blocked(),
		Unhealthy: ShortNames(&coverage.Unhealthy, listed), Repairing: ShortNames(&coverage.InFlight, listed),
		RepairsInFlight: h.InFlight, Summary: words.HealthUnder(rules, &h),
	}
	if status.Blocked && c.Wait != nil {
		status.BlockedReason, status.BlockedSince = c.Wait.Code, c.WaitingSince
		status.Summary += " since " + words.Moment(c.WaitingSince, now)
	}
	return status
}

func checkWarnings(s *state.State, c *state.Check) []string {
	h, spec := s.Health(c), c.Spec
	switch {
	case s.Fleet().InventoryOver(spec.Name) != nil:
	case h.Expected == 0:
		return []string{fmt.Sprintf("Health check %s matches no machine.", spec.Name)}
	case h.Limit == 0 && spec.MaxUnhealthy.IsPercent() && spec.UnhealthyRange == nil:
		return []string{fmt.Sprintf("Health check %s can never repair: maxUnhealthy %s of %s rounds down to 0.", spec.Name, spec.MaxUnhealthy, words.Count(h.Expected, "machine"))}
	}
	return nil
}
