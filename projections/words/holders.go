package words

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// phrases holds what one machine, and several, are doing in each phase. The
// verb takes how long that has lasted.
var phrases = map[events.Phase][2]string{
	events.PhaseOrdered:   {"was ordered %s ago and has not appeared", "were ordered %s ago and have not appeared"},
	events.PhaseStarting:  {"has not become ready in %s", "have not become ready in %s"},
	events.PhaseWarming:   {"has been ready for %s, which is not yet long enough", "have been ready for %s, which is not yet long enough"},
	events.PhaseServing:   {"has been serving for %s", "have been serving for %s"},
	events.PhaseNotReady:  {"has not been ready for %s", "have not been ready for %s"},
	events.PhaseCordoned:  {"has been cordoned for %s", "have been cordoned for %s"},
	events.PhaseUnhealthy: {"has been unhealthy for %s", "have been unhealthy for %s"},
	events.PhaseFailed:    {"failed %s ago", "failed %s ago"},
	events.PhaseUpdating:  {"has been updating for %s", "have been updating for %s"},
	events.PhaseRepairing: {"has been under repair for %s", "have been under repair for %s"},
	events.PhaseDeleting:  {"has been leaving for %s", "have been leaving for %s"},
	events.PhaseBorrowed:  {"has been borrowed for %s", "have been borrowed for %s"},
	events.PhaseExcluded:  {"has been excluded for %s", "have been excluded for %s"},
	events.PhaseGone:      {"was taken %s ago and is gone", "were taken %s ago and are gone"},
}

// untimed is for phases that have only just begun, or began at an unknown time.
var untimed = map[events.Phase]string{
	events.PhaseOrdered:   "ordered and not yet seen",
	events.PhaseStarting:  "starting",
	events.PhaseWarming:   "ready, but not yet for long enough",
	events.PhaseServing:   "serving",
	events.PhaseNotReady:  "not ready",
	events.PhaseCordoned:  "cordoned",
	events.PhaseUnhealthy: "unhealthy",
	events.PhaseFailed:    "in a failed state",
	events.PhaseUpdating:  "updating",
	events.PhaseRepairing: "under repair",
	events.PhaseDeleting:  "being deleted",
	events.PhaseBorrowed:  "borrowed",
	events.PhaseExcluded:  "excluded",
	events.PhaseGone:      "gone",
}

// Phase says what n machines are doing: "have not become ready in 14m".
func Phase(phase events.Phase, n int, since, now events.Time) string {
	forms, known := phrases[phase]
	if !known {
		return Pick(n, "is ", "are ") + string(phase)
	}
	if since == 0 || now.Sub(since) < events.Second {
		return Pick(n, "is ", "are ") + untimed[phase]
	}
	return fmt.Sprintf(Pick(n, forms[0], forms[1]), Span(now.Sub(since)))
}

// holders adds a sentence for each group of machines that hold the budget.
func (a *Account) holders(r *events.Reason, now events.Time) {
	for rest := slices.Clone(r.Holders); len(rest) > 0; {
		first := rest[0]
		var names []string
		var since events.Time
		var speaker events.Holder
		rest = slices.DeleteFunc(rest, func(h events.Holder) bool {
			if h.Phase != first.Phase || h.Set != first.Set || h.HeldBy != first.HeldBy || h.Request != first.Request || lost(h) != lost(first) {
				return false
			}
			names, since = append(names, h.Machine), max(since, h.Since)
			if speaker.Message == "" {
				speaker = h
			}
			return true
		})
		who := Count(len(names), "machine")
		if first.Set != "" {
			who += " of set " + Short(first.Set)
		}
		if first.HeldBy != "" {
			who += ", held by " + first.HeldBy + ","
		}
		doing := Phase(first.Phase, len(names), since, now)
		if lost(first) {
			doing = Pick(len(names), "is", "are") + " gone or unknown"
		}
		if first.Request != "" {
			doing += ", under request " + first.Request
		}
		a.Add("%s %s: %s.", who, doing, List(names, 0))
		if speaker.Message != "" {
			a.Add("The last word on %s%s.", Short(speaker.Machine), quoting(speaker.Message))
		}
	}
	if more := r.Holding - len(r.Holders); more > 0 {
		a.Add("%s not listed.", Count(more, "more machine")+Pick(more, " is", " are"))
	}
}

// lost reports whether a machine is gone, and no command took it.
func lost(h events.Holder) bool { return h.Phase == events.PhaseGone && h.Command == "" }

// Holders says what the machines that a reason names are doing.
func Holders(r *events.Reason, now events.Time) []string {
	var a Account
	a.holders(r, now)
	return a.Details
}

// release says which change in the holders would end the wait.
func (a *Account) release(r *events.Reason) {
	if len(r.Holders) == 0 {
		return
	}
	if i := slices.IndexFunc(r.Holders, func(h events.Holder) bool { return h.Deferred != "" }); i >= 0 {
		h := r.Holders[i]
		a.Add("The worker on %s has stopped, and another may not take over: %s. If that will not change, check what the first one did, then `foldout abandon %s`.",
			Short(h.Machine), Objection(h.Deferred), ID(h.Command))
		return
	}
	who := Pick(r.Holding, "it", "one of them")
	if id := r.Holders[0].Request; id != "" {
		a.Add("It moves on when %s is returned. `foldout why %s` says more.", who, id)
		return
	}
	switch first := r.Holders[0]; first.Phase {
	case events.PhaseGone:
		a.Add("%s", HeldPlace(first))
	case events.PhaseDeleting:
		a.Add("It moves on when %s is gone.", who)
	case events.PhaseStarting, events.PhaseOrdered, events.PhaseNotReady:
		a.Add("It moves on when %s becomes ready.", who)
	case events.PhaseWarming:
		a.Add("It moves on when %s has been ready for minReady.", who)
	case events.PhaseUpdating:
		a.Add("It moves on when %s finishes updating.", who)
	case events.PhaseFailed:
		a.Add("It moves on when %s recovers or is repaired, or when the change is rolled back.", who)
	case events.PhaseExcluded:
		a.Add("It moves on when %s is included again and serves.", who)
	case events.PhaseCordoned:
		a.Add("It moves on when %s is uncordoned.", who)
	default:
		a.Add("It moves on when %s serves again or is replaced.", who)
	}
}

// HeldPlace says what frees the place of a machine that was taken, and has failed or vanished.
func HeldPlace(h events.Holder) string {
	id := ID(h.Command)
	if lost(h) && h.Since == 0 {
		return fmt.Sprintf("%s counts as down until it is reported, or is taken off the budget's list.", Short(h.Machine))
	} else if id == "" {
		id = h.Machine
	}
	return fmt.Sprintf("%s keeps its place until it serves again or its deployment has replaced it. If neither will happen: `foldout abandon %s`.", Short(h.Machine), id)
}

// Culprits names the machines that held a rollout up when it was halted.
func Culprits(halt *events.Reason) []string {
	var sentences []string
	for _, h := range halt.Holders[:min(len(halt.Holders), 3)] {
		sentences = append(sentences, fmt.Sprintf("At the halt, %s was %s%s.", Short(h.Machine), untimed[h.Phase], quoting(h.Message)))
	}
	return sentences
}
