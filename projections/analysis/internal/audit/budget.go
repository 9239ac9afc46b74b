package audit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// The audit keeps a count of each budget of its own, from labels, reports, commands
// and loans. It owes nothing to the tallies that the rules use.

// A BudgetAudit is how full a budget got.
type BudgetAudit struct {
	Name string `json:"name"`
	// PeakDown is the most members that were down at once, whatever the cause, and
	// PeakGroupsDown the most values of its per label that had one down.
	PeakDown       int `json:"peakDown"`
	PeakGroupsDown int `json:"peakGroupsDown,omitempty"`
}

// A budgetMember is what the audit has seen of a name, for its budgets.
type budgetMember struct {
	present, joined bool
	// down is for any cause. Acted means that an action keeps it down, and taken that it served before that.
	down, acted, taken bool
	groups             []*budgetGroup
}

type budgetCount struct {
	BudgetAudit
	spec             *events.BudgetSpec
	groups           map[string]*budgetGroup
	down, groupsDown int
}

type budgetGroup struct {
	budget               *budgetCount
	value                string
	members, down, taken int
}

type budgetAuditor struct {
	state   *state.State
	budgets map[string]*budgetCount
	members map[string]*budgetMember
	// listed holds the budgets that list each name, and selecting all the others.
	listed    map[string][]*budgetCount
	selecting []*budgetCount
	// outdated means that the specs may have changed, so that all must be counted again.
	outdated bool
	peaks    map[string]BudgetAudit
}

func newBudgetAuditor(s *state.State) *budgetAuditor {
	b := &budgetAuditor{state: s, members: map[string]*budgetMember{}, peaks: map[string]BudgetAudit{}, outdated: true}
	b.refresh("")
	return b
}

// refresh counts everything again if the specs have changed, but for the one name that is changing.
func (b *budgetAuditor) refresh(except string) {
	if !b.outdated {
		return
	}
	b.outdated = false
	specs := b.state.Budgets()
	same := func(stored *state.Budget) bool {
		return b.budgets[stored.Spec.Name] != nil && b.budgets[stored.Spec.Name].spec == stored.Spec
	}
	if len(specs) == len(b.budgets) && !slices.ContainsFunc(specs, func(s *state.Budget) bool { return !same(s) }) {
		return
	}
	b.budgets, b.listed, b.selecting = map[string]*budgetCount{}, map[string][]*budgetCount{}, nil
	for _, stored := range specs {
		count := &budgetCount{BudgetAudit: b.peaks[stored.Spec.Name], spec: stored.Spec, groups: map[string]*budgetGroup{}}
		count.Name, b.budgets[stored.Spec.Name] = stored.Spec.Name, count
		for _, name := range stored.Spec.Machines {
			b.listed[name] = append(b.listed[name], count)
		}
		if stored.Spec.Machines == nil {
			b.selecting = append(b.selecting, count)
		}
	}
	names := slices.Collect(maps.Keys(b.listed))
	for _, m := range b.state.Machines() {
		names = append(names, m.Name)
	}
	was := b.members
	b.members = map[string]*budgetMember{}
	for _, name := range names {
		if b.members[name] == nil && name != except {
			b.see(name, b.state.Machine(name))
			if old, is := was[name], b.members[name]; old != nil && old.taken && is != nil {
				b.count(is, -1)
				is.taken = true
				b.count(is, 1)
			}
		}
	}
	for _, count := range b.budgets {
		b.peaks[count.Name] = count.BudgetAudit
	}
}

// see counts a name as it is now, and returns that.
func (b *budgetAuditor) see(name string, m *state.Machine) *budgetMember {
	was, is := b.members[name], &budgetMember{joined: true, down: true}
	if was == nil {
		was = &budgetMember{down: true}
	}
	b.count(was, -1)
	switch {
	case m != nil:
		h, t := m.Reported(), m.Troubles()
		is.present, is.joined = true, m.Started && !m.Untried || !m.Ordered && !h.Creating
		is.acted = m.Borrowed || h.Deleting || h.Updating || m.Working != 0 || m.Op != nil && m.Op.Kind != events.CreateMachine
		is.down = is.acted || !m.Ready() || isSick(m) || m.Unconfirmed || t.Failed != "" || t.Aim != "" || m.Pool() != "" && m.InPool().Degraded
		is.taken = (m.Borrowed || m.Op != nil) && is.acted && (was.taken || was.present && !was.down)
		if is.groups = b.groupsOf(m); m.Node != nil && m.Node.Gone && len(is.groups) < len(was.groups) {
			is.groups = was.groups
		}
	// One that is gone is missed for as long as the engine keeps its place.
	case b.state.Ledger(name).Place != nil && was.joined:
		is.groups = was.groups
	default:
		for _, count := range b.listed[name] {
			is.groups = append(is.groups, count.group(""))
		}
	}
	b.count(is, 1)
	if b.members[name] = is; len(is.groups) == 0 {
		delete(b.members, name)
	}
	return is
}

