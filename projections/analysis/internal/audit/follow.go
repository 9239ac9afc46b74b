package audit

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// This file keeps each machine up to date with the events, in step with the fold.

// machine returns what is known under a name, which may be nothing yet.
func (a *auditor) machine(name string) *machine {
	if a.machines[name] == nil {
		a.machines[name] = &machine{name: name}
	}
	return a.machines[name]
}

// resume takes over the machines of the state that the audit begins with. What came
// before is not read, so here alone the engine's word is taken for it.
func (a *auditor) resume() {
	for _, r := range a.state.Requests() {
		if r.Loan == nil || r.Returned != nil {
			continue
		}
		for _, name := range r.Spec.Machines {
			m := a.machine(name)
			m.borrower, a.loans[r.Spec.ID] = r.Spec.ID, append(a.loans[r.Spec.ID], m)
		}
	}
	for _, stored := range a.state.Machines() {
		m, trouble := a.machine(stored.Name), stored.Troubles()
		m.stored, m.failed, m.since, m.excluded = stored, trouble.Failed, stored.Since, stored.Excluded != nil
		m.joined = stored.Started && !stored.Untried || !stored.Ordered && !stored.Reported().Creating
		if m.proven, m.readySince = stored.Proven, stored.ReadyAt; m.readySince != 0 && !m.proven {
			a.readyFrom(m, m.readySince)
		}
		if m.missedConfig = trouble.Aim; trouble.Failed == events.UpdateMachine {
			m.missedSet = stored.Set
		}
		if stored.Unconfirmed {
			m.failed = events.Grant
		} else if trouble.Aim != "" && !degraded(stored.Node) && a.state.Ledger(m.name).Place != nil {
			m.failed = events.UpdateMachine
		}
		if hold := stored.Hold; hold != nil {
			m.hold = &events.Hold{Meta: events.Meta{By: hold.By}, Until: hold.Until}
		}
		if stored.Op != nil {
			a.resumeCommand(m, stored.Op)
		}
		m.counted = a.memberships(m)
		a.countLoss(m)
		for _, v := range m.counted {
			if g := a.group(v.group); g != nil {
				g.add(v, 1)
			}
		}
	}
}

// hearThrough takes in the results, holds and returns of the record's run up to and including
// an event. The fold tells only of the events that change its state, so these are read apart.
func (a *auditor) hearThrough(last events.ID) {
	for run := a.cursor.Run; len(run) > 0 && a.unheard.Seq <= last.Seq; a.unheard = (events.ID{Seq: a.unheard.Seq + 1}) {
		if class := run[a.unheard.Seq-run[0].Seq].Class; class == events.ClassObserved || class == events.ClassSpec {
			continue
		}
		if a.declined[events.ID{Seq: a.unheard.Seq}].whole {
			continue
		}
		for batch := a.cursor.Batch(a.unheard.Seq); a.unheard.Index < len(batch); a.unheard.Index++ {
			if a.unheard.Seq == last.Seq && a.unheard.Index > last.Index {
				return
			}
			a.reach(a.unheard)
			a.hear(batch[a.unheard.Index].Event, a.declined[a.unheard].kind)
		}
	}
}

// A refusal is the engine's Reject or Skip of an event, or of its whole message.
type refusal struct {
	kind  events.DecisionKind
	whole bool
}

func refusalsOf(r *events.Record) map[events.ID]refusal {
	var all map[events.ID]refusal
	for i := range r.Decisions {
		if d := &r.Decisions[i]; (d.Kind == events.Reject || d.Kind == events.Skip) && d.Event != nil {
			if all == nil {
				all = map[events.ID]refusal{}
			}
			all[*d.Event] = refusal{d.Kind, d.Effect != nil && d.Effect.Whole}
		}
	}
	return all
}

func (a *auditor) hear(event events.Event, refused events.DecisionKind) {
	if r, ok := event.(*events.Result); ok && refused != events.Reject {
		a.hearResult(r)
	}
	if refused != "" {
		return
	}
	switch e := event.(type) {
	case *events.Hold:
		a.machine(e.Machine).hold = e
	case *events.Release:
		a.machine(e.Machine).hold = nil
	case *events.Exclude:
		a.setAside(a.machine(e.Machine), true)
	case *events.Include:
		a.setAside(a.machine(e.Machine), false)
	case *events.Return:
		a.endLoan(e.ID, e.Failed)
	case *events.Abandon:
		a.endLoan(e.ID, true)
	}
}

