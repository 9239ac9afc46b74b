package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Request is one that waits, or whose machines are borrowed.
type Request struct {
	Spec   *events.Request `json:"spec"`
	Asked  Note            `json:"asked"`
	Ticket uint64          `json:"ticket"`
	// InLine means that only takes stand in its way, so later ones must not delay it.
	InLine bool `json:"inLine,omitempty"`
	Outlook
	Loan *Loan `json:"loan,omitempty"`
	// Returned has taken effect already. The request stays until the engine has recorded its end.
	Returned *Note `json:"returned,omitempty"`
	Failed   bool  `json:"failed,omitempty"`
}

// A Loan is the grant of a request.
type Loan struct {
	// Decision is the ID of the Grant.
	Decision string         `json:"decision"`
	Since    events.Time    `json:"since"`
	At       events.Instant `json:"at"`
	Overdue  bool           `json:"overdue,omitempty"`
	// Drain is nil unless the request asked for one. It is a pointer so that loans stay comparable.
	Drain *Drain `json:"drain,omitempty"`
}

// A Drain is how far the nodes of a loan have been emptied.
type Drain struct {
	Left []string `json:"left,omitempty"`
}

// Undrained returns the granted machines that have yet to be reported as drained.
func (r *Request) Undrained() []string {
	if r.Loan == nil || r.Loan.Drain == nil {
		return nil
	}
	return r.Loan.Drain.Left
}

// HandedOver reports whether the borrower may have begun its work.
func (r *Request) HandedOver() bool { return r.Loan != nil && len(r.Undrained()) == 0 }

// noteDrained is never undone, since the borrower may act on it at once.
func (s *State) noteDrained(machine, id string) {
	if id == "" {
		return
	}
	if r := edit(s.Request(id)); slices.Contains(r.Undrained(), machine) {
		r.Loan = edit(r.Loan)
		r.Loan.Drain = &Drain{Left: without(r.Undrained(), func(name string) bool { return name == machine })}
		s.storeRequest(id, r)
	}
}

// Waiter returns the request's standing.
func (r *Request) Waiter() Waiter {
	return Waiter{Name: r.Spec.ID, Request: true, Priority: r.Spec.Priority, Ticket: r.Ticket}
}

// Request returns the request with that ID, or nil if there is none or it has ended.
func (s *State) Request(id string) *Request { return s.requests.get(id) }

// OpenRequests counts the requests that wait or are granted.
func (s *State) OpenRequests() int { return len(s.requests.rows) }

// Requests returns all requests, by priority and then by age.
func (s *State) Requests() []*Request {
	all := make([]*Request, len(s.requests.rows))
	for i, r := range s.requests.rows {
		all[i] = r.value
	}
	slices.SortFunc(all, func(a, b *Request) int { return a.Waiter().Compare(b.Waiter()) })
	return all
}

// RequestsFor returns the IDs of the requests that wait for a machine, in no order.
func (s *State) RequestsFor(machine string) []string { return s.asked[machine] }

// Borrower returns the request that has borrowed a name, or nil.
func (s *State) Borrower(machine string) *Request {
	if len(s.lent) == 0 {
		return nil
	}
	return s.borrowerOf(machine, s.Machine(machine))
}

// borrowerOf also knows of a node that was lent before any machine claimed it.
func (s *State) borrowerOf(name string, m *Machine) *Request {
	id := s.lent[name]
	if id == "" && m != nil {
		id = s.lent[m.NodeName()]
	}
	return s.Request(id)
}

// storeRequest stores r under id, or removes the id if r is nil.
func (s *State) storeRequest(id string, r *Request) {
	before := s.Request(id)
	s.requests.put(id, r)
	waits := func(r *Request) bool { return r != nil && r.Loan == nil && r.Returned == nil }
	inLine := func(r *Request) bool { return waits(r) && r.InLine }
	holds := func(r *Request) bool { return r != nil && r.Loan != nil && r.Returned == nil }
	request := cmp.Or(r, before)
	for _, name := range request.Spec.Machines {
		switch flip(waits(before), waits(r)) {
		case 1:
			s.asked[name] = append(s.asked[name], id)
		case -1:
			if s.asked[name] = without(s.asked[name], func(other string) bool { return other == id }); len(s.asked[name]) == 0 {
				delete(s.asked, name)
			}
		}
		switch flip(holds(before), holds(r)) {
		case 1:
			s.lent[name] = id
		case -1:
			delete(s.lent, name)
		}
		if inLine(before) != inLine(r) {
			s.setInLine(request.Waiter(), name, inLine(r))
		}
	}
	s.notify(OfRequest, id)
}

