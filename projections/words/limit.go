package words

import (
	"fmt"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// forBudget is for a rollout or a health check that a budget or a line refuses. Which of
// the budget's limits binds may have changed since the wait began, so it names none.
func (w *waiting) forBudget() bool {
	if w.Machine == "" {
		return false
	}
	if w.Health != nil {
		w.say("%s is not repairing: %s.", w.name, Obstacle(w.Reason))
	} else {
		w.because("%s", Obstacle(w.Reason))
	}
	return true
}

// Obstacle says in a clause what keeps a machine from being taken or lent.
func Obstacle(r *events.Reason) string {
	m, owner := Short(r.Machine), Short(r.Owner)
	switch r.Code {
	case events.OverBudget:
		if r.Name == "quorumLost" {
			return fmt.Sprintf("budget %s has lost its quorum%s, so %s is not deleted", owner, within(r.Text), m)
		}
		return fmt.Sprintf("budget %s has no room%s for %s", owner, within(r.Text), m)
	case events.GroupsDown:
		return fmt.Sprintf("budget %s has no room for the %s of %s", owner, r.Text, m)
	case events.Unlabelled:
		return fmt.Sprintf("%s has no label %q, which budget %s goes by", m, r.Text, owner)
	case events.AtFloor:
		return fmt.Sprintf("%s cannot spare %s", owner, m)
	case events.NoRoom:
		return fmt.Sprintf("pool %s has no slot for %s", owner, m)
	case events.FleetCap:
		return fmt.Sprintf("the fleet's cap of %s at once has no place for %s", Count(r.Limit, "machine"), m)
	case events.Held:
		return m + " is held" + by(r.By)
	case events.Borrowed:
		return fmt.Sprintf("%s is borrowed by request %s", m, r.Name)
	case events.Reserved:
		return fmt.Sprintf("%s is ahead in line for %s", r.By, m)
	case events.Busy:
		return m + " is being updated, repaired or removed"
	case events.Frozen:
		if owner == "" {
			return "the fleet is frozen"
		}
		return fmt.Sprintf("%s belongs to %s, which is frozen", m, owner)
	case events.Shadowed:
		return fmt.Sprintf("%s belongs to %s, which another controller is in charge of", m, owner)
	default:
		return "an inventory is open, or a set is not fully reported, so not all machines are known"
	}
}

func within(group string) string {
	if group == "" {
		return ""
	}
	return " in " + group
}

// Refusal explains an obstacle in full: its arithmetic, who uses the limit, and
// what would free it. The numbers and holders must be of one moment.
func Refusal(r *events.Reason, now events.Time) (a Account) {
	a.say("%s.", Obstacle(r))
	switch {
	case r.By != "" && r.Code != events.Held && r.Code != events.Reserved:
		a.Add("What room there is, is kept for %s, which is first in line.", r.By)
	case r.Code == events.OverBudget && r.Name == "maxTaken":
		a.Add("maxTaken allows %d to be taken, and %d %s.", r.Limit, r.Count, Pick(r.Count, "is", "are"))
	case r.Code == events.OverBudget:
		a.Add("%s allows %d to be down, and %d %s.", strings.TrimSuffix(r.Name, "Lost"), max(r.Limit, 0), r.Count, Pick(r.Count, "is", "are"))
	case r.Code == events.GroupsDown:
		a.Add("maxGroupsDown allows %s of %s to have a machine down, and %d %s.", Count(r.Limit, "value"), r.Text, r.Count, Pick(r.Count, "has", "have"))
	case r.Code == events.AtFloor:
		a.Add("%d must still serve, and %d %s.", r.Limit, r.Count, Pick(r.Count, "does", "do"))
	case r.Code == events.NoRoom:
		a.Add("It has %s, and %d %s in use.", Count(r.Limit, "slot"), r.Count, Pick(r.Count, "is", "are"))
	}
	a.Details = append(a.Details, Users(r, now)...)
	return a
}

// Users says who uses the limit that refused, and what would free it.
func Users(r *events.Reason, now events.Time) []string {
	var a Account
	a.holders(r, now)
	switch r.Code {
	case events.Unlabelled:
		a.Add("Report that label on the machine or its node, or narrow the budget.")
	case events.Held:
		a.Add("`foldout release %s` ends the hold.", Short(r.Machine))
	case events.Reserved:
		a.Add("`foldout why %s` says what that waits for.", r.By)
	default:
		a.release(r)
	}
	return a.Details
}

// Limits gives a budget's limits as its spec does: "maxDown 2 per rack, maxGroupsDown 1".
func Limits(spec *events.BudgetSpec) string {
	var parts []string
	add := func(name string, a events.Amount) {
		if a != "" {
			parts = append(parts, name+" "+string(a))
		}
	}
	add("maxDown", spec.MaxDown)
	if add("minUp", spec.MinUp); spec.Quorum {
		parts = append(parts, "quorum")
	}
	if add("maxTaken", spec.MaxTaken); spec.Per != "" && len(parts) > 0 {
		parts[len(parts)-1] += " per " + spec.Per
	}
	if add("maxGroupsDown", spec.MaxGroupsDown); len(parts) == 1 && spec.MaxGroupsDown != "" {
		parts[0] += " by " + spec.Per
	}
	return strings.Join(parts, ", ")
}

// onRequest explains a decision on a request.
func onRequest(d *events.Decision, at events.Time) (a Account) {
	r, machines := &d.Reason, List(d.Machines, 0)
	switch {
	case d.Kind == events.Wait:
		a = Refusal(r, at)
		a.Summary = fmt.Sprintf("Request %s is waiting: %s", d.Request, a.Summary)
	case d.Kind == events.Grant:
		a.say("Lend %s%s: every limit allows request %s, which waited %s.", machines, to(r.By), d.Request, Span(at.Sub(r.Since)))
	case d.Kind == events.Alarm:
		a.say("Request %s%s has had its machines for %s, as long as it expected to. They stay borrowed until `foldout return %s`.", d.Request, by(r.By), Span(r.Timeout), d.Request)
	case r.Code == events.Returned && r.Text != "":
		a.say("Request %s returned %s as failed after %s%s. Each counts as down until it is reported ready.", d.Request, machines, Span(at.Sub(r.Since)), aside(strings.TrimSpace(by(r.By))))
	case r.Code == events.Returned:
		a.say("Request %s returned %s after %s%s.", d.Request, machines, Span(at.Sub(r.Since)), aside(strings.TrimSpace(by(r.By))))
	case r.Code == events.Cancelled:
		a.say("Request %s was cancelled%s while it waited.", d.Request, by(r.By))
	case r.Code == events.Vanished:
		a.say("Request %s has ended without a grant: %s is gone.", d.Request, Short(r.Machine))
	default:
		a.say("Request %s has ended without a grant: it would wait only until %s.", d.Request, Moment(r.Until, at))
	}
	return a
}

func to(who string) string {
	if who == "" {
		return ""
	}
	return " to " + who
}
