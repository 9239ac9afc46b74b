package sim_test

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// The inner checker's model is built from events and decisions alone, and is counted
// by scanning. It shares the engine's definitions, and none of its code.

type machine struct {
	name, deployment, set, zone string
	uid, nodeUID                string
	ordered                     bool
	seen, ready, everReady      bool
	updating, deleting, gone    bool
	markedForRepair             bool
	version                     int64
	heardAt                     uint64
	born                        events.Instant
	nodeCreated                 events.Time
	node                        *events.Node
	nodeSince                   events.Instant // when its status last changed

	readySince events.Instant // 0 while it is not ready
	warm       bool
	verdict    events.Verdict
	op         *order
	failed     events.DecisionKind
	failedAim  string
	retryAt    events.Instant
	holdUntil  events.Time
	byHand     bool // an operator excluded it
	removed    bool
	// doubted means that a borrower has returned it as failed.
	borrowed, doubted bool
	excluded          bool
	// updatedFrom and updatedTo are the two ends of its failed update.
	updatedFrom, updatedTo string
}

// An order is an open command.
type order struct {
	id, group, from, to, zone       string
	kind                            events.DecisionKind
	reason                          events.Code
	said                            events.Outcome
	granted, ran                    bool
	pool, shown, degraded, fellBack bool
	withdrawing, abandoned, overdue bool
}

// A group is a deployment or a pool.
type group struct {
	name         string
	pool         bool
	replicas     int
	template     events.Template
	target       string
	rolloutAfter events.Time
	strategy     events.Strategy
	minReady     events.Duration
	shadow       bool

	sets              []string // oldest first
	templates         map[string]events.Template
	current, lastGood string
	paused            bool
	halt              *events.Decision
	rollbackAsked     bool
	skips             []events.Skippable
	// missing is the engine's word on the InPlace hosts that have gone and hold a place.
	missing  int
	wait     *events.Reason
	takes    []events.Instant
	createAt events.Instant
	rollout
}

type rollout struct {
	finished bool
	stage    int
}

func (g *group) inPlace() bool { return g.strategy.Type == events.InPlace }

func (m *machine) doing(kind events.DecisionKind) bool { return m.op != nil && m.op.kind == kind }

func (m *machine) nodeStatus() events.Status {
	if m.node == nil {
		return events.True
	}
	if m.node.Gone {
		return "Gone"
	}
	return m.node.Conditions[0].Status
}

func (m *machine) pool() string {
	if m.node == nil || m.node.Gone {
		return ""
	}
	return m.node.Pool
}

func (m *machine) beingDeleted() bool { return m.deleting || m.gone || m.doing(events.DeleteMachine) }

func (m *machine) doomed() bool {
	return m.removed || m.failed == events.CreateMachine || m.failed == events.DeleteMachine
}

func (m *machine) staying() bool {
	return !m.beingDeleted() && !m.doomed() && (!m.doing(events.CreateMachine) || !m.op.withdrawing)
}

// fit means it would serve if nobody had plans for it.
func (m *machine) fit() bool {
	return m.warm && m.verdict != events.Unhealthy && !m.updating && !m.deleting && m.failed == "" && (m.failedAim == "" || m.pool() == "") && !m.borrowed && !m.doubted && !m.excluded
}

func (m *machine) serving() bool {
	return m.staying() && m.op == nil && m.fit() && (m.pool() == "" || m.configured() || m.degraded())
}

func (m *machine) changingConfig() bool { return m.op != nil && m.op.pool }

func (m *machine) aim() string {
	if m.changingConfig() {
		return m.op.to
	}
	return cmp.Or(m.failedAim, m.node.Desired, m.node.Running)
}

func (m *machine) degraded() bool {
	return !m.changingConfig() && (m.node.State == events.NodeDegraded || m.failedAim != "")
}

func (m *machine) configured() bool {
	return !m.changingConfig() && !m.degraded() && m.aim() == m.node.Running && m.node.State != events.NodeWorking
}

func (m *machine) failing() bool { return m.degraded() && m.aim() != m.node.Running }

