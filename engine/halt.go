package engine

import "github.com/foldout-dev/foldout/events"

// stopOnFailure halts a rollout whose new machines keep failing, or that has
// waited too long for them.
func (p *plan) stopOnFailure() *events.Decision {
	stop, r := p.strategy.FailureStop, p.d.Rollout
	if stop == nil || p.d.Halt != nil || r.Finished != 0 || p.d.Current == "" || p.d.Current == p.d.LastGood {
		return nil
	}
	reason := events.Reason{Name: p.d.Current}
	switch {
	case stop.MaxFailures > 0 && r.Failures >= stop.MaxFailures:
		reason.Code, reason.Count, reason.Limit = events.TooManyFailures, r.Failures, stop.MaxFailures
	case stop.ProgressDeadline > 0 && r.Stalled != 0 && p.progress() <= r.Best && p.stop == nil && p.passed(r.Stalled.Add(stop.ProgressDeadline)):
		reason.Code, reason.Timeout = events.DeadlinePassed, stop.ProgressDeadline
	default:
		return nil
	}
	p.nameHolders(&reason)
	back := ""
	if stop.Rollback && p.lastGood != p.d.Current {
		back = p.lastGood
	}
	return p.decision(events.Halt, back, reason)
}

func (p *plan) progress() int {
	if p.d.Pool {
		return p.slots.Ready
	}
	return p.budget.CurrentServing - p.budget.Old
}

// haltGate stays closed after a halt, unless the rollout is on its way back.
func (p *plan) haltGate() *events.Reason {
	if p.d.Halt == nil || p.d.Halt.Return != "" {
		return nil
	}
	return p.haltWait()
}

func (p *plan) haltWait() *events.Reason {
	cause := p.d.Halt.Reason
	wait := &events.Reason{Code: cause.Code, Name: cause.Name, Count: cause.Count, Limit: cause.Limit, Timeout: cause.Timeout}
	if p.d.Halt.Return != "" {
		wait.Code, wait.Text = events.RolledBack, string(cause.Code)
	}
	return wait
}
