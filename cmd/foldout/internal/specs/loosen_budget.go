package specs

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

type budgetEdit = edit[*events.BudgetSpec]

var budgetRules = rules[*events.BudgetSpec]{
	"name": nil, "gone": nil,
	"machines": rescoped, "deployment": rescoped, "selector": rescoped,
	"per": func(e budgetEdit) string {
		// Only a plain count is stricter for all machines together than for each group.
		return when(e.is.Per != "" || growsWithMembers(e.was), "its limits hold for other groups of machines")
	},
	"maxDown": func(e budgetEdit) string {
		return when(risesInBudget(e, e.was.MaxDown, e.is.MaxDown, roundedDownToOne), moreDownText)
	},
	"maxTaken": func(e budgetEdit) string {
		return when(risesInBudget(e, e.was.MaxTaken, e.is.MaxTaken, roundedDownToOne), "more machines may be taken at once")
	},
	"maxGroupsDown": func(e budgetEdit) string {
		return when(risesInBudget(e, e.was.MaxGroupsDown, e.is.MaxGroupsDown, roundedDownToOne), "more groups may have a machine down at once")
	},
	"minUp": func(e budgetEdit) string {
		needed := func(a events.Amount, size int) int { return a.RoundUp(size, 0) }
		return when(risesInBudget(e, e.is.MinUp, e.was.MinUp, needed), "fewer machines must serve")
	},
	"quorum": func(e budgetEdit) string { return when(!e.is.Quorum, "half of its machines, or more, may be down") },
}

func budgetSize(s *state.State, spec *events.BudgetSpec) int {
	return max(s.Total(s.NamedBudget(spec.Name)).Members, 1)
}

// risesInBudget is rises for a budget, whose groups may be of any size up to the whole.
func risesInBudget(e budgetEdit, was, is events.Amount, resolve func(events.Amount, int) int) bool {
	if e.is.Per != "" && rises(was, is, 1, resolve) {
		return true
	}
	return rises(was, is, e.size, resolve)
}

// roundedDownToOne resolves a limit whose share rounds down, to at least 1.
func roundedDownToOne(a events.Amount, size int) int {
	if a.IsPercent() && a.RoundDown(100, 0) > 0 {
		return max(a.RoundDown(size, 0), 1)
	}
	return a.RoundDown(size, unbounded)
}

// growsWithMembers reports whether more may be down among more machines. With a minUp of 2, one of 3 may be, and three of 5.
func growsWithMembers(b *events.BudgetSpec) bool {
	return b.Quorum || b.MinUp != "" || b.MaxDown.IsPercent() || b.MaxTaken.IsPercent() || b.MaxGroupsDown.IsPercent()
}

// rescoped is for the three fields that say which machines a budget covers.
func rescoped(e budgetEdit) string {
	const fewer = "it may cover fewer machines"
	was, is := e.was, e.is
	switch wholeFleet := is.Machines == nil && is.Deployment == "" && is.Selector == nil; {
	case wholeFleet:
	case was.Machines != nil || is.Machines != nil:
		if was.Machines == nil || loses(was.Machines, is.Machines) {
			return fewer
		} else if !loses(is.Machines, was.Machines) {
			return ""
		}
	case is.Deployment != "" && is.Deployment != was.Deployment, narrows(was.Selector, is.Selector):
		return fewer
	}
	return when(growsWithMembers(is), "it may cover more machines, so that more may be down")
}

// narrows reports whether the new selector asks anything that the old one did not. Either may be nil.
func narrows(was, is *events.Selector) bool {
	before := requirements(was)
	return slices.ContainsFunc(requirements(is), func(next events.Requirement) bool {
		return !slices.ContainsFunc(before, func(old events.Requirement) bool {
			if old.Key != next.Key || old.Operator != next.Operator {
				return false
			}
			if old.Operator == "NotIn" {
				return !loses(next.Values, old.Values)
			}
			return !loses(old.Values, next.Values)
		})
	})
}

func requirements(s *events.Selector) []events.Requirement {
	s = cmp.Or(s, &events.Selector{})
	all := slices.Clone(s.MatchExpressions)
	for key, value := range s.MatchLabels {
		all = append(all, events.Requirement{Key: key, Operator: "In", Values: []string{value}})
	}
	return all
}
