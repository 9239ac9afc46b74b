package state

import "github.com/foldout-dev/foldout/events"

// The fold notes when a machine leaves the template that foldout brought it to,
// since the rules run only after a whole run of events. They judge what it means.

// watchHostFallback believes only a source that has seen the update. An inventory
// that is sent again from a file still names the old set, and means nothing by it.
func (s *State) watchHostFallback(m *Machine, e *events.Machine) {
	if d := m.Displaced; d != nil && !d.InPool && d.To == m.Set {
		if u := s.updateAfter(*d, m, e); u != *d {
			m.Displaced = &u
		}
	}
	if m.Updated == nil || m.Updated.InPool || m.Updated.To != m.Set {
		return
	}
	m.setUpdated(s.updateAfter(*m.Updated, m, e))
	// It may also fall back from its last update while the next is still waiting for a worker.
	if op := m.Op; op != nil && op.Earlier != nil && e.Set != op.To {
		if u := s.updateAfter(*op.Earlier, m, e); u != *op.Earlier {
			m.Op = edit(op)
			m.Op.Earlier = &u
		}
	}
}

// updateAfter returns what is known of an update of m after a report.
func (s *State) updateAfter(u Update, m *Machine, e *events.Machine) Update {
	d := s.Deployment(m.Deployment)
	witnessed := u.Witness != nil && *u.Witness == e.Source
	// A worker reports once, so it does not displace a source that keeps watching.
	if (e.Set == u.To || e.Updating) && !witnessed && (u.Witness == nil || e.Command == "") {
		u.Witness = new(shared(e.Source))
	}
	switch {
	case e.Updating:
	case e.Set == u.To:
		u.Shown, u.FellBack = true, false
	case u.Shown && witnessed && d != nil && d.Sets.Get(e.Set) != nil:
		u.From, u.FellBack = shared(e.Set), true
	}
	return u
}

func (s *State) watchNodeFallback(m *Machine) {
	if m.Updated == nil || !m.Updated.InPool || m.Node.Running == "" {
		return
	}
	u, pool := *m.Updated, s.Deployment(m.Pool())
	switch runs := m.Node.Running; {
	case runs == u.To:
		u.Shown, u.FellBack = true, false
	case !u.Shown:
		u.From = runs // a late report may have named another when the update was ordered
	case runs != u.From:
		u.FellBack = false
	case pool != nil && pool.Current == u.To:
		u.FellBack = true
	}
	m.setUpdated(u)
}

// keepLastUpdate goes on watching its deployment's last update when m is given another.
func (m *Machine) keepLastUpdate() {
	last := m.Displaced
	if u := m.Updated; u != nil && !u.InPool {
		last = u
	}
	if m.Displaced = nil; m.Op.InPool {
		m.Displaced = last
	} else if last != nil && !last.InPool && last.To == m.Op.From {
		m.Op.Earlier = last
	}
}

// recallFallback brings a displaced update back to be judged, once the pool is done with m.
func (m *Machine) recallFallback() {
	if d := m.Displaced; d != nil && !d.InPool && d.FellBack && !m.updatingInPool() {
		m.Updated, m.Displaced = d, m.Updated
	}
}

func (m *Machine) setUpdated(u Update) {
	if u != *m.Updated {
		m.Updated = &u
	}
}
