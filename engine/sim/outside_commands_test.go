package sim_test

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A command is the story of one that needs a worker.
type command struct {
	*events.Command
	host *host
	spec *spec // nil for the repair of a bare node outside any pool
	// working means that it takes a host that served. Slot and capped say whether
	// it then holds a place in the pool, and under the fleet's cap.
	working, slot, capped bool
	// outlived means that it was over when its host was reinstalled. Only the reports can tell whether that one serves.
	outlived bool
	// unanswered means that a worker claimed it while no engine led.
	unanswered      bool
	claimedInFreeze bool
	granted, begun  bool
	overdue         bool
	// orphaned means that its host was reported gone, or under a new uid, while it was open.
	orphaned bool
	// said is the last stored result other than Started, and outcome how it was settled.
	said, outcome events.Outcome
	// attempt is that of its spec when it was issued, and inPlace says that its host could not be replaced then.
	attempt int
	inPlace bool
}

func (c *command) String() string {
	return fmt.Sprintf("the %s of %s for %s", c.Kind, c.Machine, c.Reason)
}

func (c *command) aim() string { return cmp.Or(c.Target, c.Set) }

func (c *command) isTake() bool { return c.Kind != events.CreateMachine }

func (o *outside) command(id string) *command {
	if id == "" {
		return nil
	}
	return find(o.commands, func(c *command) bool { return c.ID == id })
}

func (o *outside) issue(issued *events.Command) {
	h := o.host(issued.Machine)
	c := &command{Command: issued, host: h, spec: o.spec(cmp.Or(issued.Pool, issued.Deployment))}
	o.demand(h.open == nil, "settlement: %v is issued while %v is open", c, h.open)
	if !c.isTake() {
		h.deployment = c.Deployment
	}
	c.working, c.capped = o.surelyServes(h), c.Reason == events.Rollout && o.maxDisrupted > 0
	if c.inPlace = o.spec(h.deployment).inPlace(); c.spec != nil {
		c.attempt = c.spec.attempt
	}
	o.judgeReason(c)
	// Budget is spent when a command is issued, so all that are open count.
	for _, breach := range o.breaches(c, func(*command) bool { return true }) {
		o.demand(false, "%s: %v is issued", breach, c)
	}
	if c.spec != nil && c.Kind != events.DeleteMachine && c.Kind != events.RepairMachine && c.aim() == c.spec.current {
		c.spec.joinedIn[h.name] = c.spec.stage
	}
	// What becomes of a host that its deployment has updated since says nothing of its pool's config.
	if pool := o.pool(); pool != nil && c.Kind == events.UpdateMachine && c.Pool == "" {
		delete(pool.joinedIn, h.name)
	}
	h.open, o.commands = c, append(o.commands, c)
}

// An answer is what a worker was told when it claimed.
type answer struct {
	id    string
	claim events.Claim
	// unattended means that the claim was stored while no engine led.
	unattended bool
}

// hearAnswers judges the answers that follow one record. Their order within it is
// not known, so those that must keep to the most limits are taken to be first.
func (o *outside) hearAnswers(answers []answer) {
	// Claims are answered before requests are granted.
	for _, h := range o.hosts {
		if h.justLent {
			h.borrowed = false
			defer func() { h.borrowed = true }()
		}
	}
	exemptions := func(a answer) int {
		c := o.command(a.id)
		return one(c.Pool != "") + 2*one(c.Reason != events.Rollout) + 2*one(c.isExempt())
	}
	for _, a := range slices.SortedStableFunc(slices.Values(answers), func(x, y answer) int { return exemptions(x) - exemptions(y) }) {
		c := o.command(a.id)
		o.demand((a.claim == events.ClaimSettled) == (c.outcome != ""), "answer: %s for %v, whose outcome is %q", a.claim, c, c.outcome)
		switch a.claim {
		case events.ClaimGranted:
			o.demand(!a.unattended || c.granted, "answer: %v is granted on a claim that was stored while no engine led", c)
			o.grant(c)
		case events.ClaimWithdrawn:
			o.demand(!c.granted, "answer: %v is withdrawn after it was granted", c)
		case events.ClaimFrozen:
			o.demand(a.unattended || c.granted || c.host.hold != nil || c.host.excluded || c.claimedInFreeze || o.frozenFor(c) || o.inventoryBegan != 0, "answer: %v is put off, and nothing is frozen", c)
		}
	}
}

