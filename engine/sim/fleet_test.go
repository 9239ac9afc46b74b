package sim_test

import (
	"cmp"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// A fleet is the truth that the engine sees only through a bad network.
type fleet struct {
	boxes []*box
	// hostile is how often things go wrong: one time in so many, or never if 0.
	hostile int
	version int64
	heard   map[string]bool
	// claiming commands have been reported as started, and wait for the engine's answer.
	claiming []*events.Command
}

// A box is a real machine. One with no deployment is a bare node.
type box struct {
	name, deployment, set, zone string
	template                    events.Template
	created                     events.Time
	marks                       events.Marks
	// command is the one at work on it.
	command                        string
	booted, updating, deleting     bool
	gone, nodeless                 bool
	status                         events.Status
	pool, running, desired, reason string
	state                          events.NodeState
	cordoned                       bool
}

// isBad tells the templates and configs that never work.
func isBad(version string) bool { return strings.HasPrefix(version, "bad") }

func (r *run) mishap() bool { return r.hostile > 0 && r.oneIn(r.hostile) }

// send publishes an event, perhaps late, out of order or twice.
func (r *run) send(e events.Event) {
	if r.mishap() {
		r.within(10*events.Minute, func() { r.publish(e) })
		if r.oneIn(2) {
			return
		}
	}
	r.publish(e)
}

func (r *run) meta(b *box) events.Meta {
	r.version++
	return events.Meta{Source: "fleet", UID: "uid-" + b.name, Version: r.version}
}

func (r *run) machineReport(b *box) *events.Machine {
	return &events.Machine{
		Meta: r.meta(b), Name: b.name, Deployment: b.deployment, Set: b.set, Zone: b.zone, Created: b.created, Marks: new(b.marks),
		Ready: b.booted && !b.updating && !isBad(b.template["version"]), Updating: b.updating, Deleting: b.deleting, Gone: b.gone,
	}
}

func (r *run) showMachine(b *box) {
	if b.deployment != "" {
		r.send(r.machineReport(b))
	}
}

func (r *run) showNode(b *box) {
	if !b.booted || b.gone {
		return
	}
	status := b.status
	if isBad(b.template["version"]) {
		status = events.False
	}
	r.send(&events.Node{
		Meta: r.meta(b), Name: b.name, Pool: b.pool, Zone: b.zone, Created: b.created, Cordoned: b.cordoned, Message: b.reason,
		Conditions: []events.Condition{{Type: "Ready", Status: status}}, Running: b.running, Desired: b.desired, State: b.state,
		Gone: b.nodeless,
	})
}

func (r *run) addBox(name, deployment, set string, template events.Template) *box {
	b := &box{name: name, deployment: deployment, set: set, template: template, zone: pick(r, "x", "y", "z"), created: r.wall(), status: events.True}
	if r.pool != nil && (deployment == "" || deployment == r.pooled) {
		b.pool, b.running = r.pool.Name, firstConfig
	}
	r.boxes = append(r.boxes, b)
	return b
}

func (r *run) findBox(name string) *box {
	if i := slices.IndexFunc(r.boxes, func(b *box) bool { return b.name == name }); i >= 0 {
		return r.boxes[i]
	}
	return nil
}

func (r *run) destroy(b *box) {
	b.gone, b.command = true, ""
	r.boxes = slices.DeleteFunc(r.boxes, func(other *box) bool { return other == b })
}

// deliver hands a command to a worker, perhaps late or twice.
func (r *run) deliver(c *events.Command) {
	if c.Machine == "" || c.Kind == events.WithdrawCommand {
		return // a worker learns of a withdrawal when it claims
	}
	arrive := func() {
		if !r.heard[c.ID] {
			r.heard[c.ID] = true
			r.claim(c)
		}
	}
	if !r.mishap() {
		arrive()
		return
	}
	r.within(20*events.Minute, arrive)
	r.within(20*events.Minute, arrive)
}

func (r *run) claim(c *events.Command) {
	r.within(0, func() {
		r.publish(&events.Result{Command: c.ID, Outcome: events.Started})
		r.claiming = append(r.claiming, c)
	})
}

func (r *run) hearClaims() {
	claiming := r.claiming
	r.claiming = nil
	for _, c := range claiming {
		switch r.state.Claim(c.ID) {
		case events.ClaimGranted:
			r.within(r.pace(), func() { r.execute(c) })
		case events.ClaimWithdrawn:
			r.answer(c, events.Withdrawn)
		case events.ClaimFrozen:
			r.within(events.Hour, func() { r.claim(c) })
		}
	}
}

func (r *run) answer(c *events.Command, outcome events.Outcome) {
	r.send(&events.Result{Command: c.ID, Outcome: outcome})
}

// pace is the longest that one piece of work may take.
func (r *run) pace() events.Duration {
	switch {
	case r.hostile == 0:
		return 0
	case r.mishap():
		return 45 * events.Minute
	}
	return 3 * events.Minute
}

func (r *run) execute(c *events.Command) {
	outcome := events.Done
	if r.mishap() {
		outcome = pick(r, events.FailedNoEffect, events.FailedNoEffect, events.Failed, events.Failed, events.OutcomeUnknown, "")
	}
	b := r.findBox(c.Machine)
	switch {
	case outcome == "": // the worker died
	case c.Kind == events.UpdateMachine && c.Pool == "" && r.checker.ordered(c.ID) == nil:
		// Whoever abandons an update stops its worker, or it could undo a later one unseen.
	case outcome == events.FailedNoEffect, outcome == events.OutcomeUnknown && r.oneIn(2):
		r.answer(c, outcome)
	case c.Kind == events.CreateMachine:
		must(b == nil, "%s is created twice", c.Machine)
		r.create(c, outcome)
	case b == nil || b.deleting && c.Kind != events.DeleteMachine:
		r.answer(c, events.Done)
		if b == nil {
			r.showMachine(&box{name: c.Machine, deployment: c.Deployment, gone: true})
		}
	case c.Kind == events.DeleteMachine && outcome == events.Failed:
		r.answer(c, outcome)
	case c.Kind == events.DeleteMachine:
		r.answer(c, outcome)
		r.delete(b)
	case c.Kind == events.RepairMachine:
		r.repair(c, b, outcome)
	case c.Pool != "":
		r.updateNode(c, b, outcome)
	default:
		r.update(c, b, outcome)
	}
}

// later finishes a command's work, unless another has taken the machine meanwhile.
func (r *run) later(c *events.Command, b *box, do func()) {
	b.command = c.ID
	r.within(r.pace(), func() {
		if b.command == c.ID {
			b.command = ""
			do()
		}
	})
}

func (r *run) create(c *events.Command, outcome events.Outcome) {
	r.answer(c, outcome)
	if outcome == events.Failed && r.oneIn(2) {
		return
	}
	b := r.addBox(c.Machine, c.Deployment, c.Set, c.Template)
	r.showMachine(b)
	if outcome != events.Failed {
		r.later(c, b, func() {
			b.booted = true
			r.showNode(b)
			r.showMachine(b)
		})
	}
}

func (r *run) delete(b *box) {
	b.deleting, b.command = true, ""
	if r.hostile > 0 {
		r.showMachine(b)
	}
	r.within(r.pace(), func() {
		r.destroy(b)
		r.showMachine(b)
	})
}

func (r *run) update(c *events.Command, b *box, outcome events.Outcome) {
	b.updating = true
	r.showMachine(b)
	r.later(c, b, func() {
		r.answer(c, outcome)
		b.updating = false
		if outcome != events.Failed {
			b.set, b.template = c.Set, c.Template
		}
		r.showNode(b)
		r.showMachine(b)
	})
}

func (r *run) updateNode(c *events.Command, b *box, outcome events.Outcome) {
	b.desired, b.state, b.cordoned, b.reason = c.Target, events.NodeWorking, true, ""
	r.showNode(b)
	r.later(c, b, func() {
		r.answer(c, outcome)
		if outcome == events.Failed || isBad(c.Target) {
			b.state, b.cordoned, b.reason = events.NodeDegraded, r.oneIn(2), "failed at "+c.ID
		} else {
			b.finishConfig()
		}
		r.showNode(b)
	})
}

func (b *box) finishConfig() {
	b.running, b.state, b.cordoned, b.reason = cmp.Or(b.desired, b.running), events.NodeDone, false, ""
}

func (r *run) repair(c *events.Command, b *box, outcome events.Outcome) {
	r.later(c, b, func() {
		r.answer(c, outcome)
		if b.updating = false; outcome != events.Failed {
			b.booted, b.status, b.marks.Repair = true, events.True, false
		}
		r.showNode(b)
		r.showMachine(b)
	})
}
