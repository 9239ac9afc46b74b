package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// changesInPlace reports whether machines of an old set can reach the current
// template where they stand. A restart asks for new machines, so it rules that out.
func (p *plan) changesInPlace(name string) bool {
	if p.D.InPlace() {
		return true
	}
	allowed := p.Strategy.InPlace
	from, to := p.D.Sets.Get(name), p.D.Sets.Get(p.D.Current)
	if len(allowed) == 0 || from == nil || to == nil || p.Outlived(from) {
		return false
	}
	// Sets and specs are never altered once stored, so the same three give the same answer.
	last := &p.planner.compared
	if last.from != from || last.to != to || last.spec != p.D.Spec {
		*last = comparison{from, to, p.D.Spec, gate.AllInPlace(from.Template.Diff(to.Template), allowed)}
	}
	return last.inPlace
}

// A comparison is the last answer of changesInPlace, which is asked for every candidate.
type comparison struct {
	from, to *state.Set
	spec     *events.Deployment
	inPlace  bool
}

// updatable counts the old machines that need no replacement.
func (p *plan) updatable() int {
	count := 0
	for _, set := range p.Old {
		if p.changesInPlace(set.Name) {
			count += set.Updatable
		}
	}
	return count
}

// worthUpdating reports whether an old machine is updated instead of deleted.
// Once the current set is full, an update would only be followed by a deletion.
func (p *plan) worthUpdating(m *state.Machine) bool {
	return p.D.InPlace() || p.Budget.Current < p.Budget.Replicas && m.Updatable() && p.changesInPlace(m.Set)
}
