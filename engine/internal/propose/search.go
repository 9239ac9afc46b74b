package propose

import (
	"github.com/google/btree"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// searches holds the shelves of every rollout that has had to choose in a contested fleet.
type searches struct {
	of map[string]*search
	// closed lists the boxes that are closed for each limit, and readers the shelves that have machines in each rack.
	closed  byLimit[*box]
	readers byLimit[*shelf]
	nodes   *btree.FreeListG[*item]
}

// A search is the shelves of one deployment or pool.
type search struct {
	all     *searches
	name    string
	shelves map[shelfKey]*shelf
}

// A question is what a shelf's candidates are asked.
type question struct {
	purpose events.Code
	when    admit.Outlook
	class   state.Class
	// current is the set or config that the rollout leads to, and full says that it needs no more machines.
	current string
	full    bool
	stage   *events.Selector
}

type byLimit[T comparable] map[state.Limit]map[T]bool

func (index byLimit[T]) add(l state.Limit, value T) {
	if index[l] == nil {
		index[l] = map[T]bool{}
	}
	index[l][value] = true
}

func (index byLimit[T]) remove(l state.Limit, value T) {
	if delete(index[l], value); len(index[l]) == 0 {
		delete(index, l)
	}
}

func newSearches() *searches {
	return &searches{map[string]*search{}, byLimit[*box]{}, byLimit[*shelf]{}, btree.NewFreeListG[*item](btree.DefaultFreeListSize)}
}

func (all *searches) newItems() *btree.BTreeG[*item] {
	const degree = 8
	return btree.NewWithFreeListG(degree, (*item).before, all.nodes)
}

// LimitChanged opens the boxes that are closed for a limit. It calls wake for the
// rollouts that will not hear of that through a line.
func (pl *Planner) LimitChanged(l state.Limit, trial bool, wake func(name string)) {
	pl.advised.limitChanged(l, wake, !trial)
	if !trial {
		pl.searches.limitChanged(l, wake, true)
	}
}

func (all *searches) limitChanged(l state.Limit, wake func(string), wakes bool) {
	if len(all.of) == 0 {
		return
	}
	for b := range all.closed[l] {
		if b.open(); wakes && (b.width < wideLimit || !b.shelf.inLines) && !b.hidden() {
			wake(b.shelf.owner.name)
		}
	}
	delete(all.closed, l)
	for sh := range all.readers[l] {
		if sh.news[l] = true; wakes && (len(sh.racks[l].shut) > 0 || sh.when == admit.Eventually) {
			wake(sh.owner.name)
		}
	}
}

func (all *searches) machineChanged(owner, machine string) {
	se := all.of[owner]
	if se == nil {
		return
	}
	for _, sh := range se.shelves {
		// One that is no longer looked at would collect names for ever.
		if sh.stale[machine] = true; len(sh.stale) > len(sh.items)+maxLines {
			sh.discard()
		}
	}
}

func (all *searches) forget(name string) {
	if se := all.of[name]; se != nil {
		for _, sh := range se.shelves {
			sh.discard()
		}
		delete(all.of, name)
	}
}

// shelf returns an up-to-date shelf. Advice is worked out on states that are then
// undone, so it has shelves apart.
func (p *plan) shelf(key shelfKey) *shelf {
	all := p.planner.searches
	if p.mode == advising {
		all = p.planner.advised
	}
	se := all.of[p.D.Name]
	if se == nil {
		se = &search{all, p.D.Name, map[shelfKey]*shelf{}}
		all.of[p.D.Name] = se
	}
	if sh := se.shelves[key]; sh != nil {
		sh.refresh(p)
		return sh
	}
	sh := &shelf{
		shelfKey: key, owner: se, items: map[string]*item{}, racks: map[state.Limit]*rack{},
		stale: map[string]bool{}, news: map[state.Limit]bool{}, wide: map[*box]bool{},
	}
	sh.root, se.shelves[key] = box{shelf: sh, items: all.newItems()}, sh
	for first := range key.queue.Firsts() {
		if !key.zoned || first.Group == key.zone {
			for k := range key.queue.GroupFrom(first) {
				sh.add(p, k)
			}
		}
	}
	return sh
}

// firstAdmitted returns the first candidate of a queue that every limit admits, if there is one.
func (p *plan) firstAdmitted(key shelfKey) (first candidate) {
	if key.queue.Len() == 0 {
		return first
	}
	key.current, key.full, key.stage = p.D.Current, p.D.Replaces() && p.Budget.Current >= p.Budget.Replicas, p.D.StageSelector()
	sh := p.shelf(key)
	for it, ok := sh.root.items.Min(); ok; it, ok = sh.root.items.Min() {
		line, width := p.widestRefusal(p.machine(it.Key), key.question)
		if line.Kind == 0 {
			first = p.candidateOf(it.Key, key.class)
			break
		}
		if sh.pack(it, line, width); line.Kind == state.LimitGroups {
			sh.shut(p, it, line.Name)
		}
	}
	// What is found now is taken, so only a hope needs to hear of an earlier candidate.
	if !first.found() || key.when != admit.Now {
		sh.waitInLines(p)
	}
	return first
}

// usualDemands is as many as a take mostly has, and so can be kept on the stack.
const usualDemands = 12

// widestRefusal returns, of the limits that refuse m, the one with most machines. The Line is zero if none does.
func (p *plan) widestRefusal(m *state.Machine, q question) (line view.Line, width int) {
	t, until := p.sharedTake(m, q.purpose), view.AdmitsLater
	if q.when == admit.Now {
		until = view.Admits
		if r := admit.Admit(t.Take, limitsOn(p.View, m, &p.Rollout, p.mode)); !r.Admitted() {
			l, costs := state.Limit{Kind: state.LimitSlots, Name: r.Owner}, t.Available
			if r.Owner == m.Deployment {
				l.Kind, costs = state.LimitFloor, t.Serves
			}
			return view.Line{Demand: view.Demand{Limit: l, Need: admit.Need{Felt: costs}}, Until: view.Room}, p.widthOf(l)
		}
	}
	width = -1
	var room [usualDemands]view.Demand
	for _, d := range limits.OfTake(room[:0], p.State, t, q.when) {
		if limits.Ask(p.View, d, p.D.Waiter(), q.when).Code != "" && p.widthOf(d.Limit) > width {
			line, width = view.Line{Demand: d, Until: until}, p.widthOf(d.Limit)
		}
	}
	return line, width
}

func (p *plan) widthOf(l state.Limit) int {
	switch l.Kind {
	case state.LimitMachine:
		return 0
	case state.LimitCap:
		return p.State.Size()
	case state.LimitFloor, state.LimitSlots:
		members := p.State.Members(l.Name)
		return members.Size() + members.Nodes().Slots.Machines
	default:
		return p.State.Tally(l).Members
	}
}
