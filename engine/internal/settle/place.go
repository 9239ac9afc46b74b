package settle

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A place is held until the machine serves again, or it is gone and its
// deployment has made up for it, or an operator says so. Otherwise a change that
// makes machines vanish would be given one after another.

// freesPlace reports whether m's command, ending with this outcome, gives its place back.
func freesPlace(v *view.View, m *state.Machine, outcome events.Outcome) bool {
	place, op := v.State.Ledger(m.Name).Place, m.Op
	switch {
	case place == nil:
		return false
	case outcome == events.Withdrawn || outcome == events.FailedNoEffect:
		return place.Command == op.ID
	case outcome == events.Abandoned:
		return op.Reason != events.Repair
	case m.Gone() && m.Host == nil && op.Overdue:
		// No deployment will make up for a bare node, so retiring it is how an operator
		// answers the alarm. A second loss in one rollout looks like the config's doing,
		// and where losses are not counted, any may be the second.
		pool, graves := v.State.Deployment(place.Pool), v.State.TombstonesOf("Node", m.Name)
		omitted := len(graves) > 0 && graves[len(graves)-1].Omitted
		return pool == nil || !omitted && pool.OnTrial(op.To) && pool.Rollout.Failures <= 1
	}
	return outcome == events.Done && op.Kind == events.UpdateMachine && m.Sound()
}

// Place frees the place under a name if its machine serves again, an operator
// has said so, or no spec is left that it could count against.
func Place(v *view.View, l *state.Ledger) *events.Decision {
	place := l.Place
	if place == nil {
		return nil
	}
	switch m := v.State.Machine(l.Machine); {
	case place.Released != nil:
		return free(l, givenUp(place.Released))
	case m != nil && v.State.Serves(m):
		return free(l, events.Reason{Code: events.Recovered})
	case v.State.Borrower(l.Machine) != nil:
	case m != nil && m.Excluded != nil && m.Op == nil:
		return free(l, events.Reason{Code: events.Excluded})
	case v.State.Deployment(place.Deployment) == nil && (m == nil && place.Unasked || v.State.Deployment(place.Pool) == nil && !countsElsewhere(v, l)):
		return free(l, events.Reason{Code: events.NoLongerNeeded})
	case m == nil || m.Op == nil:
		return alarmForPlace(v, l)
	}
	return nil
}

// countsElsewhere reports whether a place matters although no spec owns its machine.
func countsElsewhere(v *view.View, l *state.Ledger) bool {
	loan := l.Place.Command == "" && v.State.Fleet().MaxDisrupted > 0
	return !l.Place.Unasked && (loan || len(v.State.BudgetsOf(l.Machine)) > 0)
}

// alarmForPlace says, once, that a machine has not come back from a take. Those who
// wait for it then count it as a fault, and so keep no room from others.
func alarmForPlace(v *view.View, l *state.Ledger) *events.Decision {
	place := l.Place
	if !v.State.Contested() || place.Overdue || place.Unasked {
		return nil
	}
	group := cmp.Or(place.Deployment, place.Pool)
	timeout := v.CommandTimeout(&state.Operation{Deployment: group})
	if !v.Passed(place.Ended.Add(timeout)) {
		return nil
	}
	return &events.Decision{Kind: events.Alarm, Deployment: group, Machine: l.Machine, Reason: events.Reason{Code: events.Overdue, Since: place.Since, Timeout: timeout}}
}

// MadeUp frees the oldest place of a machine that is gone, once its deployment
// is short of fewer machines than it holds places for. Of 5 replicas, 2 have been
// deleted and 1 replacement serves: it is short of 1, so 1 of the 2 places is free.
// A host that was dead all along is not missing, and holds nothing up.
func MadeUp(v *view.View, d *state.Deployment) *events.Decision {
	members := v.State.Members(d.Name)
	oldest, missing := members.Missing.First()
	if !missing || oldest.Skip || d.InPlace() || members.Owing <= d.Replicas-(members.Size()-members.Unproven) {
		return nil
	}
	return free(v.State.Ledger(oldest.Machine), events.Reason{Code: events.MadeUp})
}

func free(l *state.Ledger, reason events.Reason) *events.Decision {
	place := l.Place
	return &events.Decision{Kind: events.FreePlace, Deployment: cmp.Or(place.Pool, place.Deployment), Machine: l.Machine, Command: place.Command, Reason: reason}
}