func (o *outside) grant(c *command) {
	var breaches []string
	shown := c.Kind == events.UpdateMachine && c.spec.reportedSet(c.host) == c.aim() && !c.host.looksUp()
	shown = shown || c.Kind == events.DeleteMachine && c.host.machine != nil && c.host.machine.Deleting
	if shown || c.granted && (c.begun || !o.surelyServes(c.host)) {
		// Work that is under way is better finished than left.
		breaches = o.handsOff(c)
	} else {
		breaches = o.breaches(c, func(other *command) bool { return other.granted })
	}
	for _, breach := range breaches {
		if c.unanswered {
			o.demand(false, "claim: %s: %v is granted after a claim that no engine answered", breach, c)
		} else {
			o.demand(false, "grant: %s: %v is granted", breach, c)
		}
	}
	if c.granted {
		return
	}
	c.granted = true
	if c.Kind == events.UpdateMachine {
		c.host.lastUpdate = c
	}
	if c.isTake() && c.Kind != events.RepairMachine {
		c.working = c.working && o.surelyServes(c.host)
		c.slot = c.host.inPool()
		o.takes = append(o.takes, c)
	}
}

func (o *outside) readResult(e *events.Result) {
	c := o.command(e.Command)
	if e.Outcome == events.Started {
		c.claimedInFreeze = o.frozenFor(c) || o.inventoryBegan != 0
	} else if c.outcome == "" && e.Outcome != "Checkpoint" && e.Outcome != "Progress" {
		c.said = e.Outcome
	}
}

func (o *outside) settle(d *events.Decision) {
	c := o.command(d.Command)
	o.demand(c.outcome == "", "settlement: %v ends as %s after it ended as %s", c, d.Outcome, c.outcome)
	h := c.host
	if c.outcome = d.Outcome; h.open == c {
		h.open = nil
	}
	if c.outcome == events.Failed || c.outcome == events.Abandoned || c.outcome == events.Superseded {
		h.troubled = true
	}
	if c.Kind == events.RepairMachine && c.begun && c.said == events.Done && c.outcome != events.Abandoned {
		h.reboots++
	}
	failed := c.outcome == events.Failed && (c.Kind == events.CreateMachine || c.Kind == events.UpdateMachine)
	if failed || c.outcome == events.Abandoned && c.Kind == events.UpdateMachine {
		c.spec.countFailure(h, c.aim())
	}
	// Whatever the engine concludes, a host that a worker has taken down stays down.
	if !c.begun || o.isOver(c) {
		o.endTake(c)
	}
}

// isOver reports whether an update has really been carried out, and reported so. If its
// host is down all the same, then for a fault of its own that the engine has yet to hear of.
func (o *outside) isOver(c *command) bool {
	b := o.world.findBox(c.Machine)
	if b == nil || c.Kind != events.UpdateMachine || b.updating || b.state == events.NodeWorking {
		return false
	}
	return c.host.looksUp() && c.spec.reportedSet(c.host) == c.aim() && (b.set == c.aim() || b.running == c.aim())
}

// abandon is an operator's word that the place of a command is free.
func (o *outside) abandon(c *command) {
	if c.outcome != "" && !slices.Contains(o.takes, c) {
		o.freePlaces(c.host.deployment, 1) // we took a replacement to have freed this place, and the engine another
	}
	// A rescue works in the place that an earlier take of its host holds.
	o.takes = slices.DeleteFunc(o.takes, func(t *command) bool { return t == c || t.host == c.host && c.Reason == events.Rescue })
}

func (o *outside) endTake(c *command) {
	o.takes = slices.DeleteFunc(o.takes, func(other *command) bool { return other == c })
}

// seeWork notes that a worker has really laid hands on a host.
func (o *outside) seeWork(id string) { o.command(id).begun = true }

// seeBox notes a change in a real host, whether or not anybody will report it.
func (o *outside) seeBox(b *box) {
	if b.serves() {
		o.takes = slices.DeleteFunc(o.takes, func(c *command) bool { return c.Machine == b.name && c.begun })
	}
}

// freePlaces ends takes whose hosts are gone: one for each replacement that has
// just become ready, and then all that the deployment needs no replacement for.
func (o *outside) freePlaces(deployment string, replacements int) {
	if deployment == "" || o.spec(deployment).inPlace() {
		return
	}
	lost := func(c *command) bool { return c.host.deployment == deployment && (c.orphaned || c.host.gone) }
	missing := o.spec(deployment).replicas - count(o.hosts, func(h *host) bool { return h.deployment == deployment && h.wasReady })
	// A replacement restores what the take of a working host cost, before it makes up for a dead one.
	next := func() *command {
		return cmp.Or(find(o.takes, func(c *command) bool { return lost(c) && c.working }), find(o.takes, lost))
	}
	for c := next(); c != nil && (replacements > 0 || count(o.takes, lost) > missing); c = next() {
		o.endTake(c)
		replacements--
	}
}
