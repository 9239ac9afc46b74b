package engine

import (
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Machines are taken in this order: marked for deletion, mid-update, down,
// serving. Within a rank they go by the deletion order, then by name, which is
// how each class's queue is already sorted.

var ranks = []events.Rank{events.RankMarked, events.RankUpdating, events.RankDown, events.RankServing}

type candidate struct {
	state.Key
	rank events.Rank
}

func (c candidate) before(other candidate) bool {
	if c.rank != other.rank {
		return slices.Index(ranks, c.rank) < slices.Index(ranks, other.rank)
	}
	return c.CompareRank(other.Key) < 0
}

// A choice finds the first machine among the heads of several queues.
type choice struct {
	zone  *string // if set, only machines of this zone count
	best  candidate
	found bool
}

func (c *choice) consider(sets []*state.SetMembers, classes ...state.Class) {
	for _, set := range sets {
		for _, class := range classes {
			c.considerQueue(&set.By[class], func(key state.Key) events.Rank { return rankOf(class, key) })
		}
	}
}

func (c *choice) considerQueue(q *state.Queue, rank func(state.Key) events.Rank) {
	offer := func(key state.Key) {
		if next := (candidate{key, rank(key)}); !c.found || next.before(c.best) {
			c.best, c.found = next, true
		}
	}
	if c.zone == nil {
		for key := range q.Firsts() {
			offer(key)
		}
	} else if key, ok := q.FirstIn(*c.zone); ok {
		offer(key)
	}
}

func rankOf(class state.Class, key state.Key) events.Rank {
	switch {
	case key.Rank == 0:
		return events.RankMarked
	case class == state.Updating:
		return events.RankUpdating
	case class == state.Serving:
		return events.RankServing
	}
	return events.RankDown
}
