package state

import (
	"cmp"
)

func (s *State) placeInPool(p *placement, m *Machine) {
	ms := s.ensureMembers(m.Pool())
	nodes := ms.ensurePool()
	slots := &nodes.Slots
	st, o := m.InPool(), s.deployments.get(m.Pool()).ordering()
	if m.Excluded != nil {
		s.placeForExclusion(p, m, true)
		p.queue(&ms.Failing, Key{Group: o.config, Machine: m.Name}, m.FailedUpdate() && m.Trouble.Aim == o.config && !m.Trouble.blamedFor(o.config))
		return
	}
	if !st.Managed {
		p.count(&slots.Skipped, true)
		p.queue(&nodes.Skipped, Key{Machine: m.Name}, true)
		return
	}
	aimed, unavailable, zone := st.Aim == o.config, st.Unavailable(), m.Zone(o.zoneLabel)
	failed, selected := st.failing && aimed, o.placeInStage(p, ms, m, true, aimed)
	s.placeForExclusion(p, m, true)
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
		key.Skip, key.held, key.outside, key.Group = m.offLimits() || !selected, m.Hold != nil && selected, !selected, zone
		key.Owner, key.Costly = m.Deployment, m.Deployment != "" && m.Serves()
		p.queue(&nodes.Candidates, key, !unavailable && !m.Node.Last)
		p.queue(&nodes.Last, key, !unavailable && m.Node.Last)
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
