package propose

import (
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// In a driven deployment another controller gives each set a size, and creates whatever a set
// lacks. So a machine that is taken from the wrong set comes back on that set's template.

// excess returns how many machines of a set are foldout's to delete. That is none while
// one is marked, since the controller deletes that one by itself.
func (p *plan) excess(members *state.SetMembers) int {
	if set := p.D.Sets.Get(members.Name); set != nil && members.Marked == 0 {
		return members.Size() - set.Intended
	}
	return 0
}

// takeable returns the old sets that a rollout may take from.
func (p *plan) takeable() []*state.SetMembers {
	if !p.D.Driven() {
		return p.Old
	}
	if next := p.aboutToShrink(); next != nil {
		return []*state.SetMembers{next}
	}
	return slices.DeleteFunc(slices.Clone(p.Old), func(set *state.SetMembers) bool { return p.excess(set) <= 0 })
}

// aboutToShrink returns the oldest set if the controller has no other move left than to shrink it:
// every set has the size that it wants, every machine serves, and there is no room to create one.
// Waiting to see that would cost the controller's next round. The one machine that is taken
// ahead of it ends this state, so the next is taken only from a set that has been shrunk.
func (p *plan) aboutToShrink() (oldest *state.SetMembers) {
	b := p.Budget
	if b.CurrentServing == 0 || b.Serving < b.Machines || b.Machines < b.Ceiling() && b.Current < b.Replicas {
		return nil
	}
	for _, set := range p.D.Sets {
		members := p.Members.Set(set.Name)
		if members.Size() != set.Intended || members.Marked > 0 {
			return nil
		}
		if oldest == nil && members != p.Current && members.Size() > 0 {
			oldest = members
		}
	}
	return oldest
}

// unproven reports whether a careful rollout has yet to see a new machine serve. The surge
// machines come whatever foldout's gates say, so they are the first canaries.
func (p *plan) unproven() bool {
	careful := len(p.Strategy.Stages) > 0 || p.Strategy.FailureStop != nil
	return p.D.Driven() && careful && p.Budget.Surge > 0 && p.Proven == 0 && p.D.Current != p.LastGood
}

// lacksRoomForCanary reports whether the machines of earlier templates fill the surge, as when a canary
// is followed by a fix. The controller then creates nothing until one goes. Chosen counts the
// machines that have a command, but could still stay.
func (p *plan) lacksRoomForCanary(chosen int) bool {
	return p.Budget.Current == 0 && p.Budget.Old+chosen >= p.Budget.Ceiling()
}

// keptForCanary reports whether the rollout must leave m alone until a new machine serves.
func (p *plan) keptForCanary(m *state.Machine) bool {
	chosen := 0
	if m.Op != nil {
		chosen = 1 + p.Members.Returning
	}
	if !p.unproven() || p.lacksRoomForCanary(chosen) {
		return false
	}
	return view.Idle(m).Serves()
}

// drivenWait returns what keeps a driven rollout from choosing at all, or nil.
func (p *plan) drivenWait() *events.Reason {
	allKept := p.unproven() && !p.lacksRoomForCanary(0) && p.Budget.Old == p.Budget.Serving
	if !p.D.Driven() || p.D.Current != "" && !allKept && len(p.takeable()) > 0 {
		return nil
	}
	return p.creatorWait()
}

func (p *plan) creatorWait() *events.Reason {
	return &events.Reason{Code: events.AwaitingCreator, Name: p.D.Spec.CreatedBy, Stalled: true}
}

// deleteDrivenSurplus carries out a scale-down, in the sets that the controller has shrunk for it.
// Their excess alone is no reason: it may be that of a rollout whose new spec has yet to be reported.
func (p *plan) deleteDrivenSurplus() *events.Decision {
	c, b := &choice{plan: p, purpose: events.ScaleDown}, p.Budget
	for _, set := range p.Members.Sets {
		if p.excess(set) > 0 && (p.surplus() > 0 || set == p.Current && b.Current > b.Replicas) {
			c.consider([]*state.SetMembers{set}, state.Updating, state.Down, state.Serving)
		}
	}
	switch {
	case c.first.found():
		return c.scaleDown()
	case c.refusedInAll > 0:
		p.refusedChoice = c
		return p.block(c.wait())
	}
	return nil
}

// awaitCreator says so if the next move is the other controller's.
func (p *plan) awaitCreator() *events.Decision {
	if b := p.Budget; p.blocked == nil && (p.D.Current == "" || b.Machines != b.Replicas && b.Leaving == 0) {
		return p.block(*p.creatorWait())
	}
	return nil
}

// leftToCreator reports whether m was chosen before it was known that another machine of its set
// is marked. The controller deletes that one by itself, which may be enough.
func (p *plan) leftToCreator(m *state.Machine) bool {
	return p.D.Driven() && m.Op.Reason != events.Repair && p.Members.Set(m.Set).Marked > 0
}
