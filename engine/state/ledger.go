package state

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Ledger is what is kept under a machine's name, because it must outlast the
// machine's vanishing or its return under a new uid. Most names have none.
type Ledger struct {
	Machine string `json:"machine"`
	Place   *Place `json:"place,omitempty"`
	// Unsettled commands were open when the name passed to another machine.
	Unsettled []*Operation `json:"unsettled,omitempty"`
	// Losses wait for the engine to count or excuse them.
	Losses   []Loss     `json:"losses,omitempty"`
	Attempts []Attempts `json:"attempts,omitempty"`
	// Zone is where the machine was ordered, until it reports where it is.
	Zone string `json:"zone,omitempty"`
}

// A Loss says that a machine or its node vanished from an unfinished rollout.
type Loss struct {
	// Group is the deployment or pool, and Set what it was rolling out.
	Group string    `json:"group"`
	Set   string    `json:"set"`
	Event events.ID `json:"event"`
	// Stage is the machine's, if it had been ready and had no command open.
	Stage *uint8 `json:"stage,omitempty"`
	// Deleted means that someone else was seen deleting it, and not as a repair.
	Deleted bool `json:"deleted,omitempty"`
	// Reimaged means that it took a new uid in the middle of an update.
	Reimaged bool `json:"reimaged,omitempty"`
}

// Attempts are one check's repairs in a row, of a machine and of those it replaced.
type Attempts struct {
	Check string `json:"check"`
	Count int    `json:"count,omitempty"`
	// Began and Ended are those of the last.
	Began events.Instant `json:"began,omitempty"`
	Ended events.Instant `json:"ended,omitempty"`
	// Until postpones the next, and Barred says what rules it out.
	Until  events.Instant `json:"until,omitempty"`
	Barred events.Code    `json:"barred,omitempty"`
	// Refused counts the commands in a row that failed with no effect, and so are no part of Count.
	Refused int `json:"refused,omitempty"`
}

var noLedger Ledger

// Ledger returns what is kept under a machine's name, which may be nothing.
func (s *State) Ledger(machine string) *Ledger { return cmp.Or(s.ledgers.get(machine), &noLedger) }

// Ledgers returns all that are not empty, ordered by name.
func (s *State) Ledgers() []*Ledger { return s.ledgers.sorted() }

// LedgerOfPlace returns the ledger whose place a command took, which may be empty.
// A place that no command took goes by the name of its machine.
func (s *State) LedgerOfPlace(id string) *Ledger {
	if l := s.Ledger(id); l.Place != nil && l.Place.Command == "" {
		return l
	}
	return s.Ledger(s.byPlace[id])
}

// Attempts returns a check's repairs of a machine.
func (s *State) Attempts(machine, check string) Attempts {
	for _, a := range s.Ledger(machine).Attempts {
		if a.Check == check {
			return a
		}
	}
	return s.attemptsRules1(machine)
}

// Holder describes whatever holds a place under a name: the machine, or its absence.
func (s *State) Holder(machine string) events.Holder {
	m, place := s.Machine(machine), s.Ledger(machine).Place
	h := events.Holder{Machine: machine, Phase: events.PhaseGone}
	if place != nil {
		h.Since = place.Since
	}
	if m != nil && (place == nil || m.Node == nil || !m.Node.Gone || m.deleting()) {
		h = m.Holder()
	}
	if place != nil && (m == nil || m.Op == nil) {
		h.Command = place.Command
	} else if m != nil && m.Op != nil {
		h.Command = m.Op.ID
	}
	if r := s.Borrower(machine); r != nil {
		h.Request, h.Since = r.Spec.ID, r.Loan.Since
	}
	return h
}

// storeLedger stores l under name, or removes the name if l is nil.
func (s *State) storeLedger(name string, l *Ledger) {
	before, m := s.ledgers.get(name), s.Machine(name)
	if s.undo != nil {
		*s.undo = append(*s.undo, func() { s.storeLedger(name, before) })
	}
	was := s.Ledger(name).Place
	s.reindex(name, m, m, func() { s.ledgers.put(name, l) })
	is := s.Ledger(name).Place
	if was != nil {
		delete(s.byPlace, was.Command)
	}
	if is != nil && is.Command != "" {
		s.byPlace[is.Command] = name
	}
	s.recount(name, was != nil && was.Member || is != nil && is.Member)
	s.notify(OfLedger, name)
	s.notifyOwners(was)
	s.notifyOwners(is)
}

func (s *State) notifyOwners(p *Place) {
	if p == nil {
		return
	}
	for _, name := range [...]string{p.Deployment, p.Pool} {
		if s.Deployment(name) != nil {
			s.notify(OfDeployment, name)
		}
	}
}

// editLedger stores a changed copy of a ledger, and drops one that is left empty.
func (s *State) editLedger(name string, change func(*Ledger)) {
	before := s.ledgers.get(name)
	l := edit(before)
	l.Machine = name
	change(l)
	if l.Place == nil && l.Zone == "" && len(l.Unsettled)+len(l.Losses)+len(l.Attempts) == 0 {
		l = nil
	}
	if l != nil || before != nil {
		s.storeLedger(name, l)
	}
}

