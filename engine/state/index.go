package state

import (
	"cmp"
	"slices"

	"github.com/google/btree"

	"github.com/foldout-dev/foldout/events"
)

// An entry is one place where a machine is counted: a queue or a counter.
type entry struct {
	queue   *Queue
	key     Key
	counter *int
}

// A placement lists a machine's entries. Indexes change only by the difference
// between two placements, so no rule ever adjusts a counter by hand.
type placement []entry

func (p *placement) queue(q *Queue, key Key, in bool) {
	if in {
		*p = append(*p, entry{queue: q, key: key})
	}
}

func (p *placement) count(counter *int, in bool) {
	if in {
		*p = append(*p, entry{counter: counter})
	}
}

// An indexer holds memory that is reused from change to change.
type indexer struct {
	before, after placement
	nodes         *btree.FreeListG[*Key]
}

// store replaces before with after, in the table and every index. Either may be nil.
func (s *State) store(before, after *Machine) {
	name := cmp.Or(after, before).Name
	if s.undo != nil {
		*s.undo = append(*s.undo, func() { s.store(after, before) })
	}
	s.machines.put(name, after)
	s.reindex(before, after)
	if before != nil {
		if before.Op != nil {
			delete(s.byCommand, before.Op.ID)
		}
		if node := before.NodeName(); node != name && (after == nil || after.NodeName() != node) {
			delete(s.byNode, node)
		}
	}
	if after != nil {
		if after.Op != nil {
			s.byCommand[after.Op.ID] = name
		}
		if node := after.NodeName(); node != name {
			s.byNode[node] = name
		}
	}
	if s.watcher != nil {
		s.watcher(Change{Of: OfMachine, Name: name, Event: s.event, Before: before, After: after})
	}
}

func (s *State) reindex(before, after *Machine) {
	ix := &s.index
	if ix.nodes == nil {
		ix.nodes = btree.NewFreeListG[*Key](btree.DefaultFreeListSize)
	}
	ix.before, ix.after = ix.before[:0], ix.after[:0]
	s.place(&ix.before, before)
	s.place(&ix.after, after)
	for _, e := range ix.before {
		if e.counter != nil {
			*e.counter--
		} else if !slices.Contains(ix.after, e) {
			e.queue.remove(e.key)
		}
	}
	for _, e := range ix.after {
		if e.counter != nil {
			*e.counter++
		} else if !slices.Contains(ix.before, e) {
			e.queue.add(e.key, ix.nodes)
		}
	}
	if before != nil {
		s.prune(before)
	}
}

// prune drops indexes that m was the last to leave, so memory follows the live fleet.
func (s *State) prune(m *Machine) {
	for _, name := range [...]string{m.Deployment, m.Pool()} {
		ms := s.members.get(name)
		if ms == nil {
			continue
		}
		ms.Sets = slices.DeleteFunc(ms.Sets, func(set *SetMembers) bool { return set.Total() == 0 })
		if slots := ms.Nodes().Slots; len(ms.Sets)+slots.Machines+slots.Skipped == 0 {
			s.members.put(name, nil)
		}
	}
	for _, v := range m.Verdicts {
		if c := s.coverage[v.Check]; c != nil && c.expected+c.InFlight.Len() == 0 {
			delete(s.coverage, v.Check)
		}
	}
}

// reindexAround runs change, which alters how these machines are to be placed.
func (s *State) reindexAround(machines []*Machine, change func()) {
	for _, m := range machines {
		s.reindex(m, nil)
	}
	change()
	for _, m := range machines {
		s.reindex(nil, m)
	}
}

