package propose

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Machines are taken in this order: marked for deletion, mid-update, down,
// serving. Within a rank they go by the deletion order, then by name, which is
// how each class's queue is already sorted.

var ranks = []events.Rank{events.RankMarked, events.RankUpdating, events.RankDown, events.RankServing}

// A candidate is a machine that the limits admit. The zero candidate is none.
type candidate struct {
	state.Key
	rank events.Rank
	// order is set only once the budgets are asked.
	order rackOrder
}

// candidateOf returns a machine of some class as the budgets order it.
func (p *plan) candidateOf(key state.Key, class state.Class) candidate {
	c := candidate{Key: key, rank: p.rankOf(class, key)}
	if rack := rackOf(p.State, key.Machine); rack != nil {
		c.order = rackOrder{rack.Begun(p.D), rack.Group}
	}
	return c
}

func (c candidate) compare(other candidate) int {
	if c.rank != other.rank {
		return cmp.Compare(slices.Index(ranks, c.rank), slices.Index(ranks, other.rank))
	}
	if order := c.order.compare(other.order); order != 0 {
		return order
	}
	return c.CompareRank(other.Key)
}

func (c candidate) found() bool { return c.Machine != "" }

// offer keeps whichever of the two goes first.
func (c *candidate) offer(other candidate) {
	if !c.found() || other.compare(*c) < 0 {
		*c = other
	}
}

// A choice finds the first machine that the limits admit, and counts those that they refuse.
type choice struct {
	*plan
	purpose events.Code
	// first is the best of all, and inZone the best where the rollout last took one.
	first, inZone candidate
	// refusals are the first few limits that refused, and refusedInAll counts for every limit.
	refusals     []tally
	refusedInAll int
	sources      []source
}

// A tally is a refusal with the number of machines that got it.
type tally struct {
	admit.Refusal
	machines int
}

const maxRefusals = 6

// consider offers the machines of some classes, in some sets.
func (c *choice) consider(sets []*state.SetMembers, classes ...state.Class) {
	for _, set := range sets {
		for _, class := range classes {
			c.considerQueue(&set.By[class], class)
		}
	}
}

// considerQueue asks once for each lane, so its work does not grow with the
// number of machines refused.
func (c *choice) considerQueue(q *state.Queue, class state.Class) {
	if c.State.Contested() {
		c.sources = append(c.sources, source{q, class})
	}
	var lane state.Key
	var refusal, ofUnowned admit.Refusal
	skipped, _ := q.Skipped()
	unowned := q.Len() - skipped
	for key := range q.Firsts() {
		if lane.Machine == "" || key.Owner != lane.Owner || key.Costly != lane.Costly {
			if lane, refusal = key, c.ask(c.machine(key), c.purpose); key.Owner == "" {
				ofUnowned = refusal
			} else {
				unowned -= q.InLane(key)
				c.count(refusal, q.InLane(key))
			}
		}
		if refusal.Admitted() {
			c.offer(candidate{Key: key, rank: c.rankOf(class, key)})
		}
	}
	c.count(ofUnowned, unowned)
	c.countSkipped(q)
}

func (c *choice) offer(next candidate) {
	if c.first.offer(next); next.Group == c.D.Rollout.Zone {
		c.inZone.offer(next)
	}
}

func (c *choice) countSkipped(q *state.Queue) {
	skipped, held := q.Skipped()
	c.count(admit.Refusal{Code: events.Held}, held)
	c.count(admit.Refusal{Code: events.Untakeable}, skipped-held-q.Outside())
}

func (c *choice) count(r admit.Refusal, machines int) {
	if r.Admitted() || machines == 0 {
		return
	}
	c.refusedInAll += machines
	if i := slices.IndexFunc(c.refusals, func(t tally) bool { return t.Code == r.Code && t.Owner == r.Owner }); i >= 0 {
		c.refusals[i].machines += machines
	} else if len(c.refusals) < maxRefusals {
		c.refusals = append(c.refusals, tally{r, machines})
	}
}

// wait says why no machine was found: by the limit that says most, with the count of all.
func (c *choice) wait() events.Reason {
	wait, best := c.stalled(events.Untakeable), 0
	if c.D.Pool && c.Slots.Room() <= 0 {
		wait.Code, wait.Stalled = events.NoRoom, true
	}
	for _, t := range c.refusals {
		if weight := c.weigh(t.Refusal); weight > best {
			wait, best = c.refused(t.Refusal), weight
		}
	}
	wait.Refusals, wait.Refused = c.tallies(), c.refusedInAll
	return wait
}

func (c *choice) tallies() (all []events.Refusal) {
	for _, t := range c.refusals {
		all = append(all, events.Refusal{Code: t.Code, Owner: t.Owner, Machines: t.machines})
	}
	return all
}

// weigh ranks refusals by how near their machines came to being taken.
func (c *choice) weigh(r admit.Refusal) int {
	switch {
	case r.Owner == "":
		return 0
	case r.Owner != c.D.Name:
		return 3
	case r.Code == events.NewNotServing:
		return 2
	}
	return 1
}

func (p *plan) rankOf(class state.Class, key state.Key) events.Rank {
	switch {
	case key.Rank == 0 && p.D.Pool:
		return events.RankDown // it failed on another config
	case key.Rank == 0:
		return events.RankMarked
	case class == state.Updating:
		return events.RankUpdating
	case class == state.Serving:
		return events.RankServing
	}
	return events.RankDown
}
