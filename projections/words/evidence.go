package words

import (
	"fmt"

	"github.com/foldout-dev/foldout/events"
)

// onEvidence explains the decisions on claims, failures and places.
func onEvidence(d *events.Decision) string {
	r, m, set := &d.Reason, Short(d.Machine), Short(d.Set)
	switch work := Work(events.DecisionKind(r.Name)); d.Kind {
	case events.Start:
		return fmt.Sprintf("The %s of %s may start", work, m)
	case events.Defer:
		return fmt.Sprintf("The %s of %s may not start for now: %s", work, m, Objection(r.Code))
	case events.MarkFailed:
		return fmt.Sprintf("%s has fallen back from %s to %s, so its update has failed and is not sent again", m, set, Short(r.Name))
	case events.CountFailure:
		return fmt.Sprintf("%s is failure %d of %s: %s", m, r.Count, set, evidence(r))
	case events.Excuse:
		return fmt.Sprintf("%s has vanished, which does not count against %s: %s", m, set, evidence(r))
	case events.FreePlace:
		return fmt.Sprintf("The place that %s held is free: %s", m, evidence(r))
	default:
		return ""
	}
}

func evidence(r *events.Reason) string {
	switch r.Code {
	case events.Reported:
		return "its command failed"
	case events.FoundUnhealthy:
		return "it was found unhealthy"
	case events.Vanished:
		return "it vanished unasked"
	case events.FellBack:
		return "it fell back to " + Short(r.Name)
	case events.DeletedByOther:
		return "someone else was deleting it"
	case events.StagePassed:
		return "its stage had passed"
	case events.NewUID:
		return "it is back on that template, under a new uid"
	case events.DownTooLong:
		return "it has stayed down on it"
	case events.Excluded:
		return "it is excluded"
	case events.Recovered:
		return "it serves again"
	case events.MadeUp:
		return "it is gone, and its deployment is not short of it"
	case events.GivenUp:
		return "its command was abandoned" + by(r.By) + quoting(r.Text)
	default:
		return "the spec has moved on"
	}
}
