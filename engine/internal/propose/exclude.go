package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/internal/settle"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Excluding a host gives its place in the rollout to the next. So one that is down
// on the template on trial is first counted against that, or a template that kills
// hosts would be given one after another.

// Include ends an automatic exclusion once the machine serves, or can be replaced after all.
func Include(v *view.View, m *state.Machine) *events.Decision {
	if m.Excluded == nil || m.Excluded.Decision == "" {
		return nil
	}
	switch {
	case m.Recovered():
		return inclusion(m, events.Reason{Code: events.Recovered})
	case v.State.Deployment(m.Deployment).Replaces():
		return inclusion(m, events.Reason{Code: events.NoLongerNeeded})
	}
	return nil
}

// includeForRescue opens the way back to a host that was given up on.
func (p *plan) includeForRescue() *events.Decision {
	key, found := p.Members.Includable.First()
	if !found || p.D.Spec.Shadow {
		return nil
	}
	m := p.machine(key)
	d := inclusion(m, events.Reason{Code: events.Rescue, Name: m.AimIn(p.D.Pool)})
	d.Deployment = p.D.Name
	return d
}

func inclusion(m *state.Machine, reason events.Reason) *events.Decision {
	reason.Since = m.Excluded.At
	return &events.Decision{Kind: events.IncludeMachine, Deployment: m.Excluded.Group, Machine: m.Name, Reason: reason}
}

// exclude returns the next step toward setting aside a host that has been down too long, or is beyond repair.
func (p *plan) exclude() *events.Decision {
	m, reason := p.nextToExclude()
	if m == nil {
		return nil
	}
	reason.Count, reason.Limit = p.Members.Excluded.Len()+1, p.State.MaxExcluded(p.D)
	if m.Op != nil {
		return settle.GiveUp(p.View, m, reason)
	}
	cause := events.Reason{Code: events.DownTooLong, Since: reason.Since, Timeout: reason.Timeout}
	for _, name := range [...]string{m.Deployment, m.Pool()} {
		if d := blame(p.State.Deployment(name), m, cause); d != nil {
			return d
		}
	}
	reason.Text = view.Clip(m.Message(), holderMessageBytes)
	return &events.Decision{Kind: events.ExcludeMachine, Deployment: p.D.Name, Set: p.D.Current, Machine: m.Name, Reason: reason}
}

// nextToExclude asks the head of each lane, since all machines of one get the same answer or a later one.
func (p *plan) nextToExclude() (*state.Machine, events.Reason) {
	for key := range p.Members.Unrepairable.Firsts() {
		m := p.machine(key)
		// A check must not make room for a template that no failure stop would halt.
		if p.allAgree(m, func(d *state.Deployment) bool {
			return !d.OnTrial(d.Current) || !m.Runs(d) || d.Spec.Strategy.FailureStop.Limit(1) > 0
		}) {
			return m, events.Reason{Code: events.ExcludeInstead}
		}
	}
	for key := range p.Members.Ailing.Firsts() {
		m := p.machine(key)
		down, longest := m.Troubles().DownAt, events.Duration(0)
		if p.allAgree(m, func(d *state.Deployment) bool {
			longest = max(longest, d.Spec.Strategy.ExcludeAfter)
			return d.Spec.Strategy.ExcludeAfter > 0
		}) && p.Passed(down.Add(longest)) {
			return m, events.Reason{Code: events.DownTooLong, Since: p.State.WallOf(down), Timeout: longest}
		}
	}
	return nil, events.Reason{}
}

// allAgree asks m's deployment and its pool, since an exclusion frees a place in both.
// Each must be in charge, see all its members and have room for another exclusion.
func (p *plan) allAgree(m *state.Machine, agrees func(*state.Deployment) bool) bool {
	for _, name := range [...]string{m.Deployment, m.Pool()} {
		if name != p.D.Name {
			p.DependOn(name)
		}
		d := p.State.Deployment(name)
		if d == nil {
			continue
		}
		r := gate.Look(p.View, d)
		if d.Replaces() || d.Spec.Shadow || r.Suspended() != nil || r.Members.Excluded.Len() >= p.State.MaxExcluded(d) || !agrees(d) || costsTooMuch(&r, m) {
			return false
		}
	}
	return true
}

// costsTooMuch is the failure stop of a template that is not on trial, as when hosts catch up
// or are rolled back. Nothing halts those, so the host whose failed update is one too many keeps
// its place for as long as another could be given it.
func costsTooMuch(r *gate.Rollout, m *state.Machine) bool {
	d := r.D
	casualty := func(m *state.Machine) bool { return m.FailedUpdate() && m.Runs(d) }
	limit := r.Strategy.FailureStop.Limit(r.Size + r.Members.Excluded.Len())
	if d.OnTrial(d.Current) || r.Outdated == 0 || limit == 0 || !casualty(m) {
		return false
	}
	count := 1
	for key := range r.Members.Excluded.All() {
		if other := r.State.Machine(key.Machine); other.Excluded.Decision != "" && casualty(other) {
			count++
		}
	}
	return count >= limit
}

// blame counts m against the template that a deployment or pool has on trial, if it is down on that. Group may be nil.
func blame(group *state.Deployment, m *state.Machine, reason events.Reason) *events.Decision {
	if group == nil || !group.OnTrial(group.Current) || !m.Runs(group) || m.BlamedBy(group) {
		return nil
	}
	reason.Count = group.Rollout.Failures + 1
	return &events.Decision{Kind: events.CountFailure, Deployment: group.Name, Set: group.Current, Machine: m.Name, Reason: reason}
}
