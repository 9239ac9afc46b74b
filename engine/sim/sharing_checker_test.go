package sim_test

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// sharing is the outside checker's part on budgets, requests and priorities. Like
// the rest, it counts as down only what the engine must know to be down.
type sharing struct {
	*outside
	budgets  []*events.BudgetSpec
	requests []*request
	// rollouts are those that have announced that they are in line.
	rollouts []*waiter
	arrivals int
	// served holds the uid of each host that has been seen in good order, and so has joined its budgets.
	served map[string]string
	// zones holds where each host was last reported, which outlasts the host.
	zones map[string]string
	// underBudget are the takes that were issued while there was a budget.
	underBudget []*command
	// unreturned are what an operator would abandon to free the places that the engine has called overdue.
	unreturned []string
}

// A waiter wants machines, and has a priority and an age.
type waiter struct {
	name           string
	priority, came int
	machines       []string
}

type request struct {
	*events.Request
	came                     int
	granted, overdue, inLine bool
	// working are its machines that served when it was granted.
	working []string
	wait    *events.Reason
}

func (w *waiter) compare(other *waiter) int {
	return cmp.Or(other.priority-w.priority, w.came-other.came)
}

func (o *sharing) request(id string) *request {
	return find(o.requests, func(q *request) bool { return q.ID == id })
}

func (o *sharing) read(event events.Event, declined bool) bool {
	if o.zones == nil {
		o.zones, o.served = map[string]string{}, map[string]string{}
	}
	switch e := event.(type) {
	case *events.Machine:
		if h := o.host(e.Name); !declined {
			o.zones[e.Name], h.doubted = e.Zone, h.doubted && !e.Ready && !e.Gone && !isAnother(e.Meta, h.machineSource)
		}
	case *events.Node:
		if h := o.host(e.Name); !declined {
			h.doubted = h.doubted && (e.Gone && h.deployment != "" || !e.Gone && e.Conditions[0].Status != events.True)
			o.zones[e.Name] = cmp.Or(o.zones[e.Name], e.Zone)
		}
	case *events.BudgetSpec:
		if o.budgets = slices.DeleteFunc(o.budgets, func(b *events.BudgetSpec) bool { return b.Name == e.Name }); !e.Gone {
			o.budgets = append(o.budgets, e)
		}
		o.demand(!declined || e.Gone, "budget: %s is refused", e.Name)
		return true
	case *events.Request:
		if !declined {
			o.demand(o.request(e.ID) == nil, "request: %s is accepted twice", e.ID)
			o.arrivals++
			o.requests = append(o.requests, &request{Request: e, came: o.arrivals})
		}
		return true
	case *events.Return:
		if !declined {
			o.demand(!e.IfWaiting || !o.request(e.ID).granted, "request: cancelling frees %s, which is granted", e.ID)
			o.end(e.ID, e.Failed)
		}
		return true
	case *events.Abandon:
		if !declined {
			o.end(e.ID, true)
		}
		return o.command(e.ID) == nil
	}
	return false
}

func (o *sharing) end(id string, failed bool) {
	q := o.request(id)
	if o.requests = slices.DeleteFunc(o.requests, func(other *request) bool { return other == q }); q == nil || !q.granted {
		return
	}
	for _, name := range q.Machines {
		h := o.host(name)
		h.borrowed, h.doubted = false, h.doubted || failed && h.exists()
	}
}

func (o *sharing) hear(d *events.Decision) bool {
	q := o.request(d.Request)
	switch {
	case d.Kind == events.Reject || d.Kind == events.Skip:
	case d.Kind == events.EndRequest && q != nil:
		o.demand(!q.granted, "request: %s is ended, and nobody has returned it", q.ID)
		o.end(q.ID, false)
	case d.Kind == events.Grant:
		o.grant(q)
	case d.Kind == events.Alarm && q != nil:
		q.overdue = true
	case d.Kind == events.Wait && q != nil:
		q.wait, q.inLine = &d.Reason, d.Effect != nil && d.Effect.InLine
	case d.Kind == events.Alarm && d.Command == "" && d.Request == "":
		id := d.Machine
		for _, c := range o.commands {
			if c.Machine == d.Machine && c.isTake() {
				o.unreturned = append(o.unreturned, c.ID)
			}
		}
		o.unreturned = append(o.unreturned, id)
		return true
	case d.Check == "" && (d.Kind == events.Wait || d.Kind == events.EndWait || d.Kind == events.Advise):
		o.queue(d)
	}
	return d.Request != ""
}

