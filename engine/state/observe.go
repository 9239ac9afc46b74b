package state

import (
	"cmp"
	"slices"
	"unique"

	"github.com/foldout-dev/foldout/events"
)

// shared returns the one copy of a string that many machines repeat.
func shared[T ~string](s T) T {
	if s == "" {
		return s
	}
	return unique.Make(s).Value()
}

// update stores m, an edited copy of before, after bringing its clocks up to date.
func (s *State) update(before, m *Machine) *Machine {
	served := m.hasServed()
	m.damaged = s.isDamaged(m)
	m.Borrowed = len(s.lent) > 0 && s.borrowerOf(m.Name, m) != nil
	switch {
	case !m.Ready():
		m.ReadyAt, m.Proven = 0, false
	case m.ReadyAt == 0:
		if before != nil && !m.Started {
			s.timeCreation(before)
		}
		m.ReadyAt, m.Started = s.position.Now, true
		if m.Host != nil && (before == nil || before.Host == nil && !before.Ordered) {
			m.ReadyAt = m.Host.ReadyChanged
		}
		d := s.Deployment(m.Deployment)
		m.Proven = m.Deployment == "" || d != nil && d.Spec.MinReady == 0
	}
	m.Untried = m.Started && !served && !m.Available() && !s.underRules1()
	m.recallFallback()
	s.clockWork(m)
	s.clockDowntime(before, m)
	if before != nil && before.Phase() != m.Phase() || m.Since == 0 {
		// A command that came to nothing does not make a dead machine freshly down.
		if m.Since = s.position.Wall; m.Troubles().DownAt != 0 && before != nil && before.Op != nil && m.Phase() == events.PhaseNotReady {
			m.Since = s.WallOf(m.Troubles().DownAt)
		}
	}
	if before != nil && s.Contested() && relabelled(before, m) {
		s.keepInBudgets(before, false)
	}
	s.store(before, m)
	s.confirmZone(m)
	return m
}

// isDamaged reports whether a failed command keeps m's pool from counting on its node, as rules 1 did.
func (s *State) isDamaged(m *Machine) bool { return m.Troubles().Failed != "" && !s.underRules1() }

// clockWork notes since when a machine or its node has reported a change under way.
func (s *State) clockWork(m *Machine) {
	if working := m.Reported().Updating || m.Node != nil && m.Node.State == events.NodeWorking; !working {
		m.Working = 0
	} else if m.Working == 0 && !s.underRules1() {
		m.Working = s.position.Now
	}
}

func (s *State) observeMachine(e *events.Machine) *Machine {
	before := s.Machine(e.Name)
	var legacy legacy
	if before != nil && before.Host != nil && (before.Host.Gone || before.Host.Differs(e.UID)) {
		legacy = s.passName(before, e)
		before = nil
	} else if before == nil || before.Host == nil && !before.Ordered {
		legacy = s.legacyOfOmitted(e.Name)
	}
	known := before != nil && before.Deployment != "" || legacy.member
	if e.Gone || e.Deleting {
		s.noteDeparture(before)
	}
	if e.Gone {
		m := edit(before)
		m.Name, m.Host = e.Name, edit(m.Host)
		// The tombstone names whoever saw it go, even a worker, since only they can take that back.
		m.Host.Origin = s.originAfter(m.Host.Origin, &e.Meta, "", e.Created)
		return s.loseMachine(before, m, false)
	}

	m := edit(before)
	first := m.Host == nil && !m.Ordered
	m.Name, m.Host = e.Name, s.hostAfter(m.Host, e, first)
	legacy.passTo(m)
	if first {
		m.Created, m.Born = cmp.Or(e.Created, s.position.Wall), s.instantOf(max(e.Created, e.Provisioned))
		m.Successor = !s.underRules1() && len(s.TombstonesOf("Machine", e.Name)) > 0
		m.Since, m.ReadyAt = min(cmp.Or(e.ReadySince, e.Created), s.position.Wall), 0
	} else if before.Reported().Provisioned != m.Host.Provisioned {
		m.Born = s.position.Now
	}
	// Under our control, only our own commands move a machine between the sets we know.
	// An update that we ordered before shadow mode began is still ours.
	ours := m.Op != nil && m.Op.From != "" && !s.underRules1()
	if d := s.Deployment(m.Deployment); d == nil || d.Observed() && !ours || d.Sets.Get(m.Set) == nil {
		m.Deployment, m.Set = shared(cmp.Or(e.Deployment, m.Deployment, legacy.deployment)), shared(cmp.Or(e.Set, m.Set, legacy.set))
	}
	if u := legacy.update; u != nil {
		m.Set, m.Updated = u.To, u
	}
	m.Inherited, m.Unconfirmed = m.Inherited && (e.Deleting || e.Creating), m.Unconfirmed && !e.Ready
	s.noteProgress(m, before, e)
	s.watchHostFallback(m, e)
	m.endReporting(e.Command, e.Ready)
	if before == nil || before.NodeName() != m.NodeName() {
		s.claimNode(m)
		m.Node = cmp.Or(m.Node, legacy.node)
	}
	s.update(before, m)
	if !known {
		s.noteNewMember(m)
		s.noteArrival(m)
	}
	return m
}

