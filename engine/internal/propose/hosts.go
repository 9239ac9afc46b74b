package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// This file has the rules that only an InPlace deployment needs.

// Spare keeps a machine that was to be deleted before its deployment became InPlace.
func Spare(v *view.View, m *state.Machine) *events.Decision {
	d := v.State.Deployment(m.Deployment)
	if m.Removal == nil && !m.Remains() || !d.InPlace() {
		return nil
	}
	// A failed creation counts against its template before it is forgotten.
	if m.Troubles().Failed == events.CreateMachine {
		if failure := blame(d, m, events.Reason{Code: events.Reported}); failure != nil {
			return failure
		}
	}
	return view.About(m, events.SpareMachine, events.Reason{Code: events.NeverReplaced, Owner: m.Deployment})
}

// followMembers keeps the recorded size equal to the number of members.
func (p *plan) followMembers() *events.Decision {
	if !p.D.InPlace() || p.D.Replicas == p.State.Headcount(p.D.Name) {
		return nil
	}
	d := p.Decision(events.Resize, "", events.Reason{Code: events.Adopted})
	d.Number = p.State.Headcount(p.D.Name)
	return d
}

// noteStart is for a deployment that has never finished a rollout. Before its first
// update, the set that most other hosts run becomes the last good one. Later on that
// could not be told, since the hosts keep their names and their age.
func (p *plan) noteStart() *events.Decision {
	if !p.D.InPlace() || p.D.LastGood != "" || p.D.Current == "" || p.D.Paused != nil || p.Incomplete() != nil {
		return nil
	}
	// A rollback that began under another strategy has named it already.
	if halt := p.D.Halt; halt != nil && p.D.Sets.Get(halt.Return) != nil {
		return p.Decision(events.Reopen, halt.Return, events.Reason{Code: events.Adopted, Count: p.Members.Set(halt.Return).Size()})
	}
	var most *state.SetMembers
	for _, set := range p.Old {
		if most == nil || set.Size() > most.Size() {
			most = set
		}
	}
	if most == nil || most.Size() == 0 {
		return nil
	}
	return p.Decision(events.Reopen, most.Name, events.Reason{Code: events.Adopted, Count: most.Size()})
}

// trustFound is for a spec that moves on while stragglers are still to be brought to the
// template that most hosts were found on. That one is the way back from then on, and not theirs.
func (p *plan) trustFound() *events.Decision {
	current, good := p.D.Sets.Get(p.D.Current), p.D.Sets.Get(p.D.LastGood)
	if current == nil || good == nil || p.D.Halt != nil || p.Incomplete() != nil || !p.D.InPlace() {
		return nil
	}
	if wanted := p.MatchingSet(); wanted == current || wanted == good {
		return nil
	}
	found := p.FoundOnTrial()
	if found == 0 {
		return nil
	}
	return p.Decision(events.Reopen, current.Name, events.Reason{Code: events.Adopted, Count: found})
}

// foundSettled reports whether the hosts ran the template when foldout found them. One
// that is down then says nothing against it.
func (p *plan) foundSettled() bool {
	return p.D.InPlace() && p.D.LastGood == "" && p.Outdated == 0 && p.Proven > 0
}

// awaited counts the outdated hosts of the present stage that are updated when they return.
func (p *plan) awaited() (count int) {
	for _, set := range p.Old {
		count += set.Awaited
	}
	return count
}

// rescueHost retargets a host that an unwanted template has left down. One that went
// down on a template which had proved good, or on which it was adopted, is merely dead,
// and an update would only fail.
func (p *plan) rescueHost() *events.Decision {
	if p.Outdated == 0 || p.D.Current == "" || p.Stopped() != nil || p.StageFull() {
		return nil
	}
	var best candidate
	consider := func(q *state.Queue, onlyUpdated bool) {
		for key := range q.Firsts() {
			m := p.machine(key)
			if (!onlyUpdated || m.Updated != nil) && m.Phase() != events.PhaseWarming && p.mayRescue(m, events.UpdateMachine) {
				best.offer(candidate{Key: key, rank: events.RankDown})
			}
		}
	}
	good := p.D.Sets.Get(p.LastGood)
	for _, set := range p.Old {
		// A host that someone is deleting may be on a set that was never reported.
		spec := p.D.Sets.Get(set.Name)
		if spec == nil || !p.leftBehind(set.Name) {
			continue
		}
		if consider(&set.Stranded, false); set.Name == p.LastGood || good != nil && spec.Created > good.Created {
			consider(&set.Fallen, spec.Decision == "")
		}
	}
	if !best.found() {
		return nil
	}
	m := p.machine(best.Key)
	return p.take(events.UpdateMachine, m, events.Reason{Code: events.Rescue, Name: m.Set, Diff: p.changeOf(m)})
}
