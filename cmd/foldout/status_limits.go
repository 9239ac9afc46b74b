package main

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// fullestFirst puts the budgets that have a machine down ahead, so that they survive a cut.
func fullestFirst(budgets []projections.BudgetStatus) []projections.BudgetStatus {
	budgets = slices.Clone(budgets)
	slices.SortStableFunc(budgets, func(a, b projections.BudgetStatus) int { return b.Down - a.Down })
	return budgets
}

func printBudget(out *screen, b projections.BudgetStatus) {
	text := "Budget " + b.Name + " (" + b.Limits + "): " + b.Summary() + "."
	if b.Down > 0 {
		text += " Down: " + words.List(b.DownMachines, b.Down) + "."
	}
	out.paragraph("", plain, text)
}

// grantedFirst puts loans ahead of the requests that wait, which keep their order.
func grantedFirst(requests []projections.RequestStatus) (sorted []projections.RequestStatus) {
	for _, state := range [...]events.RequestState{events.RequestGranted, events.RequestWaiting} {
		for _, r := range requests {
			if r.State == state {
				sorted = append(sorted, r)
			}
		}
	}
	return sorted
}

func printRequest(out *screen, r projections.RequestStatus, s *projections.Status) {
	mark := projections.Mark{By: r.By, Note: r.Note, Since: r.Since}.Describe(s.At)
	switch machines := words.List(r.Machines, 0); {
	case r.State == events.RequestGranted:
		out.paragraph("", plain, "Request "+r.ID+" has "+machines+": "+mark)
	case r.Waiting != nil:
		out.paragraph("", plain, "Request "+r.ID+" wants "+machines+": "+mark+"; "+words.Obstacle(&r.Waiting.Reason))
	default:
		out.paragraph("", plain, "Request "+r.ID+" wants "+machines+": "+mark)
	}
}
