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

// A budgetMember is how its budgets count a name.
type budgetMember struct {
	joined bool
	// working means that it would serve if no command had started on it.
	working bool
	// down is for any cause. Acted means that reports show someone deleting or changing
	// it, and taken that it served until foldout's command or loan.
	down, acted, taken bool
	// owedBy names the deployment that has yet to make up for it, if it is gone.
	owedBy *group
	gone   bool
	groups []*budgetGroup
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
	state    *state.State
	machines map[string]*machine
	budgets  map[string]*budgetCount
	members  map[string]budgetMember
	// listed holds the budgets that list each name, and selecting all the others.
	listed    map[string][]*budgetCount
	selecting []*budgetCount
	peaks     map[string]BudgetAudit
}

func newBudgetAuditor(s *state.State, machines map[string]*machine) *budgetAuditor {
	b := &budgetAuditor{state: s, machines: machines, members: map[string]budgetMember{}, peaks: map[string]BudgetAudit{}}
	b.refresh()
	return b
}

func (b *budgetAuditor) member(m *machine) budgetMember { return b.members[m.name] }

// refresh counts everything again if the specs have changed.
func (b *budgetAuditor) refresh() {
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
	was := b.members
	b.members = map[string]budgetMember{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(b.listed)), slices.Collect(maps.Keys(b.machines))) {
		if _, done := b.members[name]; done {
			continue
		}
		is := b.absent(name)
		if m := b.machines[name]; m != nil && m.stored != nil {
			is = b.present(m, budgetMember{working: was[name].taken})
		}
		b.put(name, is)
	}
	for name, old := range was {
		if _, done := b.members[name]; !done && old.gone {
			old.groups = b.sameGroups(old.groups)
			b.put(name, old)
		}
	}
	for _, count := range b.budgets {
		b.peaks[count.Name] = count.BudgetAudit
	}
}

// sameGroups returns the groups that have taken the place of some, now that the specs have been read again.
func (b *budgetAuditor) sameGroups(old []*budgetGroup) (groups []*budgetGroup) {
	for _, g := range old {
		if count := b.budgets[g.budget.Name]; count != nil && count.spec == g.budget.spec {
			groups = append(groups, count.group(g.value))
		}
	}
	return groups
}

func (b *budgetAuditor) put(name string, is budgetMember) {
	was := b.members[name]
	b.count(was, -1)
	b.count(is, 1)
	if was.owedBy != nil {
		was.owedBy.missing--
	}
	if b.members[name] = is; len(is.groups) == 0 {
		delete(b.members, name)
	} else if is.owedBy != nil {
		is.owedBy.missing++
	}
}

// present returns how a machine that is stored counts, given how it last did.
func (b *budgetAuditor) present(m *machine, was budgetMember) budgetMember {
	h, n := m.stored.Reported(), m.stored.Node
	is := budgetMember{joined: m.joined, groups: b.groupsOf(m.stored)}
	is.acted = h.Deleting || h.Updating || n != nil && n.State == events.NodeWorking || m.counted[1].updating && !m.busy()
	is.working = m.exists() && m.available() && m.untouched() && !is.acted && !m.condemned()
	if inPool := m.counted[1]; inPool.exists {
		is.working = is.working && inPool.working && !degraded(n)
	}
	taken := m.busy() || m.borrower != ""
	is.down = !is.working || taken
	is.taken = is.down && (was.taken && (taken || !m.excluded) || taken && was.working && (m.borrower != "" || m.command.purpose != events.Repair))
	if n != nil && n.Gone && len(is.groups) < len(was.groups) {
		is.groups = was.groups
	}
	return is
}

// absent returns how a name counts that nothing bears and nobody misses. A budget that lists it finds it down.
func (b *budgetAuditor) absent(name string) budgetMember {
	is := budgetMember{joined: true, down: true}
	for _, count := range b.listed[name] {
		is.groups = append(is.groups, count.group(""))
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

func (b *budgetAuditor) count(m budgetMember, sign int) {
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

// recountBudgets counts a machine, and judges anyone else's deletion or update of it.
func (a *auditor) recountBudgets(m *machine, last *state.Machine) {
	b := a.budgets
	if len(b.budgets) == 0 {
		return
	}
	was := b.members[m.name]
	if m.stored == nil {
		if last != nil {
			b.lose(m, was, a.groups[last.Deployment])
		}
		return
	}
	is := b.present(m, was)
	b.put(m.name, is)
	b.replace(a.groups[m.stored.Deployment])
	if !was.working || was.down || !is.acted || m.busy() {
		return
	}
	action := events.UpdateMachine
	if m.stored.Reported().Deleting {
		action = events.DeleteMachine
	}
	for _, breach := range a.budgetBreaches(m, action) {
		breach.Text += notOrdered
		a.report.Breaches = append(a.report.Breaches, breach)
	}
}

// budgetBreaches returns a breach for each budget that does not hold, now that a serving machine has been taken.
func (a *auditor) budgetBreaches(m *machine, action events.DecisionKind) (all []Breach) {
	if !m.joined || m.faulty() || !a.concerns(m) {
		return nil
	}
	for _, g := range a.budgets.member(m).groups {
		if e, found := g.excess(); found {
			text := fmt.Sprintf("%s was serving when it was %s. %s in budget %s.", words.Short(m.name), participle(action), e.text, e.budget)
			all = append(all, Breach{Kind: breachOfBudget, Sighting: a.sightingOf(m), Count: e.count, Limit: e.limit, Text: text, Budget: e.budget})
		}
	}
	return all
}

func (b *budgetAuditor) result() (all []BudgetAudit) {
	for _, name := range slices.Sorted(maps.Keys(b.peaks)) {
		all = append(all, b.peaks[name])
	}
	return all
}
