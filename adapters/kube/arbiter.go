package kube

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

const (
	arbiterPool   = "arbiter"
	arbiterBudget = "master-and-arbiter"
	roleLabel     = "node-role.kubernetes.io/"
)

// arbiterEvents returns the budget that keeps an arbiter and a master from being
// down together, if there is an arbiter. They are in two pools and one etcd. No
// selector can ask for either of two labels, so the budget lists its machines.
func (t *Translator) arbiterEvents() []events.Event {
	if t.known[poolKind][arbiterPool] == nil {
		return nil
	}
	machineOf := map[string]string{}
	for name, m := range t.known[machineKind] {
		node := m.event.(*events.Machine).Node
		machineOf[node] = max(machineOf[node], name)
	}
	b := &events.BudgetSpec{Meta: events.Meta{Source: Source}, Name: arbiterBudget, MaxDown: "1"}
	found := map[string]int{}
	for name, e := range t.known[nodeKind] {
		n := e.event.(*events.Node)
		pool := t.poolOf(n)
		_, master := n.Labels[roleLabel+masterPool]
		if found[pool]++; master || pool == masterPool || pool == arbiterPool {
			b.Machines = append(b.Machines, cmp.Or(machineOf[name], name))
		}
	}
	for _, name := range []string{masterPool, arbiterPool} {
		// A member that is not in the input may be the one that is down.
		if pool := t.known[poolKind][name]; pool != nil && pool.reported > found[name] {
			b.MaxDown = "0"
		}
	}
	slices.Sort(b.Machines)
	if b.Machines = slices.Compact(b.Machines); len(b.Machines) == 0 || len(b.Machines) > events.MaxBudgetMachines {
		return nil
	}
	return []events.Event{b}
}
