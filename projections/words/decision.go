package words

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// Decision explains a decision that was taken at the given time.
func Decision(d *events.Decision, at events.Time) Account {
	r := &d.Reason
	var a Account
	if d.Request != "" && d.Kind != events.Reject && d.Kind != events.Skip {
		return onRequest(d, at)
	}
	switch d.Kind {
	case events.CreateMachine, events.DeleteMachine, events.UpdateMachine, events.RepairMachine:
		a = Command(d)
		a.Summary = fmt.Sprintf("%s %s: %s.", verbs[d.Kind], Short(d.Machine), a.Summary)
	case events.Wait:
		if a = Wait(cmp.Or(d.Check, d.Deployment), r, at); r.Machine != "" {
			counts := *r
			counts.Holders, counts.Holding = nil, 0 // those are the rollout's own
			a.Details = append(Refusal(&counts, at).Details, a.Details...)
		}
	case events.Advise:
		a.say("In charge of %s, foldout would %s.", Short(cmp.Or(d.Check, d.Deployment)), Advice(d.Advice))
	case events.Reject:
		a.say("Rejected %s: %s.", declined(d), r.Text)
	case events.Skip:
		a.say("Skipped %s: %s.", declined(d), r.Text)
	default:
		a.Summary = cmp.Or(onGates(d, at), onHosts(d), onMachine(d, at), onEvidence(d), onRollout(d), string(d.Kind)+": "+string(r.Code)) + "."
		a.holders(r, at)
	}
	return a
}

var verbs = map[events.DecisionKind]string{
	events.CreateMachine: "Create", events.DeleteMachine: "Delete", events.UpdateMachine: "Update", events.RepairMachine: "Repair",
}

var nouns = map[events.DecisionKind]string{
	events.CreateMachine: "creation", events.DeleteMachine: "deletion", events.UpdateMachine: "update", events.RepairMachine: "repair",
}

// Work names what a command asks for: "deletion".
func Work(kind events.DecisionKind) string { return cmp.Or(nouns[kind], string(kind)) }

func declined(d *events.Decision) string {
	if d.Reason.Code == events.Malformed {
		return fmt.Sprintf("message %v", d.Event)
	}
	subject := cmp.Or(d.Machine, d.Check, d.Deployment, d.Request)
	return fmt.Sprintf("event %v%s", d.Event, aside(strings.TrimSpace(d.Reason.Name+" "+subject)))
}

// Advice says what foldout would do: "create 2 machines and delete m-1".
func Advice(a *events.Advice) string {
	if a == nil {
		return "do nothing"
	}
	var steps []string
	if a.NewSet != nil {
		steps = append(steps, "make a new set, because "+NewSet(a.NewSet))
	}
	if a.Create > 0 {
		steps = append(steps, "create "+Count(a.Create, "machine"))
	}
	for i, names := range [][]string{a.Delete, a.Update, a.Repair} {
		if len(names) > 0 {
			steps = append(steps, []string{"delete ", "update ", "repair "}[i]+List(names, 0))
		}
	}
	if a.More {
		steps = append(steps, "more besides")
	}
	return strings.Join(steps, "; ")
}

// NewSet says why a set was made.
func NewSet(r *events.Reason) string {
	switch {
	case r.Code == events.NoSets:
		return "no sets exist"
	case r.Code == events.TemplateChanged:
		return fmt.Sprintf("the template differs from that of %s (%s)", Short(r.Name), diffText(r.Diff))
	case r.Since == 0:
		return "a restart was asked for"
	}
	return fmt.Sprintf("rolloutAfter (%s) has passed, and %s is older", Moment(r.Since, 0), Short(r.Name))
}

