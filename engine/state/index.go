package state

import (
	"cmp"
	"slices"

	"github.com/google/btree"
)

// An entry is one place where a machine is counted: a queue or a counter.
type entry struct {
	queue   *Queue
	key     Key
	counter *int
}

// A placement lists a machine's entries. Indexes change only by the difference
// between two placements, so no rule ever adjusts a counter by hand.
type placement []entry

func (p *placement) queue(q *Queue, key Key, in bool) {
	if in {
		*p = append(*p, entry{queue: q, key: key})
	}
}

func (p *placement) count(counter *int, in bool) {
	if in {
		*p = append(*p, entry{counter: counter})
	}
}

// An indexer holds memory that is reused from change to change.
type indexer struct {
	before, after placement
	nodes         *btree.FreeListG[*Key]
}

func (s *State) freeNodes() *btree.FreeListG[*Key] {
	if s.index.nodes == nil {
		s.index.nodes = btree.NewFreeListG[*Key](btree.DefaultFreeListSize)
	}
	return s.index.nodes
}

// KeyIn returns a machine's key in a queue, and whether it is there.
func (s *State) KeyIn(q *Queue, machine string) (Key, bool) {
	p := &s.index.before
	*p = (*p)[:0]
	s.locate(p, machine, s.Machine(machine))
	if i := slices.IndexFunc(*p, func(e entry) bool { return e.queue == q }); i >= 0 {
		return (*p)[i].key, true
	}
	return Key{}, false
}

// store replaces before with after, in the table and every index. Either may be nil.
func (s *State) store(before, after *Machine) {
	name := cmp.Or(after, before).Name
	if s.undo != nil {
		*s.undo = append(*s.undo, func() { s.store(after, before) })
	}
	s.machines.put(name, after)
	s.reindex(name, before, after, nil)
	if before != nil {
		if before.Op != nil {
			delete(s.byCommand, before.Op.ID)
		}
		if node := before.NodeName(); node != name && (after == nil || after.NodeName() != node) {
			delete(s.byNode, node)
		}
	}
	if after != nil {
		if after.Op != nil {
			s.byCommand[after.Op.ID] = name
		}
		if node := after.NodeName(); node != name {
			s.byNode[node] = name
		}
	}
	s.recount(name, relabelled(before, after))
	if s.watcher != nil {
		s.watcher(Change{Of: OfMachine, Name: name, Event: s.event, Before: before, After: after})
		s.notifyOwners(s.Ledger(name).Place)
	}
}

// reindex moves a name from where before is placed to where after is. Change, if
// given, runs in between and may alter the name's ledger.
func (s *State) reindex(name string, before, after *Machine, change func()) {
	ix := &s.index
	ix.before, ix.after = ix.before[:0], ix.after[:0]
	held := s.Ledger(name).Place
	s.locate(&ix.before, name, before)
	if change != nil {
		change()
	}
	s.locate(&ix.after, name, after)
	for _, e := range ix.before {
		if e.counter != nil {
			*e.counter--
		} else if !slices.Contains(ix.after, e) {
			e.queue.remove(e.key)
		}
	}
	for _, e := range ix.after {
		if e.counter != nil {
			*e.counter++
		} else if !slices.Contains(ix.before, e) {
			e.queue.add(e.key, s.freeNodes())
		}
	}
	if held != nil {
		s.pruneMembers(held.Deployment, held.Pool)
	}
	if before != nil {
		s.pruneMembers(before.Deployment, before.Pool())
		s.pruneCoverage(before)
	}
}

// pruneMembers drops indexes that have become empty, so memory follows the live fleet.
func (s *State) pruneMembers(names ...string) {
	for _, name := range names {
		if ms := s.members.get(name); ms != nil {
			ms.Sets = slices.DeleteFunc(ms.Sets, func(set *SetMembers) bool { return !set.Used() })
			if ms.empty() {
				s.members.put(name, nil)
			}
		}
	}
}

func (s *State) pruneCoverage(m *Machine) {
	for _, v := range m.Verdicts {
		if c := s.coverage[v.Check]; c != nil && c.expected+c.InFlight.Len() == 0 {
			delete(s.coverage, v.Check)
		}
	}
}

// reindexAround runs change, which alters how these machines are to be placed.
func (s *State) reindexAround(machines []*Machine, change func()) {
	for _, m := range machines {
		s.reindex(m.Name, m, nil, nil)
	}
	change()
	for _, m := range machines {
		s.reindex(m.Name, nil, m, nil)
	}
}
