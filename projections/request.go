package projections

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A RequestStatus is a request that waits, or has its machines.
type RequestStatus struct {
	ID       string              `json:"id"`
	By       string              `json:"by"`
	Machines []string            `json:"machines"`
	State    events.RequestState `json:"state"`
	Priority int                 `json:"priority"`
	Note     string              `json:"note,omitempty"`
	// Since is when it was made or, once granted, when that was.
	Since events.Time `json:"since"`
	// Overdue means that it has had the machines for longer than it expected.
	Overdue bool `json:"overdue,omitempty"`
	// Undrained are the machines that it has been granted, and still waits to have drained.
	Undrained []string `json:"undrained,omitempty"`
	// Waiting is nil once it is granted.
	Waiting *Waiting `json:"waiting"`
}

func requestStatus(s *state.State, r *state.Request, now events.Time) RequestStatus {
	status := RequestStatus{
		ID: r.Spec.ID, By: r.Asked.By, Machines: r.Spec.Machines, State: events.RequestWaiting,
		Priority: r.Spec.Priority, Note: r.Asked.Text, Since: r.Asked.At,
	}
	if r.Loan != nil {
		status.State, status.Since, status.Overdue = events.RequestGranted, r.Loan.Since, r.Loan.Overdue
		status.Undrained = r.Undrained()
	} else if r.Wait != nil {
		status.Waiting = &Waiting{*r.Wait, RequestAccount(s, r, now), r.WaitingSince, r.Decision}
		status.Waiting.Holders, status.Waiting.Holding = s.Users(r.Wait, holdersShown)
	}
	return status
}

// RequestAccount says who has asked for what and since when, and what a request waits for.
func RequestAccount(s *state.State, r *state.Request, now events.Time) (a words.Account) {
	id, machines := r.Spec.ID, words.List(r.Spec.Machines, 0)
	who := ""
	if r.Asked.By != "" {
		who = ", by " + r.Asked.By + ","
	}
	switch {
	case r.Loan != nil && !r.HandedOver():
		a.Summary = fmt.Sprintf("Request %s%s is within the limits, and waits for `foldout drive` to drain %s.", id, who, words.List(r.Undrained(), 0))
		a.Add("Its machines have counted as down since %s.", words.Moment(r.Loan.Since, now))
	case r.Loan != nil:
		a.Summary = fmt.Sprintf("Request %s%s has had %s since %s (%s).", id, who, machines, words.Moment(r.Loan.Since, now), words.Span(now.Sub(r.Loan.Since)))
		if r.Loan.Overdue {
			a.Add("That is longer than it expected. If its borrower is gone, check the machines, then `foldout return %s`, with --failed if they are not well.", id)
		} else {
			a.Add("They count as down until `foldout return %s`.", id)
		}
		for _, name := range r.Spec.Machines[:min(len(r.Spec.Machines), holdersShown)] {
			a.Details = append(a.Details, nextFor(s, name)...)
		}
	case r.Wait == nil:
		a.Summary = fmt.Sprintf("Request %s is being planned.", id)
	default:
		a.Summary = fmt.Sprintf("Request %s is waiting: %s.", id, words.Obstacle(r.Wait))
		a.Details = limitDetails(s, id, r.Wait, now)
		a.Add("It has wanted %s%s since %s, at priority %d.", machines, who, words.Moment(r.Asked.At, now), r.Spec.Priority)
		if r.InLine {
			a.Add("Only takes under way stand before it, so later ones of no higher priority must leave it room.")
		} else {
			a.Add("Waiting for takes to end will not be enough, so it keeps no room from others.")
		}
		if r.Spec.Until != 0 {
			a.Add("It lapses at %s, unless its sender ends it sooner.", words.Moment(r.Spec.Until, now))
		}
	}
	if r.Asked.Text != "" {
		a.Add("Its note: \"%s\".", words.Excerpt(r.Asked.Text, 240))
	}
	return a
}

// nextFor says who waits for a machine, if anyone does: those in line, and then the others.
func nextFor(s *state.State, machine string) []string {
	waiters := slices.Clone(s.WaitersFor(machine))
	inLine := len(waiters)
	for _, id := range s.RequestsFor(machine) {
		if r := s.Request(id); !r.InLine {
			waiters = append(waiters, r.Waiter())
		}
	}
	if len(waiters) == 0 {
		return nil
	}
	slices.SortFunc(waiters[inLine:], state.Waiter.Compare)
	text := fmt.Sprintf("Next for %s is %s", words.Short(machine), describeWaiter(waiters[0]))
	if r := s.Request(waiters[0].Name); waiters[0].Request && r.Asked.By != "" {
		text += ", by " + r.Asked.By
	}
	if len(waiters) > 1 {
		text += fmt.Sprintf(", with %d more behind it", len(waiters)-1)
	}
	return []string{text + "."}
}

func (x *Explanation) explainRequest(s *state.State, r *state.Request) (causes []string, steps []events.ID) {
	x.Kind, x.Account, x.Reason, x.Decision = "Request", RequestAccount(s, r, x.At), r.Wait, r.Decision
	if r.Loan != nil {
		x.Decision = r.Loan.Decision
	}
	return []string{x.Decision}, []events.ID{r.Asked.Event}
}

// explainPastRequest is for a request that has ended or was rejected. It reports whether the name is that of one.
func (x *Explanation) explainPastRequest(c *chain, through uint64) bool {
	first, _ := c.journal.Bounds()
	looked := 0
	for place, err := range c.journal.History(x.Name, first, through, true) {
		if looked++; c.fail(err) || looked > linksPerMachine {
			break
		}
		if place.Event.Seq != 0 {
			continue
		}
		line := c.line(place)
		if line == nil || line.Request != x.Name {
			break
		}
		// An objection to a repeat says less than the end of the request itself.
		if line.Kind == events.EndRequest || line.Kind == events.Reject && x.Kind == "" {
			x.Kind, x.Account, x.Reason, x.Decision = "Request", words.Decision(&line.Decision, line.At), &line.Reason, line.ID
		}
		c.addDecision(place)
		c.addEvents(line.Reason.Events...)
	}
	return x.Kind != ""
}

// addLoan says who has a machine, or has left it in doubt, and who is next.
func (f *machineFacts) addLoan(s *state.State, name string, now events.Time) {
	a := &f.standing
	if r := s.Borrower(name); r != nil {
		a.Add("%s", RequestAccount(s, r, now).Summary)
		a.Add("It counts as down, gets no command and is not repaired, until `foldout return %s`.", r.Spec.ID)
	}
	if f.machine != nil && f.machine.Unconfirmed {
		a.Add("A borrower returned it as failed, so it counts as down until it is reported ready.")
	}
	a.Details = append(a.Details, nextFor(s, name)...)
	var budgets []string
	for _, group := range s.BudgetsOf(name) {
		budgets = append(budgets, group.Name)
	}
	if len(budgets) > 0 {
		a.Add("Its budgets: %s.", words.List(budgets, 0))
	}
}
