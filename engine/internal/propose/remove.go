package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// AcceptRemoval lowers the count in the same decision that dooms the machine,
// so the two change together or not at all. A surplus machine lowers nothing.
func AcceptRemoval(v *view.View, m *state.Machine) *events.Decision {
	if m.Removal == nil || m.Removal.Accepted {
		return nil
	}
	dep := v.State.Deployment(m.Deployment)
	if dep == nil {
		return nil
	}
	d := view.About(m, events.AcceptRemoval, events.Reason{Code: events.Removal, By: m.Removal.By, Events: view.Trail(m.Removal.Event)})
	others := v.State.Members(dep.Name).Set(dep.Current).Size()
	if m.Set == dep.Current && m.Class() < state.Doomed {
		others--
	}
	// A count that came after the removal has the last word, however the two were batched.
	overruled := view.CompareIDs(dep.Counted, m.Removal.Event) > 0
	if d.Number = dep.Replicas - 1; others >= dep.Replicas || overruled {
		d.Number, d.Reason.Code = dep.Replicas, events.Surplus
	}
	return d
}

// removeDoomed deletes machines that were removed by name, and the remains of
// creations and deletions that failed part-way.
func (p *plan) removeDoomed() *events.Decision {
	for _, set := range p.Members.Sets {
		doomed := &set.By[state.Doomed]
		for first := range doomed.Firsts() {
			for key := range doomed.GroupFrom(first) {
				m := p.machine(key)
				reason := events.Reason{Code: events.CleanUp, Name: string(m.Troubles().Failed), Text: m.Troubles().Message}
				if m.Removal != nil {
					reason = events.Reason{Code: events.Removal, By: m.Removal.By, Events: view.Trail(m.Removal.Event)}
				}
				if d := p.take(events.DeleteMachine, m, reason); d != nil || p.awaitsTurn {
					return d
				}
				// Only a budget or a line tells the machines of one lane apart.
				if !p.State.Contested() || !p.ask(m, reason.Code).Admitted() {
					break
				}
			}
		}
	}
	return nil
}

// adopt issues the command for work that another controller left under way.
func (p *plan) adopt() *events.Decision {
	for key := range p.Members.Inherited.Firsts() {
		m := p.machine(key)
		reason := events.Reason{Code: events.TakenOver, Events: view.Trail(m.Reported().Heard)}
		if m.Class() != state.Leaving {
			return p.command(events.CreateMachine, m.Set, m.Name, reason)
		}
		if d := p.take(events.DeleteMachine, m, reason); d != nil || p.awaitsTurn {
			return d
		}
	}
	return nil
}