// noteNewMember is for a machine that has joined its deployment unordered.
func (s *State) noteNewMember(m *Machine) {
	if d := s.Deployment(m.Deployment); d.Replaces() && d.AdoptsUpTo > 0 {
		s.editDeployment(d.Name, func(d *Deployment) { d.Found++ })
	}
	// The place was taken by a bare node, which a deployment can now make up for.
	if place := s.Ledger(m.Name).Place; place != nil && place.Deployment == "" && m.Deployment != "" {
		s.editPlace(m.Name, func(p *Place) { p.Deployment = m.Deployment })
	}
}

func (s *State) hostAfter(last *Host, e *events.Machine, first bool) *Host {
	h := edit(last)
	h.Origin = s.originAfter(h.Origin, &e.Meta, e.Command, e.Created)
	h.Cluster, h.Zone = shared(cmp.Or(e.Cluster, h.Cluster)), shared(cmp.Or(e.Zone, h.Zone))
	if e.Node != "" {
		h.Node = e.Node
	}
	h.Labels = cmp.Or(shared(packLabels(e.Labels)), h.Labels)
	h.Provisioned = cmp.Or(e.Provisioned, h.Provisioned)
	if e.Marks != nil {
		h.Marks = *e.Marks
	}
	if first {
		h.ReadyChanged = s.instantOf(e.ReadySince)
	} else if h.Ready != e.Ready || last == nil {
		h.ReadyChanged = s.position.Now
	}
	h.Conditions = s.conditionsAfter(h.Conditions, e.Conditions, first)
	h.Ready, h.Available, h.Message = e.Ready, e.Available, e.Message
	h.Creating, h.Updating, h.Deleting, h.Repairing = e.Creating, e.Updating, e.Deleting, e.Repairing
	return h
}

// noteProgress compares a report with the command that is open, or that failed.
func (s *State) noteProgress(m, before *Machine, e *events.Machine) {
	if op := m.Op; op != nil && !op.InPool && !s.underRules1() && before.Reported().Updating != e.Updating {
		m.Op = edit(op)
		m.Op.Underway = e.Updating
	}
	updated := e.Set == m.Set && !e.Updating
	if op := m.Op; op != nil && !op.Shown && !op.InPool {
		if op.Kind == events.CreateMachine || op.Kind == events.UpdateMachine && updated && e.Set == op.To {
			m.Op = edit(op)
			m.Op.Shown = true
			m.ReadyAt = 0 // readiness from before the change proves nothing
		}
	}
	t := m.Troubles()
	if e.Ready && (t.Failed == events.RepairMachine || t.Failed == events.UpdateMachine && updated) {
		m.setTrouble(func(t *Trouble) { t.Failed, t.Message = "", "" })
	}
}

// endReporting stops listening to the worker of a settled command once someone
// else has news. That a new machine is still not ready is no news.
func (m *Machine) endReporting(command string, ready bool) {
	if t := m.Troubles(); t.Reporter != "" && t.Reporter != command && (!t.Booting || ready || m.Started) {
		m.setTrouble(func(t *Trouble) { t.Reporter, t.Booting = "", false })
	}
}

// claimNode gives m the node it names, if that was reported on before.
func (s *State) claimNode(m *Machine) {
	m.Node = nil
	holder := s.MachineOfNode(m.NodeName())
	if holder == nil || holder.Name == m.Name {
		return
	}
	m.Node = holder.Node
	if holder.Host == nil && holder.Deployment == "" {
		s.store(holder, nil)
		s.mergeLedgers(holder, m)
		m.Excluded = cmp.Or(m.Excluded, holder.Excluded)
		m.Op, m.Hold, m.Trouble = cmp.Or(m.Op, holder.Op), cmp.Or(m.Hold, holder.Hold), cmp.Or(m.Trouble, holder.Trouble)
		m.Unconfirmed = m.Unconfirmed || holder.Unconfirmed
		return
	}
	loser := edit(holder)
	loser.Node = nil
	if holder.Host != nil {
		loser.Host = edit(holder.Host)
		loser.Host.Node = ""
	}
	s.update(holder, loser)
}

