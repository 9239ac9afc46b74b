package state

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// An Inventory is a report that has begun and is not complete.
type Inventory struct {
	ID     string `json:"id"`
	Source string `json:"source,omitempty"`
	// Scope is sorted.
	Scope  []string `json:"scope,omitempty"`
	Covers []string `json:"covers,omitempty"`
	Begun  Note     `json:"begun"`
	// Spoiled is an event that was rejected meanwhile and may have been part of it.
	Spoiled *events.ID `json:"spoiled,omitempty"`
	Fresh   bool       `json:"fresh,omitempty"`
}

func (inv *Inventory) includes(name string) bool {
	_, found := slices.BinarySearch(inv.Scope, name)
	return found || len(inv.Scope) == 0 && !inv.Fresh
}

// InventoryOver returns an open inventory whose scope includes name, or nil.
func (f *Fleet) InventoryOver(name string) *Inventory {
	return f.FindInventory(func(inv *Inventory) bool { return inv.includes(name) })
}

// FindInventory returns the first open inventory that matches, or nil.
func (f *Fleet) FindInventory(match func(*Inventory) bool) *Inventory {
	for i := range f.Inventories {
		if match(&f.Inventories[i]) {
			return &f.Inventories[i]
		}
	}
	return nil
}

func (s *State) beginInventory(e *events.InventoryBegin) {
	others := without(s.fleet.Inventories, func(inv Inventory) bool { return inv.Source == e.Source || inv.ID == e.ID })
	s.fleet.Inventories = with(others, Inventory{
		ID: e.ID, Source: e.Source, Scope: slices.Sorted(slices.Values(e.Scope)), Covers: e.Covers, Begun: *s.note(&e.Meta, ""), Fresh: e.Fresh,
	})
	s.notify(OfEverything, "")
}

func (s *State) closeInventory(match func(Inventory) bool) {
	if slices.ContainsFunc(s.fleet.Inventories, match) {
		s.fleet.Inventories = without(s.fleet.Inventories, match)
		s.notify(OfEverything, "")
	}
}

// omits reports whether the inventory should have mentioned an object and did not.
func (inv *Inventory) omits(kind string, o Origin, owners ...string) bool {
	begun := inv.Begun.Event
	if !slices.Contains(inv.Covers, kind) || o.Heard.Seq > begun.Seq || o.Heard.Seq == begun.Seq && o.Heard.Index > begun.Index {
		return false
	}
	if len(inv.Scope) == 0 || inv.Fresh {
		return o.Source == inv.Source
	}
	return slices.ContainsFunc(owners, inv.includes)
}

func (s *State) completeInventory(id string) {
	inv := s.fleet.FindInventory(func(inv *Inventory) bool { return inv.ID == id })
	if inv != nil && len(inv.Covers) > 0 {
		s.dropOmittedMachines(inv)
		s.dropOmittedSpecs(inv)
		s.dropSpentBudgets()
	}
	s.closeInventory(func(inv Inventory) bool { return inv.ID == id })
}

func (s *State) dropOmittedMachines(inv *Inventory) {
	for _, m := range s.Machines() {
		switch {
		case m.Ordered && m.Reported().Source != inv.Source:
			// A source that has never seen a machine of our making cannot speak for it.
		case m.Host != nil && !m.Host.Gone && inv.omits("Machine", m.Host.Origin, m.Deployment):
			s.noteDeparture(m)
			lost := edit(m)
			lost.Host = edit(m.Host)
			s.loseMachine(m, lost, true)
		case m.Node != nil && !m.Node.Gone && inv.omits("Node", m.Node.Origin, m.Deployment, m.Pool()):
			s.loseNode(m, m.NodeName(), m.Node.Origin, true)
		}
	}
}

func (s *State) dropOmittedSpecs(inv *Inventory) {
	for _, d := range s.deployments.sorted() {
		for _, set := range d.Sets {
			if set.Decision == "" && inv.omits("Set", set.Origin, d.Name) {
				s.bury("Set", set.Name, set.Origin, true)
				s.editDeployment(d.Name, func(d *Deployment) { d.dropSet(set.Name) })
			}
		}
		kind := "Deployment"
		if d.Pool {
			kind = "Pool"
		}
		// The right to report is not the right to remove a spec that we act on.
		if d.Spec != nil && (d.Spec.Shadow || d.Driven() && d.Source == inv.Source) && inv.omits(kind, d.Origin, d.Name) {
			s.forgetDeployment(d, true)
		}
	}
	for _, c := range s.Checks() {
		if (c.Spec.Shadow || inv.Fresh) && inv.omits("HealthCheck", c.Origin, c.Spec.Name) {
			s.bury("HealthCheck", c.Spec.Name, c.Origin, true)
			s.storeCheck(c.Spec.Name, nil)
		}
	}
	for _, c := range s.clusters.sorted() {
		if inv.omits("Cluster", c.Origin) {
			s.bury("Cluster", c.Name, c.Origin, true)
			s.clusters.put(c.Name, nil)
		}
	}
}

// dropSpentBudgets forgets the budgets that a source made for a deployment which it has
// since omitted. While machines are left the budget protects them, and may be all that does.
// Those may be another source's to omit, so every inventory ends with this.
func (s *State) dropSpentBudgets() {
	for _, b := range s.Budgets() {
		name := b.Spec.Deployment
		omitted := func(t *Tombstone) bool { return t.Omitted && t.Source != "" && t.Source == b.Source }
		if s.Deployment(name) == nil && len(s.Members(name).Sets) == 0 && slices.ContainsFunc(s.TombstonesOf("Deployment", name), omitted) {
			s.storeBudget(b.Spec.Name, nil)
		}
	}
}

// UnreportedNodes returns how many members a pool is known to have beyond those reported.
func (s *State) UnreportedNodes(d *Deployment) int {
	if d == nil || d.AwaitedNodes == 0 {
		return 0
	}
	nodes := s.Members(d.Name).Nodes()
	return max(d.AwaitedNodes-nodes.Slots.Machines-nodes.Slots.Skipped-s.Members(d.Name).Excluded.Len(), 0)
}

// endAwaiting forgets a pool's stated size once it is reached, so that a node
// which leaves later does not make the view partial again. It reports whether it did.
func (s *State) endAwaiting(pool string) bool {
	d := s.Deployment(pool)
	reached := d != nil && d.AwaitedNodes > 0 && s.UnreportedNodes(d) == 0
	if reached {
		s.editDeployment(pool, func(d *Deployment) { d.AwaitedNodes = 0 })
	}
	return reached
}
