// Package limits owns the limits that rollouts and requests share: budgets, and the
// lines that form for them and for floors, slots, the cap and single machines.
//
// A take or a request is broken down into demands, one on each limit. Each can be
// asked on its own, so whoever is refused can wait for that limit alone. Package
// admit does the arithmetic.
package limits

import (
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A Take is a rollout's or a health check's proposal on one machine.
type Take struct {
	admit.Take
	Machine *state.Machine
	// Issued means that the machine has the command already, and counts as down by it.
	Issued bool
	// Draining means that it served until then, and that what it reports since is the command's doing.
	Draining bool
}

// OfTake appends the demands of a take to a list.
func OfTake(demands []view.Demand, s *state.State, t Take, when admit.Outlook) []view.Demand {
	m, groups := t.Machine, s.BudgetsOf(t.Machine.Name)
	add := func(in bool, kind state.LimitKind, name string, own bool) {
		if in {
			demands = append(demands, view.Demand{Limit: state.Limit{Kind: kind, Name: name}, Need: admit.Need{Down: 1, Felt: true, Rollout: true, Own: own}})
		}
	}
	// What mends a machine, or has been ordered already, does not wait in line.
	if chosen := t.Purpose == events.Rollout || t.Purpose == events.ScaleDown || t.Purpose == events.Removal; chosen && !t.Issued {
		add(len(s.WaitersFor(m.Name)) > 0, state.LimitMachine, m.Name, false)
		add(t.Serves && m.Deployment != "", state.LimitFloor, m.Deployment, !t.ByPool)
		add(t.Available, state.LimitSlots, m.Pool(), t.ByPool)
		add(t.Purpose == events.Rollout && t.CostsFleet() && s.Fleet().MaxDisrupted > 0, state.LimitCap, "", false)
	}
	use := s.UseOf(m.Name, m)
	need := needOf(use)
	if t.Issued {
		if need = needOf(s.UseOf(m.Name, view.Idle(m))); t.Draining {
			need = admit.Need{Felt: true}
		}
		if need.Felt {
			need.Down, need.Taken = 0, 1
		}
	}
	// A repair is a fault's doing, and so no part of what is taken.
	if use.Taken || t.Purpose == events.Repair {
		need.Taken = 0
	}
	need.Deletes, need.Rollout = t.Deletes, true
	for _, group := range groups {
		if use.Member && (need.Felt || need.Deletes && group.Budget.Quorum) {
			demands = append(demands, view.Demand{Limit: group.Limit, Need: need})
		}
		if use.Member && need.Felt && group.IsRack() {
			demands = append(demands, view.Demand{Limit: group.Whole.Limit, Need: admit.Need{Down: opens(group, need.CountedDown, when), Felt: true, CountedDown: need.CountedDown, Rollout: true}})
		}
	}
	return demands
}

// needOf returns what taking a machine wants of each of its budgets.
func needOf(u state.Use) (need admit.Need) {
	if u.Down && !u.Works {
		return need
	}
	if need = (admit.Need{Down: 1, Felt: true, CountedDown: u.Works}); !u.Taken {
		need.Taken = 1
	}
	return need
}

// opens returns 1 if a take in this group would add it to the groups down.
func opens(group *state.Tally, countedDown bool, when admit.Outlook) int {
	already := group.Down.Len()
	if countedDown {
		already = group.Out()
	} else if when == admit.Eventually {
		already = group.Faulty()
	}
	if already > 0 && when != admit.Ever {
		return 0
	}
	return 1
}

// TakesPlace reports whether taking m in a contested fleet must hold a place.
func TakesPlace(s *state.State, m *state.Machine) bool {
	return s.Contested() && s.Ledger(m.Name).Place == nil && needOf(s.UseOf(m.Name, m)).Felt
}

// A Wish is one of a request's demands, with the first machine that has a part in it.
type Wish struct {
	view.Demand
	Machine string
}

// OfRequest returns the demands of a request for these machines, which must exist.
//
// Unless it is asked Now, a machine that someone else has is counted as it will be
// once it is back: serving, and so to be taken again.
func OfRequest(s *state.State, machines []string, when admit.Outlook) []Wish {
	var all wishList
	one := func(costs bool) admit.Need {
		if costs {
			return admit.Need{Down: 1, Felt: true}
		}
		return admit.Need{}
	}
	var racks []*state.Tally
	for _, name := range machines {
		m := s.Machine(name)
		use := s.UseOf(name, m)
		back := when == admit.Ever || when == admit.Eventually && use.Passing && (m.Op != nil || m.Borrowed)
		if back {
			use = state.Use{Member: use.Member}
		}
		need := needOf(use)
		all.add(state.Limit{Kind: state.LimitMachine, Name: name}, name, admit.Need{})
		if m.Deployment != "" {
			all.add(state.Limit{Kind: state.LimitFloor, Name: m.Deployment}, name, one(back || m.Serves()))
		}
		if m.Pool() != "" {
			all.add(state.Limit{Kind: state.LimitSlots, Name: m.Pool()}, name, one(s.NeedsSlot(m) || back && m.InPool().Managed))
		}
		all.add(state.Limit{Kind: state.LimitCap}, name, one(s.Fleet().MaxDisrupted > 0 && (back || need.Felt && s.Ledger(name).Place == nil)))
		for _, group := range s.BudgetsOf(name) {
			if !use.Member || !need.Felt {
				continue
			}
			if all.add(group.Limit, name, need); !group.IsRack() {
				continue
			}
			rack := admit.Need{Felt: true, CountedDown: need.CountedDown}
			if !slices.Contains(racks, group) {
				racks, rack.Down = append(racks, group), opens(group, need.CountedDown, when)
			}
			all.add(group.Whole.Limit, name, rack)
		}
	}
	return all.wishes
}

type wishList struct {
	wishes []Wish
	index  map[state.Limit]int
}

// add sums the needs on one limit. A request for one machine that serves and two that
// count as down although they work puts only 1 more down: the limit's count has the other 2 already.
func (all *wishList) add(l state.Limit, machine string, need admit.Need) {
	i, found := all.index[l]
	if !found {
		if all.index == nil {
			all.index = map[state.Limit]int{}
		}
		all.index[l], all.wishes = len(all.wishes), append(all.wishes, Wish{view.Demand{Limit: l, Need: need}, machine})
		return
	}
	sum := &all.wishes[i].Need
	switch {
	case sum.CountedDown == need.CountedDown:
		sum.Down += need.Down
	case sum.CountedDown:
		sum.Down, sum.CountedDown = need.Down, false
	}
	sum.Taken, sum.Felt = sum.Taken+need.Taken, sum.Felt || need.Felt
}

// WatchRacks has a rule run again when one of m's racks goes down or comes up,
// since that alters what taking m would demand.
func WatchRacks(v *view.View, machine string) {
	for _, group := range v.State.BudgetsOf(machine) {
		if group.IsRack() {
			v.Needs.Limits = append(v.Needs.Limits, RackNews(group))
		}
	}
}

// RackNews returns the name under which the state tells of a rack's going down or coming up.
func RackNews(rack *state.Tally) state.Limit {
	return state.Limit{Kind: state.LimitGroups, Name: rack.Name, Group: rack.Group}
}
