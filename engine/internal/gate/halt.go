package gate

import (
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Halt stops a rollout whose new machines keep failing, or that has waited too
// long for them. Time that it spends behind a closed gate does not count.
func (r *Rollout) Halt() *events.Decision {
	stop, progress := r.Strategy.FailureStop, r.D.Rollout
	if stop == nil || r.D.Halt != nil || progress.Finished != 0 || r.D.Current == "" || r.D.Current == r.D.LastGood {
		return nil
	}
	reason := events.Reason{Name: r.D.Current}
	stalled := progress.Stalled != 0 && r.Progress() <= progress.Best
	switch limit := stop.Limit(r.Size + r.Members.Excluded.Len()); {
	case limit > 0 && progress.Failures >= limit:
		reason.Code, reason.Count, reason.Limit = events.TooManyFailures, progress.Failures, limit
	case stop.ProgressDeadline > 0 && stalled && r.Closed() == nil && r.Passed(progress.Stalled.Add(stop.ProgressDeadline)):
		reason.Code, reason.Timeout = events.DeadlinePassed, stop.ProgressDeadline
	default:
		return nil
	}
	back := ""
	if stop.Rollback && r.LastGood != r.D.Current && r.FoundOnTrial() == 0 {
		back = r.LastGood
	}
	return r.Decision(events.Halt, back, reason)
}

// FoundOnTrial returns how many hosts of an InPlace deployment were found on the template
// on trial and serve there, if those are most of its hosts, and else 0. The last good template
// is then only what some stragglers ran, and going back would move hosts that foldout never changed.
// It visits every host, so it is for the rare moments at which a rollout turns.
func (r *Rollout) FoundOnTrial() (found int) {
	set := r.D.Sets.Get(r.D.Current)
	if !r.D.InPlace() || set == nil || set.Decision != "" || set.Name == r.LastGood {
		return 0
	}
	for key := range r.Current.By[state.Serving].All() {
		if m := r.State.Machine(key.Machine); (m.Updated == nil || m.Updated.InPool) && !m.Successor {
			found++
		}
	}
	if 2*found <= r.Size {
		return 0
	}
	return found
}

// Wanted returns the set or config that the spec asks for, or "" if it has no set yet.
func (r *Rollout) Wanted() string {
	if set := r.MatchingSet(); set != nil {
		return set.Name
	}
	return r.D.Target
}

// WayBack returns what a rollback would aim at, if there is anything. Once the spec's
// template has finished its rollout, that is the one before, and the spec's is demoted.
func (r *Rollout) WayBack() (back string, demotes bool) {
	if r.Wanted() != r.LastGood {
		return r.LastGood, false
	}
	if r.D.Rollout.Finished == 0 || r.D.Current != r.LastGood {
		return "", false
	}
	return r.D.EarlierGood, r.D.EarlierGood != ""
}

// RollBack carries out an operator's rollback, in the way of a failure stop.
func (r *Rollout) RollBack() *events.Decision {
	asked := r.D.Rollback
	if asked == nil {
		return nil
	}
	back, demotes := r.WayBack()
	d := r.Decision(events.Halt, back, events.Reason{
		Code: events.RollbackAsked, Name: r.D.Current, By: asked.By, Text: view.Clip(asked.Text, view.NoteBytes), Since: asked.At, Events: view.Trail(asked.Event),
	})
	if demotes {
		d.Effect = &events.Effect{Demotes: true}
	}
	return d
}

// HaltWait returns the wait of a rollout that has been halted.
func (r *Rollout) HaltWait() *events.Reason {
	cause := r.D.Halt.Reason
	wait := &events.Reason{Code: cause.Code, Name: cause.Name, Count: cause.Count, Limit: cause.Limit, Timeout: cause.Timeout, By: cause.By}
	if r.D.Halt.Return != "" {
		wait.Code, wait.Text = events.RolledBack, string(cause.Code)
	}
	return wait
}

// ProgressClock returns how the clock of the progress deadline stands after a
// wait. It runs only during a wait on machines, and starts again with each new best.
func (r *Rollout) ProgressClock(wait *events.Reason) *events.Effect {
	switch was := r.D.Rollout; {
	case !wait.Stalled:
		return nil
	case was.Stalled != 0 && r.Progress() <= was.Best:
		return &events.Effect{Stalled: was.Stalled, Best: was.Best}
	}
	return &events.Effect{Stalled: r.Now, Best: r.Progress()}
}