// queue follows a rollout's announcement of the machine that it is in line for.
func (o *sharing) queue(d *events.Decision) {
	w := find(o.rollouts, func(w *waiter) bool { return w.name == d.Deployment })
	switch {
	case d.Effect == nil || d.Effect.Wants == "":
		o.leaveLine(d.Deployment)
	case w != nil:
		w.machines = []string{d.Effect.Wants}
	default:
		o.arrivals++
		o.rollouts = append(o.rollouts, &waiter{name: d.Deployment, came: o.arrivals, machines: []string{d.Effect.Wants}})
	}
}

func (o *sharing) leaveLine(name string) {
	o.rollouts = slices.DeleteFunc(o.rollouts, func(w *waiter) bool { return w.name == name })
}

func (o *sharing) covers(b *events.BudgetSpec, h *host) bool {
	switch {
	case b.Machines != nil:
		return slices.Contains(b.Machines, h.name)
	case b.Selector != nil:
		return o.zones[h.name] == b.Selector.MatchLabels["zone"]
	case b.Deployment == "pool":
		return h.inPool()
	}
	return b.Deployment == "" || b.Deployment == h.deployment
}

func (o *sharing) isSurelyMember(h *host) bool {
	uid, served := o.served[h.name]
	return served && (h.gone || uid == h.machineSource.UID)
}

// isBareSuccessor reports whether a host that is gone has come back, and only its node has said so yet.
func isBareSuccessor(h *host) bool { return h.gone && h.node != nil && !h.node.Gone }

func mayBeUp(h *host) bool {
	return h.looksUp() || h.machine == nil && h.node != nil && !h.nodeLooksDown()
}

// isSurelyDown includes a host that a command has really taken down, whatever the reports still say.
func (o *sharing) isSurelyDown(b *events.BudgetSpec, h *host, others counts) bool {
	if !h.exists() {
		missed := slices.Contains(o.underBudget, o.placeOf(h)) && o.isSurelyMember(h) && b.Selector == nil && b.Per == "" && b.Deployment == ""
		return h.open == nil && !isBareSuccessor(h) && (b.Machines != nil || missed)
	}
	return o.isSurelyMember(h) && (!h.looksUp() || h.excluded || h.borrowed || h.doubted || h.isTaken(others))
}

func (o *sharing) isSurelyTaken(h *host, others counts) bool {
	lent := slices.ContainsFunc(o.requests, func(q *request) bool { return slices.Contains(q.working, h.name) })
	return h.exists() && o.isSurelyMember(h) && (lent && h.borrowed || h.isTaken(others) && h.open.working && !h.open.orphaned && h.open.Reason != events.Repair)
}

// overBudget names a limit that would not hold if these hosts, which serve, went down too.
func (o *sharing) overBudget(taking []*host, others counts, applies func(b *events.BudgetSpec, zone string) bool, groupsToo bool) string {
	for _, b := range o.budgets {
		goesDown := func(h *host) bool { return slices.Contains(taking, h) || o.isSurelyDown(b, h, others) }
		for _, zone := range []string{"x", "y", "z"} {
			in := func(match func(*host) bool) int {
				return count(o.hosts, func(h *host) bool { return o.covers(b, h) && (b.Per == "" || o.zones[h.name] == zone) && match(h) })
			}
			if !applies(b, zone) {
				continue
			}
			down, up := in(goesDown), in(func(h *host) bool { return !goesDown(h) && mayBeUp(h) })
			taken := in(func(h *host) bool { return slices.Contains(taking, h) || o.isSurelyTaken(h, others) })
			// Any host that has ever been could still count as a member, which can only raise a share.
			most := max(share(b.MaxDown, len(o.hosts), len(o.hosts), false), 1)
			switch {
			case down > most:
				return fmt.Sprintf("%s would have %d down, and allows %d", b.Name, down, most)
			case taken > share(b.MaxTaken, 0, taken, false):
				return fmt.Sprintf("%s would have %d taken", b.Name, taken)
			case up < share(b.MinUp, 0, 0, true), b.Quorum && up <= down:
				return fmt.Sprintf("%s would have %d up and %d down", b.Name, up, down)
			}
		}
		zones := map[string]bool{}
		for _, h := range o.hosts {
			if o.covers(b, h) && goesDown(h) {
				zones[o.zones[h.name]] = true
			}
		}
		if groupsToo && applies(b, "") && len(zones) > share(b.MaxGroupsDown, 0, len(zones), false) {
			return fmt.Sprintf("%s would have %d zones down", b.Name, len(zones))
		}
	}
	return ""
}

// touching returns whether some of the hosts are in a budget, and in one zone of it unless that is "".
func (o *sharing) touching(hosts []*host) func(*events.BudgetSpec, string) bool {
	return func(b *events.BudgetSpec, zone string) bool {
		return slices.ContainsFunc(hosts, func(h *host) bool {
			return o.covers(b, h) && (b.Per == "" || zone == "" || o.zones[h.name] == zone)
		})
	}
}

