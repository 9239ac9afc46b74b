package engine

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// One request makes one set, and going back to an earlier template reuses its set.

const (
	retiredSetsKept = 10
	maxDiffFields   = 32
	maxDiffValue    = 256
)

func (e *Engine) chooseSet(name string) *events.Decision {
	d := e.state.Deployment(name)
	if d == nil {
		return nil
	}
	return e.newPlan(d, forReal).chooseSet()
}

func (p *plan) chooseSet() *events.Decision {
	d := p.d
	if d.Pool || p.blind() != nil {
		return nil
	}
	wanted, code := p.matchingSet(), events.TemplateMatches
	if d.Halt != nil && d.Sets.Get(d.Halt.Return) != nil {
		wanted, code = d.Sets.Get(d.Halt.Return), events.RolledBack
	}
	mayCreate := d.Paused == nil && p.frozen(d.Spec.Control) == nil && (!d.Spec.Shadow || p.mode == advising)
	switch {
	case wanted != nil && wanted.Name != d.Current:
		reason := events.Reason{Code: code, Name: d.Current}
		if from := d.Sets.Get(d.Current); from != nil {
			reason.Diff = brief(from.Template.Diff(wanted.Template), maxDiffFields)
		}
		return p.decision(events.UseSet, wanted.Name, reason)
	case wanted == nil && mayCreate:
		return p.newSet()
	case wanted == nil && d.Current != "":
		return p.decision(events.UseSet, "", events.Reason{Code: events.NoMatchingSet, Name: d.Current})
	}
	return nil
}

// matchingSet returns the set that should be current. The one that is stays so
// while it fits; otherwise the largest wins, then the oldest.
func (p *plan) matchingSet() *state.Set {
	fits := func(set *state.Set) bool {
		return !p.outlived(set) && set.Template.Diff(p.d.Spec.Template) == nil
	}
	if set := p.d.Sets.Get(p.d.Current); set != nil && fits(set) {
		return set
	}
	var best *state.Set
	for _, set := range p.d.Sets {
		if fits(set) && (best == nil || set.Intended > best.Intended) {
			best = set
		}
	}
	return best
}

// outlived reports whether a restart or a rolloutAfter has been asked for since the set was made.
func (p *plan) outlived(set *state.Set) bool {
	after := p.d.Spec.RolloutAfter
	return set.Restarts != p.d.RestartCount || set.Created < after && p.passedOnCalendar(after)
}

func (p *plan) newSet() *events.Decision {
	number := p.d.SetsMade + 1
	name := func() string { return fmt.Sprintf("%s-%d", p.d.Name, number) }
	for p.d.Sets.Get(name()) != nil {
		number++
	}
	d := p.decision(events.CreateSet, name(), p.whyNewSet())
	d.Number = number
	return d
}

func (p *plan) whyNewSet() events.Reason {
	sets, template := p.d.Sets, p.d.Spec.Template
	if len(sets) == 0 {
		return events.Reason{Code: events.NoSets}
	}
	from := sets.Get(p.d.Current)
	for _, set := range slices.Backward(sets) {
		if set.Template.Diff(template) == nil {
			if set.Restarts != p.d.RestartCount {
				return events.Reason{Code: events.RolloutAfter, Name: set.Name, Text: "restart"}
			}
			return events.Reason{Code: events.RolloutAfter, Name: set.Name, Since: p.d.Spec.RolloutAfter}
		}
		if from == nil && p.members.Set(set.Name).Total() > 0 {
			from = set
		}
	}
	if from == nil {
		from = sets[len(sets)-1]
	}
	return events.Reason{Code: events.TemplateChanged, Name: from.Name, Diff: brief(from.Template.Diff(template), maxDiffFields)}
}

// brief bounds a diff for a reason. The templates themselves stay in their events.
func brief(diff []events.Change, fields int) []events.Change {
	if len(diff) > fields {
		diff = append(diff[:fields], events.Change{Field: fmt.Sprintf("… and %d more", len(diff)-fields)})
	}
	for i, c := range diff {
		diff[i].From, diff[i].To = clip(c.From, maxDiffValue), clip(c.To, maxDiffValue)
	}
	return diff
}

// settled reports whether every machine is where the spec wants it.
func (p *plan) settled() bool {
	if p.d.Pool {
		return p.slots.Ready == p.slots.Machines
	}
	b := p.budget
	return p.d.Current != "" && b.CurrentServing == b.Replicas && b.Machines == b.Replicas
}

// finish makes the current set the last good one.
func (p *plan) finish() *events.Decision {
	if p.d.Rollout.Finished != 0 || !p.settled() || p.d.Pool && p.slots.Machines == 0 {
		return nil
	}
	if p.d.Halt != nil && p.d.Halt.Return == "" {
		return nil
	}
	if r := p.stageWait(); r != nil {
		return p.block(*r)
	}
	return p.decision(events.Finish, p.d.Current, events.Reason{Code: events.Complete, Since: p.d.Rollout.Began})
}

// retireSet puts empty old sets aside, and deletes the oldest of them.
func (p *plan) retireSet() *events.Decision {
	if p.mode == advising || p.d.Current == "" {
		return nil
	}
	var retired []string
	for _, set := range p.d.Sets {
		switch name := set.Name; {
		case name == p.d.Current || name == p.lastGood || p.members.Set(name).Total() > 0:
		case !set.Retired:
			return p.decision(events.RetireSet, name, events.Reason{Code: events.SetEmpty})
		default:
			retired = append(retired, name)
		}
	}
	if len(retired) > retiredSetsKept && p.members.Taking == 0 {
		return p.decision(events.DeleteSet, retired[0], events.Reason{Code: events.SetEmpty})
	}
	return nil
}
