package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Limit is something that rollouts and requests may have to share.
type Limit struct {
	Kind LimitKind
	// Name is that of the machine, deployment, pool or budget, and Group a value of the budget's per label.
	Name, Group string
}

// A LimitKind says whose limit it is.
type LimitKind uint8

// The kinds of limit.
const (
	LimitMachine LimitKind = iota + 1 // only one can have a machine
	LimitFloor
	LimitSlots
	LimitCap
	// LimitBudget is a budget without per, or one group of a budget with it.
	LimitBudget
	// LimitGroups is a budget with per, as a whole. With a Group it is no limit, but
	// names the news that this group has gone down or come up.
	LimitGroups
)

// A Tally counts what uses a limit. Floors, slots and the cap have their own
// counts elsewhere, so theirs only say what is Passing and who is in line.
type Tally struct {
	Limit
	Budget *events.BudgetSpec
	// Whole is the budget as a whole, if this is one of its groups.
	Whole *Tally

	Members int
	// Down members do not serve, and are grouped by the per label. Taken ones are
	// down because of a take, and Passing ones because of a take that is still under way.
	Down           Queue
	Taken, Passing int
	// Working members are down, and yet report ready.
	Working int
	// Groups have members, and GroupsDown have one down. In GroupsFaulty one that is
	// down is not passing, and in GroupsOut one is not working.
	Groups, GroupsDown, GroupsFaulty, GroupsOut int

	// aimed counts the members of a rack by their set, and by their pool's config.
	aimed map[aim]int
	// parts are the groups of a whole.
	parts map[string]*Tally
	// line holds a key for each machine that someone is in line for. The first in it wants those in wanted.
	line   Queue
	first  Waiter
	wanted []string
	users  int
}

type aim struct{ owner, template string }

// Faulty counts the members that are down, and will stay so when the takes under way have ended.
func (t *Tally) Faulty() int { return t.Down.Len() - t.Passing }

// Out counts the members that are down and do not work.
func (t *Tally) Out() int { return t.Down.Len() - t.Working }

// IsRack reports whether t is a group of a budget that bounds the groups down.
func (t *Tally) IsRack() bool { return t.Whole != nil && t.Budget.MaxGroupsDown != "" }

// Begun reports whether a deployment or pool has put a member of this rack on its current template.
func (t *Tally) Begun(d *Deployment) bool { return t.aimed[aim{d.Name, d.Current}] > 0 }

var noTally Tally

// Tally returns the counts of a limit, which may be empty. Callers only read them.
func (s *State) Tally(l Limit) *Tally { return cmp.Or(s.tallies[l], &noTally) }

// Total returns the counts of a budget as a whole.
func (s *State) Total(b *Budget) *Tally {
	if b.Spec.Per != "" {
		return s.Tally(Limit{Kind: LimitGroups, Name: b.Spec.Name})
	}
	return s.Tally(Limit{Kind: LimitBudget, Name: b.Spec.Name})
}