func (s *State) conditionsAfter(last Conditions, reported []events.Condition, first bool) Conditions {
	if len(reported) == 0 {
		return nil
	}
	if slices.EqualFunc(last, reported, func(was Condition, c events.Condition) bool { return was.Condition == c }) {
		return last
	}
	next := make(Conditions, len(reported))
	for i, c := range reported {
		switch was := last.Get(c.Type); {
		case was.Status == c.Status && (c.Since <= was.Since || was.Since == 0):
			next[i] = was
		default:
			c.Type, c.Status = shared(c.Type), shared(c.Status)
			next[i] = Condition{c, s.position.Now}
			if first {
				next[i].At = s.instantOf(c.Since)
			}
		}
	}
	return next
}

// loseMachine handles the end of m, an edited copy of before. A machine with an
// open command stays until the engine has settled that.
func (s *State) loseMachine(before, m *Machine, omitted bool) *Machine {
	s.noteLoss(before, false)
	grave := s.bury("Machine", m.Name, m.Host.Origin, omitted)
	if omitted && s.Deployment(m.Deployment).InPlace() {
		if grave.Hold = m.Hold; m.Excluded != nil && m.Excluded.Decision == "" {
			grave.Excluded = m.Excluded
		}
	}
	if m.Node != nil {
		s.bury("Node", m.NodeName(), m.Node.Origin, omitted)
	}
	// A node that is older than its machine is a predecessor's, and the machine's own has yet to be reported.
	unheard := m.Node == nil || !s.underRules1() && m.Node.Made != 0 && m.Node.Made < m.Host.Made
	if unheard && m.Host.Node == "" {
		s.bury("Node", m.Name, Origin{}, omitted)
	}
	switch {
	case m.Op != nil:
		m.Host.Gone = true
		s.update(before, m)
	case before != nil:
		s.remove(before)
	}
	return m
}

func (s *State) takeResult(e *events.Result) *Machine {
	return s.editOperation(e.Command, func(op *Operation) {
		switch e.Outcome {
		case events.Checkpoint:
			op.Checkpoint = &Checkpoint{Event: s.event}
			return
		case events.Progress:
			op.Progress = s.note(&e.Meta, e.Message)
			return
		}
		// Started only asks. The Start decision answers it.
		if op.Claimed = e.Outcome == events.Started && !s.underRules1(); !op.Claimed {
			op.Outcome, op.Message, op.Result, op.Deferred = e.Outcome, e.Message, s.event, ""
		} else if op.Outcome == "" {
			op.Message, op.Result = e.Message, s.event
		}
	})
}

func (s *State) editOperation(id string, change func(*Operation)) *Machine {
	before := s.MachineOfCommand(id)
	if before == nil {
		return nil
	}
	m := edit(before)
	m.Op = edit(m.Op)
	change(m.Op)
	return s.update(before, m)
}

func (s *State) observeCluster(e *events.Cluster) {
	before := s.Cluster(e.Name)
	c := edit(before)
	c.Origin, c.Name = c.after(&e.Meta, s.event), e.Name
	if before == nil && e.UpSince != 0 {
		c.Up = s.instantOf(e.UpSince)
	} else if c.Starting && !e.Starting {
		c.Up = s.position.Now
	}
	c.Frozen, c.Starting = e.Frozen, e.Starting
	if e.Gone {
		s.bury("Cluster", e.Name, c.Origin, false)
		c = nil
	}
	s.clusters.put(e.Name, c)
	s.notify(OfEverything, "")
}

// watchSoak notes a dip in the soaks that m is part of, and returns m. The rules
// run only after a whole run of events, by when the machine may be back.
func (s *State) watchSoak(m *Machine) *Machine {
	if m == nil {
		return nil
	}
	for _, name := range [...]string{m.Deployment, m.Pool()} {
		if d := s.Deployment(name); d != nil && d.Rollout.Soaking != 0 {
			members := s.Members(name)
			if serving := max(members.Set(d.Current).By[Serving].Len(), members.Nodes().Slots.Ready); serving < d.Rollout.Fewest {
				s.editDeployment(name, func(d *Deployment) { d.Rollout.Fewest = serving })
			}
		}
	}
	return m
}