func onRollout(d *events.Decision) string {
	r, name, set := &d.Reason, Short(cmp.Or(d.Check, d.Deployment)), Short(d.Set)
	switch d.Kind {
	case events.CreateSet:
		return fmt.Sprintf("New set %s: %s", set, NewSet(r))
	case events.UseSet:
		return useSet(name, set, r)
	case events.RetireSet:
		return fmt.Sprintf("Set %s is empty, and kept only for going back", set)
	case events.DeleteSet:
		return fmt.Sprintf("Delete set %s: it is the oldest of the empty ones", set)
	case events.StartSoak:
		return fmt.Sprintf("Stage %d of %s has %d serving; its soak of %s begins", r.Stage, name, r.Count, Span(r.Timeout))
	case events.StopSoak:
		return fmt.Sprintf("Stage %d of %s fell to %d of %d serving; its soak starts again", r.Stage, name, r.Count, r.Limit)
	case events.PassStage:
		if r.Text != "" {
			return fmt.Sprintf("Stage %d of %s was promoted%s", r.Stage, name, by(r.By))
		}
		return fmt.Sprintf("Stage %d of %s has held up for %s", r.Stage, name, Span(r.Timeout))
	case events.Halt:
		if r.Code == events.RollbackAsked && set != "" {
			return fmt.Sprintf("Roll %s back to %s, as asked%s%s", name, set, by(r.By), quoting(r.Text))
		}
		if set != "" {
			return fmt.Sprintf("Halt %s and return to %s: %s", name, set, halt(r.Code, r))
		}
		return fmt.Sprintf("Halt %s: %s", name, halt(r.Code, r))
	case events.Finish:
		return fmt.Sprintf("%s has finished its rollout to %s", name, set)
	case events.Resize:
		return fmt.Sprintf("%s keeps the machines that it finds, so its size is %s", name, Count(d.Number, "machine"))
	case events.Reopen:
		return fmt.Sprintf("Nothing of %s serves on %s any more, so %s is its last good template again", name, Short(r.Text), set)
	case events.EndWait:
		return name + " has nothing left to wait for"
	case events.Forget:
		return "Forget " + Count(r.Count, "tombstone")
	case events.LearnTimeZone:
		return "Take down the offsets of time zone " + r.Name
	default:
		return ""
	}
}

func useSet(name, set string, r *events.Reason) string {
	switch {
	case set == "":
		return fmt.Sprintf("No set of %s fits its spec", name)
	case r.Code == events.RolledBack:
		return fmt.Sprintf("%s returns to its last good set, %s%s", name, set, aside(diffText(r.Diff)))
	}
	return fmt.Sprintf("Set %s fits the spec of %s and becomes current%s", set, name, aside(diffText(r.Diff)))
}

func onMachine(d *events.Decision, at events.Time) string {
	r, m := &d.Reason, Short(d.Machine)
	work := Work(events.DecisionKind(r.Name))
	switch d.Kind {
	case events.Settle:
		return fmt.Sprintf("The %s of %s %s", work, m, settled(d))
	case events.WithdrawCommand:
		return fmt.Sprintf("Withdraw the %s of %s, which no worker has started: %s", work, m, withdrawn(r)+aside(Short(r.Owner)))
	case events.Alarm:
		if d.Command == "" {
			return fmt.Sprintf("%s is not back %s after its take ended. It keeps its place, and those who wait for that keep no room from others", m, Span(r.Timeout))
		}
		return fmt.Sprintf("The %s of %s has been open for %s. It keeps its budget until it is answered or abandoned", work, m, Span(r.Timeout))
	case events.Judge:
		return fmt.Sprintf("%s finds %s %s: %s", Short(d.Check), m, strings.ToLower(string(d.Verdict)), Symptom(r.Code, r))
	case events.MarkAvailable:
		return fmt.Sprintf("%s is available: it has been ready for %s", m, Span(r.Timeout))
	case events.Postpone:
		if r.Code == events.ReplaceInstead {
			return fmt.Sprintf("%s leaves %s to the check that replaces it", Short(d.Check), m)
		}
		if r.Code == events.RebootFirst {
			return fmt.Sprintf("%s waits to see whether a command mends %s", Short(d.Check), m)
		}
		if d.Backoff == 0 {
			return fmt.Sprintf("Stop repairing %s: it still fails after %s", m, Count(r.Count, "repair"))
		}
		return fmt.Sprintf("%s fails again after %s; the next waits until %s", m, Count(r.Count, "repair"), Moment(at.Add(d.Backoff), at))
	case events.Retry:
		return m + " may be tried again"
	case events.EndHold:
		return fmt.Sprintf("The hold%s on %s has run out", by(r.By), m)
	case events.AcceptRemoval:
		if r.Code == events.Surplus {
			return fmt.Sprintf("%s is to be removed; it is surplus, so replicas stay at %d", m, d.Number)
		}
		return fmt.Sprintf("%s is to be removed, and replicas fall to %d", m, d.Number)
	default:
		return ""
	}
}

