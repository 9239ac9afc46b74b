package state

import (
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// LimitOf returns the shared limit that a refusal is about, or the zero Limit.
func LimitOf(r *events.Reason) Limit {
	switch r.Code {
	case events.Held, events.Busy, events.Borrowed, events.Reserved:
		if r.Machine != "" {
			return Limit{Kind: LimitMachine, Name: r.Machine}
		}
	case events.AtFloor:
		return Limit{Kind: LimitFloor, Name: r.Owner}
	case events.NoRoom:
		return Limit{Kind: LimitSlots, Name: r.Owner}
	case events.FleetCap:
		return Limit{Kind: LimitCap}
	case events.GroupsDown:
		return Limit{Kind: LimitGroups, Name: r.Owner}
	case events.OverBudget:
		_, group, _ := strings.Cut(r.Text, "=")
		return Limit{LimitBudget, r.Owner, group}
	}
	return Limit{}
}

// Users returns the first few of all the machines that use the limit which a refusal is about.
func (s *State) Users(r *events.Reason, most int) (holders []events.Holder, all int) {
	names, all := s.userNames(r, most)
	for _, name := range names {
		holders = append(holders, s.Holder(name))
	}
	return holders, all
}

func (s *State) userNames(r *events.Reason, most int) (names []string, all int) {
	var queues []*Queue
	switch l, members := LimitOf(r), s.Members(r.Owner); l.Kind {
	case LimitMachine:
		if r.Code != events.Reserved {
			return []string{l.Name}, 1
		}
	case LimitFloor:
		for _, set := range members.Sets {
			queues = append(queues, &set.By[Down], &set.By[Updating], &set.By[Ordered], &set.By[Leaving])
		}
	case LimitSlots:
		queues = append(queues, &members.Nodes().Missing, &members.Nodes().Holders)
	case LimitCap:
		queues = append(queues, &s.attention.Unreturned, &s.attention.Disrupted)
	case LimitBudget:
		queues = append(queues, &s.Tally(l).Down)
	case LimitGroups:
		// Each group that is down is named before any is named twice.
		queues = append(queues, &s.Tally(l).Down)
		for key := range queues[0].Firsts() {
			if len(names) == most {
				break
			}
			names = append(names, key.Machine)
		}
	}
	for _, q := range queues {
		all += q.Len()
		for key := range q.All() {
			if len(names) == most {
				break
			}
			if !slices.Contains(names, key.Machine) {
				names = append(names, key.Machine)
			}
		}
	}
	return names, all
}