func (s *State) settleLedger(machine string, op *Operation, outcome events.Outcome, effect *events.Effect) {
	if effect.FreesPlace {
		s.editLedger(machine, func(l *Ledger) { l.Place = nil })
	}
	if op.Reason != events.Repair || s.underRules1() {
		return
	}
	s.editAttempts(machine, op.Check, func(a *Attempts) {
		if hadNoEffect(outcome) || outcome == events.Abandoned {
			a.Count = max(a.Count-1, 0) // it was never tried
		} else {
			a.Ended, a.Refused = s.position.Now, 0
		}
		if outcome == events.FailedNoEffect {
			a.Refused++
		}
	})
}

// leaveUnsettled keeps the command of a machine that is no longer stored, until the engine has settled it.
func (s *State) leaveUnsettled(m *Machine) {
	if m.Op != nil {
		s.editLedger(m.Name, func(l *Ledger) { l.Unsettled = with(l.Unsettled, m.Op) })
	}
}

// removeUnsettled returns the command that it removed, or nil.
func (s *State) removeUnsettled(machine, command string) *Operation {
	all := s.Ledger(machine).Unsettled
	i := slices.IndexFunc(all, func(op *Operation) bool { return op.ID == command })
	if i < 0 {
		return nil
	}
	s.editLedger(machine, func(l *Ledger) { l.Unsettled = slices.Concat(all[:i], all[i+1:]) })
	return all[i]
}

// mergeLedgers is for a bare node that turns out to be m's. The node's place goes
// to m, and so does its command unless m has one.
func (s *State) mergeLedgers(node, m *Machine) {
	if m.Op != nil && !s.underRules1() {
		s.leaveUnsettled(node)
	}
	if held := s.Ledger(node.Name).Place; held != nil {
		place := edit(held)
		place.Deployment = m.Deployment
		s.editLedger(node.Name, func(l *Ledger) { l.Place = nil })
		s.editLedger(m.Name, func(l *Ledger) { l.Place = place })
	}
}

// noteLoss notes that m or its node has vanished, for each unfinished rollout
// that had brought it to its template.
func (s *State) noteLoss(m *Machine, newUID bool) {
	if m == nil || s.underRules1() || m.Doing(events.DeleteMachine) || m.Removal != nil || m.Borrowed {
		return
	}
	host := m.Reported()
	loss := Loss{Event: s.event, Deleted: host.Deleting && m.Started && !host.Repairing, Reimaged: newUID && m.Doing(events.UpdateMachine)}
	if m.Started && m.Op == nil {
		loss.Stage = new(m.Stage)
	}
	note := func(group, set string) {
		d := s.Deployment(group)
		noted := slices.ContainsFunc(s.Ledger(m.Name).Losses, func(l Loss) bool { return l.Group == group })
		if d != nil && d.OnTrial(set) && !noted && !m.Troubles().blamedFor(set) {
			loss.Group, loss.Set = group, set
			s.editLedger(m.Name, func(l *Ledger) { l.Losses = with(l.Losses, loss) })
		}
	}
	// While a pool is at work on it, a deployment that has only ever had one template is not to blame.
	if !m.updatingInPool() || len(s.Sets(m.Deployment)) > 1 {
		note(m.Deployment, m.Set)
	}
	if m.updatingInPool() {
		note(m.Op.Deployment, m.Op.To)
		return
	}
	for _, u := range [...]*Update{m.Updated, m.Displaced} {
		if u != nil && u.InPool && u.Shown {
			note(m.Pool(), u.To)
		}
	}
}

// editAttempts changes a check's count of a machine's repairs.
func (s *State) editAttempts(machine, check string, change func(*Attempts)) {
	a := s.Attempts(machine, check)
	a.Check = check
	change(&a)
	s.editLedger(machine, func(l *Ledger) {
		l.Attempts = without(l.Attempts, func(other Attempts) bool { return other.Check == check })
		if a != (Attempts{Check: check}) {
			l.Attempts = append(l.Attempts, a)
		}
	})
}

// inheritAttempts gives a new machine the count of the one it replaces.
func (s *State) inheritAttempts(m *Machine, owed Owed) {
	if now := s.position.Now; owed.Check == "" {
		m.setTrouble(func(t *Trouble) { t.Repairs, t.RepairedAt = owed.Repairs, now })
	} else {
		s.editAttempts(m.Name, owed.Check, func(a *Attempts) { a.Count, a.Began = owed.Repairs, now })
	}
}

// forgetAttempts drops the counts of machines that even the tombstones have forgotten.
func (s *State) forgetAttempts() {
	for _, l := range s.Ledgers() {
		if len(l.Attempts) > 0 && s.Machine(l.Machine) == nil && len(s.graveyard.byName[l.Machine]) == 0 {
			s.editLedger(l.Machine, func(l *Ledger) { l.Attempts = nil })
		}
	}
}
