package sim_test

import (
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const startupTimeout = 10 * events.Minute

// A checker follows the engine's own view of the fleet. That lets it ask for exact
// counts, and check the promises that are made in the engine's terms.
type checker struct {
	machines []*machine
	groups   []*group
	// replaced machines have passed their name on, and have a command yet to be settled.
	replaced       []*machine
	check          *events.HealthCheck
	checkWaits     bool
	gateClosed     bool
	inventory      *uint64 // where it began
	dead, restarts map[string]bool
	// omitted has the hosts of InPlace deployments that an inventory has left out.
	omitted map[string]machine
	// loans holds the machines of each request that is granted.
	loans map[string][]string

	now  events.Instant
	wall events.Time
}

func newChecker() *checker {
	return &checker{dead: map[string]bool{}, restarts: map[string]bool{}, omitted: map[string]machine{}, loans: map[string][]string{}}
}

// review checks a record. The state is only compared with, never learnt from.
func (c *checker) review(r *events.Record, stream []events.Event, s *state.State) {
	c.now, c.wall = r.Now, r.Wall
	decisions := r.Decisions
	for seq := r.After + 1; seq <= r.Through; seq++ {
		if e := stream[seq-1]; len(decisions) > 0 && decisions[0].Kind != events.Forget && decisions[0].Event != nil && decisions[0].Event.Seq == seq {
			c.declined(e, seq)
			decisions = decisions[1:]
		} else {
			must(e != nil, "garbage is accepted")
			c.witness(e, seq)
		}
	}
	must(!r.Backlog || len(decisions) == 0, "planning on half a backlog")
	for i := range decisions {
		d := &decisions[i]
		c.vet(d)
		c.enact(d)
		c.gateClosed = c.gateClosed || d.Kind == events.LapseGate
	}
	c.recount(s)
	if !r.Backlog {
		c.reviewStalls()
	}
}

func (c *checker) declined(e events.Event, seq uint64) {
	if report, ok := e.(*events.Machine); ok {
		if m := c.machine(report.Name); m != nil {
			m.heardAt = seq
		}
	}
}

func (c *checker) recount(s *state.State) {
	for _, g := range c.groups {
		if d := s.Deployment(g.name); g.pool {
			counted, recount := s.Slots(d), c.slots(g)
			gone := counted.Machines - recount.Machines
			must(gone >= 0 && counted.Aimed-recount.Aimed <= gone, "counters: the engine has %s at\n%+v, and a recount gives\n%+v", g.name, counted, recount)
			recount.Machines, recount.Unavailable = counted.Machines, recount.Unavailable+gone
			recount.Aimed, recount.Limit = max(counted.Aimed, recount.Aimed), max(share(g.strategy.MaxUnavailable, counted.Machines, 1, false), 1)
			same(g.name, counted, recount)
		} else {
			c.sameBudget(g.name, g, s.Budget(d))
		}
	}
	if c.check != nil {
		same(c.check.Name, s.Health(s.Check(c.check.Name)), c.health())
	}
}

// sameBudget leaves the hosts that have gone and hold a place to the outside checker.
func (c *checker) sameBudget(what string, g *group, counted events.Budget) {
	g.missing = max(counted.Replicas-counted.Machines, 0)
	same(what, counted, c.budget(g))
}

func same[T comparable](what string, engine, recount T) {
	if engine != recount {
		must(false, "counters: the engine has %s at\n%+v, and a recount gives\n%+v", what, engine, recount)
	}
}

// settled reports whether every machine serves on the current set, or is borrowed there.
func (c *checker) settled(g *group) bool {
	if g.pool {
		s := c.slots(g)
		return s.Ready+c.count(func(m *machine) bool { return m.borrowed && !m.excluded && m.pool() == g.name && m.aim() == g.current }) == s.Machines
	}
	b := c.budget(g)
	borrowed := c.count(func(m *machine) bool {
		return m.borrowed && (!m.excluded || !g.inPlace()) && m.set == g.current && m.staying()
	})
	return b.CurrentServing+borrowed == b.Replicas && b.Machines == b.Replicas
}

func (c *checker) reviewStalls() {
	for _, g := range c.groups {
		must(g.wait != nil || c.settled(g), "silence: %s is unfinished and gives no reason", g.name)
		must(g.wait != nil || g.pool || maps.Equal(g.templates[g.current], g.template), "silence: %s is on another template and gives no reason", g.name)
	}
	untreated := c.count(func(m *machine) bool {
		return m.verdict == events.Unhealthy && !m.excluded && !m.beingDeleted() && !m.doing(events.RepairMachine)
	})
	must(untreated == 0 || c.checkWaits, "silence: %d unhealthy machines are not repaired, for no reason", untreated)
}

func (c *checker) vet(d *events.Decision) {
	g, m := c.group(d.Deployment), c.machine(d.Machine)
	if d.Kind.IsCommand() {
		must(c.inventory == nil || g == nil || g.pool || d.Kind == events.WithdrawCommand, "inventory: %s %s is planned from half of one", d.Kind, d.Machine)
	}
	if b := d.Reason.Budget; b != nil && d.Kind != events.Advise {
		c.sameBudget("the reason of "+string(d.Kind), g, *b)
	}
	switch d.Kind {
	case events.CreateSet:
		must(!g.paused, "pause: %s starts a set", g.name)
	case events.CreateMachine:
		must(m == nil, "%s exists already", d.Machine)
		c.vetCreation(g, d.Set)
	case events.DeleteMachine, events.UpdateMachine, events.RepairMachine:
		c.vetDisruption(d, g, m)
	case events.WithdrawCommand:
		must(m.op.said == "" && !m.op.granted, "the command for %s is withdrawn after a worker had it", m.name)
	case events.Settle:
		if !slices.ContainsFunc(c.replaced, func(m *machine) bool { return m.op.id == d.Command }) {
			c.vetSettlement(d, m)
		}
	case events.MarkAvailable:
		must(m.readySince != 0 && c.now.Sub(m.readySince) >= g.minReady, "minReady: %s is available too soon", m.name)
	case events.Judge:
		must(d.Verdict != events.Unhealthy || c.hasSymptoms(m), "%s is judged unhealthy without grounds", m.name)
	case events.EndHold:
		must(m.holdUntil != 0 && m.holdUntil <= c.wall, "hold: that of %s ends early", m.name)
	case events.AcceptRemoval:
		must(!m.removed && d.Number >= max(g.replicas-1, 0), "removing %s takes %d replicas to %d", m.name, g.replicas, d.Number)
	case events.Finish:
		must(c.settled(g) || g.inPlace() && g.lastGood == "" && c.budget(g).Old == 0, "%s finishes too soon", g.name)
	}
}

func (c *checker) hasSymptoms(m *machine) bool {
	if m.node == nil {
		return m.markedForRepair || !m.everReady && c.now.Sub(m.born) > startupTimeout
	}
	return m.markedForRepair || m.node.Gone || m.nodeStatus() != events.True && c.now.Sub(m.nodeSince) > symptomTimeout
}

// vetSettlement makes sure that budget returns only on evidence, never with time.
func (c *checker) vetSettlement(d *events.Decision, m *machine) {
	op, grounded := m.op, false
	switch d.Outcome {
	case events.Done:
		grounded = op.kind == events.DeleteMachine && m.gone || op.kind == events.RepairMachine && (op.said != "" || op.overdue) ||
			op.shown && (op.kind == events.CreateMachine || op.pool || m.warm)
	case events.Superseded:
		grounded = m.gone || op.kind == events.UpdateMachine && (d.Reason.Code == events.ScaleDown || op.overdue && m.verdict == events.Unhealthy ||
			d.Reason.Code == events.Rescue && (op.said != "" || op.shown))
	case events.Abandoned:
		grounded = op.abandoned
	default:
		grounded = op.said == d.Outcome || (op.degraded || op.fellBack) && d.Outcome == events.Failed ||
			d.Outcome == events.Failed && (d.Reason.Code == events.DownTooLong || d.Reason.Code == events.ExcludeInstead) && (op.said != "" || op.shown)
	}
	must(grounded, "settlement: the %s of %s ends as %s without evidence", op.kind, m.name, d.Outcome)
}

func (c *checker) vetCreation(g *group, set string) {
	b, good := c.budget(g), c.good(g)
	must(b.Machines < b.Replicas+b.Surge, "ceiling: %s creates a machine at %+v", g.name, b)
	must(c.now >= g.createAt, "back-off: %s creates again too soon", g.name)
	must(set == good || set == g.current && b.Current < b.Replicas, "%s grows set %s at %+v", g.name, set, b)
	if gate := c.closedGate(g); gate != "" {
		// No window holds up repair, whose replacement may go beside new machines that do not serve.
		must(b.Old+b.Current < b.Replicas || gate == "window" && set != g.current && b.Old < b.Replicas, "%s: %s surges", gate, g.name)
		must(set == good || good == "" || gate == "window", "%s: %s grows on %s, not on %s", gate, g.name, set, good)
	}
	if limit, staged := c.stageCap(g); staged && set == g.current {
		must(b.Current < limit, "stage: %s creates beyond %d", g.name, limit)
	}
}

func (c *checker) vetDisruption(d *events.Decision, g *group, m *machine) {
	must(m.op == nil, "%s gets a second operation", m.name)
	must(!m.borrowed, "loan: %s gets a command while it is borrowed", m.name)
	must(c.now >= m.retryAt, "back-off: %s is tried again too soon", m.name)
	code := d.Reason.Code
	switch {
	case code == events.Repair:
		c.vetRepair(m)
	case g.pool:
		c.vetPoolUpdate(g, m, code, d.Reason.Slots.Limit)
	default:
		b := c.budget(g)
		floor := b.Replicas - b.Unavailable
		lingering := c.count(func(o *machine) bool { return o.deployment == g.name && o.removed && o.op == nil && o.fit() })
		if code == events.Removal && m.fit() {
			slack := one(g.strategy.Type == events.OnDelete && b.Serving+lingering == b.Machines)
			must(b.Serving+lingering+slack > floor, "floor: %s removes %s at %+v", g.name, m.name, b)
		}
		must(!m.serving() || b.Serving > floor, "floor: %s takes %s at %+v", g.name, m.name, b)
		must(code != events.ScaleDown || b.Old+b.Current > b.Replicas, "%s shrinks at %+v", g.name, b)
		must(code != events.Removal && code != events.CleanUp || m.doomed(), "nobody asked to remove %s", m.name)
		if code == events.Rollout {
			must(m.set != g.current && g.strategy.Type != events.OnDelete, "the rollout has no business with %s", m.name)
			must(b.Old-1+b.CurrentServing+lingering >= floor, "broken template: %s takes %s at %+v", g.name, m.name, b)
			limit, staged := c.stageCap(g)
			must(!staged || b.Old+lingering*one(b.Current < limit) > b.Replicas-limit && (d.Kind == events.DeleteMachine || b.Current < limit), "stage: %s takes beyond %d", g.name, limit)
			must(d.Kind == events.DeleteMachine || b.Current < b.Replicas, "%s is updated only to be deleted", m.name)
			must(d.Kind == events.DeleteMachine || g.inPlace() || len(g.strategy.InPlace) > 0 && g.templates[m.set]["image"] == g.templates[d.Set]["image"], "%s cannot change in place", m.name)
		}
	}
	if code == events.Rollout {
		gate := c.closedGate(g)
		must(gate == "", "%s: %s takes %s", gate, g.name, m.name)
		c.vetPace(g, m)
	}
}

func (c *checker) vetPoolUpdate(g *group, m *machine, code events.Code, limit int) {
	s := c.slots(g)
	if code == events.Rescue {
		must(m.unavailable() && s.AtWork < limit, "slots: %s is rescued at %+v", m.name, s)
	} else {
		must(!m.unavailable() && s.Unavailable+s.Failed < limit, "slots: %s is updated at %+v", m.name, s)
	}
}

func (c *checker) vetRepair(m *machine) {
	h := c.health()
	must(m.verdict == events.Unhealthy, "repair: %s is not unhealthy", m.name)
	must(h.Expected-h.Healthy <= h.Limit, "repair: %s despite %+v", m.name, h)
	if c.check.ZoneLabel != "" {
		zone := c.count(func(o *machine) bool { return o.zone == m.zone && o.verdict != "" })
		silent := c.count(func(o *machine) bool { return o.zone == m.zone && o.verdict != "" && o.nodeStatus() == events.Unknown })
		must(silent < 2 || silent <= zone/2, "partition: %s is repaired while %d of its zone's %d are silent", m.name, silent, zone)
	}
}

func (c *checker) vetPace(g *group, m *machine) {
	recent := 0
	for _, at := range g.takes {
		recent += one(c.now.Sub(at) < events.Hour)
	}
	must(g.strategy.MaxPerHour == 0 || recent < g.strategy.MaxPerHour, "rate: %s has taken %d within the hour", g.name, recent)
	elsewhere := c.count(func(o *machine) bool {
		return o.op != nil && !o.excluded && o.op.group == g.name && o.op.zone != "" && o.op.zone != m.zone
	})
	must(g.strategy.ZoneLabel == "" || elsewhere == 0 || !g.pool && !m.everReady, "zone: %s is at work in two", g.name)
}

// closedGate names what forbids a rollout at present.
func (c *checker) closedGate(g *group) string {
	unfinished := func(name string) bool {
		other := c.group(name)
		empty := c.budget(other).Machines == 0 && (other.replicas == 0 || other.inPlace())
		return !empty && (!other.finished || !maps.Equal(other.templates[other.current], other.template))
	}
	returning, heeds := g.current == c.good(g), func(what events.Skippable) bool { return !slices.Contains(g.skips, what) }
	switch {
	case g.paused:
		return "pause"
	case g.halt != nil && g.halt.Set == "":
		return "halt"
	case !returning && heeds(events.SkipAfter) && slices.ContainsFunc(g.strategy.After, unfinished):
		return "order"
	case !returning && heeds(events.SkipGates) && len(g.strategy.Gates) > 0 && c.gateClosed:
		return "signal"
	case heeds(events.SkipWindow) && len(g.strategy.Windows) > 0 && !isOpen(g.strategy.Windows[0], c.wall.Std()):
		return "window"
	}
	return ""
}
