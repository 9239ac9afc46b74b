package state

import (
	"cmp"
	"iter"
	"strings"

	"github.com/google/btree"
)

// A Key is a machine's place in a Queue. Fields compare in order.
type Key struct {
	// Skip puts a machine that cannot be acted on behind all that can.
	Skip bool
	// Group is a zone, or whatever else a rule must be able to seek to.
	Group string
	Rank  int8
	// zone orders a pool's members within a rank.
	zone    string
	age     int64
	Machine string
}

// Compare orders keys.
func (k Key) Compare(other Key) int {
	if k.Skip != other.Skip {
		if k.Skip {
			return 1
		}
		return -1
	}
	if k.Group != other.Group {
		return strings.Compare(k.Group, other.Group)
	}
	return k.CompareRank(other)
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
type Queue struct{ tree *btree.BTreeG[*Key] }

// Len returns the number of machines.
func (q *Queue) Len() int {
	if q.tree == nil {
		return 0
	}
	return q.tree.Len()
}

// First returns the first machine that can be acted on.
func (q *Queue) First() (Key, bool) {
	if q.tree == nil {
		return Key{}, false
	}
	first, _ := q.tree.Min()
	return *first, !first.Skip
}

// FirstIn returns the first machine of a group that can be acted on.
func (q *Queue) FirstIn(group string) (Key, bool) {
	k, ok := q.seek(group)
	return k, ok && k.Group == group
}

// Firsts yields the first machine of each group that can be acted on.
func (q *Queue) Firsts() iter.Seq[Key] {
	return func(yield func(Key) bool) {
		for k, ok := q.First(); ok && yield(k); {
			k, ok = q.seek(k.Group + "\x00")
		}
	}
}

func (q *Queue) seek(group string) (first Key, ok bool) {
	if q.tree != nil {
		q.tree.AscendGreaterOrEqual(&Key{Group: group, Rank: -1}, func(k *Key) bool {
			first, ok = *k, !k.Skip
			return false
		})
	}
	return first, ok
}

// All yields every machine's key in order. The state must not change meanwhile.
func (q *Queue) All() iter.Seq[Key] {
	return func(yield func(Key) bool) {
		if q.tree != nil {
			q.tree.Ascend(func(k *Key) bool { return yield(*k) })
		}
	}
}

func (q *Queue) add(k Key, nodes *btree.FreeListG[*Key]) {
	if q.tree == nil {
		q.tree = btree.NewWithFreeListG(16, func(a, b *Key) bool { return a.Compare(*b) < 0 }, nodes)
	}
	q.tree.ReplaceOrInsert(&k)
}

func (q *Queue) remove(k Key) {
	if _, found := q.tree.Delete(&k); !found {
		panic("state: " + k.Machine + " is missing from an index")
	}
	if q.tree.Len() == 0 {
		q.tree = nil
	}
}
