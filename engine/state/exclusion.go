package state

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

// An Exclusion sets a machine aside. An InPlace deployment and a pool then leave it
// out of all their counts. Budgets count it as down.
type Exclusion struct {
	Note
	// Decision is the ID of the ExcludeMachine, unless an operator asked. Group is the
	// deployment or pool that decided so, and Toward what that was then rolling out.
	Decision string `json:"decision,omitempty"`
	Group    string `json:"group,omitempty"`
	Toward   string `json:"toward,omitempty"`
}

// InPlace reports whether this is a deployment that never creates or deletes. D may be nil.
func (d *Deployment) InPlace() bool { return d.spec() != nil && d.Spec.Strategy.Type == events.InPlace }

// Replaces reports whether this is a deployment that makes up for a machine that goes. D may be nil.
func (d *Deployment) Replaces() bool { return d.spec() != nil && !d.Pool && !d.InPlace() }

// Ailing reports whether the machine is down or failed. A loan, an exclusion and
// the wait for minReady do not make it so.
func (m *Machine) Ailing() bool {
	judged, t := m.Reported().Available, m.Troubles()
	unfit := m.Pool() != "" && (m.Node.Cordoned || m.Node.Unfit || m.degraded())
	return !m.Ready() || judged != nil && !*judged || m.Unhealthy() || t.Failed != "" || m.Unconfirmed || unfit ||
		m.Op != nil && m.Op.Finished() && !m.Op.Shown
}

// Recovered reports whether the machine would serve if it were not excluded.
func (m *Machine) Recovered() bool {
	return !m.Ailing() && m.Available() && m.Op == nil && !m.updating() && !m.Borrowed
}

// attended reports whether a worker or a borrower may be the reason why the machine is down.
func (m *Machine) attended() bool { return m.Borrowed || m.Op != nil && !m.Op.unattended() }

// clockDowntime notes since when m, an edited copy of before, has been down. The
// time of an update does not count, unless the machine was down before it.
func (s *State) clockDowntime(before, m *Machine) {
	was, is := m.Troubles().DownAt, s.position.Now
	switch {
	case s.underRules1() || !m.Ailing() || m.NeverReady() || m.attended() && (m.Op == nil || !m.Op.WasDown):
		is = 0
	case was != 0:
		return
	case before == nil && m.Host != nil && !m.Host.Ready:
		is = cmp.Or(m.Host.ReadyChanged, is)
	}
	if is != was {
		m.setTrouble(func(t *Trouble) { t.DownAt = is })
	}
}

// include ends an exclusion. A machine that is still down has all of excludeAfter again.
func (m *Machine) include() {
	m.Excluded = nil
	m.setTrouble(func(t *Trouble) { t.DownAt = 0 })
}

// FailedUpdate reports whether the machine's last update failed, and nothing has been ordered since.
func (m *Machine) FailedUpdate() bool {
	t := m.Troubles()
	return m.Op == nil && (t.Failed == events.UpdateMachine || t.Aim != "")
}

// retry makes a machine whose update failed outdated again. In a deployment it
// stays down until an update has worked, or a report shows it well.
func (s *State) retry(m *Machine) {
	if !m.FailedUpdate() {
		return
	}
	u, d := m.Updated, s.Deployment(m.Deployment)
	switch {
	case m.Troubles().Aim != "":
		m.setTrouble(func(t *Trouble) { t.Aim, t.Message = "", "" })
		m.Updated = nil
	case d.InPlace() && u != nil && m.Set == d.Current && d.Sets.Get(u.From) != nil:
		m.Set, m.Updated = u.From, nil
	}
}

// BrokenOn reports whether foldout's own update brought the machine to a set or config, where it is now down.
func (m *Machine) BrokenOn(set string) bool {
	return m.Ailing() && m.Updated != nil && m.Updated.To == set && (m.Updated.InPool && m.Pool() != "" && m.InPool().Aim == set || m.Set == set)
}

// placeForExclusion lists m among those that a deployment or pool has excluded, could exclude or could include.
func (s *State) placeForExclusion(p *placement, group string, m *Machine, o ordering) {
	ms, key := s.ensureMembers(group), Key{Machine: m.Name}
	if x := m.Excluded; x != nil {
		p.queue(&ms.Excluded, key, true)
		// The way back is open even to a machine that was given up on.
		leftBehind := x.Toward != o.config && m.BrokenOn(x.Toward)
		p.queue(&ms.Includable, key, x.Group == group && (m.Recovered() || leftBehind))
		return
	}
	if m.Trouble == nil || m.attended() {
		return
	}
	// Exclusion frees a place in each of the machine's rollouts, so each must have asked for that.
	allow := func(name string) bool {
		d := s.Deployment(name)
		return d == nil || d.Spec.Strategy.ExcludeAfter > 0
	}
	key.age = int64(m.Trouble.DownAt)
	p.queue(&ms.Ailing, key, key.age != 0 && o.excludes && allow(m.Deployment) && allow(m.Pool()))
	for _, a := range s.Ledger(m.Name).Attempts {
		if a.Barred == events.ExcludeInstead && m.Unhealthy() {
			p.queue(&ms.Unrepairable, Key{Machine: m.Name}, true)
			break
		}
	}
}

// Runs reports whether the machine is on the current template of its deployment or pool, or has been told to be.
func (m *Machine) Runs(group *Deployment) bool {
	if group.Pool {
		return m.InPool().Aim == group.Current
	}
	return m.Set == group.Current
}

// BlamedBy reports whether the present rollout of a deployment or pool has counted the machine as a failure.
func (m *Machine) BlamedBy(group *Deployment) bool { return m.Troubles().blamedFor(group.Current) }

// MaxExcluded returns how many members may be excluded before a deployment or pool excludes no more by itself.
func (s *State) MaxExcluded(d *Deployment) int {
	members, most := s.Members(d.Name), cmp.Or(d.Spec.Strategy.MaxExcluded, "5%")
	all := members.Size() + members.Nodes().Slots.Machines + members.Excluded.Len()
	return max(most.RoundDown(all, 0), min(most.RoundDown(100, 0), 1))
}