// setAside notes an exclusion, or its end. It says nothing of whether the machine is up.
func (a *auditor) setAside(m *machine, excluded bool) {
	was := m.excluded
	if m.excluded = excluded; m.stored == nil || was == excluded {
		return
	}
	a.recount(m)
	if g := a.group(m.stored.Group()); g != nil && excluded {
		a.note("exclusion", g, m.name, "%s was excluded, making %d.", words.Short(m.name), g.excluded)
	} else if g != nil {
		a.note("exclusion", g, m.name, "%s was included again, leaving %d excluded.", words.Short(m.name), g.excluded)
	}
}

// observeMachine takes in what the fold has stored under a name.
func (a *auditor) observeMachine(name string, stored *state.Machine) {
	m := a.machine(name)
	last := m.stored
	if stored == nil {
		a.observeRemoval(m)
		return
	}
	var host *events.Machine
	var node *events.Node
	switch e := a.cursor.Reported().(type) {
	case *events.Machine:
		if e.Name == name {
			host = e
		}
	case *events.Node:
		if e.Name == stored.NodeName() {
			node = e
		}
	}
	if last != nil && m.command != nil && a.showsWork(m.command, last, host, node) {
		a.seeWork(m)
	}
	if m.stored = stored; last == nil {
		m.joined = !stored.Ordered && !stored.Reported().Creating
	}
	if host != nil {
		a.hearHost(m, last, host)
	} else if node != nil {
		m.hearNode(node)
	}
	a.recount(m)
}

// showsWork reports whether a report shows work on a command that the last ones did not.
func (a *auditor) showsWork(c *command, last *state.Machine, host *events.Machine, node *events.Node) bool {
	switch {
	// A machine may also vanish by itself, so that alone does not show that a worker disobeyed.
	case host != nil && c.kind == events.DeleteMachine && host.Gone:
		return !c.withdrawn && !c.refused || host.Command == c.id || a.known[c.id] == ranAgainstOrders
	case host != nil && c.kind == events.DeleteMachine:
		return host.Deleting
	case host != nil && c.kind == events.UpdateMachine && !c.inPool:
		return !host.Gone && (host.Set == c.to || host.Updating && !last.Reported().Updating)
	case node != nil && c.inPool && last.Node != nil:
		was := last.Node
		return node.Running == c.to && was.Running != c.to || node.Desired == c.to && was.Desired != c.to ||
			node.State == events.NodeWorking && was.State != events.NodeWorking
	}
	return false
}

func (a *auditor) hearHost(m *machine, last *state.Machine, e *events.Machine) {
	// Only in the first report on a machine is its own word on how long it has been ready believed.
	if (last == nil || last.Host == nil && !last.Ordered) && m.ready() {
		a.readyFrom(m, m.stored.Host.ReadyChanged)
	}
	if c := m.command; c != nil && c.kind == events.UpdateMachine && !c.inPool && !c.shown && e.Set == c.to && !e.Updating {
		c.shown, m.readySince, m.proven = true, 0, false // readiness from before the change proves nothing
	}
	if e.Ready && !e.Updating {
		if m.failed = ""; e.Set == m.missedSet {
			m.missedSet = ""
		}
	}
}

func (m *machine) hearNode(e *events.Node) {
	n := m.stored.Node
	if c := m.command; c != nil && c.inPool {
		c.shown = runs(n, c.to)
	}
	if runs(n, m.missedConfig) {
		m.missedConfig = ""
	}
	// A node's heartbeat speaks for a host only if it says that it is ready, or is all there is of it.
	speaks := n.Conditions.Get("Ready").Status == events.True || m.stored.Host == nil || m.failed == events.UpdateMachine && n.Pool != ""
	if !e.Gone && speaks && m.nodeReady() && !degraded(n) {
		m.failed = ""
	}
}

// observeRemoval is for a name that nothing bears any more, if only until the next change.
func (a *auditor) observeRemoval(m *machine) {
	last := m.stored
	host, _ := a.cursor.Reported().(*events.Machine)
	m.stored = nil
	a.recountFrom(m, last)
	a.close(m)
	m.failed, m.missedSet, m.missedConfig = "", "", ""
	switch {
	case host != nil && !host.Gone && host.Name == m.name:
		// A hold and a loan go with the name, through a new uid.
	case host != nil && !host.Gone && last != nil && last.Host == nil:
		a.merge(m, last, a.machine(host.Name))
	case m.borrower == "":
		m.hold = nil
		delete(a.machines, m.name)
	default:
		m.hold, m.excluded = nil, false
	}
}

// merge is for a bare node that turns out to be a host's.
func (a *auditor) merge(node *machine, last *state.Machine, host *machine) {
	if host.command == nil && last.Op != nil {
		a.resumeCommand(host, last.Op)
	}
	if host.excluded = host.excluded || node.excluded; host.hold == nil {
		host.hold = node.hold
	}
	if id := node.borrower; id != "" {
		host.borrower, a.loans[id] = id, append(a.loans[id], host)
	}
	delete(a.machines, node.name)
}
