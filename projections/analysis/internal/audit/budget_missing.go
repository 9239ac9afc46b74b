package audit

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A member that is gone stays down in its budgets until it is made up for. The engine's
// places say which of several a replacement stands for. But if the engine lets go of more
// than the deployment has replaced by the audit's count, they are missed all the same.

// lose is for a member that has just gone from a deployment, which may be nil.
func (b *budgetAuditor) lose(m *machine, was budgetMember, from *group) {
	if !was.joined {
		b.put(m.name, b.absent(m.name))
		return
	}
	b.put(m.name, budgetMember{joined: true, down: true, taken: was.taken, gone: true, owedBy: from, groups: was.groups})
	b.observePlace(m.name)
}

// observePlace is for any change in what the engine keeps under a name.
func (b *budgetAuditor) observePlace(name string) {
	m := b.members[name]
	switch {
	case !m.gone || b.state.Ledger(name).Place != nil:
	case m.owedBy == nil:
		b.put(name, b.absent(name))
	case !slices.Contains(m.owedBy.released, name):
		m.owedBy.released = append(m.owedBy.released, name)
		b.replace(m.owedBy)
	}
}

// replace stops missing as many of a deployment's machines as it has made up for.
func (b *budgetAuditor) replace(g *group) {
	for g != nil && len(g.released) > 0 {
		name := g.released[0]
		if d := b.state.Deployment(g.fullName); b.members[name].gone {
			if d != nil && g.missing <= d.Replicas-g.joined {
				return
			}
			b.put(name, b.absent(name))
		}
		g.released = g.released[1:]
	}
}

// hearDecision takes an operator's word that a machine need not be made up for.
func (b *budgetAuditor) hearDecision(d *events.Decision) {
	if d.Reason.Code == events.GivenUp && b.members[d.Machine].gone {
		b.put(d.Machine, b.absent(d.Machine))
	}
}
