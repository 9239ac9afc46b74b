package words

import (
	"fmt"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// onHosts explains the decisions on exclusions, checkpoints and an operator's haste.
func onHosts(d *events.Decision) string {
	r, m, name := &d.Reason, Short(d.Machine), Short(d.Deployment)
	switch work := Work(events.DecisionKind(r.Name)); {
	case d.Kind == events.ExcludeMachine && r.Code == events.ExcludeInstead:
		return fmt.Sprintf("Exclude %s: repair has not helped, and it cannot be replaced (%d of at most %d excluded)", m, r.Count, r.Limit)
	case d.Kind == events.ExcludeMachine:
		return fmt.Sprintf("Exclude %s: it has been down for %s (%d of at most %d excluded)%s", m, Span(r.Timeout), r.Count, r.Limit, quoting(r.Text))
	case d.Kind == events.IncludeMachine && r.Code == events.Rescue:
		return fmt.Sprintf("Include %s again: it is down on %s, which %s no longer wants", m, Short(r.Name), name)
	case d.Kind == events.IncludeMachine && r.Code == events.NoLongerNeeded:
		return fmt.Sprintf("Include %s again: %s replaces its machines now, and excludes none", m, name)
	case d.Kind == events.SpareMachine:
		return fmt.Sprintf("%s stays after all: %s is InPlace now, and deletes no machine", m, name)
	case d.Kind == events.IncludeMachine:
		return fmt.Sprintf("Include %s again: it serves", m)
	case d.Kind == events.PassCheckpoint:
		return fmt.Sprintf("The %s of %s passes its checkpoint", work, m)
	case d.Kind == events.FailCheckpoint:
		return fmt.Sprintf("The %s of %s is stopped at its checkpoint: %s", work, m, withdrawn(r)+aside(Short(r.Owner)))
	case d.Kind == events.EndExpedite:
		return fmt.Sprintf("%s was expedited%s, and that has run out: all its gates apply again", name, by(r.By))
	case d.Kind == events.Reopen && r.Code == events.Adopted:
		return fmt.Sprintf("%s starts from %s, which %s, so that is its last good template", name, Short(d.Set), Count(r.Count, "host")+Pick(r.Count, " runs", " run"))
	case d.Kind == events.Postpone && r.Code == events.ExcludeInstead:
		return fmt.Sprintf("%s gives up on %s after %s", Short(d.Check), m, Count(r.Count, "repair"))
	case d.Kind == events.Finish && r.Holding > 0:
		done := 0
		if r.Budget != nil {
			done = r.Budget.Current
		} else if r.Slots != nil {
			done = r.Slots.Machines
		}
		return fmt.Sprintf("%s has finished its rollout to %s: %s", name, Short(d.Set), Share(done, done, r.Holding))
	}
	return ""
}

// Share gives "398 of 400, 2 excluded", where 398 of the 398 that count are done.
func Share(done, counted, excluded int) string {
	return fmt.Sprintf("%d of %d, %d excluded", done, counted+excluded, excluded)
}

// Skipped lists what an Expedite sets aside.
func Skipped(skip []events.Skippable) string {
	names := make([]string, len(skip))
	for i, what := range skip {
		names[i] = string(what)
	}
	return strings.Join(names, ", ")
}

// forHosts is for the waits of what cannot be replaced.
func (w *waiting) forHosts() bool {
	switch w.Code {
	case events.MembersDown:
		w.because("%s down, and %s updated when %s", Count(w.Count, "host")+Pick(w.Count, " that is left is", " that are left are"), Pick(w.Count, "is", "are"), Pick(w.Count, "it returns", "they return"))
	case events.EmptyStage:
		w.because("the selector of stage %d matches no machine", w.Stage)
		w.advise("Correct the selector, or pass over the stage with `foldout promote %s --confirm`.", "Correct the selector.")
		return true
	case events.NeverReplaced:
		w.say("%s is not repairing: the machine belongs to %s, which is InPlace and never deletes one.", w.name, Short(w.Owner))
		w.Add("With `repair: Command` the check sends RepairMachine instead.")
	case events.ExcludeInstead:
		w.say("%s is not repairing: the machine still fails after %s, and cannot be replaced.", w.name, Count(w.Limit, "repair"))
		w.Add("It is excluded by itself only within maxExcluded, and on a new template only with a failureStop.")
	default:
		return false
	}
	w.holders(w.Reason, w.now)
	return true
}

// steering is Gist for the events that only hosts and their rollouts have.
func steering(event events.Event) string {
	switch name := Short(event.About()); e := event.(type) {
	case *events.Exclude:
		return "Exclude " + name + quoting(e.Note)
	case *events.Rollback:
		return "Roll back " + name + quoting(e.Note)
	case *events.Expedite:
		if e.Cancel {
			return "Stop expediting " + name
		}
		return fmt.Sprintf("Expedite %s, skipping %s until %s%s", name, Skipped(e.Skip), Moment(e.Until, 0), quoting(e.Note))
	case *events.Label:
		text := strings.TrimSpace("Label " + name + " " + Template(e.Labels))
		if len(e.Remove) > 0 {
			text += ", removing " + strings.Join(e.Remove, ", ")
		}
		return text
	}
	return strings.TrimSpace(events.KindOf(event) + " " + Short(event.About()))
}
