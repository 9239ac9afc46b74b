package propose

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/events"
)

// One request makes one set, and going back to an earlier template reuses its set.

const (
	retiredSetsKept = 10
	maxDiffFields   = 32
	maxDiffValue    = 256
)

func (p *plan) chooseSet() *events.Decision {
	d := p.D
	if d.Pool || p.Incomplete() != nil {
		return nil
	}
	wanted, code := p.MatchingSet(), events.TemplateMatches
	if d.Halt != nil && d.Sets.Get(d.Halt.Return) != nil {
		wanted, code = d.Sets.Get(d.Halt.Return), events.RolledBack
	}
	mayCreate := !d.Driven() && d.Paused == nil && p.State.Freeze(d.Spec.Control) == nil && (!d.Spec.Shadow || p.mode == advising)
	switch {
	case wanted != nil && wanted.Name != d.Current:
		reason := events.Reason{Code: code, Name: d.Current}
		if from := d.Sets.Get(d.Current); from != nil {
			reason.Diff = brief(from.Template.Diff(wanted.Template), maxDiffFields)
		}
		return p.Decision(events.UseSet, wanted.Name, reason)
	case wanted == nil && mayCreate:
		return p.newSet()
	case wanted == nil && d.Current != "":
		return p.Decision(events.UseSet, "", events.Reason{Code: events.NoMatchingSet, Name: d.Current})
	}
	return nil
}

func (p *plan) newSet() *events.Decision {
	number := p.D.SetsMade + 1
	name := func() string { return fmt.Sprintf("%s-%d", p.D.Name, number) }
	for p.D.Sets.Get(name()) != nil {
		number++
	}
	d := p.Decision(events.CreateSet, name(), p.whyNewSet())
	d.Number = number
	// It must count as the newest, even in the record that reported the others, or after the clock was set back.
	if sets := p.D.Sets; len(sets) > 0 && sets[len(sets)-1].Created >= p.Wall {
		d.Effect = &events.Effect{Created: sets[len(sets)-1].Created + 1}
	}
	return d
}

func (p *plan) whyNewSet() events.Reason {
	sets, template := p.D.Sets, p.D.Spec.Template
	if len(sets) == 0 {
		return events.Reason{Code: events.NoSets}
	}
	from := sets.Get(p.D.Current)
	for _, set := range slices.Backward(sets) {
		if set.Template.Diff(template) == nil {
			if set.Restarts != p.D.RestartCount {
				return events.Reason{Code: events.RolloutAfter, Name: set.Name, Text: "restart"}
			}
			return events.Reason{Code: events.RolloutAfter, Name: set.Name, Since: p.D.Spec.RolloutAfter}
		}
		if from == nil && p.Members.Set(set.Name).Total() > 0 {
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
		diff[i].From, diff[i].To = view.Clip(c.From, maxDiffValue), view.Clip(c.To, maxDiffValue)
	}
	return diff
}

// finish makes the current set the last good one. With no machines nothing has
// been shown, so the rollout stays open, and its gates hold when the group grows.
// Only a deployment's first template is taken on trust, for want of another.
func (p *plan) finish() *events.Decision {
	d := p.D
	untried, found := p.Size == 0 && (!d.Replaces() || d.LastGood != "" && d.LastGood != d.Current), p.foundSettled()
	if d.Rollout.Finished != 0 || !p.Settled && !found || untried || d.Halt != nil && d.Halt.Return == "" {
		return nil
	}
	if r := p.StageWait(); r != nil && !found {
		return p.block(*r)
	}
	finish := p.Decision(events.Finish, d.Current, events.Reason{Code: events.Complete, Since: d.Rollout.Began})
	addHolders(p.State, &finish.Reason, &p.Members.Excluded)
	if d.LastGood != "" && d.LastGood != d.Current {
		finish.Effect = &events.Effect{From: d.LastGood}
	}
	return finish
}

// retireSet puts empty old sets aside, and deletes the oldest of them.
func (p *plan) retireSet() *events.Decision {
	if p.mode == advising || p.D.Current == "" {
		return nil
	}
	var retired []string
	for _, set := range p.D.Sets {
		switch name := set.Name; {
		case name == p.D.Current || name == p.LastGood || p.Members.Set(name).Used():
		case !set.Retired:
			return p.Decision(events.RetireSet, name, events.Reason{Code: events.SetEmpty})
		default:
			retired = append(retired, name)
		}
	}
	if len(retired) > retiredSetsKept && p.Members.Taking == 0 {
		return p.Decision(events.DeleteSet, retired[0], events.Reason{Code: events.SetEmpty})
	}
	return nil
}