func (s *State) place(p *placement, m *Machine) {
	if m == nil {
		return
	}
	if m.Deployment != "" {
		s.placeInDeployment(p, m)
	}
	if m.Pool() != "" {
		s.placeInPool(p, m)
	}
	for _, v := range m.Verdicts {
		s.placeInCheck(p, m, v)
	}
	p.queue(&s.attention.Held, Key{Machine: m.Name}, m.Hold != nil)
	if op := m.Op; op != nil {
		p.count(&s.attention.Open, true)
		p.queue(&s.attention.Overdue, Key{age: int64(op.Issued), Machine: m.Name}, op.Overdue)
		p.queue(&s.attention.Disrupted, Key{age: int64(op.Issued), Machine: m.Name}, op.Kind != events.CreateMachine)
		if op.Check != "" {
			p.queue(&ensure(s.coverage, op.Check).InFlight, Key{Machine: m.Name}, true)
		}
	}
}

// ordering is the part of a spec that keys depend on.
type ordering struct {
	order     events.DeleteOrder
	zoneLabel string
	config    string
}

func (d *Deployment) ordering() ordering {
	if d == nil || d.Spec == nil {
		return ordering{}
	}
	o := ordering{order: d.Spec.Strategy.DeleteOrder, zoneLabel: d.Spec.Strategy.ZoneLabel}
	if d.Pool {
		o.config = d.Current
	}
	return o
}

func (s *State) placeInDeployment(p *placement, m *Machine) {
	ms := s.ensureMembers(m.Deployment)
	i, found := ms.search(m.Set)
	if !found {
		ms.Sets = slices.Insert(ms.Sets, i, &SetMembers{Name: m.Set})
	}
	set, class, o := ms.Sets[i], m.Class(), s.deployments.get(m.Deployment).ordering()

	// A scale-down may end an update early. No other command gives way.
	busy := m.Op != nil && (class != Updating || m.Op.Kind != events.UpdateMachine)
	key := Key{Skip: m.offLimits() || busy, Group: m.zone(o.zoneLabel), Rank: 1, Machine: m.Name}
	if m.Reported().Marks.Delete {
		key.Rank = 0
	}
	switch o.order {
	case events.Oldest:
		key.age = int64(m.Created)
	case events.Newest:
		key.age = -int64(m.Created)
	}
	p.queue(&set.By[class], key, true)
	p.count(&set.Lingering, class == Doomed && m.Op == nil && m.Sound())
	p.count(&ms.Held, m.Hold != nil)
	p.count(&set.Updatable, class < Ordered && m.Updatable())
	p.queue(&ms.Inherited, Key{Skip: m.offLimits(), Machine: m.Name}, m.Inherited)
	if m.Op != nil && !m.Op.InPool {
		placeOperation(p, ms, set, m)
	}
}

func placeOperation(p *placement, ms *Members, set *SetMembers, m *Machine) {
	op := m.Op
	// The command issued last is the first to be withdrawn.
	key := Key{age: -int64(op.Issued), Machine: m.Name}
	rolling := op.Reason == events.Rollout && op.Kind != events.CreateMachine
	shrinking := op.Reason == events.ScaleDown
	open := op.Unstarted() && !m.Reported().Deleting && !m.Reported().Updating
	p.queue(&set.Creates, key, open && op.Kind == events.CreateMachine && m.Host == nil)
	p.queue(&set.Deletes, key, open && rolling && op.Kind == events.DeleteMachine)
	p.queue(&set.Updates, key, open && rolling && op.Kind == events.UpdateMachine)
	p.queue(&ms.Shrinks, Key{Group: m.Set, age: key.age, Machine: m.Name}, open && shrinking)
	p.queue(&ms.Spared, key, open && (rolling || shrinking) && m.Sound())
	p.count(&ms.Returning, op.Withdrawing && op.Kind == events.DeleteMachine)
	p.count(&ms.ReturningSound, op.Withdrawing && m.Sound())
	p.count(&ms.Taking, rolling)
	p.count(&ms.Repairs, op.Reason == events.Repair)
}

