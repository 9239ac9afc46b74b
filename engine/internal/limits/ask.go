package limits

import (
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Ask returns why a limit refuses a demand. The Code is empty if it does not.
func Ask(v *view.View, d view.Demand, who state.Waiter, when admit.Outlook) events.Reason {
	q := question{View: v, Demand: d, who: who, when: when, tally: v.State.Tally(d.Limit)}
	switch d.Kind {
	case state.LimitMachine:
		return q.machine()
	case state.LimitFloor:
		return q.floor()
	case state.LimitSlots:
		return q.slots()
	case state.LimitCap:
		return q.fleetCap()
	case state.LimitBudget:
		return q.budget()
	default:
		return q.groups()
	}
}

// Ahead is the standing of a take that gives way to nobody.
var Ahead = state.Waiter{Priority: events.MaxPriority + 1}

type question struct {
	*view.View
	view.Demand
	who   state.Waiter
	when  admit.Outlook
	tally *state.Tally
}

// reserved returns the first in line, and how many machines it wants here, if it is ahead of the one who asks.
func (q *question) reserved() (first state.Waiter, count int) {
	first, ok := q.ahead()
	if !ok {
		return first, 0
	}
	return first, len(q.tally.Wanted())
}

// ahead returns the first in line, if that is ahead of the one who asks.
func (q *question) ahead() (first state.Waiter, ok bool) {
	if q.when != admit.Now {
		return first, false
	}
	first, ok = q.tally.FirstInLine()
	return first, ok && first.Compare(q.who) < 0
}

// judge asks a floor, a pool or the cap. Whether those admit a rollout's take as
// they stand is for admit.Admit to say, with its exemptions. That leaves the line.
func (q *question) judge(b admit.Bound, first state.Waiter, reason events.Reason) events.Reason {
	refuses, forOther := b.Refuses(q.Need.Down, q.when)
	switch {
	case !refuses || !q.Need.Felt, q.Need.Rollout && q.when == admit.Now && b.Reserved == 0:
		return events.Reason{}
	case forOther || q.Need.Rollout && q.when == admit.Now:
		reason.By = first.Name
	}
	return reason
}

func (q *question) machine() events.Reason {
	m, now := q.State.Machine(q.Name), q.when == admit.Now
	switch waiters := q.State.WaitersFor(q.Name); {
	case m == nil || q.when == admit.Ever:
	case m.Hold != nil:
		return events.Reason{Code: events.Held, By: m.Hold.By}
	case m.Borrowed && now:
		return events.Reason{Code: events.Borrowed, Name: q.State.Borrower(m.Name).Spec.ID}
	case q.Need.Rollout:
		if now && len(waiters) > 0 && waiters[0].Compare(q.who) < 0 {
			return events.Reason{Code: events.Reserved, By: waiters[0].Name}
		}
	// Work that another controller reports is no take of ours, and may never end.
	case m.Class() >= state.Doomed, m.Op != nil && now, m.Op == nil && !m.Borrowed && m.Class() == state.Updating:
		return events.Reason{Code: events.Busy}
	case now && len(waiters) > 0 && waiters[0].Compare(q.who) < 0:
		return events.Reason{Code: events.Reserved, By: waiters[0].Name}
	}
	return events.Reason{}
}

// look returns the deployment or pool whose limit it is, and what stops others from acting on its machines.
func (q *question) look(pool bool) (r gate.Rollout, stop events.Reason, ok bool) {
	d := q.State.Deployment(q.Name)
	if d == nil || d.Pool != pool {
		return r, stop, false
	}
	r = gate.Look(q.View, d)
	if q.when != admit.Ever && !q.Need.Own && (!q.Need.Rollout || q.when != admit.Now) {
		stop = events.Reason{Code: Stop(&r, !q.Need.Rollout || !pool && KeepsFloor(&r)), Owner: q.Name}
	}
	return r, stop, true
}

// KeepsFloor reports whether a deployment's spec asks that any machine serve. If
// not, a pool takes nothing from that deployment's own controller by updating a node.
func KeepsFloor(r *gate.Rollout) bool { return r.Strategy.MaxUnavailable != "100%" }

// Stop returns why others may not act on the machines of a deployment or pool.
func Stop(r *gate.Rollout, mindShadow bool) events.Code {
	if r.D.Spec.Shadow && mindShadow {
		return events.Shadowed
	}
	wait := r.Suspended()
	// A pool's slots can be counted without a target.
	if wait != nil && (!r.D.Pool || wait.Code == events.Frozen || wait.Code == events.InventoryOpen || wait.Code == events.PartialView) {
		return wait.Code
	}
	return ""
}

func (q *question) floor() events.Reason {
	first, reserved := q.reserved()
	if q.Need.Rollout && q.when == admit.Now && reserved == 0 {
		return events.Reason{}
	}
	r, stop, ok := q.look(false)
	if !ok || stop.Code != "" {
		return stop
	}
	// A rollout keeps to its own floor. Others may have one machine even where that is every replica.
	b := r.Budget
	floorFor := func(own bool) (serving, floor int) {
		if own {
			return b.Serving, b.Floor()
		}
		return b.Serving + r.AwaitingRemoval, b.Replicas - max(b.Unavailable, 1)
	}
	serving, floor := floorFor(q.Need.Own)
	bound := admit.Bound{Used: b.Replicas - serving, Most: b.Replicas - floor, Passing: q.tally.Passing}
	// What is kept is room under the floor of the first in line, which may be the higher.
	if theirs, theirFloor := floorFor(!first.Request && first.Name == q.Name); reserved > 0 && theirs-reserved-q.Need.Down < theirFloor {
		bound.Reserved = max(bound.Most-bound.Used, 0) + 1
	}
	return q.judge(bound, first, events.Reason{Code: events.AtFloor, Owner: q.Name, Count: serving, Limit: floor})
}

func (q *question) slots() events.Reason {
	first, reserved := q.reserved()
	if q.Need.Rollout && q.when == admit.Now && reserved == 0 {
		return events.Reason{}
	}
	r, stop, ok := q.look(true)
	if !ok || stop.Code != "" {
		return stop
	}
	bound := admit.Bound{Used: r.Slots.Limit - r.Slots.Room(), Most: r.Slots.Limit, Passing: q.tally.Passing, Reserved: reserved}
	return q.judge(bound, first, events.Reason{Code: events.NoRoom, Owner: q.Name, Count: bound.Used, Limit: bound.Most})
}

func (q *question) fleetCap() events.Reason {
	fleet := q.State.Fleet()
	switch {
	case q.when == admit.Ever || q.Need.Rollout:
	case fleet.Frozen != nil:
		return events.Reason{Code: events.Frozen}
	// Budgets would count a fleet of which only a part has been reported.
	case fleet.InventoryOver("") != nil:
		return events.Reason{Code: events.InventoryOpen}
	}
	if fleet.MaxDisrupted == 0 {
		return events.Reason{}
	}
	first, reserved := q.reserved()
	bound := admit.Bound{Used: q.State.Disrupted(), Most: fleet.MaxDisrupted, Passing: q.tally.Passing, Reserved: reserved}
	return q.judge(bound, first, events.Reason{Code: events.FleetCap, Limit: bound.Most})
}

func (q *question) budget() events.Reason {
	t := q.tally
	switch {
	case t.Budget == nil:
		return events.Reason{}
	case t.Whole != nil && t.Group == "" && q.Need.Felt && q.when != admit.Ever:
		return events.Reason{Code: events.Unlabelled, Owner: t.Name, Text: t.Budget.Per}
	}
	first, reserved := q.reserved()
	group := admit.Group{Members: t.Members, Down: t.Down.Len(), Working: t.Working, Taken: t.Taken, Passing: t.Passing, Reserved: reserved}
	verdict, refuses := admit.Budget(t.Budget, group, q.Need, q.when)
	if !refuses || t.Whole != nil && t.Group == "" && q.when == admit.Ever {
		return events.Reason{}
	}
	reason := events.Reason{Code: events.OverBudget, Owner: t.Name, Name: verdict.Name, Count: verdict.Used, Limit: verdict.Most}
	if t.Whole != nil {
		reason.Text = t.Budget.Per + "=" + t.Group
	}
	if verdict.ForOther {
		reason.By = first.Name
	}
	return reason
}

func (q *question) groups() events.Reason {
	t := q.tally
	if t.Budget == nil || t.Budget.MaxGroupsDown == "" {
		return events.Reason{}
	}
	bound := admit.Bound{Used: t.GroupsDown, Most: admit.AtLeastOne(t.Budget.MaxGroupsDown, t.Groups), Passing: t.GroupsDown - t.GroupsFaulty}
	if q.Need.CountedDown {
		bound.Used = t.GroupsOut
	}
	first, ok := q.ahead()
	// Among rollouts of one priority, each finishes the rack that it has begun.
	if ok && (first.Request || !q.Need.Rollout || first.Priority > q.who.Priority) {
		var racks []*state.Tally
		for _, name := range t.Wanted() {
			groups := q.State.BudgetsOf(name)
			if rack := groups[slices.IndexFunc(groups, func(g *state.Tally) bool { return g.Whole == t })]; !slices.Contains(racks, rack) {
				racks, bound.Reserved = append(racks, rack), bound.Reserved+opens(rack, q.Need.CountedDown, admit.Now)
			}
		}
	}
	refuses, forOther := bound.Refuses(q.Need.Down, q.when)
	if !refuses {
		return events.Reason{}
	}
	reason := events.Reason{Code: events.GroupsDown, Owner: t.Name, Text: t.Budget.Per, Count: bound.Used, Limit: bound.Most}
	if forOther {
		reason.By = first.Name
	}
	return reason
}
