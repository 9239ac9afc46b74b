package engine

import (
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// changesInPlace reports whether machines of an old set can reach the current
// template where they stand. A restart asks for new machines, so it rules that out.
func (p *plan) changesInPlace(name string) bool {
	allowed := p.strategy.InPlace
	from, to := p.d.Sets.Get(name), p.d.Sets.Get(p.d.Current)
	if len(allowed) == 0 || from == nil || to == nil || p.outlived(from) {
		return false
	}
	return allInPlace(from.Template.Diff(to.Template), allowed)
}

// allInPlace reports whether there are changes, and all are to allowed fields or those nested under them.
func allInPlace(diff []events.Change, allowed []string) bool {
	for _, change := range diff {
		covers := func(field string) bool {
			rest, ok := strings.CutPrefix(change.Field, field)
			return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
		}
		if !slices.ContainsFunc(allowed, covers) {
			return false
		}
	}
	return len(diff) > 0
}

// updatable counts the old machines that need no replacement.
func (p *plan) updatable() int {
	count := 0
	for _, set := range p.old {
		if p.changesInPlace(set.Name) {
			count += set.Updatable
		}
	}
	return count
}

// worthUpdating reports whether an old machine is updated instead of deleted.
// Once the current set is full, an update would only be followed by a deletion.
func (p *plan) worthUpdating(m *state.Machine) bool {
	return p.budget.Current < p.budget.Replicas && m.Updatable() && p.changesInPlace(m.Set)
}
