package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/settle"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Excluding a host gives its place in the rollout to the next. So one that is down
// on the template on trial is first counted against that, or a template that kills
// hosts would be given one after another.

// include ends an automatic exclusion.
func (p *plan) include() *events.Decision {
	key, found := p.Members.Includable.First()
	if !found || p.D.Spec.Shadow {
		return nil
	}
	m, reason := p.machine(key), events.Reason{Code: events.Recovered}
	if !m.Recovered() {
		reason = events.Reason{Code: events.Rescue, Name: m.Excluded.Toward}
	}
	reason.Since = m.Excluded.At
	return &events.Decision{Kind: events.IncludeMachine, Deployment: p.D.Name, Machine: m.Name, Reason: reason}
}

// exclude returns the next step toward setting aside a host that has been down too long, or is beyond repair.
func (p *plan) exclude() *events.Decision {
	m, reason := p.nextToExclude()
	if m == nil || p.D.Spec.Shadow || p.Suspended() != nil {
		return nil
	}
	reason.Count, reason.Limit = p.Members.Excluded.Len()+1, p.State.MaxExcluded(p.D)
	if reason.Count > reason.Limit {
		return nil
	}
	if m.Op != nil {
		return settle.GiveUp(p.View, m, reason)
	}
	for _, name := range [...]string{m.Deployment, m.Pool()} {
		if d := blame(p.State.Deployment(name), m, reason); d != nil {
			return d
		}
	}
	reason.Text = view.Clip(m.Message(), holderMessageBytes)
	return &events.Decision{Kind: events.ExcludeMachine, Deployment: p.D.Name, Set: p.D.Current, Machine: m.Name, Reason: reason}
}

func (p *plan) nextToExclude() (*state.Machine, events.Reason) {
	for key := range p.Members.Unrepairable.All() {
		if m := p.machine(key); p.mayExcludeUnrepairable(m) {
			return m, events.Reason{Code: events.ExcludeInstead}
		}
	}
	if key, found := p.Members.Ailing.First(); found {
		m, after := p.machine(key), p.Strategy.ExcludeAfter
		if down := m.Troubles().DownAt; p.Passed(down.Add(after)) {
			return m, events.Reason{Code: events.DownTooLong, Since: p.State.WallOf(down), Timeout: after}
		}
	}
	return nil, events.Reason{}
}

// mayExcludeUnrepairable keeps a check from making room for a template that no failure stop would halt.
func (p *plan) mayExcludeUnrepairable(m *state.Machine) bool {
	for _, name := range [...]string{m.Deployment, m.Pool()} {
		if name != p.D.Name {
			p.DependOn(name)
		}
		if d := p.State.Deployment(name); d != nil && d.OnTrial(d.Current) && m.Runs(d) && d.Spec.Strategy.FailureStop.Limit(1) == 0 {
			return false
		}
	}
	return true
}

// blame counts m against the template that a deployment or pool has on trial, if it is down on that. Group may be nil.
func blame(group *state.Deployment, m *state.Machine, cause events.Reason) *events.Decision {
	if group == nil || !group.OnTrial(group.Current) || !m.Runs(group) || m.BlamedBy(group) {
		return nil
	}
	reason := events.Reason{Code: events.DownTooLong, Since: cause.Since, Timeout: cause.Timeout, Count: group.Rollout.Failures + 1}
	return &events.Decision{Kind: events.CountFailure, Deployment: group.Name, Set: group.Current, Machine: m.Name, Reason: reason}
}
