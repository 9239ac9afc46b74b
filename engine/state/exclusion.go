package state

import (
	"cmp"
	"slices"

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
	// GoodBefore is the last good set or config of Group, leaving out the machine's own.
	GoodBefore string `json:"goodBefore,omitempty"`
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

// include ends the exclusion of m, an edited copy. One that is still down has all of excludeAfter
// again, and all the attempts of a check that gave up on it, or it would be excluded at once.
func (s *State) include(m *Machine) {
	m.Excluded = nil
	m.setTrouble(func(t *Trouble) { t.DownAt = 0 })
	for _, a := range s.Ledger(m.Name).Attempts {
		if c := s.Check(a.Check); c != nil && c.Spec.Then != "" && m.Verdict(a.Check).Verdict == events.Unhealthy && !m.underRepair() {
			s.editAttempts(m.Name, a.Check, func(a *Attempts) { *a = Attempts{Check: a.Check} })
		}
	}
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
	if m.Troubles().Aim != "" {
		m.setTrouble(func(t *Trouble) { t.Aim, t.Message = "", "" })
		m.Updated = nil
	}
	m.Set = s.Deployment(m.Deployment).setForRetry(m)
}

// setForRetry returns the set from which a host is updated again, if its update has failed.
// Otherwise it returns the host's own. D may be nil.
func (d *Deployment) setForRetry(m *Machine) string {
	if !d.InPlace() || m.Set != d.Current || !m.FailedUpdate() {
		return m.Set
	}
	// The rollout may have turned back since, to the set that the update was to leave.
	other := m.Troubles().From
	if other == m.Set {
		other = m.Troubles().To
	}
	if d.Sets.Get(other) == nil {
		return m.Set
	}
	return other
}

// keepRetries is for a deployment that has just turned to another set. A host that was put
// back on that set to have its failed update tried again would otherwise pass for done.
func (s *State) keepRetries(d *Deployment) {
	if !d.InPlace() {
		return
	}
	for _, key := range slices.Collect(s.Members(d.Name).Set(d.Current).By[Down].All()) {
		if t := s.Machine(key.Machine).Troubles(); t.Failed == events.UpdateMachine && t.To != d.Current {
			s.editMachine(key.Machine, func(m *Machine) { m.Set = d.setForRetry(m) })
		}
	}
}

// exclude sets m aside by a decision of its deployment or pool.
func (s *State) exclude(m *Machine, d *events.Decision) {
	m.Excluded = &Exclusion{Note: Note{At: s.position.Wall}, Decision: d.ID, Group: d.Deployment, Toward: d.Set}
	if group := s.Deployment(d.Deployment); group != nil {
		if m.Excluded.GoodBefore = group.LastGood; m.AimIn(group.Pool) == group.LastGood {
			m.Excluded.GoodBefore = group.EarlierGood
		}
	}
}

// awaitsRescue reports whether an excluded machine is down on a set or config that has
// since been given up. Once a later rollout has finished, it is merely dead.
func (o ordering) awaitsRescue(m *Machine) bool {
	x, aim := m.Excluded, m.AimIn(!o.inPlace)
	givenUp := aim != o.config && aim != x.GoodBefore && (x.GoodBefore == o.lastGood || x.GoodBefore == o.config)
	// One that was excluded on the way back has had its turn.
	return givenUp && x.Toward != o.config && m.Ailing() && o.selects(m)
}

// placeForExclusion lists m among those that its pool, or else its deployment, has excluded, could exclude or could include.
func (s *State) placeForExclusion(p *placement, m *Machine, inPool bool) {
	group, other := m.Deployment, m.Pool()
	if inPool {
		group, other = other, group
	}
	ms, key := s.ensureMembers(group), Key{Owner: other, Costly: inPool, Machine: m.Name}
	o := s.deployments.get(group).ordering()
	if x := m.Excluded; x != nil {
		p.queue(&ms.Excluded, Key{Costly: inPool, Machine: m.Name}, true)
		p.queue(&ms.Includable, key, x.Decision != "" && o.config != "" && o.inPlace != inPool && x.Group == group && o.awaitsRescue(m))
		return
	}
	if m.attended() {
		return
	}
	// A host whose update failed may have to keep its place, and must not keep others waiting behind it.
	var failedOn string
	if m.FailedUpdate() {
		failedOn = m.AimIn(false) + "\t" + m.AimIn(true)
	}
	if down := m.Troubles().DownAt; down != 0 && o.excludes {
		p.queue(&ms.Ailing, Key{Owner: other, Costly: inPool, Group: failedOn, age: int64(down), Machine: m.Name}, true)
	}
	beyondRepair := func(a Attempts) bool { return a.Barred == events.ExcludeInstead }
	if m.Unhealthy() && slices.ContainsFunc(s.Ledger(m.Name).Attempts, beyondRepair) {
		key.Group = m.AimIn(false) + "\t" + m.AimIn(true) + "\t" + failedOn
		p.queue(&ms.Unrepairable, key, true)
	}
}

// AimIn returns the config that the machine has been told to run in its pool, or else its set.
func (m *Machine) AimIn(pool bool) string {
	switch {
	case !pool:
		return m.Set
	case m.Pool() == "":
		return ""
	}
	return m.InPool().Aim
}

// Runs reports whether the machine is on the current template of its deployment or pool, or has been told to be.
func (m *Machine) Runs(group *Deployment) bool { return m.AimIn(group.Pool) == group.Current }

// BlamedBy reports whether the present rollout of a deployment or pool has counted the machine as a failure.
func (m *Machine) BlamedBy(group *Deployment) bool { return m.Troubles().blamedFor(group.Current) }

// MaxExcluded returns how many members may be excluded before a deployment or pool excludes no more by itself.
func (s *State) MaxExcluded(d *Deployment) int {
	members, most := s.Members(d.Name), cmp.Or(d.Spec.Strategy.MaxExcluded, "5%")
	all := members.Size() + members.Nodes().Slots.Machines + members.Excluded.Len()
	return max(most.RoundDown(all, 0), min(most.RoundDown(100, 0), 1))
}