func (m *machine) schedulable() bool {
	if m.failed != "" {
		return false
	}
	return m.nodeStatus() == events.True && !m.node.Cordoned && !m.beingDeleted() && !m.updating && m.op == nil && !m.borrowed && !m.doubted
}

func (m *machine) unavailable() bool { return !m.schedulable() || !m.configured() && !m.failing() }

func (c *checker) count(match func(*machine) bool) int {
	return count(c.machines, match)
}

func (c *checker) machine(name string) *machine {
	return find(c.machines, func(m *machine) bool { return m.name == name })
}

func (c *checker) ordered(id string) *machine {
	return find(c.machines, func(m *machine) bool { return m.op != nil && m.op.id == id })
}

func (c *checker) group(name string) *group {
	return find(c.groups, func(g *group) bool { return g.name == name })
}

func (c *checker) budget(g *group) events.Budget {
	b := events.Budget{Replicas: g.replicas}
	counts := func(m *machine) bool { return m.deployment == g.name && (!m.excluded || !g.inPlace()) }
	if g.inPlace() {
		b.Replicas = c.count(counts) + g.missing
	}
	if g.strategy.Type != events.OnDelete {
		b.Surge, b.Unavailable = share(g.strategy.MaxSurge, b.Replicas, one(!g.inPlace()), true), share(g.strategy.MaxUnavailable, b.Replicas, 0, false)
		if b.Surge+b.Unavailable == 0 {
			b.Unavailable = 1
		}
		b.Unavailable = min(b.Unavailable, b.Replicas)
	}
	for _, m := range c.machines {
		if counts(m) {
			b.Machines++
			b.Leaving += one(!m.staying())
			b.Serving += one(m.serving())
			b.Old += one(m.staying() && m.set != g.current)
			b.Current += one(m.staying() && m.set == g.current)
			b.CurrentServing += one(m.serving() && m.set == g.current)
		}
	}
	return b
}

// slots counts the nodes that are there. Those that have gone and hold a place are left to the outside checker.
func (c *checker) slots(g *group) events.Slots {
	var s events.Slots
	for _, m := range c.machines {
		if m.pool() == g.name && !m.excluded {
			aimed := m.aim() == g.current
			s.Machines++
			s.Aimed += one(aimed)
			s.Updated += one(aimed && m.configured())
			s.Ready += one(aimed && m.configured() && m.schedulable())
			s.Unavailable += one(m.unavailable())
			s.Degraded += one(m.degraded())
			s.Failed += one(aimed && m.failing())
			s.FailedTwice += one(aimed && m.failing() && m.unavailable())
			s.AtWork += one(!m.configured() && !m.degraded())
		}
	}
	return s
}

func (c *checker) health() events.HealthBudget {
	var h events.HealthBudget
	for _, m := range c.machines {
		h.Expected += one(m.verdict != "")
		h.Healthy += one(m.verdict == events.Healthy)
		h.Unhealthy += one(m.verdict == events.Unhealthy)
		h.InFlight += one(m.op != nil && m.op.reason == events.Repair)
	}
	h.Limit = share(c.check.MaxUnhealthy, h.Expected, h.Expected, false)
	return h
}

// good returns the last good set: the newest that finished, or else the oldest with machines.
func (c *checker) good(g *group) string {
	if g.lastGood != "" || g.inPlace() {
		return g.lastGood
	}
	for _, set := range g.sets {
		if c.count(func(m *machine) bool { return m.set == set && m.staying() }) > 0 {
			return set
		}
	}
	return ""
}

// stageCap returns how many of a deployment's machines may be on the new template, if a stage applies.
func (c *checker) stageCap(g *group) (int, bool) {
	good := c.good(g)
	if g.pool || g.inPlace() || slices.Contains(g.skips, events.SkipStages) || g.finished || g.stage >= len(g.strategy.Stages) || g.current == good || good == "" {
		return 0, false
	}
	return min(share(g.strategy.Stages[g.stage].Machines, g.replicas, 0, true), g.replicas), true
}
