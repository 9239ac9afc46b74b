package propose

import (
	"cmp"
	"fmt"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/events"
)

// create orders a machine if one is wanted and the ceiling allows it. With 5
// replicas and a surge of 1, five serving machines and one still being deleted
// leave no room, and neither do five and one that is ordered but not yet seen.
func (p *plan) create() *events.Decision {
	set, reason := p.wantedMachine()
	if set == "" {
		return nil
	}
	b := p.Budget
	if b.Machines >= b.Ceiling() || set == p.D.Current && p.Current.Total()-p.Current.Lingering >= min(b.Replicas, p.StageCap()) {
		// When all new machines serve, it is the leaving ones that hold things up.
		if p.blocked != nil && p.blocked.Code == events.AtFloor && b.Leaving > p.AwaitingRemoval && b.Current == b.CurrentServing {
			p.blocked = nil
		}
		return p.stall(events.AtCeiling)
	}
	if wait := p.D.Backoff; !p.Passed(wait.Until) {
		p.blocked = &events.Reason{Code: events.CreateBackoff, Count: wait.Failures, Until: p.State.WallOf(wait.Until), Text: wait.Message, Stalled: true}
		return nil
	}
	// Only an earlier release can have let such a spec in.
	if bytes, excess := view.ExcessLabels(p.D.Spec.Labels); excess {
		p.blocked = &events.Reason{Code: events.TooLarge, Count: bytes, Limit: events.MaxLabelBytes}
		return nil
	}
	number := p.D.MachinesMade + 1
	name := func() string { return fmt.Sprintf("%s-%d", set, number) }
	for p.State.Machine(name()) != nil || p.State.MachineOfNode(name()) != nil || len(p.State.TombstonesOf("Machine", name())) > 0 {
		number++
	}
	d := p.command(events.CreateMachine, set, name(), reason)
	d.Number, d.Effect.Zone = number, p.zoneFor(set)
	return d
}

// wantedMachine returns the set that should get another machine, if any, and why.
func (p *plan) wantedMachine() (set string, reason events.Reason) {
	b := p.Budget
	// One that has gone while it is borrowed may be back, and its stand-in would then cost another its life.
	b.Current += p.Members.Away
	short := b.Old+b.Current < b.Replicas
	reason.Code = events.ScaleUp
	if len(p.D.Owed) > 0 {
		reason = events.Reason{Code: events.Replacement, Name: p.D.Owed[0].Machine}
	}

	if stop := p.growthStop(); stop != "" {
		if !short {
			return "", reason
		}
		if p.LastGood == "" && stop != events.AwaitingOther {
			return p.D.Current, reason
		}
		if p.LastGood != p.D.Current {
			reason.Code, reason.Text = events.Restore, string(stop)
		}
		return p.LastGood, reason
	}

	// Repair must not feed the fleet to a template that has yet to serve.
	unproven := p.Budget.Current > 0 && b.CurrentServing == 0 && p.LastGood != p.D.Current
	if reason.Code == events.Replacement && unproven && b.Old < b.Replicas {
		reason.Code, reason.Text = events.Restore, string(events.NewNotServing)
		return cmp.Or(p.LastGood, p.D.Current), reason
	}
	if b.Current >= p.wantedInCurrent() {
		return "", reason
	}
	if reason.Code == events.ScaleUp && p.LastGood != "" && (p.LastGood != p.D.Current || len(p.Old) > 0) {
		reason = events.Reason{Code: events.Rollout, Name: p.D.Current}
	}
	return p.D.Current, reason
}

// growthStop returns what keeps the current set from growing, if anything does.
// A closed window only keeps it from surging: work under way finishes.
func (p *plan) growthStop() events.Code {
	switch {
	case p.closed != nil && p.closed.Code != events.WindowClosed:
		return p.closed.Code
	case p.D.Current == "":
		return events.NoMatchingSet
	case p.StageFull():
		return events.StageFilling
	}
	return ""
}

// wantedInCurrent returns how many machines the current set should reach by creation.
func (p *plan) wantedInCurrent() int {
	b := p.Budget
	if p.closed != nil {
		return b.Replicas - b.Old
	}
	updatable := p.updatable()
	wanted := b.Replicas - updatable
	// In place, one spare machine is enough to let each of the others have its turn.
	if updatable > 0 && updatable == b.Old && b.Unavailable == 0 {
		wanted++
	}
	return wanted
}
