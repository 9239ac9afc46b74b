package health

import (
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const (
	firstRepairBackoff   = events.Minute
	longestRepairBackoff = events.Hour
)

// Postpone records, check by check, when a machine may next be repaired. Each
// check backs off from a machine that keeps failing, and at last gives up.
func Postpone(v *view.View, m *state.Machine) *events.Decision {
	if m.Op != nil && m.Op.Reason == events.Repair {
		return nil
	}
	for _, verdict := range m.Verdicts {
		was := v.State.Attempts(m.Name, verdict.Check)
		var until events.Instant
		var barred events.Code
		if c := v.State.Check(verdict.Check); c != nil && verdict.Verdict == events.Unhealthy {
			until, barred = nextAttempt(v, m, c.Spec, verdict)
		}
		if until == was.Until && barred == was.Barred {
			continue
		}
		d := view.About(m, events.Postpone, events.Reason{Code: events.KeepsFailing, Count: was.Count})
		switch d.Check = verdict.Check; {
		case barred != "":
			if d.Effect = (&events.Effect{Purpose: barred}); barred != events.RepairsExhausted {
				d.Reason.Code = barred
			}
		case until != 0:
			if d.Backoff = until.Sub(v.Now); was.Count == 0 {
				d.Reason.Code = events.RebootFirst
			}
		case verdict.Verdict == events.Unhealthy:
			d.Kind, d.Reason = events.Retry, events.Reason{Code: events.TimeUp}
		default:
			d.Kind, d.Reason = events.Retry, events.Reason{Code: events.Recovered}
		}
		return d
	}
	return nil
}

// nextAttempt returns the time that a check must wait for, or what rules its repair out. Both may be unset.
func nextAttempt(v *view.View, m *state.Machine, h *events.HealthCheck, verdict state.Verdict) (until events.Instant, barred events.Code) {
	own := v.State.Attempts(m.Name, h.Name)
	if Escalates(m, own, h) {
		return lastResort(v, m, own, h, verdict)
	}
	if exhausted(own, h) {
		return 0, events.RepairsExhausted
	}
	if own.Count > 0 {
		until = own.Began.Add(view.Backoff(firstRepairBackoff, longestRepairBackoff, own.Count))
	}
	// Where one check would reboot the machine and another replace it, the gentler goes first.
	for _, other := range m.Verdicts {
		c := v.State.Check(other.Check)
		if c == nil || c.Spec.Shadow || reboots(c.Spec) == reboots(h) {
			continue
		}
		attempts, fires := v.State.Attempts(m.Name, other.Check), other.Verdict == events.Unhealthy
		switch {
		case reboots(h):
			if fires && m.Deployment != "" && !v.State.Deployment(m.Deployment).InPlace() && !exhausted(attempts, c.Spec) && !worthRebooting(m, own, h, verdict) {
				return 0, events.ReplaceInstead
			}
		case fires && worthRebooting(m, attempts, c.Spec, other):
			return 0, events.RebootFirst
		case attempts.Ended != 0:
			// Reports lag behind a reboot, so the symptom has to outlast its timeout once more.
			until = max(until, attempts.Ended.Add(verdict.Grounds.Timeout))
		}
	}
	if v.Passed(until) {
		return 0, ""
	}
	return until, ""
}

// Escalates reports whether a check that repairs in steps is past its commands for an
// unhealthy machine. They have all been tried, or refused, or the machine has no node to send them to.
func Escalates(m *state.Machine, a state.Attempts, h *events.HealthCheck) bool {
	return h.Then != "" && (exhausted(a, h) || a.Refused >= h.MaxAttempts || nodeless(m.Verdict(h.Name)) && m.Ordered)
}

// lastResort is nextAttempt for the step that follows a check's commands.
func lastResort(v *view.View, m *state.Machine, a state.Attempts, h *events.HealthCheck, verdict state.Verdict) (until events.Instant, barred events.Code) {
	// Reports lag behind a reboot, so the symptom has to outlast its timeout once more.
	if until = a.Ended.Add(verdict.Grounds.Timeout); a.Ended != 0 && !v.Passed(until) {
		return until, ""
	}
	switch d := v.State.Deployment(m.Deployment); {
	case d.InPlace() || d == nil && m.Pool() != "":
		return 0, events.ExcludeInstead
	case d == nil || h.Then != events.ThenReplace || a.Count > h.MaxAttempts:
		return 0, events.RepairsExhausted
	}
	return 0, ""
}

func nodeless(verdict state.Verdict) bool {
	return verdict.Grounds.Code == events.NodeDeleted || verdict.Grounds.Code == events.NodeStartupTimeout
}

func reboots(h *events.HealthCheck) bool { return h.Repair == events.ByCommand }

func exhausted(a state.Attempts, h *events.HealthCheck) bool {
	return h.MaxAttempts > 0 && a.Count >= h.MaxAttempts
}

// worthRebooting reports whether a command should be tried before a replacement.
// It cannot help a machine that has no node, or that commands do not reach. A
// check with no bound gets one try, or the replacement would never come.
func worthRebooting(m *state.Machine, a state.Attempts, h *events.HealthCheck, verdict state.Verdict) bool {
	return !nodeless(verdict) && m.Troubles().Failures == 0 && a.Count < max(h.MaxAttempts, 1)
}
