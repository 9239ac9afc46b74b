package propose

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A request is granted whole and holds nothing while it waits. If only takes
// stand in its way it is in line, and later takes must leave it room. If anything
// else does, such as a dead machine or a hold, it blocks nobody.

const defaultExpected = events.Hour

// Request moves a request on. Without its turn, one that waits only queues for that.
func (pl *Planner) Request(id string, hasTurn bool) *events.Decision {
	v := pl.view
	r := v.State.Request(id)
	if r == nil {
		return nil
	}
	if d := endRequest(v, r); d != nil {
		return d
	}
	switch {
	case r.Loan != nil:
		return alarmForLoan(v, r)
	case !hasTurn:
		v.Needs.Lines = append(v.Needs.Lines, view.Line{})
		return nil
	}
	wishes := limits.OfRequest(v.State, r.Spec.Machines, admit.Now)
	if obstacles := limits.Obstacles(v, wishes, r.Waiter(), admit.Now); len(obstacles) > 0 {
		return waitOfRequest(v, r, obstacles)
	}
	d := aboutRequest(r, events.Grant, events.Reason{Code: events.WithinLimits, By: r.Asked.By, Since: r.Asked.At})
	d.Machines, d.Effect = r.Spec.Machines, &events.Effect{}
	for i, name := range r.Spec.Machines {
		if limits.TakesPlace(v.State, v.State.Machine(name)) {
			d.Effect.Places = append(d.Effect.Places, i)
		}
	}
	return d
}

func aboutRequest(r *state.Request, kind events.DecisionKind, reason events.Reason) *events.Decision {
	reason.Events = view.Trail(append(reason.Events, r.Asked.Event)...)
	return &events.Decision{Kind: kind, Request: r.Spec.ID, Reason: reason}
}

// endRequest ends one that has been returned, or that has nothing left to wait for.
// Nothing but a return ends a loan.
func endRequest(v *view.View, r *state.Request) *events.Decision {
	ended, reason := events.RequestCancelled, events.Reason{Code: events.Cancelled}
	switch gone := slices.IndexFunc(r.Spec.Machines, func(name string) bool { return v.State.Machine(name) == nil }); {
	case r.Returned != nil:
		if r.Loan != nil {
			ended, reason = events.RequestReturned, events.Reason{Code: events.Returned, Since: r.Loan.Since}
		}
		if r.Failed {
			reason.Text = "failed"
		}
		reason.By, reason.Events = r.Returned.By, view.Trail(r.Returned.Event)
	case r.Loan != nil:
		return nil
	case gone >= 0:
		ended, reason = events.RequestRefused, events.Reason{Code: events.Vanished, Machine: r.Spec.Machines[gone]}
	case r.Spec.Until != 0 && v.PassedOnCalendar(r.Spec.Until):
		ended, reason = events.RequestExpired, events.Reason{Code: events.TimeUp, Until: r.Spec.Until}
	default:
		return nil
	}
	d := aboutRequest(r, events.EndRequest, reason)
	if d.Effect = (&events.Effect{Ended: ended}); r.Loan != nil {
		d.Machines = r.Spec.Machines
	}
	return d
}

func alarmForLoan(v *view.View, r *state.Request) *events.Decision {
	expected := cmp.Or(r.Spec.Expected, defaultExpected)
	if r.Loan.Overdue || !v.Passed(r.Loan.At.Add(expected)) {
		return nil
	}
	return aboutRequest(r, events.Alarm, events.Reason{Code: events.Overdue, By: r.Asked.By, Since: r.Loan.Since, Timeout: expected})
}

// waitOfRequest returns the wait of a request that is refused now, if that is news.
func waitOfRequest(v *view.View, r *state.Request, obstacles []limits.Obstacle) *events.Decision {
	wishes, until := limits.OfRequest(v.State, r.Spec.Machines, admit.Eventually), view.Admits
	lasting := limits.Obstacles(v, wishes, r.Waiter(), admit.Eventually)
	inLine := len(lasting) == 0
	if inLine {
		for _, wish := range wishes {
			v.WaitFor(wish.Demand, view.RefusesLater)
		}
	} else {
		obstacles, until = lasting, view.AdmitsLater
	}
	for _, name := range r.Spec.Machines {
		limits.WatchRacks(v, name)
	}
	o, kept := limits.Keep(obstacles, r.Wait)
	// A floor's lines hear of room, but not that its deployment has become whole again.
	if o.PartlyKnown() {
		v.DependOn(o.Name)
	}
	if v.WaitFor(o.Demand, until); kept && inLine == r.InLine {
		return nil
	}
	NameHolders(v.State, &o.Reason)
	d := aboutRequest(r, events.Wait, o.Reason)
	if inLine {
		d.Effect = &events.Effect{InLine: true}
	}
	return d
}

// NameHolders adds to a refusal the first few machines that use its limit.
func NameHolders(s *state.State, r *events.Reason) {
	r.Holders, r.Holding = s.Users(r, maxHolders)
	for i, h := range r.Holders {
		r.Holders[i].Message = view.Clip(h.Message, holderMessageBytes)
	}
}