func settled(d *events.Decision) string {
	r := &d.Reason
	switch d.Outcome {
	case events.Done:
		return "is done"
	case events.FailedNoEffect:
		return fmt.Sprintf("failed with no effect, so its budget returns and it backs off for %s%s", Span(d.Backoff), quoting(r.Text))
	case events.Failed:
		return "failed part-way, so the machine counts as down" + quoting(r.Text)
	case events.Withdrawn:
		return "was not run, so its budget returns"
	case events.Abandoned:
		if d.Effect != nil && d.Effect.Rests {
			return "was given up" + by(r.By) + ", which frees its FleetLock slot" + quoting(r.Text)
		}
		return "was abandoned" + by(r.By) + quoting(r.Text)
	case events.Superseded:
		if r.Code == events.Observed {
			return "is over, because the machine is gone"
		}
		if r.Code == events.Repair {
			return "is cut short for a repair"
		}
		if r.Code == events.NewUID {
			return "is over, because another machine has taken its name"
		}
		if r.Code == events.Rescue {
			return "has left it down, and gives way to the way back"
		}
		return "is cut short for a scale-down"
	default:
		return "ended as " + string(d.Outcome)
	}
}

func withdrawn(r *events.Reason) string {
	switch r.Code {
	case events.AtFloor:
		return "other machines have failed since, and this one is needed"
	case events.Recovered:
		return "the machine has recovered"
	case events.Held:
		return "the machine is held" + by(r.By)
	case events.Excluded:
		return "the machine is excluded" + by(r.By)
	case events.NeverReplaced:
		return "its deployment is InPlace, and neither creates nor deletes"
	case events.MembersDown:
		return "the host is down, and is updated when it returns"
	case events.NewNotServing:
		return "too many machines on the new template do not serve"
	case events.NoLongerNeeded, events.ScaleDown:
		return "the spec has stopped calling for it"
	case events.NoRoom:
		return "other nodes have become unavailable since, and no slot is left"
	case events.OverBudget, events.GroupsDown, events.Unlabelled:
		return "a budget would not allow it now"
	case events.FleetCap:
		return "the fleet's cap has been used up since"
	case events.TooManyUnhealthy, events.TooFewUnhealthy, events.RepairsInFlight, events.ZoneSilent:
		return "its check would not allow the repair now (" + string(r.Code) + ")"
	case events.Vanished:
		return "its node has vanished"
	case events.Frozen:
		return "a freeze is in force"
	case events.Shadowed:
		return "another controller is in charge of the machine"
	case events.InventoryOpen, events.PartialView, events.UnknownSet:
		return "not all machines are known"
	default:
		return stopped(r.Code)
	}
}

// Objection says in a clause why a command may not start.
func Objection(code events.Code) string { return withdrawn(&events.Reason{Code: code}) }

// stopped says in a clause why a rollout is not going on.
func stopped(code events.Code) string {
	switch code {
	case events.Paused:
		return "the rollout is paused"
	case events.TooManyFailures, events.DeadlinePassed, events.RollbackAsked:
		return "the rollout is halted"
	case events.AwaitingOther:
		return "the rollout waits for another deployment"
	case events.GateClosed:
		return "a gate is closed"
	case events.WindowClosed, events.UnknownTimeZone:
		return "the maintenance window is closed"
	case events.StageFilling:
		return "the stage allows no more on the new template"
	case events.NewNotServing:
		return "no machine of the new set serves yet"
	default:
		return "the rollout is stopped (" + string(code) + ")"
	}
}