func (s *State) takeRequest(e *events.Request) {
	s.markContested()
	spec := edit(e)
	spec.Meta, spec.Note = events.Meta{}, ""
	s.storeRequest(e.ID, &Request{Spec: spec, Asked: *s.note(&e.Meta, e.Note), Ticket: s.nextTicket()})
}

// takeReturn acts at once, so that a report which follows it in one run is heard as news.
func (s *State) takeReturn(id string, note *Note, failed bool) {
	r := edit(s.Request(id))
	if r.Spec == nil || r.Returned != nil {
		return
	}
	r.Returned, r.Failed = note, failed && r.Loan != nil
	if s.storeRequest(id, r); r.Loan == nil {
		return
	}
	for _, name := range r.Spec.Machines {
		if m := cmp.Or(s.Machine(name), s.MachineOfNode(name)); m != nil {
			name = m.Name
			s.editMachine(name, func(m *Machine) {
				m.Unconfirmed = m.Unconfirmed || failed
				m.restartTimeouts(s.position.Now)
			})
		}
		s.endTake(name)
	}
}

// restartTimeouts keeps a health check from counting the time of a loan against a
// machine, which could have it deleted at the moment of its return.
func (m *Machine) restartTimeouts(now events.Instant) {
	restart := func(conditions Conditions) Conditions {
		conditions = slices.Clone(conditions)
		for i := range conditions {
			conditions[i].At = now
		}
		return conditions
	}
	if m.Born = now; m.Host != nil {
		m.Host = edit(m.Host)
		m.Host.Conditions, m.Host.ReadyChanged = restart(m.Host.Conditions), now
	}
	if m.Node != nil {
		m.Node = edit(m.Node)
		m.Node.Conditions = restart(m.Node.Conditions)
	}
}

func (s *State) applyToRequest(d *events.Decision, effect *events.Effect) error {
	r := edit(s.Request(d.Request))
	if r.Spec == nil || d.Kind == events.Alarm && r.Loan == nil || d.Kind == events.Grant && r.Loan != nil {
		return fmt.Errorf("request %q is not there to apply it to", d.Request)
	}
	switch d.Kind {
	case events.Grant:
		return s.grant(r, d, effect)
	case events.Alarm:
		r.Loan = edit(r.Loan)
		r.Loan.Overdue = true
	case events.EndRequest:
		s.graveyard.add(&Tombstone{
			Kind: "Request", Name: d.Request, Wall: s.position.Wall, At: s.position.Now,
			Event: events.ID{Seq: s.position.Through}, Ending: &Ending{State: effect.Ended, Failed: r.Failed, Note: edit(r.Returned).Text},
		})
		r = nil
	default:
		if err := r.apply(d, s.position.Wall); err != nil {
			return err
		}
		r.InLine = effect.InLine
	}
	s.storeRequest(d.Request, r)
	return nil
}

func (s *State) grant(r *Request, d *events.Decision, effect *events.Effect) error {
	r.InLine, r.Outlook, r.Loan = false, Outlook{}, &Loan{Decision: d.ID, Since: s.position.Wall, At: s.position.Now}
	if r.Spec.Drain {
		r.Loan.Drain = &Drain{Left: r.Spec.Machines}
	}
	for _, name := range r.Spec.Machines {
		if m := s.Machine(name); m == nil || m.Op != nil || m.Borrowed {
			return fmt.Errorf("machine %q is unknown, or not free to be lent", name)
		}
	}
	s.storeRequest(d.Request, r)
	for i, name := range r.Spec.Machines {
		served := s.Serves(s.Machine(name))
		m := s.editMachine(name, func(*Machine) {}) // which finds that it is borrowed
		if slices.Contains(effect.Places, i) {
			s.takePlace(m, served)
		}
	}
	return nil
}
