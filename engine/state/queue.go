package state

import (
	"cmp"
	"iter"
	"strings"

	"github.com/google/btree"
)

// A Key is a machine's place in a Queue.
type Key struct {
	// Skip puts a machine that cannot be acted on behind all that can. If it is
	// held, that is why. One outside the present stage comes last of all.
	Skip, held, outside bool
	Rank                int8
	// Owner and Costly make up the machine's lane. Owner is the other deployment
	// or pool that it belongs to, and Costly means that taking it counts against
	// that one's limit. All machines of a lane get the same answer from the limits,
	// so a rule that is refused the first can pass over them all.
	Costly bool
	Owner  string
	// Group is a zone, or whatever else a rule must be able to seek to.
	Group string
	// zone orders a pool's members within a rank.
	zone    string
	age     int64
	Machine string
}

// Compare orders keys: by Skip, by lane, by Group and then by rank.
func (k Key) Compare(other Key) int {
	switch {
	case k.Skip != other.Skip:
		return falseFirst(k.Skip)
	case k.outside != other.outside:
		return falseFirst(k.outside)
	case k.Owner != other.Owner:
		return strings.Compare(k.Owner, other.Owner)
	case k.Costly != other.Costly:
		return falseFirst(k.Costly)
	case k.Group != other.Group:
		return strings.Compare(k.Group, other.Group)
	}
	return k.CompareRank(other)
}

// falseFirst compares a flag with its opposite.
func falseFirst(flag bool) int {
	if flag {
		return 1
	}
	return -1
}

// CompareRank orders keys as if they were in one group.
func (k Key) CompareRank(other Key) int {
	switch {
	case k.Rank != other.Rank:
		return cmp.Compare(k.Rank, other.Rank)
	case k.zone != other.zone:
		return strings.Compare(k.zone, other.zone)
	case k.age != other.age:
		return cmp.Compare(k.age, other.age)
	}
	return strings.Compare(k.Machine, other.Machine)
}

// A Queue is an ordered set of machines. The zero Queue is empty.
type Queue struct{ filled *filledQueue }

type filledQueue struct {
	*btree.BTreeG[*Key]
	skipped, held, outside int
	// lanes counts the machines that can be acted on, in the lanes that have an owner.
	lanes map[lane]int
}

type lane struct {
	owner  string
	costly bool
}

// Len returns the number of machines.
func (q *Queue) Len() int {
	if q.filled == nil {
		return 0
	}
	return q.filled.Len()
}

// Skipped returns how many machines cannot be acted on, and how many of those are held.
func (q *Queue) Skipped() (all, held int) {
	if q.filled == nil {
		return 0, 0
	}
	return q.filled.skipped, q.filled.held
}

// Outside returns how many of the skipped would be candidates, but for the present stage. They come last.
func (q *Queue) Outside() int {
	if q.filled == nil {
		return 0
	}
	return q.filled.outside
}

// InLane returns how many machines that can be acted on share the lane of k, which must have an Owner.
func (q *Queue) InLane(k Key) int {
	if q.filled == nil {
		return 0
	}
	return q.filled.lanes[lane{k.Owner, k.Costly}]
}

// First returns the first machine that can be acted on.
func (q *Queue) First() (Key, bool) {
	if q.filled == nil {
		return Key{}, false
	}
	first, _ := q.filled.Min()
	return *first, !first.Skip
}

// FirstIn returns the first machine of a group that can be acted on.
func (q *Queue) FirstIn(group string) (first Key, found bool) {
	for k := range q.Firsts() {
		if k.Group == group && (!found || k.CompareRank(first) < 0) {
			first, found = k, true
		}
	}
	return first, found
}

// Firsts yields the first machine that can be acted on of each group, in each lane.
func (q *Queue) Firsts() iter.Seq[Key] {
	return func(yield func(Key) bool) {
		for k, ok := q.First(); ok && yield(k); {
			k, ok = q.nextGroup(k)
		}
	}
}

// FirstsOf is Firsts for the lanes of one owner.
func (q *Queue) FirstsOf(owner string) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		for k, ok := q.seek(&Key{Owner: owner, Rank: -1}); ok && k.Owner == owner && yield(k); {
			k, ok = q.nextGroup(k)
		}
	}
}

func (q *Queue) nextGroup(k Key) (Key, bool) {
	// Most queues have one group, and looking at the end saves a search.
	if last, _ := q.filled.Max(); !last.Skip && last.Owner == k.Owner && last.Costly == k.Costly && last.Group == k.Group {
		return Key{}, false
	}
	return q.seek(&Key{Owner: k.Owner, Costly: k.Costly, Group: k.Group + "\x00", Rank: -1})
}

func (q *Queue) seek(from *Key) (first Key, ok bool) {
	if q.filled != nil {
		q.filled.AscendGreaterOrEqual(from, func(k *Key) bool {
			first, ok = *k, !k.Skip
			return false
		})
	}
	return first, ok
}

// GroupFrom yields the machines of k's lane and group, from k on.
func (q *Queue) GroupFrom(k Key) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		q.filled.AscendGreaterOrEqual(&k, func(next *Key) bool {
			return !next.Skip && next.Owner == k.Owner && next.Costly == k.Costly && next.Group == k.Group && yield(*next)
		})
	}
}

// All yields every machine's key in order. The state must not change meanwhile.
func (q *Queue) All() iter.Seq[Key] {
	return func(yield func(Key) bool) {
		if q.filled != nil {
			q.filled.Ascend(func(k *Key) bool { return yield(*k) })
		}
	}
}

func (q *Queue) add(k Key, nodes *btree.FreeListG[*Key]) {
	if q.filled == nil {
		q.filled = &filledQueue{BTreeG: btree.NewWithFreeListG(16, func(a, b *Key) bool { return a.Compare(*b) < 0 }, nodes)}
	}
	q.filled.ReplaceOrInsert(&k)
	q.filled.count(&k, 1)
}

func (q *Queue) remove(k Key) {
	if _, found := q.filled.Delete(&k); !found {
		panic("state: " + k.Machine + " is missing from an index")
	}
	if q.filled.count(&k, -1); q.filled.Len() == 0 {
		q.filled = nil
	}
}

func (q *filledQueue) count(k *Key, change int) {
	switch l := (lane{k.Owner, k.Costly}); {
	case k.outside:
		q.skipped, q.outside = q.skipped+change, q.outside+change
	case k.held:
		q.skipped, q.held = q.skipped+change, q.held+change
	case k.Skip:
		q.skipped += change
	case k.Owner != "":
		if q.lanes == nil {
			q.lanes = map[lane]int{}
		}
		if q.lanes[l] += change; q.lanes[l] == 0 {
			delete(q.lanes, l)
		}
	}
}