func (b *budgetAuditor) groupsOf(m *state.Machine) (groups []*budgetGroup) {
	label := func(key string) (string, bool) {
		value, ok := m.Label(key)
		if report := m.NodeReport(); !ok && report != nil {
			value, ok = report.Labels[key]
		}
		if d := b.state.Deployment(m.Deployment); !ok && d != nil && m.Ordered {
			value, ok = d.Spec.Labels[key]
		}
		if !ok && key == "zone" {
			value = m.Zone(key)
			ok = value != ""
		}
		return value, ok
	}
	for _, count := range slices.Concat(b.listed[m.Name], b.selecting) {
		spec := count.spec
		owned := spec.Deployment == "" || spec.Deployment == m.Deployment || spec.Deployment == m.Pool()
		if owned && (spec.Selector == nil || spec.Selector.Matches(label)) {
			value, _ := label(spec.Per)
			groups = append(groups, count.group(value))
		}
	}
	return groups
}

func (c *budgetCount) group(value string) *budgetGroup {
	if c.groups[value] == nil {
		c.groups[value] = &budgetGroup{budget: c, value: value}
	}
	return c.groups[value]
}

func (b *budgetAuditor) count(m *budgetMember, sign int) {
	if !m.joined {
		return
	}
	for _, g := range m.groups {
		c := g.budget
		if g.members += sign; !m.down {
			continue
		}
		if g.down == 0 || g.down+sign == 0 {
			c.groupsDown += sign
		}
		if g.down, c.down = g.down+sign, c.down+sign; m.taken {
			g.taken += sign
		}
		if c.PeakDown = max(c.PeakDown, c.down); c.spec.Per != "" {
			c.PeakGroupsDown = max(c.PeakGroupsDown, c.groupsDown)
		}
		b.peaks[c.Name] = c.BudgetAudit
	}
}

// An excess is a limit of a budget that does not hold.
type excess struct {
	budget, text string
	count, limit int
}

func (g *budgetGroup) excess() (e excess, found bool) {
	spec, up, where := g.budget.spec, g.members-g.down, ""
	if spec.Per != "" {
		where = fmt.Sprintf(" in %s=%s", spec.Per, g.value)
	}
	most := func(a events.Amount, of int) int {
		if a.IsPercent() && a != "0%" {
			return max(a.RoundDown(of, 0), 1)
		}
		return a.RoundDown(of, of)
	}
	groups := 0
	if spec.MaxGroupsDown.IsPercent() {
		for _, other := range g.budget.groups {
			groups += min(other.members, 1)
		}
	}
	switch {
	case g.down > most(spec.MaxDown, g.members):
		e = excess{count: g.down, limit: most(spec.MaxDown, g.members), text: "That made %[1]d down%[3]s, above the maxDown of %[2]d"}
	case up < spec.MinUp.RoundUp(g.members, 0):
		e = excess{count: up, limit: spec.MinUp.RoundUp(g.members, 0), text: "That left %[1]d serving%[3]s, below the minUp of %[2]d"}
	case spec.Quorum && 2*up <= g.members:
		e = excess{count: up, limit: g.members/2 + 1, text: "That left %[1]d serving%[3]s, below the quorum of %[2]d"}
	case g.taken > most(spec.MaxTaken, g.members):
		e = excess{count: g.taken, limit: most(spec.MaxTaken, g.members), text: "That made %[1]d taken%[3]s, above the maxTaken of %[2]d"}
	case spec.MaxGroupsDown != "" && g.budget.groupsDown > most(spec.MaxGroupsDown, groups):
		where = spec.Per
		e = excess{count: g.budget.groupsDown, limit: most(spec.MaxGroupsDown, groups), text: "That made %[1]d values of %[3]s with a machine down, above the maxGroupsDown of %[2]d"}
	default:
		return e, false
	}
	e.budget, e.text = spec.Name, fmt.Sprintf(e.text, e.count, e.limit, where)
	return e, true
}

// observeForBudgets records a breach if an action has taken a serving machine beyond one of its budgets.
func (a *auditor) observeForBudgets(name string, before *state.Machine) {
	b, m := a.budgets, a.state.Machine(name)
	if b.outdated {
		if b.refresh(name); b.members[name] == nil && len(b.budgets) > 0 {
			b.see(name, before)
		}
	}
	if len(b.budgets) == 0 {
		return
	}
	was := b.members[name]
	is := b.see(name, m)
	if was == nil || !was.present || was.down || !is.acted || !is.joined || isSick(m) {
		return
	}
	if only := a.opt.Deployment; only != "" && only != m.Deployment && only != m.Pool() {
		return
	}
	deed := "taken for an update"
	if m.Borrowed {
		deed = "lent"
	} else if m.Reported().Deleting || m.Doing(events.DeleteMachine) {
		deed = "deleted"
	}
	for _, g := range is.groups {
		if e, found := g.excess(); found {
			breach := Breach{Kind: breachOfBudget, Sighting: a.sighting(newGroup(m.Group()), name), Count: e.count, Limit: e.limit, Budget: e.budget}
			breach.Text = fmt.Sprintf("%s was serving when it was %s. %s in budget %s.", words.Short(name), deed, e.text, e.budget)
			if a.cursor.Reported() != nil {
				breach.Text += " foldout did not order that."
			}
			a.report.Breaches = append(a.report.Breaches, breach)
		}
	}
}

func (b *budgetAuditor) result() (all []BudgetAudit) {
	b.refresh("")
	for _, name := range slices.Sorted(maps.Keys(b.peaks)) {
		all = append(all, b.peaks[name])
	}
	return all
}
