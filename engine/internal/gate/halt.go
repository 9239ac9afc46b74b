package gate

import "github.com/foldout-dev/foldout/events"

// Halt stops a rollout whose new machines keep failing, or that has waited too
// long for them. Time that it spends behind a closed gate does not count.
func (r *Rollout) Halt() *events.Decision {
	stop, progress := r.Strategy.FailureStop, r.D.Rollout
	if stop == nil || r.D.Halt != nil || progress.Finished != 0 || r.D.Current == "" || r.D.Current == r.D.LastGood {
		return nil
	}
	reason := events.Reason{Name: r.D.Current}
	stalled := progress.Stalled != 0 && r.Progress() <= progress.Best
	switch {
	case stop.MaxFailures > 0 && progress.Failures >= stop.MaxFailures:
		reason.Code, reason.Count, reason.Limit = events.TooManyFailures, progress.Failures, stop.MaxFailures
	case stop.ProgressDeadline > 0 && stalled && r.Closed() == nil && r.Passed(progress.Stalled.Add(stop.ProgressDeadline)):
		reason.Code, reason.Timeout = events.DeadlinePassed, stop.ProgressDeadline
	default:
		return nil
	}
	back := ""
	if stop.Rollback && r.LastGood != r.D.Current {
		back = r.LastGood
	}
	return r.Decision(events.Halt, back, reason)
}

// HaltWait returns the wait of a rollout that has been halted.
func (r *Rollout) HaltWait() *events.Reason {
	cause := r.D.Halt.Reason
	wait := &events.Reason{Code: cause.Code, Name: cause.Name, Count: cause.Count, Limit: cause.Limit, Timeout: cause.Timeout}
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
