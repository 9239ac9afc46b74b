package state

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// A Budget is the spec of one, and the event that last changed it.
type Budget struct {
	Origin
	Spec    *events.BudgetSpec `json:"spec"`
	Changed events.ID          `json:"changed"`
}

// NamedBudget returns the budget of that name, or nil.
func (s *State) NamedBudget(name string) *Budget { return s.budgets.get(name) }

// Budgets returns all budgets, ordered by name.
func (s *State) Budgets() []*Budget { return s.budgets.sorted() }

// Contested reports whether the fleet has ever had a budget, a request or a
// priority. Until then its rollouts have no need to wait in line.
func (s *State) Contested() bool { return s.fleet.Contested }

func (s *State) markContested() {
	if s.fleet.Contested {
		return
	}
	s.fleet.Contested = true
	for _, name := range s.names() {
		s.recount(name, true)
	}
	s.notify(OfEverything, "")
}

// names returns every name that has a machine or a ledger, some of them twice.
func (s *State) names() []string {
	names := make([]string, 0, len(s.machines.rows)+len(s.ledgers.rows))
	for _, r := range s.machines.rows {
		names = append(names, r.name)
	}
	for _, r := range s.ledgers.rows {
		names = append(names, r.name)
	}
	return names
}

func (s *State) specifyBudget(e *events.BudgetSpec) {
	b := edit(s.NamedBudget(e.Name))
	b.Origin = b.after(&e.Meta, s.event)
	spec := edit(e)
	spec.Meta = events.Meta{}
	switch {
	case e.Gone:
		s.bury("Budget", e.Name, b.Origin, false)
		s.storeBudget(e.Name, nil)
	case reflect.DeepEqual(b.Spec, spec):
		b.Spec = s.NamedBudget(e.Name).Spec
		s.budgets.put(e.Name, b)
	default:
		s.markContested()
		b.Spec, b.Changed = spec, s.event
		s.storeBudget(e.Name, b)
	}
}

// storeBudget stores a budget whose spec has changed, or removes it if b is nil.
func (s *State) storeBudget(name string, b *Budget) {
	was, is := edit(s.NamedBudget(name)).Spec, edit(b).Spec
	affected := append(s.coveredBy(was), s.coveredBy(is)...)
	for _, machine := range affected {
		s.uncount(machine)
	}
	s.budgets.put(name, b)
	s.scopes.remove(was)
	s.scopes.add(is)
	for _, machine := range affected {
		s.recount(machine, true)
	}
	s.notify(OfPolicy, "")
}

// coveredBy returns the names that a budget covers. Unless it lists them, that
// takes a look at every machine.
func (s *State) coveredBy(spec *events.BudgetSpec) []string {
	if spec == nil || spec.Machines != nil {
		names := slices.Clone(edit(spec).Machines)
		for _, node := range edit(spec).Machines {
			if machine, claimed := s.byNode[node]; claimed {
				names = append(names, machine)
			}
		}
		return names
	}
	return slices.DeleteFunc(s.names(), func(name string) bool { return !s.subject(name).matches(spec) })
}

// A subject is what budgets know a name by: its machine or, once that is gone, its place.
type subject struct {
	present          bool
	deployment, pool string
	node             string
	// labels are searched in this order.
	labels [5]Labels
	zone   string
}

func (s *State) subject(name string) subject {
	var sub subject
	if place := s.Ledger(name).Place; place != nil && place.Member {
		sub = subject{present: true, deployment: place.Deployment, pool: place.Pool}
		sub.labels[4] = place.Labels
	}
	m := s.Machine(name)
	if m == nil {
		return sub
	}
	sub.present, sub.deployment, sub.labels[0], sub.zone = true, cmp.Or(m.Deployment, sub.deployment), m.Reported().Labels, m.Reported().Zone
	sub.node = m.NodeName()
	if n := m.Node; n != nil {
		sub.pool, sub.labels[1], sub.zone = cmp.Or(n.Pool, sub.pool), n.Labels, cmp.Or(sub.zone, n.Zone)
	}
	// A worker need not report the labels that its command gave the machine.
	if d := s.Deployment(m.Deployment); d != nil && m.Ordered {
		sub.labels[2] = packLabels(d.Spec.Labels)
	}
	if sub.zone != "" {
		sub.labels[3] = Labels("zone\t" + sub.zone + "\n")
	}
	return sub
}

