package sim_test

import (
	"cmp"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// witness applies an event that the engine accepted.
func (c *checker) witness(event events.Event, seq uint64) {
	switch e := event.(type) {
	case *events.Machine:
		c.seeMachine(e, seq)
	case *events.Node:
		c.seeNode(e)
	case *events.Result:
		if e.Outcome != events.Started && e.Outcome != events.Checkpoint && e.Outcome != events.Progress {
			c.ordered(e.Command).op.said = e.Outcome
		}
	case *events.Set:
		c.group(e.Deployment).addSet(e.Name, e.Template)
	case *events.Deployment:
		c.specifyDeployment(e)
	case *events.Pool:
		if g := c.specify(e.Name, e.Strategy); g.target != e.Target {
			g.pool, g.target, g.halt, g.rollbackAsked = true, e.Target, nil, false
			g.begin(e.Target)
		}
	case *events.HealthCheck:
		c.check = e
	case *events.InventoryBegin:
		c.inventory = &seq
	case *events.InventoryComplete:
		for _, m := range slices.Clone(c.machines) {
			// The watcher cannot speak for a machine of foldout's making that it has never seen.
			if m.seen && (m.version > 0 || !m.ordered) && m.heardAt < *c.inventory {
				if g := c.group(m.deployment); g != nil && g.inPlace() && !m.gone {
					c.omitted[m.name] = *m
				}
				c.lose(m)
			}
		}
		c.inventory = nil
	default:
		c.witnessAction(event)
	}
}

func (c *checker) witnessAction(event events.Event) {
	g, m := c.group(event.About()), c.machine(event.About())
	switch e := event.(type) {
	case *events.Scale:
		g.replicas = *e.Replicas
	case *events.Pause:
		g.paused = true
	case *events.Resume:
		if g.paused && (g.rollbackAsked || g.halt != nil && g.halt.Set != "") {
			g.paused = false
		} else if g.paused, g.halt, g.rollbackAsked = false, nil, false; g.pool && g.current != g.target {
			g.begin(g.target)
		}
	case *events.Rollback:
		g.rollbackAsked = true
	case *events.Expedite:
		g.skips = e.Skip
	case *events.Exclude:
		m.excluded, m.byHand = true, true
	case *events.Include:
		c.include(m)
	case *events.Restart:
		must(!c.restarts[e.ID], "restart %s is accepted twice", e.ID)
		must(g.halt == nil, "failure stop: a restart of %s is accepted during a halt", g.name)
		c.restarts[e.ID] = true
	case *events.Hold:
		m.holdUntil = e.Until
	case *events.Gate:
		c.gateClosed = !e.Open
	case *events.Abandon:
		if m := c.ordered(e.ID); m != nil {
			m.op.abandoned = true
		}
		c.endLoan(e.ID, true)
	case *events.Return:
		c.endLoan(e.ID, e.Failed)
	}
}

// include also has a failed update tried again.
func (c *checker) include(m *machine) {
	if m.excluded = false; m.op != nil {
		return
	}
	m.failedAim = ""
	if g := c.group(m.deployment); m.failed == events.UpdateMachine && g.inPlace() && m.set == g.current {
		if m.set = m.updatedFrom; m.set == g.current {
			m.set = m.updatedTo
		}
	}
}

func (c *checker) endLoan(id string, failed bool) {
	for _, name := range c.loans[id] {
		if m := c.machine(name); m != nil {
			m.borrowed, m.doubted = false, m.doubted || failed
		}
	}
	delete(c.loans, id)
}

func (c *checker) specify(name string, strategy events.Strategy) *group {
	g := c.group(name)
	if g == nil {
		g = &group{name: name, templates: map[string]events.Template{}}
		c.groups = append(c.groups, g)
	}
	if g.strategy.MaxPerHour != strategy.MaxPerHour {
		g.takes = nil // a rate promises nothing about the time before it was set
	}
	g.strategy = strategy
	return g
}

func (c *checker) specifyDeployment(e *events.Deployment) {
	g := c.specify(e.Name, e.Strategy)
	if !maps.Equal(g.template, e.Template) || g.rolloutAfter != e.RolloutAfter {
		g.halt, g.rollbackAsked = nil, false
	}
	g.template, g.rolloutAfter, g.minReady, g.shadow = e.Template, e.RolloutAfter, e.MinReady, e.Shadow
	if e.Replicas != nil {
		g.replicas = *e.Replicas
	}
}

func (g *group) addSet(name string, template events.Template) {
	g.sets, g.templates[name] = append(g.sets, name), template
}

func (g *group) begin(set string) { g.current, g.rollout, g.createAt = set, rollout{}, 0 }

func (c *checker) admit(name string) *machine {
	m := c.machine(name)
	if m == nil {
		m = &machine{name: name, born: c.now}
		for _, machines := range c.loans {
			m.borrowed = m.borrowed || slices.Contains(machines, name)
		}
		c.machines = append(c.machines, m)
	}
	return m
}

func (c *checker) drop(m *machine) {
	c.machines = slices.DeleteFunc(c.machines, func(other *machine) bool { return other == m })
}

// lose forgets a machine that is gone, once its command is settled.
func (c *checker) lose(m *machine) {
	if m.gone, m.seen = true, true; m.op == nil {
		c.drop(m)
	}
}

func (c *checker) seeMachine(e *events.Machine, seq uint64) {
	must(!c.dead[e.UID], "a late report revives %s", e.Name)
	if was, ok := c.omitted[e.Name]; ok && !e.Gone && (c.machine(e.Name) == nil || !c.machine(e.Name).seen) {
		m := c.admit(e.Name)
		m.holdUntil, m.excluded, m.byHand = was.holdUntil, was.excluded && was.byHand, was.byHand
	}
	delete(c.omitted, e.Name)
	if m := c.machine(e.Name); m != nil && (m.gone || m.uid != "" && e.UID != "" && m.uid != e.UID) {
		if c.drop(m); m.op != nil {
			c.replaced = append(c.replaced, m)
		}
		heir := c.admit(e.Name)
		heir.holdUntil, heir.excluded, heir.byHand = m.holdUntil, m.excluded, m.byHand
		if !m.gone && m.node != nil && m.nodeCreated >= e.Created {
			heir.node, heir.nodeSince, heir.nodeCreated, heir.nodeUID = m.node, m.nodeSince, m.nodeCreated, m.nodeUID
		}
		// One that its update has reinstalled on another set has fallen back.
		if op := m.op; !m.gone && op != nil && op.from != "" && (op.granted || op.said != "") && e.Set != op.to {
			heir.deployment, heir.set, heir.born = m.deployment, op.to, c.now.Add(min(e.Created.Sub(c.wall), 0))
		}
	}
	m := c.admit(e.Name)
	must(e.Version == 0 || e.Version >= m.version, "a late report on %s undoes a newer one", e.Name)
	if m.uid = cmp.Or(e.UID, m.uid); e.Gone {
		if m.uid != "" {
			c.dead[m.uid] = true
		}
		c.lose(m)
		return
	}
	if m.deployment == "" {
		m.deployment, m.set, m.readySince, m.born = e.Deployment, e.Set, 0, c.now.Add(min(e.Created.Sub(c.wall), 0))
	}
	m.seen, m.version, m.heardAt, m.zone = true, max(e.Version, m.version), seq, e.Zone
	m.ready, m.updating, m.deleting, m.markedForRepair = e.Ready, e.Updating, e.Deleting, e.Marks.Repair
	if m.doubted = m.doubted && !e.Ready; c.group(m.deployment).shadow && (m.op == nil || m.op.from == "") {
		m.set = e.Set
	}
	arrived := e.Set == m.set && !e.Updating
	if op := m.op; op != nil && op.shown && op.from != "" && e.Set != op.to {
		op.fellBack = true
	}
	if op := m.op; op != nil && !op.pool && !op.shown && (op.kind == events.CreateMachine || op.kind == events.UpdateMachine && arrived && e.Set == op.to) {
		op.shown, m.readySince = true, 0
	}
	if e.Ready && (m.failed == events.RepairMachine || m.failed == events.UpdateMachine && arrived) {
		m.failed = ""
	}
	c.clockReadiness(m)
}

func (c *checker) seeNode(e *events.Node) {
	must(!c.dead[e.UID], "a late report revives the node of %s", e.Name)
	m := c.admit(e.Name)
	last := cmp.Or(m.node, &events.Node{})
	must(e.Version == 0 || e.Version >= last.Version, "a late report on node %s undoes a newer one", e.Name)
	was, renewed := m.nodeStatus(), m.nodeUID != "" && e.UID != "" && m.nodeUID != e.UID
	m.nodeCreated, m.nodeUID = cmp.Or(e.Created, m.nodeCreated), cmp.Or(e.UID, m.nodeUID)
	if m.node = e; last.Name == "" || m.nodeStatus() != was {
		m.nodeSince = c.now
	}
	if e.Gone {
		if c.clockReadiness(m); m.deployment == "" {
			c.lose(m)
		}
		return
	}
	m.doubted = m.doubted && m.nodeStatus() != events.True
	if m.zone = e.Zone; m.deployment == "" {
		m.gone, m.seen = false, false
	}
	runs := func(config string) bool {
		return e.Running == config && cmp.Or(e.Desired, config) == config && cmp.Or(e.State, events.NodeDone) == events.NodeDone
	}
	if m.changingConfig() {
		m.op.fellBack = m.op.fellBack || (renewed || m.op.ran || last.Running == m.op.to) && e.Running != m.op.to
		m.op.ran = m.op.ran || e.Running == m.op.to
		m.op.shown, m.op.degraded = runs(m.op.to), m.op.degraded || e.State == events.NodeDegraded
	}
	if m.failedAim != "" && (runs(m.failedAim) || !last.Gone && last.State == events.NodeDegraded && e.State != events.NodeDegraded) {
		m.failedAim = ""
	}
	c.clockReadiness(m)
}

func (c *checker) clockReadiness(m *machine) {
	switch {
	case !m.ready || m.nodeStatus() != events.True:
		m.readySince, m.warm = 0, false
	case m.readySince == 0:
		m.readySince, m.everReady, m.warm = c.now, true, c.group(m.deployment).minReady == 0
	}
}

// enact applies a decision that has passed the checks.
func (c *checker) enact(d *events.Decision) {
	g, m := c.group(d.Deployment), c.machine(d.Machine)
	switch d.Kind {
	case events.CreateMachine, events.DeleteMachine, events.UpdateMachine, events.RepairMachine:
		c.open(d, g, c.admit(d.Machine))
	case events.Settle:
		waiting := len(c.replaced)
		if c.replaced = slices.DeleteFunc(c.replaced, func(m *machine) bool { return m.op.id == d.Command }); len(c.replaced) == waiting {
			c.close(d, g, m)
		}
	case events.WithdrawCommand:
		m.op.withdrawing = true
	case events.Alarm:
		if d.Command != "" {
			m.op.overdue = true
		}
	case events.Grant:
		c.loans[d.Request] = d.Machines
		for _, name := range d.Machines {
			c.machine(name).borrowed = true
		}
	case events.ExcludeMachine, events.IncludeMachine:
		m.excluded, m.byHand = d.Kind == events.ExcludeMachine, false
	case events.SpareMachine:
		if m.removed = false; m.doomed() {
			m.failed = ""
		}
		if !m.seen && m.op == nil {
			c.drop(m)
		}
	case events.MarkAvailable:
		m.warm = true
	case events.Judge:
		m.judge(d.Verdict)
	case events.Start:
		m.op.granted = true
	case events.MarkFailed:
		if g.pool {
			m.failedAim = d.Set
		} else {
			m.failed, m.updatedFrom, m.updatedTo = events.UpdateMachine, d.Reason.Name, d.Set
		}
	case events.AcceptRemoval:
		m.removed, g.replicas = true, d.Number
	case events.UseSet:
		g.begin(d.Set)
		// A host that awaits another try does not pass for done when the rollout turns back.
		for _, m := range c.machines {
			if g.inPlace() && m.deployment == g.name && m.set == d.Set && m.op == nil && !m.excluded && m.failed == events.UpdateMachine {
				m.set = m.updatedTo
			}
		}
	default:
		if g != nil {
			g.enact(d)
		} else if d.Check != "" && (d.Kind == events.Wait || d.Kind == events.EndWait) {
			c.checkWaits = d.Kind == events.Wait
		}
	}
}

func (g *group) enact(d *events.Decision) {
	switch d.Kind {
	case events.CreateSet:
		g.addSet(d.Set, g.template)
		g.begin(d.Set)
	case events.PassStage:
		g.stage++
	case events.Halt:
		if g.halt, g.rollbackAsked = d, false; g.pool && d.Set != "" {
			g.begin(d.Set)
		}
		if d.Effect != nil && d.Effect.Demotes {
			g.lastGood = d.Set
		}
	case events.EndExpedite:
		g.skips = nil
	case events.Resize:
		g.replicas = d.Number
	case events.Finish:
		g.lastGood, g.rollout = g.current, rollout{finished: true}
	case events.Reopen:
		g.lastGood, g.finished = d.Set, false
	case events.Wait, events.Advise:
		g.wait = &d.Reason
	case events.EndWait:
		g.wait = nil
	}
}

func (c *checker) open(d *events.Decision, g *group, m *machine) {
	m.op = &order{id: d.ID, group: d.Deployment, kind: d.Kind, reason: d.Reason.Code, to: d.Set}
	switch {
	case d.Kind == events.CreateMachine:
		m.deployment, m.set, m.ordered = d.Deployment, d.Set, true
		return
	case d.Kind == events.UpdateMachine && g.pool:
		m.op.pool = true
	case d.Kind == events.UpdateMachine:
		m.op.from, m.set = m.set, d.Set
	}
	if d.Reason.Code == events.Rollout {
		if g.takes = append(g.takes, c.now); g.strategy.ZoneLabel != "" && (g.pool || m.everReady) {
			m.op.zone = m.zone
		}
	}
}

func (c *checker) close(d *events.Decision, g *group, m *machine) {
	op := m.op
	m.op = nil
	harmed := d.Outcome == events.Failed || d.Outcome == events.Abandoned && op.kind == events.UpdateMachine
	switch {
	case op.kind == events.RepairMachine && m.failed != "" && m.failed != op.kind:
	case d.Outcome == events.Done && op.pool:
		m.failedAim = ""
	case d.Outcome == events.Done:
		m.failed = ""
	case (harmed || d.Outcome == events.Superseded) && op.pool:
		m.failedAim = op.to
	case harmed || d.Outcome == events.Superseded:
		m.failed, m.updatedFrom, m.updatedTo = op.kind, op.from, op.to
	case op.from != "":
		m.set = op.from
	}
	if op.kind == events.CreateMachine && (d.Backoff > 0 || d.Outcome == events.Done) {
		g.createAt = c.now.Add(d.Backoff)
	} else if d.Backoff > 0 {
		m.retryAt = c.now.Add(d.Backoff)
	}
	if m.gone || !m.seen && m.deployment != "" && m.failed == "" {
		c.drop(m)
	}
}

func (m *machine) judge(verdict events.Verdict) {
	switch m.verdict = verdict; {
	case verdict == events.Uncovered:
		m.verdict = ""
	case verdict == events.Healthy && m.failed == events.RepairMachine:
		m.failed = ""
	}
}