func (s *State) placeInPool(p *placement, m *Machine) {
	ms := s.ensureMembers(m.Pool())
	if ms.pool == nil {
		ms.pool = new(PoolMembers)
	}
	nodes, slots := ms.pool, &ms.pool.Slots
	st, o := m.InPool(), s.deployments.get(m.Pool()).ordering()
	if !st.Managed {
		p.count(&slots.Skipped, true)
		p.queue(&nodes.Skipped, Key{Machine: m.Name}, true)
		return
	}
	aimed, unavailable := st.Aim == o.config, st.Unavailable()
	failed := st.failing && aimed
	p.count(&ms.Held, m.Hold != nil)
	p.count(&slots.Machines, true)
	p.count(&slots.Aimed, aimed)
	p.count(&slots.Updated, aimed && st.done)
	p.count(&slots.Ready, aimed && st.done && st.ready)
	p.count(&slots.Unavailable, unavailable)
	p.count(&slots.Degraded, st.Degraded)
	p.count(&slots.Failed, failed)
	p.count(&slots.FailedTwice, failed && unavailable)
	p.count(&slots.AtWork, st.AtWork())

	// Nodes without a zone go last: no zone's name sorts after an invalid byte.
	key := Key{zone: cmp.Or(m.Node.Zone, "\xff"), age: int64(m.Node.Created), Machine: m.Name}
	if !st.failing {
		key.Rank = 1
	}
	p.queue(&nodes.Holders, key, unavailable || failed)
	p.queue(&nodes.others, Key{Machine: m.Name}, !unavailable && !failed)
	key.Skip, key.Group = m.offLimits(), m.zone(o.zoneLabel)
	p.queue(&nodes.Candidates, key, !aimed && !unavailable)
	key.Rank, key.Group = 0, ""
	rescuable := !aimed && unavailable && st.Degraded && m.Op == nil && !m.deleting()
	p.queue(&nodes.RescueReady, key, rescuable && st.ready)
	p.queue(&nodes.RescueDown, key, rescuable && !st.ready)

	if m.updatingInPool() {
		key = Key{Machine: m.Name}
		if aimed {
			key.Rank = 1
		}
		begun := m.Node.State == events.NodeWorking || m.Node.Desired == m.Op.To
		p.queue(&nodes.Updates, key, m.Op.Unstarted() && !begun)
		p.count(&ms.Taking, true)
	}
}

// RepairZone returns the zone that a check counts m in, if it watches zones.
func (s *State) RepairZone(check string, m *Machine) string {
	label := s.deployments.get(m.Group()).ordering().zoneLabel
	if c := s.Check(check); c != nil {
		label = cmp.Or(c.Spec.ZoneLabel, label)
	}
	return m.zone(label)
}

func (s *State) placeInCheck(p *placement, m *Machine, v Verdict) {
	c, zone := ensure(s.coverage, v.Check), s.RepairZone(v.Check, m)
	p.count(&c.expected, true)
	p.count(&c.healthy, v.Verdict == events.Healthy)
	p.queue(&c.Undecided, Key{Machine: m.Name}, v.Verdict == events.Undecided)
	if zone != "" {
		if c.zones == nil {
			c.zones = map[string]*ZoneCount{}
		}
		count := ensure(c.zones, zone)
		p.count(&count.Machines, true)
		p.count(&count.Silent, m.silent())
	}
	if v.Verdict != events.Unhealthy {
		return
	}
	t := m.Troubles()
	busy := m.deleting() || m.Op != nil && (m.Op.Kind != events.UpdateMachine || !m.Op.Overdue)
	key := Key{
		Skip:    busy || m.offLimits() || t.RepairAt != 0 || t.Exhausted,
		Group:   m.Group() + "\t" + zone,
		age:     -int64(m.Created),
		Machine: m.Name,
	}
	if !m.Reported().Marks.Repair {
		key.Rank = 1
	}
	p.queue(&c.Unhealthy, key, true)
	p.queue(&c.Untreated, Key{Machine: m.Name}, !m.deleting() && !m.Doing(events.RepairMachine))
}
