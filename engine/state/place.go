package state

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Place is what taking a working machine uses up: a slot of its pool, one under
// the fleet's cap, and room in its budgets. It is held until a decision frees it.
type Place struct {
	// Command is the one that took it, unless that was a loan.
	Command    string `json:"command"`
	Deployment string `json:"deployment,omitempty"`
	Pool       string `json:"pool,omitempty"`
	// Aim is the config that the node was last told to run.
	Aim   string      `json:"aim,omitempty"`
	Since events.Time `json:"since"`
	// Released is an operator's word that it is free.
	Released *Note `json:"released,omitempty"`
	// Ended is when the command or loan did, in a contested fleet. Overdue means
	// that the machine has been expected back for too long since.
	Ended   events.Instant `json:"ended,omitempty"`
	Overdue bool           `json:"overdue,omitempty"`
	// Member means that the machine had these Labels when it went or was relabelled, and that
	// budgets go on counting it by them. Unasked means that nobody took it, so only budgets count it.
	Member  bool   `json:"member,omitempty"`
	Labels  Labels `json:"labels,omitempty"`
	Unasked bool   `json:"unasked,omitempty"`
	// Served means that a loan took it while it served, and Lent that it went while it was borrowed.
	Served bool `json:"served,omitempty"`
	Lent   bool `json:"lent,omitempty"`
}

// takePlace notes the place that m's new command or loan takes.
func (s *State) takePlace(m *Machine, lentServing bool) {
	op := edit(m.Op)
	place := &Place{Command: op.ID, Deployment: m.Deployment, Pool: m.Pool(), Since: s.position.Wall, Served: lentServing}
	if op.InPool {
		place.Pool, place.Aim = op.Deployment, op.To
	} else if place.Pool != "" {
		place.Aim = m.InPool().Aim
	}
	s.editLedger(m.Name, func(l *Ledger) { l.Place = place })
}

// editPlace stores a changed copy of the place under a name, if there is one.
func (s *State) editPlace(name string, change func(*Place)) {
	if place := s.Ledger(name).Place; place != nil {
		place = edit(place)
		change(place)
		s.editLedger(name, func(l *Ledger) { l.Place = place })
	}
}

func (s *State) releasePlace(e *events.Abandon) {
	s.editPlace(s.LedgerOfPlace(e.ID).Machine, func(p *Place) { p.Released = s.note(&e.Meta, e.Note) })
}

// endTake starts the wait for a machine to come back.
func (s *State) endTake(name string) {
	if s.Contested() {
		s.editPlace(name, func(p *Place) { p.Ended, p.Overdue, p.Lent = s.position.Now, false, false })
	}
}

// keepInBudgets is for a machine that is about to go, or to lose its labels as in a
// reinstall. A budget that lost sight of it would find nothing down, so it stays in the
// count for as long as it has a place. One that has none is given one if someone is
// answerable for it: a borrower, or a deployment that will make up for it.
func (s *State) keepInBudgets(m *Machine, goes bool) {
	if !s.Contested() || !s.UseOf(m.Name, m).Member {
		return
	}
	place := s.Ledger(m.Name).Place
	if place == nil {
		if owed := goes && len(s.BudgetsOf(m.Name)) > 0 && s.Deployment(m.Deployment).Replaces(); !owed && !m.Borrowed {
			return
		}
		place = &Place{Deployment: m.Deployment, Pool: m.Pool(), Since: s.position.Wall, Unasked: true}
	}
	place = edit(place)
	place.Member, place.Labels = true, s.subject(m.Name).allLabels()
	place.Lent = place.Lent || goes && m.Borrowed
	s.editLedger(m.Name, func(l *Ledger) { l.Place = place })
}

// remove drops a machine that is gone.
func (s *State) remove(m *Machine) {
	s.keepInBudgets(m, true)
	if d := s.Deployment(m.Deployment); d != nil && !s.underRules1() {
		if zone := m.Zone(d.Spec.Strategy.ZoneLabel); zone != "" && !slices.Contains(d.Vacated, zone) {
			s.editDeployment(d.Name, func(d *Deployment) { d.Vacated = with(d.Vacated, zone) })
		}
	}
	s.store(m, nil)
	s.editLedger(m.Name, func(l *Ledger) { l.Zone = "" })
}

// confirmZone forgets where a machine was ordered once it says where it is.
func (s *State) confirmZone(m *Machine) {
	if m.Ordered && s.Ledger(m.Name).Zone != "" && m.Zone(s.deployments.get(m.Deployment).ordering().zoneLabel) != "" {
		s.editLedger(m.Name, func(l *Ledger) { l.Zone = "" })
	}
}