func (o *sharing) breaches(c *command, others counts, issuing bool) (all []string) {
	h := c.host
	if h.borrowed {
		all = append(all, "loan: the host is borrowed")
	}
	if c.Kind == events.DeleteMachine && o.isSurelyMember(h) && h.exists() && !h.machine.Deleting {
		for _, b := range o.budgets {
			same := func(other *host) bool {
				return o.covers(b, other) && (b.Per == "" || o.zones[other.name] == o.zones[h.name])
			}
			down := count(o.hosts, func(other *host) bool { return same(other) && o.isSurelyDown(b, other, others) })
			if up := count(o.hosts, func(other *host) bool { return same(other) && mayBeUp(other) }); b.Quorum && o.covers(b, h) && up <= down {
				all = append(all, fmt.Sprintf("lost quorum: %s has %d up and %d down", b.Name, up, down))
			}
		}
	}
	if o.surelyServes(h) && o.isSurelyMember(h) {
		taking := []*host{h}
		if over := o.overBudget(taking, others, o.touching(taking), true); over != "" {
			all = append(all, "budget: "+over)
		}
		if issuing && !c.isExempt() {
			taker := cmp.Or(find(o.rollouts, func(w *waiter) bool { return w.name == c.spec.name }), &waiter{name: c.spec.name, came: o.arrivals + 1})
			taker.priority = c.spec.strategy.Priority
			o.judgeOrder(taker, taking)
		}
	}
	if issuing && len(o.budgets) > 0 {
		o.underBudget = append(o.underBudget, c)
	}
	if issuing && c.Reason != events.Repair {
		o.leaveLine(c.spec.name)
	}
	return all
}

func anyCommand(c *command) bool { return c != nil }

