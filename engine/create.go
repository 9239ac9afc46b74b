package engine

import (
	"cmp"
	"fmt"

	"github.com/foldout-dev/foldout/engine/state"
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
	b := p.budget
	if b.Machines >= b.Ceiling() || set == p.d.Current && p.current.Total()-p.current.Lingering >= min(b.Replicas, p.stageCap()) {
		// When all new machines serve, it is the leaving ones that hold things up.
		if p.blocked != nil && p.blocked.Code == events.AtFloor && b.Leaving > p.lingering && b.Current == b.CurrentServing {
			p.blocked = nil
		}
		return p.stall(events.AtCeiling)
	}
	if wait := p.d.Backoff; !p.passed(wait.Until) {
		p.blocked = &events.Reason{Code: events.CreateBackoff, Count: wait.Failures, Until: p.state.WallOf(wait.Until), Text: wait.Message, Stalled: true}
		return nil
	}
	number := p.d.MachinesMade + 1
	name := func() string { return fmt.Sprintf("%s-%d", set, number) }
	for p.state.Machine(name()) != nil || p.state.MachineOfNode(name()) != nil || len(p.state.TombstonesOf("Machine", name())) > 0 {
		number++
	}
	d := p.command(events.CreateMachine, set, name(), reason)
	d.Number = number
	return d
}

// wantedMachine returns the set that should get another machine, if any, and why.
func (p *plan) wantedMachine() (set string, reason events.Reason) {
	b := p.budget
	short := b.Old+b.Current < b.Replicas
	reason.Code = events.ScaleUp
	if len(p.d.Owed) > 0 {
		reason = events.Reason{Code: events.Replacement, Name: p.d.Owed[0].Machine}
	}

	if stop := p.growthStop(); stop != "" {
		if !short {
			return "", reason
		}
		if p.lastGood == "" && stop != events.AwaitingOther {
			return p.d.Current, reason
		}
		if p.lastGood != p.d.Current {
			reason.Code, reason.Text = events.Restore, string(stop)
		}
		return p.lastGood, reason
	}

	// Repair must not feed the fleet to a template that has yet to serve.
	unproven := b.Current > 0 && b.CurrentServing == 0 && p.lastGood != p.d.Current
	if reason.Code == events.Replacement && unproven && b.Old < b.Replicas {
		reason.Code, reason.Text = events.Restore, string(events.NewNotServing)
		return cmp.Or(p.lastGood, p.d.Current), reason
	}
	if b.Current >= p.wantedInCurrent() {
		return "", reason
	}
	if reason.Code == events.ScaleUp && p.lastGood != "" && (p.lastGood != p.d.Current || len(p.old) > 0) {
		reason = events.Reason{Code: events.Rollout, Name: p.d.Current}
	}
	return p.d.Current, reason
}

// growthStop returns what keeps the current set from growing, if anything does.
// A closed window only keeps it from surging: work under way finishes.
func (p *plan) growthStop() events.Code {
	switch {
	case p.stop != nil && p.stop.Code != events.WindowClosed:
		return p.stop.Code
	case p.d.Current == "":
		return events.NoMatchingSet
	case p.budget.Current >= p.stageCap():
		return events.StageFilling
	}
	return ""
}

// wantedInCurrent returns how many machines the current set should reach by creation.
func (p *plan) wantedInCurrent() int {
	b := p.budget
	if p.stop != nil {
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

// adopt issues the command for work that another controller left under way.
func (p *plan) adopt() *events.Decision {
	key, ok := p.members.Inherited.First()
	if !ok {
		return nil
	}
	m, kind := p.state.Machine(key.Machine), events.CreateMachine
	if m.Class() == state.Leaving {
		kind = events.DeleteMachine
	}
	return p.command(kind, m.Set, m.Name, events.Reason{Code: events.TakenOver, Events: trail(m.Reported().Heard)})
}
