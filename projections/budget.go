package projections

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A BudgetStatus is how full a budget is.
type BudgetStatus struct {
	Name string `json:"name"`
	// Down members do not serve, whatever the cause. Taken ones are down because foldout ordered or granted it.
	Members int `json:"members"`
	Down    int `json:"down"`
	Taken   int `json:"taken"`
	// Per is the label that divides it into Groups, of which GroupsDown have a member down.
	Per        string `json:"per,omitempty"`
	Groups     int    `json:"groups,omitempty"`
	GroupsDown int    `json:"groupsDown,omitempty"`
	// Limits gives those of its spec, in words.
	Limits string `json:"limits"`
	// DownMachines names the first few that are down.
	DownMachines []string `json:"downMachines,omitempty"`
}

func budgetStatus(s *state.State, b *state.Budget) BudgetStatus {
	t := s.Total(b)
	status := BudgetStatus{
		Name: b.Spec.Name, Members: t.Members, Down: t.Down.Len(), Taken: t.Taken,
		Per: b.Spec.Per, Groups: t.Groups, GroupsDown: t.GroupsDown, Limits: words.Limits(b.Spec),
	}
	if status.Down > 0 {
		status.DownMachines = firstNames(&t.Down, listed)
	}
	return status
}

// Summary says in a clause how full the budget is: "2 of 9 down, 1 taken".
func (b BudgetStatus) Summary() string {
	text := fmt.Sprintf("%d of %d down, %d taken", b.Down, b.Members, b.Taken)
	if b.Per != "" {
		text += fmt.Sprintf("; a machine is down in %d of %s of %s", b.GroupsDown, words.Count(b.Groups, "value"), b.Per)
	}
	return text
}

// budgetWarnings names what keeps a budget from doing what its author meant. Each begins with its name.
func budgetWarnings(s *state.State, b *state.Budget) (warnings []string) {
	spec, total := b.Spec, s.Total(b)
	warn := func(format string, args ...any) {
		warnings = append(warnings, spec.Name+" is a budget that "+fmt.Sprintf(format, args...)+".")
	}
	unknown := slices.DeleteFunc(slices.Clone(spec.Machines), func(name string) bool { return s.Machine(name) != nil })
	switch {
	case s.Fleet().InventoryOver(spec.Deployment) != nil:
		return nil
	case total.Members == len(unknown) && len(unknown) > 0:
		warn("covers nothing: there is no machine named %s", words.List(unknown, 0))
		return warnings
	case total.Members == 0:
		warn("covers nothing, so it protects nothing: check its selector, and its deployment with any namespace")
		return warnings
	case slices.ContainsFunc(unknown, func(name string) bool { return s.MachineOfNode(name) != nil }):
		warn("lists nodes in place of their machines, among %s. Each counts as down until the list names its machine", words.List(unknown, 0))
	case len(unknown) > 0:
		warn("lists %s, of which nothing is known. That counts as down until it is reported or taken off the list", words.List(unknown, 0))
	}
	if spec.MaxGroupsDown != "" && spec.MaxGroupsDown.RoundDown(100, 0) == 0 {
		warn("can never permit a take: its maxGroupsDown is 0")
		return warnings
	}
	var tight []*state.Tally
	for _, group := range s.Groups(b) {
		if spec.Per != "" && group.Group == "" {
			warn("goes by the label %q, which %s. %s not taken", spec.Per, words.Count(group.Members, "machine")+words.Pick(group.Members, " lacks", " lack"), words.Pick(group.Members, "It is", "They are"))
		} else if neverPermits(spec, group.Members) {
			tight = append(tight, group)
		}
	}
	if len(tight) > 0 {
		where := ""
		if spec.Per != "" {
			where = fmt.Sprintf(" in %s=%s", spec.Per, tight[0].Group)
		}
		if more := len(tight) - 1; more > 0 {
			where += fmt.Sprintf(" or %d more", more)
		}
		warn("can never permit a take%s: it has %s, under %s", where, words.Count(tight[0].Members, "member"), words.Limits(spec))
	}
	return warnings
}

func neverPermits(spec *events.BudgetSpec, members int) bool {
	zero := func(a events.Amount) bool { return a != "" && a.RoundDown(100, 0) == 0 }
	return zero(spec.MaxDown) || zero(spec.MaxTaken) || spec.MinUp.RoundUp(members, 0) >= members || spec.Quorum && members < 3
}

func (x *Explanation) explainBudget(s *state.State, b *state.Budget) []events.ID {
	status, total := budgetStatus(s, b), s.Total(b)
	x.Kind, x.Summary = "Budget", fmt.Sprintf("Budget %s has %s.", status.Name, status.Summary())
	x.Add("Its limits: %s.", status.Limits)
	reason := &events.Reason{Code: events.OverBudget, Owner: status.Name}
	if b.Spec.Per != "" {
		reason.Code = events.GroupsDown
	}
	reason.Holders, reason.Holding = s.Users(reason, holdersShown)
	x.Details = append(x.Details, words.Holders(reason, x.At)...)
	var next []string
	for _, t := range append(s.Groups(b), total) {
		if first, ok := t.FirstInLine(); ok && !slices.Contains(next, describeWaiter(first)) {
			next = append(next, describeWaiter(first))
		}
	}
	if len(next) > 0 {
		x.Add("First in line: %s.", words.List(next, 0))
	}
	x.Details = append(x.Details, budgetWarnings(s, b)...)
	return []events.ID{b.Changed}
}

// addBudgetOfSameName keeps a deployment from hiding a budget that is named after it.
func (x *Explanation) addBudgetOfSameName(s *state.State) {
	if b := s.NamedBudget(x.Name); b != nil {
		var other Explanation
		other.At = x.At
		other.explainBudget(s, b)
		x.Details = slices.Concat(x.Details, []string{other.Summary}, other.Details)
	}
}

const holdersShown = 8

func describeWaiter(w state.Waiter) string {
	if w.Request {
		return "request " + w.Name
	}
	return "the rollout of " + words.Short(w.Name)
}

// limitDetails says how the limit that refused a machine stands now. A wait is not
// recorded again each time that changes, or every take would be a decision for all who wait.
func limitDetails(s *state.State, waiter string, wait *events.Reason, now events.Time) []string {
	var a words.Account
	live, tally := *wait, s.Tally(state.LimitOf(wait))
	switch b := tally.Budget; {
	case b == nil:
	case wait.Code == events.GroupsDown:
		a.Add("Its limits are %s. A machine is down in %d of %s.", words.Limits(b), tally.GroupsDown, words.Count(tally.Groups, "value"))
	default:
		a.Add("Its limits are %s. Of %s there, %d %s down, and %d taken.", words.Limits(b), words.Count(tally.Members, "member"),
			tally.Down.Len(), words.Pick(tally.Down.Len(), "is", "are"), tally.Taken)
	}
	live.Holders, live.Holding = s.Users(wait, holdersShown)
	a.Details = append(a.Details, words.Users(&live, now)...)
	if first, ok := tally.FirstInLine(); ok && first.Name != waiter {
		a.Add("First in line there is %s. Later takes must leave it room.", describeWaiter(first))
	}
	return a.Details
}
