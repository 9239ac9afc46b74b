package propose

import (
	"cmp"
	"strings"

	"github.com/google/btree"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A pool's nodes may belong to thousands of deployments, each with a limit of its
// own. Asking them all at every event would take too long. So the answer of each
// is kept until that deployment changes, and the nodes that it refuses are
// parked under it, out of the way.

// parking holds the answers for every pool that has had to choose.
type parking struct {
	pools map[string]*answers
	// askers lists, for each deployment, the pools that hold an answer from it.
	askers map[string]map[string]bool
}

// answers are those that one pool has had from the deployments of its candidates.
// Nodes with no deployment count as those of one named "".
type answers struct {
	basis basis
	// stale holds the deployments that must be asked again.
	stale map[string]bool
	// heads holds each deployment's first admitted candidate in every zone. The two
	// trees order them all, by rank alone and by zone first.
	heads          map[string][]state.Key
	byRank, byZone *btree.BTreeG[state.Key]
	// parked holds the refusals, by deployment, and total counts their machines.
	parked *btree.BTreeG[tally]
	total  int
}

// A basis is what all of a pool's answers rest on.
type basis struct {
	config, zoneLabel string
	stage             *events.Selector
	advice            bool
	queue             *state.Queue
}

// MachineChanged tells the planner of a machine as it was before a change, or is after it.
func (pl *Planner) MachineChanged(m *state.Machine) {
	if a := pl.parking.pools[m.Pool()]; a != nil {
		a.stale[m.Deployment] = true
	}
	pl.DeploymentChanged(m.Deployment)
	if pl.view.State.Contested() {
		for _, all := range [...]*searches{pl.searches, pl.advised} {
			all.machineChanged(m.Deployment, m.Name)
			all.machineChanged(m.Pool(), m.Name)
		}
	}
}

// DeploymentChanged wakes the candidates that are parked under a deployment.
func (pl *Planner) DeploymentChanged(name string) {
	for pool := range pl.parking.askers[name] {
		if a := pl.parking.pools[pool]; a != nil {
			a.stale[name] = true
		}
	}
	delete(pl.parking.askers, name)
}

// SpecChanged drops the answers that a deployment or pool holds.
func (pl *Planner) SpecChanged(name string) {
	delete(pl.parking.pools, name)
	pl.searches.forget(name)
	pl.advised.forget(name)
}

// PolicyChanged drops all answers.
func (pl *Planner) PolicyChanged() {
	pl.parking, pl.searches, pl.advised = parking{}, newSearches(), newSearches()
}

// considerNodes offers a pool's candidates.
func (c *choice) considerNodes() {
	candidates := c.Members.Nodes().Next()
	c.sources = append(c.sources, source{candidates, state.Serving})
	// The pool's own limit is the same for all of them, and changes with every take.
	if c.Slots.Room() <= 0 {
		c.count(admit.Refusal{Code: events.NoRoom, Owner: c.D.Name}, candidates.Len()-candidates.Outside())
		return
	}
	a := c.planner.parking.answersFor(c.plan)
	for deployment := range a.stale {
		a.forget(deployment)
		a.askAgain(c.plan, deployment)
	}
	a.stale = map[string]bool{}

	if first, ok := a.byRank.Min(); ok {
		c.offer(candidate{Key: first, rank: c.rankOf(state.Serving, first)})
	}
	a.byZone.AscendGreaterOrEqual(state.Key{Group: c.D.Rollout.Zone, Rank: -1}, func(first state.Key) bool {
		c.offer(candidate{Key: first, rank: c.rankOf(state.Serving, first)})
		return false
	})
	a.parked.Ascend(func(t tally) bool {
		c.refusals = append(c.refusals, t)
		return len(c.refusals) < maxRefusals-2
	})
	c.refusedInAll = a.total
	c.countSkipped(candidates)
}

func (k *parking) answersFor(p *plan) *answers {
	b := basis{p.D.Current, p.Strategy.ZoneLabel, p.D.StageSelector(), p.mode == advising, p.Members.Nodes().Next()}
	if a := k.pools[p.D.Name]; a != nil && a.basis == b {
		return a
	}
	const degree = 16
	a := &answers{
		basis: b, stale: map[string]bool{}, heads: map[string][]state.Key{},
		byRank: btree.NewG(degree, func(x, y state.Key) bool { return x.CompareRank(y) < 0 }),
		byZone: btree.NewG(degree, func(x, y state.Key) bool { return cmp.Or(strings.Compare(x.Group, y.Group), x.CompareRank(y)) < 0 }),
		parked: btree.NewG(degree, func(x, y tally) bool { return x.Owner < y.Owner }),
	}
	for key := range b.queue.Firsts() {
		a.stale[key.Owner] = true
	}
	if k.pools == nil {
		k.pools, k.askers = map[string]*answers{}, map[string]map[string]bool{}
	}
	k.pools[p.D.Name] = a
	return a
}

func (a *answers) forget(deployment string) {
	for _, key := range a.heads[deployment] {
		a.byRank.Delete(key)
		a.byZone.Delete(key)
	}
	delete(a.heads, deployment)
	was, _ := a.parked.Delete(tally{Refusal: admit.Refusal{Owner: deployment}})
	a.total -= was.machines
}

func (a *answers) askAgain(p *plan, deployment string) {
	candidates := p.Members.Nodes().Next()
	var lane state.Key
	var refusal admit.Refusal
	var parked tally
	for key := range candidates.FirstsOf(deployment) {
		if lane.Machine == "" || key.Costly != lane.Costly {
			if lane, refusal = key, p.ask(p.machine(key), events.Rollout); !refusal.Admitted() {
				parked = tally{refusal, parked.machines + candidates.InLane(key)}
			}
		}
		if refusal.Admitted() {
			a.heads[deployment] = append(a.heads[deployment], key)
			a.byRank.ReplaceOrInsert(key)
			a.byZone.ReplaceOrInsert(key)
		}
	}
	if parked.machines > 0 {
		a.parked.ReplaceOrInsert(parked)
		a.total += parked.machines
	}
	if askers := p.planner.parking.askers; lane.Machine != "" && deployment != "" {
		if askers[deployment] == nil {
			askers[deployment] = map[string]bool{}
		}
		askers[deployment][p.D.Name] = true
		p.DependOn(deployment) // even if it has no spec yet
	}
}
