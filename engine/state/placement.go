package state

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// locate lists where a name is counted, from its machine and its ledger alone.
// The machine may be nil.
func (s *State) locate(p *placement, name string, m *Machine) {
	if held := s.Ledger(name).Place; held != nil {
		s.placeHeld(p, name, m, held)
	}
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

// placeHeld counts a place wherever its machine is not counted already.
func (s *State) placeHeld(p *placement, name string, m *Machine, held *Place) {
	key := Key{age: int64(held.Since), Machine: name}
	p.queue(&s.attention.Unreturned, key, !held.Unasked && (m == nil || m.Op == nil || m.Doing(events.CreateMachine)))
	if held.Deployment != "" && (m == nil || m.deleting()) {
		ms := s.ensureMembers(held.Deployment)
		p.count(&ms.Owing, true)
		p.count(&ms.Away, m == nil && held.Lent)
		p.queue(&ms.Missing, Key{Skip: held.Lent, age: key.age, Machine: name}, m == nil)
	}
	if held.Pool != "" && !held.Unasked && (m == nil || m.Pool() != held.Pool || !m.InPool().Managed) {
		ms := s.ensureMembers(held.Pool)
		if ms.missingByAim == nil {
			ms.missingByAim = map[string]*int{}
		}
		p.queue(&ms.ensurePool().Missing, key, true)
		p.count(ensure(ms.missingByAim, held.Aim), true)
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
	host, stays, lingering := m.Reported(), class < Doomed, class == Doomed && m.Serves()

	// A scale-down may end an update early. No other command gives way.
	busy := m.Op != nil && (class != Updating || m.Op.Kind != events.UpdateMachine)
	key := Key{
		Skip: m.offLimits() || busy, held: m.Hold != nil, Owner: m.Pool(), Costly: s.NeedsSlot(m),
		Group: m.Zone(o.zoneLabel), Rank: 1, Machine: m.Name,
	}
	// Among the doomed, those that the floor does not protect go first.
	if class == Doomed && !lingering || class != Doomed && host.Marks.Delete {
		key.Rank = 0
	}
	switch o.order {
	case events.Oldest:
		key.age = int64(m.Created)
	case events.Newest:
		key.age = -int64(m.Created)
	}
	p.queue(&set.By[class], key, true)
	p.queue(&set.Stranded, key, m.strandedInSet(class))
	p.count(&set.Lingering, lingering)
	p.count(&set.Updatable, class < Ordered && m.Updatable())
	p.count(&set.Lent, stays && s.lentServing(m))
	if zone := cmp.Or(key.Group, s.Ledger(m.Name).Zone); zone != "" && stays {
		if set.zones == nil {
			set.zones = &map[string]*int{}
		}
		p.count(ensure(*set.zones, zone), true)
	}
	p.count(&ms.Held, m.Hold != nil)
	p.count(&ms.Borrowed, m.Borrowed)
	p.count(&ms.Repairing, host.Repairing && !m.underRepair())
	p.count(&ms.Unproven, stays && (m.Ordered || m.Successor || host.Creating) && (!m.hasServed() || m.Ready() && !m.Available()))
	p.count(&ms.Unlabelled, o.zoneLabel != "" && key.Group == "" && m.Started)
	p.queue(&ms.Inherited, Key{Skip: m.offLimits(), Owner: key.Owner, Machine: m.Name}, m.Inherited)

	t := m.Troubles()
	failed := m.Op == nil && (t.Failed == events.CreateMachine || t.Failed == events.UpdateMachine)
	p.queue(&ms.Failing, Key{Group: m.Set, Machine: m.Name}, (failed || m.unhealthyUnasked()) && !host.Deleting && !t.blamedFor(m.Set))
	if m.Op != nil && !m.Op.InPool {
		placeOperation(p, ms, set, m)
	}
}

// lentServing reports whether m is borrowed, and served until then.
func (s *State) lentServing(m *Machine) bool {
	place := s.Ledger(m.Name).Place
	return m.Borrowed && place != nil && place.Served
}

func (m *Machine) underRepair() bool { return m.Op != nil && m.Op.Reason == events.Repair }

// unhealthyUnasked reports whether the machine is unhealthy, and no update that is still in time could be why.
func (m *Machine) unhealthyUnasked() bool {
	return m.Unhealthy() && (!m.Doing(events.UpdateMachine) || m.Op.Overdue)
}

// strandedInSet reports whether foldout's own creation or update has left the
// machine down, and is over in all but name.
func (m *Machine) strandedInSet(class Class) bool {
	switch {
	case class != Down && class != Updating:
		return false
	case m.Op != nil:
		return m.Op.Kind == events.UpdateMachine && !m.Op.InPool && m.Op.unattended() && !m.Ready()
	case m.Troubles().Failed == events.UpdateMachine:
		return class == Updating || !m.Available()
	}
	return class == Down && m.Ordered && !m.hasServed()
}

func placeOperation(p *placement, ms *Members, set *SetMembers, m *Machine) {
	op := m.Op
	// The command issued last is the first to be withdrawn.
	key := Key{Group: string(op.Reason), age: -int64(op.Issued), Machine: m.Name}
	rolling := (op.Reason == events.Rollout || op.Reason == events.Rescue) && op.Kind != events.CreateMachine
	shrinking := op.Reason == events.ScaleDown
	open := op.Unstarted() && !m.Begun()
	p.queue(&set.Deletes, key, open && rolling && op.Kind == events.DeleteMachine)
	p.queue(&set.Updates, key, open && rolling && op.Kind == events.UpdateMachine)
	key.Group = ""
	p.queue(&set.Creates, key, open && op.Kind == events.CreateMachine && m.Host == nil)
	p.queue(&ms.Spared, key, open && (rolling || shrinking) && m.Sound())
	key.Group = m.Set
	p.queue(&ms.Shrinks, key, open && shrinking)
	p.count(&ms.Returning, op.Withdrawing && op.Kind == events.DeleteMachine)
	p.count(&ms.ReturningSound, op.Withdrawing && m.Sound())
	p.count(&ms.Taking, rolling)
	p.count(&ms.InTime, (rolling || shrinking) && !op.Overdue)
	p.count(&ms.Repairs, op.Reason == events.Repair)
}

func (s *State) placeInPool(p *placement, m *Machine) {
	ms := s.ensureMembers(m.Pool())
	nodes := ms.ensurePool()
	slots := &nodes.Slots
	st, o := m.InPool(), s.deployments.get(m.Pool()).ordering()
	if !st.Managed {
		p.count(&slots.Skipped, true)
		p.queue(&nodes.Skipped, Key{Machine: m.Name}, true)
		return
	}
	aimed, unavailable, zone := st.Aim == o.config, st.Unavailable(), m.Zone(o.zoneLabel)
	failed := st.failing && aimed
	p.count(&ms.Held, m.Hold != nil)
	p.count(&ms.Borrowed, m.Borrowed)
	p.count(&ms.Unlabelled, o.zoneLabel != "" && zone == "")
	p.count(&slots.Machines, true)
	p.count(&slots.Aimed, aimed)
	p.count(&slots.Updated, aimed && st.done)
	p.count(&slots.Ready, aimed && st.done && st.ready)
	p.count(&slots.Unavailable, unavailable)
	p.count(&slots.Degraded, st.Degraded)
	p.count(&slots.Failed, failed)
	p.count(&slots.FailedTwice, failed && unavailable)
	p.count(&slots.AtWork, st.AtWork())
	p.count(&nodes.Lent, aimed && st.done && s.lentServing(m))

	t := m.Troubles()
	failing := aimed && (st.failing || t.Aim == o.config && m.Op == nil || m.unhealthyUnasked())
	p.queue(&ms.Failing, Key{Group: o.config, Machine: m.Name}, failing && !m.Reported().Deleting && !t.blamedFor(o.config))

	// Nodes without a zone go last: no zone's name sorts after an invalid byte.
	key := Key{zone: cmp.Or(m.Node.Zone, "\xff"), age: int64(m.Node.Created), Machine: m.Name}
	if !st.failing {
		key.Rank = 1
	}
	p.queue(&nodes.Holders, key, unavailable || failed)
	p.queue(&nodes.others, Key{Machine: m.Name}, !unavailable && !failed)
	if !aimed {
		key.Skip, key.held, key.Group = m.offLimits(), m.Hold != nil, zone
		key.Owner, key.Costly = m.Deployment, m.Deployment != "" && m.Serves()
		p.queue(&nodes.Candidates, key, !unavailable)
		if unavailable && !m.deleting() {
			placeForRescue(p, nodes, m, st, key)
		}
	}
	if m.updatingInPool() {
		key = Key{Group: string(m.Op.Reason), Machine: m.Name}
		if aimed {
			key.Rank = 1
		}
		p.queue(&nodes.Updates, key, m.Op.Unstarted() && !m.Begun())
		p.count(&ms.Taking, true)
		p.count(&ms.InTime, !m.Op.Overdue)
	}
}

// placeForRescue places an unavailable node that is aimed at another config than its pool's.
func placeForRescue(p *placement, nodes *PoolMembers, m *Machine, st Standing, key Key) {
	key.Rank, key.Group = 0, st.Aim
	switch {
	case st.Degraded:
		p.queue(&nodes.RescueReady, key, m.Op == nil && st.ready)
		p.queue(&nodes.RescueDown, key, m.Op == nil && !st.ready)
	case m.updatingInPool():
		p.queue(&nodes.Stranded, key, m.Op.unattended() && !m.nodeReady())
	default:
		// A node that foldout did not bring to its config may be down for any reason, so it goes last.
		if m.Updated == nil || m.Updated.To != st.Aim {
			key.Rank = 1
		}
		p.queue(&nodes.Stranded, key, m.Op == nil && st.done && !m.nodeReady() && m.Working == 0)
	}
}

// RepairZone returns the zone that a check counts m in, if it watches zones.
func (s *State) RepairZone(check string, m *Machine) string {
	label := s.deployments.get(m.Group()).ordering().zoneLabel
	if c := s.Check(check); c != nil {
		label = cmp.Or(c.Spec.ZoneLabel, label)
	}
	return m.Zone(label)
}

func (s *State) placeInCheck(p *placement, m *Machine, v Verdict) {
	c, zone := ensure(s.coverage, v.Check), s.RepairZone(v.Check, m)
	p.count(&c.expected, true)
	p.count(&c.healthy, v.Verdict == events.Healthy)
	p.queue(&c.Undecided, Key{Machine: m.Name}, v.Verdict == events.Undecided)
	own := m.Op != nil && m.Op.Check == v.Check
	p.queue(&c.Elsewhere, Key{Machine: m.Name}, !own && (m.underRepair() || m.Reported().Repairing))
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
	t, attempts := m.Troubles(), s.Attempts(m.Name, v.Check)
	busy := m.deleting() || m.Op != nil && (m.Op.Kind != events.UpdateMachine || !m.Op.Overdue)
	key := Key{
		Skip:    busy || m.offLimits() || t.RepairAt != 0 || t.Exhausted || attempts.Until != 0 || attempts.Barred != "",
		Group:   m.Group() + "\t" + zone,
		age:     -int64(m.Created),
		Machine: m.Name,
	}
	if !m.Reported().Marks.Repair {
		key.Rank = 1
	}
	p.queue(&c.Unhealthy, key, true)
	key.Owner, key.Costly = m.Pool(), !m.Reported().Repairing
	p.queue(&c.Repairable, key, !key.Skip)
	p.queue(&c.Untreated, Key{Machine: m.Name}, !m.deleting() && !m.Doing(events.RepairMachine))
}
