package health

import (
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Every way of dying counts against the template on trial, once for each machine:
// a failed command, an unhealthy verdict, vanishing and falling back.

// FellBack reports whether a machine has left the template that foldout brought it to, for the one before.
func FellBack(v *view.View, m *state.Machine) bool {
	if m.Updated == nil || !m.Updated.FellBack {
		return false
	}
	if !m.Updated.InPool {
		return m.Updated.To == m.Set
	}
	pool := v.State.Deployment(m.Pool())
	return pool != nil && !pool.FleetLock()
}

// MarkFailed treats a fall back as a failed update, which is never sent again.
func MarkFailed(v *view.View, m *state.Machine) *events.Decision {
	if m.Op != nil || !FellBack(v, m) {
		return nil
	}
	u, t := m.Updated, m.Troubles()
	d := view.About(m, events.MarkFailed, events.Reason{Code: events.FellBack, Name: u.From, Events: view.Trail(m.Reported().Heard)})
	marked := t.Failed != ""
	if u.InPool {
		d.Deployment, d.Reason.Events, marked = m.Pool(), view.Trail(m.Node.Heard), t.Aim != ""
	}
	if marked {
		return nil
	}
	d.Set, d.Effect = u.To, &events.Effect{Message: "it fell back to " + u.From}
	return d
}

// JudgeLoss counts a machine that has vanished, unless that says nothing against its template.
func JudgeLoss(v *view.View, l *state.Ledger) *events.Decision {
	if len(l.Losses) == 0 {
		return nil
	}
	loss := l.Losses[0]
	d := &events.Decision{Kind: events.Excuse, Deployment: loss.Group, Set: loss.Set, Machine: l.Machine, Reason: events.Reason{Events: view.Trail(loss.Event)}}
	switch group, successor := v.State.Deployment(loss.Group), v.State.Machine(l.Machine); {
	case group == nil || !group.OnTrial(loss.Set):
		d.Reason.Code = events.NoLongerNeeded
	case loss.Deleted:
		d.Reason.Code = events.DeletedByOther
	case loss.Stage != nil && int(*loss.Stage) < group.Rollout.Stage:
		d.Reason.Code = events.StagePassed
	case loss.Reimaged && successor != nil && successor.Set == loss.Set:
		d.Reason.Code = events.NewUID
	default:
		d.Kind, d.Reason.Code, d.Reason.Count = events.CountFailure, events.Vanished, group.Rollout.Failures+1
	}
	return d
}

// CountFailure counts the next machine that has failed on the template on trial.
// Proven is how many serve on it.
func CountFailure(v *view.View, group *state.Deployment, proven int) *events.Decision {
	key, found := v.State.Members(group.Name).Failing.FirstIn(group.Current)
	if !found || group.Spec.Shadow {
		return nil
	}
	m := v.State.Machine(key.Machine)
	d := &events.Decision{Kind: events.CountFailure, Deployment: group.Name, Set: group.Current, Machine: m.Name}
	d.Reason = events.Reason{Code: events.Reported, Count: group.Rollout.Failures + 1}
	fellBack := FellBack(v, m) && m.Updated.To == group.Current
	if fellBack {
		d.Reason.Code, d.Reason.Name = events.FellBack, m.Updated.From
	} else if m.Unhealthy() {
		d.Reason.Code = events.FoundUnhealthy
	}
	switch {
	case group.OnTrial(group.Current):
		return d
	// A template on which nothing is left serving did not prove good after all.
	case fellBack && proven == 0 && group.Rollout.Finished != 0 && group.EarlierGood == m.Updated.From:
		d.Kind, d.Set, d.Reason.Count, d.Reason.Text = events.Reopen, group.EarlierGood, 0, group.Current
		return d
	}
	return nil
}