func (o *sharing) serving(names []string) (hosts []*host) {
	for _, name := range names {
		if h := o.host(name); o.surelyServes(h) && o.isSurelyMember(h) && h.open == nil && !h.removed {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func (o *sharing) grant(q *request) {
	o.demand(!q.granted, "request: %s is granted twice", q.ID)
	o.demand(!o.frozen, "freeze: %s is granted", q.ID)
	o.demand(q.Until == 0 || q.Until > o.wall, "request: %s is granted after its time", q.ID)
	taking := o.serving(q.Machines)
	over := o.overBudget(taking, anyCommand, o.touching(taking), true)
	o.demand(over == "", "budget: %s: %s is granted", over, q.ID)
	over = o.overOwners(taking, taking)
	o.demand(over == "", "loan limit: %s: %s is granted", over, q.ID)
	o.judgeOrder(&waiter{q.ID, q.Priority, q.came, q.Machines}, taking)
	for _, name := range q.Machines {
		h := o.host(name)
		o.demand((h.exists() || isBareSuccessor(h)) && h.hold == nil && h.open == nil && !h.borrowed, "loan: %s is not free, and %s is granted", name, q.ID)
		if h.borrowed, h.justLent = true, true; slices.Contains(taking, h) {
			q.working = append(q.working, name)
		}
	}
	q.granted, q.inLine, q.wait = true, false, nil
}

// overOwners names a floor, the pool or the cap that would not hold for a borrower, of those that the first hosts are under.
func (o *sharing) overOwners(first, taking []*host) string {
	out := func(h *host) bool {
		return slices.Contains(taking, h) || !h.looksUp() || h.excluded || h.borrowed || h.doubted || h.isTaken(anyCommand)
	}
	for _, h := range first {
		if s := o.spec(h.deployment); s != nil {
			left := count(o.hosts, func(other *host) bool { return other.deployment == s.name && !out(other) })
			if spare := max(share(s.strategy.MaxUnavailable, o.members(s), 0, false), 1); left < o.members(s)-spare {
				return fmt.Sprintf("%d of %s would serve", left, s.name)
			}
		}
		slots := count(o.hosts, func(other *host) bool {
			return other.inPool() && !other.excluded && (slices.Contains(taking, other) || other.nodeLooksDown() || other.borrowed || other.doubted || other.isTaken(anyCommand))
		})
		if h.inPool() && slots > max(share(o.pool().strategy.MaxUnavailable, o.poolSize()+len(o.requests), 1, false), 1) {
			return fmt.Sprintf("%d of the pool would be out", slots)
		}
	}
	return ""
}

// judgeOrder is the rule against starvation. If anyone is in line ahead of a taker,
// the first of them all is first for each of its limits. Those that it shares with
// the taker must then have room for both.
func (o *sharing) judgeOrder(taker *waiter, taking []*host) {
	line := slices.Clone(o.rollouts)
	for _, w := range line {
		w.priority = o.spec(w.name).strategy.Priority
	}
	for _, q := range o.requests {
		if q.inLine {
			line = append(line, &waiter{q.ID, q.Priority, q.came, q.Machines})
		}
	}
	if len(line) == 0 || len(taking) == 0 {
		return
	}
	first := slices.MinFunc(line, (*waiter).compare)
	if first.name == taker.name || first.compare(taker) > 0 {
		return
	}
	wanted := o.serving(first.machines)
	o.demand(!slices.ContainsFunc(taking, func(h *host) bool { return slices.Contains(wanted, h) }), "starvation: %s takes a host that %s is in line for", taker.name, first.name)
	both, mine, theirs := slices.Concat(taking, wanted), o.touching(taking), o.touching(wanted)
	// Rollouts of one priority each finish the zone that they have begun.
	level := o.spec(first.name) != nil && o.spec(taker.name) != nil && first.priority == taker.priority
	over := o.overBudget(both, anyCommand, func(b *events.BudgetSpec, zone string) bool { return mine(b, zone) && theirs(b, zone) }, !level)
	for _, h := range taking {
		shares := func(other *host) bool { return other.deployment == h.deployment && other.inPool() == h.inPool() }
		if slices.ContainsFunc(wanted, shares) {
			over = cmp.Or(over, o.overOwners([]*host{h}, both))
		}
	}
	o.demand(over == "", "starvation: %s passes %s, although with both %s", taker.name, first.name, over)
}

// mustPermit reports whether a budget has nothing that could keep it from allowing a take.
func (o *sharing) mustPermit(b *events.BudgetSpec) bool {
	groups := map[string]int{}
	for _, h := range o.hosts {
		missed := !h.exists() && (b.Machines != nil || o.spec(h.deployment) != nil && o.spec(h.deployment).wait != nil)
		if covered := o.covers(b, h) || b.Deployment == "pool"; covered && (missed || h.exists() && (!o.looksFlawless(h) || h.open != nil)) {
			return false
		}
		if h.exists() && o.covers(b, h) {
			groups[map[bool]string{true: o.zones[h.name]}[b.Per != ""]]++
		}
	}
	for _, members := range groups {
		if b.Quorum && members < 3 || b.MinUp != "" && members < 2 {
			return false
		}
	}
	return len(b.Machines) <= count(o.hosts, func(h *host) bool { return h.exists() && o.covers(b, h) })
}

// review checks who is said to be in line, where there can be no doubt.
func (o *sharing) review(r *events.Record) {
	for _, h := range o.hosts {
		if o.looksFlawless(h) && h.open == nil && (h.deployment == "" || h.wasReady) && !r.Backlog {
			o.served[h.name] = h.machineSource.UID
		} else if !h.exists() && h.deployment == "" && o.placeOf(h) == nil {
			delete(o.served, h.name)
		}
	}
	if r.Backlog {
		return
	}
	calm := !o.frozen && o.inventoryBegan == 0 && !slices.ContainsFunc(o.specs, func(s *spec) bool { return s.control != events.Control{} }) &&
		!slices.ContainsFunc(o.budgets, func(b *events.BudgetSpec) bool { return b.Quorum || b.MinUp != "" || b.Machines != nil }) &&
		!slices.ContainsFunc(o.hosts, func(h *host) bool { return !o.isWellOrTaken(h) }) &&
		!slices.ContainsFunc(o.specs, func(s *spec) bool {
			return !s.pool && count(o.hosts, func(h *host) bool { return h.deployment == s.name }) != s.replicas
		})
	for _, q := range o.requests {
		o.demand(q.granted || q.wait != nil, "silence: %s waits and gives no reason", q.ID)
		held := slices.ContainsFunc(q.Machines, func(name string) bool { return o.host(name).hold != nil })
		o.demand(!q.inLine || !held && !o.frozen, "blocking: %s keeps room from others, although it is held or frozen", q.ID)
		// A hold outlasts a new uid, of which the rest of this checker makes nothing.
		o.demand(q.granted || q.inLine || q.wait == nil || q.wait.Code == events.Held || !calm || len(q.Machines) > 1, "starvation: %s is not in line, although only takes are in its way", q.ID)
	}
}

func (o *sharing) isWellOrTaken(h *host) bool {
	if h.open != nil {
		return h.open.Kind == events.UpdateMachine && h.open.working && !h.excluded && !h.open.overdue && !h.troubled && !h.open.orphaned && h.exists() && !h.removed && h.node != nil && !h.node.Gone
	}
	lent := slices.ContainsFunc(o.requests, func(q *request) bool { return slices.Contains(q.working, h.name) })
	return !h.leaving() && !h.excluded && (o.looksFlawless(h) && !h.looksSick() || lent && !h.troubled && h.node != nil && !h.node.Gone)
}
