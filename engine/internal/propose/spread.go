package propose

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Where budgets overlap, as those of shards do, the order of takes decides how many
// fit at once. Two candidates are partners if they share a budget that has room for
// only one more. The best next take is the one whose partners are blocked already,
// since it blocks few anew. This is the colouring known as recursive largest first.

// maxSpread bounds the candidates that are weighed against each other, since each
// take looks at them all. With more than that, they are taken in order.
const maxSpread = 2000

// A contest is the candidates in one group of a budget.
type contest struct {
	// full has no room for a take, and tight has none for two.
	full, tight    bool
	blocked, clear int
}

type entrant struct {
	candidate
	contests []*contest
	blocked  bool
	// These count its partners, each once for every budget that they share.
	blockedPartners, clearPartners int
}

// spread returns the best of the candidates that could take the place of first, which is admitted.
func (c *choice) spread(first candidate) candidate {
	if first.rank != events.RankServing || c.Outdated > maxSpread || !c.orderMatters(first) {
		return first
	}
	like := c.sharedTake(c.machine(first.Key), c.purpose)
	entrants, begun := c.entrants(first)
	entrants = slices.DeleteFunc(entrants, func(e *entrant) bool { return e.blocked })
	for _, e := range entrants {
		for _, contest := range e.contests {
			if contest.tight {
				e.blockedPartners, e.clearPartners = e.blockedPartners+contest.blocked, e.clearPartners+contest.clear-1
			}
		}
	}
	slices.SortFunc(entrants, func(a, b *entrant) int {
		if !begun {
			return cmp.Or(cmp.Compare(b.clearPartners, a.clearPartners), a.compare(b.candidate))
		}
		return cmp.Or(cmp.Compare(b.blockedPartners, a.blockedPartners), cmp.Compare(a.clearPartners, b.clearPartners), a.compare(b.candidate))
	})
	// The gates have passed first, so its stand-in must be the same to them.
	for _, e := range entrants {
		m := c.machine(e.Key)
		if t := c.sharedTake(m, c.purpose); t.Deletes == like.Deletes && t.CostsFleet() == like.CostsFleet() {
			if line, _ := c.widestRefusal(m, question{purpose: c.purpose}); line.Kind == 0 {
				return e.candidate
			}
		}
	}
	return first
}

// orderMatters reports whether the takes that the rollout may have under way could block
// all its candidates. With 2 at a time and 20 partners each, any order will do for 1,000.
func (c *choice) orderMatters(first candidate) bool {
	partners := 0
	for _, group := range c.State.BudgetsOf(first.Machine) {
		if group.Members < c.Outdated && c.lacksRoom(group, 2) {
			partners += group.Members - 1
		}
	}
	atOnce := c.Budget.Surge + c.Budget.Unavailable + c.Slots.Limit
	return partners > 0 && atOnce*(partners+1) >= c.Outdated
}

// entrants returns the serving candidates of first's zone and rack, and whether any is blocked.
func (c *choice) entrants(first candidate) (all []*entrant, anyBlocked bool) {
	contests, rack := map[*state.Tally]*contest{}, rackOf(c.State, first.Machine)
	for _, src := range c.sources {
		if src.class != state.Serving {
			continue
		}
		for key := range src.queue.All() {
			if key.Skip || key.Rank != first.Rank || key.Group != first.Group || rackOf(c.State, key.Machine) != rack {
				continue
			}
			e := &entrant{candidate: candidate{Key: key, rank: first.rank, order: first.order}}
			for _, group := range c.State.BudgetsOf(key.Machine) {
				if contests[group] == nil {
					full := c.lacksRoom(group, 1)
					contests[group] = &contest{full: full, tight: full || c.lacksRoom(group, 2)}
				}
				e.contests, e.blocked = append(e.contests, contests[group]), e.blocked || contests[group].full
			}
			for _, contest := range e.contests {
				if e.blocked {
					contest.blocked++
				} else {
					contest.clear++
				}
			}
			all, anyBlocked = append(all, e), anyBlocked || e.blocked
		}
	}
	return all, anyBlocked
}

func (c *choice) lacksRoom(group *state.Tally, takes int) bool {
	d := view.Demand{Limit: group.Limit, Need: admit.Need{Down: takes, Taken: takes, Felt: true, Rollout: true}}
	return limits.Ask(c.View, d, c.D.Waiter(), admit.Now).Code != ""
}