func (sub subject) label(key string) (string, bool) {
	for _, labels := range sub.labels {
		if value, ok := labels.get(key); ok {
			return value, true
		}
	}
	return "", false
}

func (sub subject) allLabels() Labels {
	all := map[string]string{}
	for _, labels := range slices.Backward(sub.labels[:]) {
		maps.Copy(all, labels.unpack())
	}
	return shared(packLabels(all))
}

// matches is for a budget that does not list its machines.
func (sub subject) matches(spec *events.BudgetSpec) bool {
	return sub.present && (spec.Deployment == "" || spec.Deployment == sub.deployment || spec.Deployment == sub.pool) &&
		(spec.Selector == nil || spec.Selector.Matches(sub.label))
}

// Select returns, in order, the machines whose labels match, as a budget reads them.
func (s *State) Select(selector events.Selector) []string {
	var names []string
	for _, m := range s.Machines() {
		if selector.Matches(s.subject(m.Name).label) {
			names = append(names, m.Name)
		}
	}
	return names
}

// scopes find the budgets that might cover a machine without trying them all.
// Each budget is filed under something that all its machines must have.
type scopes map[scope][]*events.BudgetSpec

// A scope's name is that of a machine or a deployment, or a label's key and value with a tab between.
type scope struct {
	kind uint8
	name string
}

const (
	anyMachine = iota
	namedMachine
	inDeployment
	withLabel
)

func scopesOf(spec *events.BudgetSpec) (all []scope) {
	selector := edit(spec.Selector)
	in := slices.IndexFunc(selector.MatchExpressions, func(r events.Requirement) bool { return r.Operator == "In" })
	switch {
	case spec.Machines != nil:
		for _, name := range spec.Machines {
			all = append(all, scope{namedMachine, name})
		}
	case len(selector.MatchLabels) > 0:
		key := slices.Max(slices.Collect(maps.Keys(selector.MatchLabels)))
		all = append(all, scope{withLabel, key + "\t" + selector.MatchLabels[key]})
	case in >= 0:
		for _, value := range selector.MatchExpressions[in].Values {
			all = append(all, scope{withLabel, selector.MatchExpressions[in].Key + "\t" + value})
		}
	case spec.Deployment != "":
		all = append(all, scope{inDeployment, spec.Deployment})
	default:
		all = append(all, scope{})
	}
	return all
}

func (index scopes) add(spec *events.BudgetSpec) {
	if spec == nil {
		return
	}
	for _, key := range scopesOf(spec) {
		index[key] = append(index[key], spec)
	}
}

func (index scopes) remove(spec *events.BudgetSpec) {
	if spec == nil {
		return
	}
	for _, key := range scopesOf(spec) {
		if index[key] = slices.DeleteFunc(index[key], func(other *events.BudgetSpec) bool { return other == spec }); len(index[key]) == 0 {
			delete(index, key)
		}
	}
}

// covering returns the budgets that cover a name, ordered by their names.
func (index scopes) covering(name string, sub subject) []*events.BudgetSpec {
	if len(index) == 0 {
		return nil
	}
	found := slices.Concat(index[scope{namedMachine, name}], index[scope{namedMachine, sub.node}])
	try := func(key scope) {
		for _, spec := range index[key] {
			if sub.matches(spec) {
				found = append(found, spec)
			}
		}
	}
	try(scope{})
	try(scope{inDeployment, sub.deployment})
	try(scope{inDeployment, sub.pool})
	for _, labels := range sub.labels {
		for pair := range strings.Lines(string(labels)) {
			try(scope{withLabel, pair[:len(pair)-1]})
		}
	}
	slices.SortFunc(found, func(a, b *events.BudgetSpec) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(found)
}
