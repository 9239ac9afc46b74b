package propose

import (
	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// In a contested fleet a choice has two steps. The first finds a candidate by the
// limits that treat whole lanes alike, and puts it to the rollout's gates. Only if
// it would be taken are the budgets and the lines asked, which may lead to another.

// A source is a queue that a choice has looked at.
type source struct {
	queue *state.Queue
	class state.Class
}

// sharedTake describes a proposal on m to the shared limits.
func (p *plan) sharedTake(m *state.Machine, purpose events.Code) limits.Take {
	t := limits.Take{Take: takeOf(p.State, m, purpose, p.D.Pool), Machine: m}
	t.Deletes = p.D.Replaces() && (purpose != events.Rollout || !p.worthUpdating(m))
	return t
}

// obstacles returns the shared limits that refuse a take now.
func obstacles(v *view.View, t limits.Take, who state.Waiter) (all []limits.Obstacle) {
	if !v.State.Contested() {
		return nil
	}
	var room [usualDemands]view.Demand
	for _, d := range limits.OfTake(room[:0], v.State, t, admit.Now) {
		if reason := limits.Ask(v, d, who, admit.Now); reason.Code != "" {
			reason.Machine = t.Machine.Name
			all = append(all, limits.Obstacle{Demand: d, Reason: reason})
		}
	}
	return all
}

// sharedWait returns the wait of a take that a budget or a line refuses, or nil.
func (p *plan) sharedWait(t limits.Take) *events.Reason {
	o, refused := p.lastObstacle(t)
	if !refused {
		all := obstacles(p.View, t, p.D.Waiter())
		if len(all) == 0 {
			return nil
		}
		o = all[0]
	}
	if p.WaitFor(o.Demand, view.Admits); o.Kind == state.LimitGroups {
		limits.WatchRacks(p.View, t.Machine.Name)
	}
	// The cap fills and empties without waking those who wait for it, so they must say the same either way.
	if o.Kind == state.LimitCap {
		return new(p.refused(admit.Refusal{Code: events.FleetCap, Limit: o.Reason.Limit}))
	}
	o.Reason.Stalled = p.Proven < p.Aimed
	return &o.Reason
}

// watchLimitsOf has the rule run again on any change to a shared limit of m.
func watchLimitsOf(v *view.View, t limits.Take) {
	for _, d := range limits.OfTake(nil, v.State, t, admit.Now) {
		v.Needs.Limits = append(v.Needs.Limits, d.Limit)
	}
	limits.WatchRacks(v, t.Machine.Name)
}

// search returns the first candidate of the choice's sources that every limit admits.
func (c *choice) search(when admit.Outlook, zone *string, among func(source) bool) (best candidate) {
	for _, src := range c.sources {
		key := shelfKey{queue: src.queue, question: question{purpose: c.purpose, when: when, class: src.class}}
		if zone != nil {
			key.zone, key.zoned = *zone, true
		}
		if !among(src) {
			continue
		}
		if next := c.firstAdmitted(key); next.found() {
			best.offer(next)
		}
	}
	return best
}

func anySource(source) bool { return true }

// withinBudgets returns the machine that the rollout takes in place of first, which has passed the gates.
func (c *choice) withinBudgets(first candidate) (next candidate) {
	if c.mode == advising {
		c.Needs.AnyLimit = true
	}
	zoned := c.Strategy.ZoneLabel != ""
	// A new machine that was never ready may go from any zone, and no other may go in its stead.
	if zoned && c.D.Replaces() && c.machine(first.Key).NeverReady() {
		return first
	}
	if zoned && c.inZone.found() {
		next = c.search(admit.Now, &c.D.Rollout.Zone, anySource)
	}
	if !next.found() && (!zoned || c.ZoneBusy() == nil) {
		next = c.search(admit.Now, nil, anySource)
	}
	if !next.found() {
		c.blockByBudgets(first)
	} else if c.mode != queueing {
		next = c.spread(next)
	}
	return next
}

// lastObstacle returns the limit that the last wait named, if that refuses this take still.
func (p *plan) lastObstacle(t limits.Take) (o limits.Obstacle, refuses bool) {
	last := p.D.Wait
	if last == nil || last.Machine != t.Machine.Name {
		return o, false
	}
	var room [usualDemands]view.Demand
	for _, o.Demand = range limits.OfTake(room[:0], p.State, t, admit.Now) {
		if o.Kind == state.LimitMachine || o.Name == last.Owner {
			o.Reason = limits.Ask(p.View, o.Demand, p.D.Waiter(), admit.Now)
			if o.Reason.Machine = last.Machine; limits.Same(&o.Reason, last) {
				return o, true
			}
		}
	}
	return o, false
}

// blockByBudgets is for a choice that has found nothing. Its first candidate speaks for all.
func (c *choice) blockByBudgets(first candidate) {
	c.refusedChoice = c
	wait := c.sharedWait(c.sharedTake(c.machine(first.Key), c.purpose))
	if wait == nil {
		return
	}
	if wait.Code != events.FleetCap {
		candidates := 0
		for _, src := range c.sources {
			candidates += src.queue.Len() - src.queue.Outside()
		}
		wait.Refusals, wait.Refused = c.tallies(), candidates
	}
	c.block(*wait)
}

// wants returns the machine that a waiting rollout gets in line for: the first that
// only takes keep from it. While takes of its own are under way it is not starving.
func (p *plan) wants() string {
	if !p.State.Contested() || p.Members.InTime > 0 {
		return ""
	}
	c := p.refusedChoice
	if c == nil {
		return p.hopeFor(p.refusedTake)
	}
	// Mostly that is the very first, and then no shelf is needed.
	var first candidate
	for _, src := range c.sources {
		if key, ok := src.queue.First(); ok && src.class == state.Serving {
			first.offer(candidate{Key: key})
		}
	}
	if !first.found() {
		return ""
	}
	if name := p.hopeFor(new(p.sharedTake(p.machine(first.Key), c.purpose))); name != "" {
		return name
	}
	if first = c.search(admit.Eventually, nil, func(src source) bool { return src.class == state.Serving }); !first.found() {
		return ""
	}
	return p.hopeFor(new(p.sharedTake(p.machine(first.Key), c.purpose)))
}

// hopeFor returns the machine of a take if only other takes are in its way, and asks to hear when that changes.
func (p *plan) hopeFor(t *limits.Take) string {
	if t == nil || !t.Serves && !t.Available {
		return ""
	}
	limits.WatchRacks(p.View, t.Machine.Name)
	demands := limits.OfTake(nil, p.State, *t, admit.Eventually)
	for _, d := range demands {
		if limits.Ask(p.View, d, p.D.Waiter(), admit.Eventually).Code != "" {
			p.WaitFor(d, view.AdmitsLater)
			return ""
		}
	}
	for _, d := range demands {
		p.WaitFor(d, view.RefusesLater)
	}
	return t.Machine.Name
}

// Opens reports whether what a line waits for has come, for the first in it.
func (pl *Planner) Opens(line view.Line, first state.Waiter) bool {
	s := pl.view.State
	switch line.Until {
	case view.Turn:
		return true
	case view.Room:
		if line.Kind == state.LimitCap {
			return capOf(s).HasRoom(line.Need.Felt)
		}
		pool := s.Deployment(line.Name)
		return pool == nil || !pool.Pool || s.Slots(pool).Room() > 0
	case view.Admits:
		return limits.Ask(pl.view, line.Demand, first, admit.Now).Code == ""
	default:
		return (limits.Ask(pl.view, line.Demand, first, admit.Eventually).Code == "") == (line.Until == view.AdmitsLater)
	}
}
