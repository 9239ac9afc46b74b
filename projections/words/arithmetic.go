package words

import (
	"fmt"

	"github.com/foldout-dev/foldout/events"
)

func floor(b *events.Budget) string {
	return fmt.Sprintf("the floor of %d (%s − %d unavailable)", b.Floor(), Count(b.Replicas, "replica"), b.Unavailable)
}

func ceiling(b *events.Budget) string {
	return fmt.Sprintf("the ceiling of %d (%s + %d surge)", b.Ceiling(), Count(b.Replicas, "replica"), b.Surge)
}

// Budget gives a deployment's arithmetic.
func Budget(b *events.Budget) string {
	return fmt.Sprintf("%d %s, against %s. %d %s, against %s.",
		b.Serving, Pick(b.Serving, "serves", "serve"), floor(b), b.Machines, Pick(b.Machines, "exists", "exist"), ceiling(b))
}

// Slots gives a pool's arithmetic.
func Slots(s *events.Slots) string {
	return fmt.Sprintf("limit %d − %d unavailable − %d failed on the target = %d", s.Limit, s.Unavailable, s.Failed, s.Room())
}

// Health gives a check's arithmetic: "limit 3, 2 unhealthy, 1 more allowed, not blocked".
func Health(h *events.HealthBudget) string { return HealthUnder(events.RecordVersion, h) }

// HealthUnder is Health for a history of some version of the rules. One of rules 1 keeps
// the words that it has always had, even where no healthy machine is left to fail.
func HealthUnder(rules int, h *events.HealthBudget) string {
	text := fmt.Sprintf("limit %d, %d unhealthy", h.Limit, h.NotHealthy())
	if h.Min > 0 {
		text = fmt.Sprintf("range %d to %d, %d unhealthy", h.Min, h.Limit, h.NotHealthy())
	}
	switch {
	case h.Blocked():
		return text + ", blocked"
	case h.Allowed() > 0:
		return text + fmt.Sprintf(", %d more allowed, not blocked", h.Allowed())
	case h.Healthy > 0 || rules < 2:
		return text + ", 0 more allowed, not blocked: repair goes on, but one more failure would stop it"
	case h.Expected == 0:
		return text + ", not blocked: it covers no machine"
	}
	return text + ", not blocked: none is healthy, and repair goes on"
}

// undecided explains why more machines count as unhealthy than were judged so, if they do.
func undecided(h *events.HealthBudget) string {
	n := h.NotHealthy() - h.Unhealthy
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d of those %s only undecided (starting, leaving, within a timeout or with no report on the node), which counts against the limit too.", n, Pick(n, "is", "are"))
}

// Symptom says what is wrong with a machine, from the grounds of a verdict.
func Symptom(code events.Code, r *events.Reason) string {
	switch code {
	case events.MarkedForRepair:
		return "it is marked for repair"
	case events.UnhealthyMachine:
		return fmt.Sprintf("it has reported %s for longer than %s", r.Text, Span(r.Timeout))
	case events.UnhealthyNode:
		return fmt.Sprintf("its node has reported %s for longer than %s", r.Text, Span(r.Timeout))
	case events.NodeDeleted:
		return "its node is gone"
	case events.NodeStartupTimeout:
		return "no node joined within " + Span(r.Timeout)
	case events.WithinTimeout:
		return fmt.Sprintf("it shows %s, but not yet for %s", r.Text, Span(r.Timeout))
	case events.NoNode:
		return "no report on its node has arrived"
	case events.Busy:
		return "it is being updated or deleted"
	case events.NotSelected:
		return "the check does not select it"
	case events.NoSymptoms:
		return "it shows no symptoms"
	default:
		return string(code)
	}
}