// Groups returns, in order, the groups of a budget that have members. One without per is its only group.
func (s *State) Groups(b *Budget) (groups []*Tally) {
	total := s.Total(b)
	if b.Spec.Per == "" {
		return []*Tally{total}
	}
	for _, value := range slices.Sorted(maps.Keys(total.parts)) {
		if group := total.parts[value]; group.Members > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}

// BudgetsOf returns the group that a name is in, for each budget that covers it.
func (s *State) BudgetsOf(machine string) []*Tally {
	if c := s.counted[machine]; c != nil {
		return c.groups
	}
	return nil
}

// A Use is what a name counts as under the limits that cover it.
type Use struct {
	// Member is false for a new machine until it first serves.
	Member bool
	Down   bool
	// Works means that it counts as down and yet reports ready, so that taking it may
	// be felt. It is cordoned, say, or has only just become ready, or has fallen back.
	Works          bool
	Taken, Passing bool
}

// UseOf returns what a name counts as. M is its machine, and may be nil.
func (s *State) UseOf(name string, m *Machine) Use {
	u := Use{Member: true, Down: true}
	place := s.Ledger(name).Place
	if place != nil && !place.Unasked {
		u.Taken, u.Passing = true, !place.Overdue
	}
	if m == nil {
		return u
	}
	u.Member = m.hasServed() || m.Successor || !m.Ordered && !m.Reported().Creating
	cordoned := m.Pool() != "" && (m.Node.Cordoned || m.Node.Unfit || m.degraded())
	switch op := m.Op; {
	case op != nil:
		u.Taken = u.Taken || op.Kind != events.CreateMachine && op.Reason != events.Repair && !op.WasDown
		u.Passing = u.Taken && !op.Overdue
	case m.Borrowed:
		u.Passing = u.Taken
	case s.Serves(m) && !cordoned:
		return Use{Member: u.Member}
	default:
		u.Works = m.Ready() && !m.updating() && !m.deleting() && !m.Unconfirmed
		u.Passing = u.Passing && m.faultless()
	}
	return u
}

// Serves is Machine.Serves, but for a machine whose deployment has no spec to say
// how long it must be ready. That one serves as soon as it is.
func (s *State) Serves(m *Machine) bool {
	if m.Deployment == "" || m.Reported().Available != nil || s.Deployment(m.Deployment) != nil {
		return m.Serves()
	}
	return m.Op == nil && m.Ready() && m.faultless() && !m.updating()
}

// counted is how a name was last counted, so that it can be taken out again.
type counted struct {
	Use
	// groups are those of its budgets.
	groups []*Tally
	// more is nil for most.
	more *countedMore
}

type countedMore struct {
	// owners are its floor, slots and cap, while it is passing.
	owners [3]*Tally
	// aims are its set and its pool's config, if it is in a rack.
	aims [2]aim
}

var noMore countedMore

func (c *counted) owners() []*Tally {
	if c.more == nil || c.more.owners[0] == nil {
		return nil
	}
	return c.more.owners[:]
}

var uncounted counted

// recount brings the tallies up to date with a name. Relabelled says that other
// budgets may cover it now.
func (s *State) recount(name string, relabelled bool) {
	if !s.fleet.Contested {
		return
	}
	m, was := s.Machine(name), cmp.Or(s.counted[name], &uncounted)
	is := counted{Use: s.UseOf(name, m), groups: was.groups}
	if was == &uncounted || relabelled {
		is.groups = s.groupsOf(name)
	}
	var more countedMore
	if m != nil && slices.ContainsFunc(is.groups, (*Tally).IsRack) {
		if more.aims[0] = (aim{m.Deployment, m.Set}); m.Pool() != "" {
			more.aims[1] = aim{m.Pool(), m.InPool().Aim}
		}
	}
	if is.Passing {
		more.owners = s.ownersOf(name, m)
	}
	same := was.Use == is.Use && *cmp.Or(was.more, &noMore) == more && slices.Equal(was.groups, is.groups)
	if !same && (was != &uncounted || len(is.groups) > 0 || is.Passing) {
		if more != noMore {
			is.more = new(more)
		}
		s.swapCounts(name, was, new(is))
	}
	s.requeue(name)
}

func (s *State) uncount(name string) {
	s.leaveLines(name)
	s.swapCounts(name, cmp.Or(s.counted[name], &uncounted), &uncounted)
}

func (s *State) swapCounts(name string, was, is *counted) {
	is.hold(1)
	s.count(name, was, -1)
	s.count(name, is, 1)
	was.hold(-1)
	s.prune(was.groups...)
	s.prune(was.owners()...)
	if s.counted[name] = is; len(is.groups)+len(is.owners()) == 0 {
		delete(s.counted, name)
	}
}

func (c *counted) hold(change int) {
	for _, t := range c.groups {
		if t.users += change; t.Whole != nil {
			t.Whole.users += change
		}
	}
	for _, t := range c.owners() {
		t.users += change
	}
}

// prune drops the tallies that nothing refers to, so memory follows the live fleet.
func (s *State) prune(tallies ...*Tally) {
	for _, t := range tallies {
		if t != nil && t.users == 0 {
			if delete(s.tallies, t.Limit); t.Whole != nil {
				delete(t.Whole.parts, t.Group)
			}
			s.prune(t.Whole)
		}
	}
}

func (s *State) ensureTally(l Limit) *Tally {
	t := s.tallies[l]
	if t == nil {
		l.Group = shared(l.Group)
		t = &Tally{Limit: l}
		s.tallies[l] = t
	}
	return t
}

func (s *State) groupsOf(name string) []*Tally {
	if len(s.scopes) == 0 {
		return nil
	}
	sub := s.subject(name)
	specs := s.scopes.covering(name, sub)
	groups := make([]*Tally, len(specs))
	for i, spec := range specs {
		value, _ := sub.label(spec.Per)
		groups[i] = s.ensureTally(Limit{LimitBudget, spec.Name, value})
		if groups[i].Budget = spec; spec.Per != "" {
			whole := s.ensureTally(Limit{Kind: LimitGroups, Name: spec.Name})
			if whole.parts == nil {
				whole.parts = map[string]*Tally{}
			}
			whole.Budget, whole.parts[groups[i].Group], groups[i].Whole = spec, groups[i], whole
		}
	}
	return groups
}

func (s *State) ownersOf(name string, m *Machine) [3]*Tally {
	var place Place
	if held := s.Ledger(name).Place; held != nil {
		place = *held
	}
	if m != nil {
		place.Deployment, place.Pool = m.Deployment, cmp.Or(m.Pool(), place.Pool)
	}
	return [...]*Tally{
		s.ensureTally(Limit{Kind: LimitFloor, Name: place.Deployment}),
		s.ensureTally(Limit{Kind: LimitSlots, Name: place.Pool}),
		s.ensureTally(Limit{Kind: LimitCap}),
	}
}

// count adds a name to its tallies, or takes it out if change is -1.
func (s *State) count(name string, c *counted, change int) {
	for _, t := range c.owners() {
		t.Passing += change
		s.notifyLimit(t.Limit)
	}
	if !c.Member {
		return
	}
	for _, t := range c.groups {
		was, key := t.asGroup(), Key{Group: t.Group, Machine: name}
		s.countIn(t, key, c.Use, change)
		s.notifyLimit(t.Limit)
		whole, is := t.Whole, t.asGroup()
		if whole == nil {
			continue
		}
		s.countIn(whole, key, c.Use, change)
		for i, count := range [...]*int{&whole.Groups, &whole.GroupsDown, &whole.GroupsFaulty, &whole.GroupsOut} {
			*count += flip(was[i], is[i])
		}
		if t.IsRack() && (t.countAims(cmp.Or(c.more, &noMore).aims, change) || was != is) {
			s.notifyLimit(whole.Limit)
			s.notifyLimit(Limit{LimitGroups, t.Name, t.Group})
		}
	}
}

// asGroup says which of its whole's four counts of groups a group is in.
func (t *Tally) asGroup() [4]bool {
	return [...]bool{t.Members > 0, t.Down.Len() > 0, t.Faulty() > 0, t.Out() > 0}
}

func (s *State) countIn(t *Tally, key Key, u Use, change int) {
	t.Members += change
	if !u.Down {
		return
	}
	if change > 0 {
		t.Down.add(key, s.freeNodes())
	} else {
		t.Down.remove(key)
	}
	t.Taken += flip(false, u.Taken) * change
	t.Passing += flip(false, u.Passing) * change
	t.Working += flip(false, u.Works) * change
}

// countAims reports whether a template has got its first member in the rack, or lost its last.
func (t *Tally) countAims(aims [2]aim, change int) (flipped bool) {
	if t.aimed == nil {
		t.aimed = map[aim]int{}
	}
	for _, a := range aims {
		had := t.aimed[a] > 0
		if t.aimed[a] += change; t.aimed[a] == 0 {
			delete(t.aimed, a)
		}
		flipped = flipped || had != (t.aimed[a] > 0)
	}
	return flipped
}

// flip returns 1 for something that has become true, and -1 for something that has ceased to be.
func flip(was, is bool) int {
	switch {
	case was == is:
		return 0
	case is:
		return 1
	}
	return -1
}

// relabelled reports whether a change to a machine may alter which budgets cover it.
func relabelled(before, after *Machine) bool {
	if before == nil || after == nil {
		return true
	}
	was, is := cmp.Or(before.Node, &noNode), cmp.Or(after.Node, &noNode)
	return before.Deployment != after.Deployment || before.NodeName() != after.NodeName() || before.Reported().Labels != after.Reported().Labels ||
		before.Reported().Zone != after.Reported().Zone || was.Labels != is.Labels || was.Zone != is.Zone || was.Pool != is.Pool
}
