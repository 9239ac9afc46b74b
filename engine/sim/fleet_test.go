package sim_test

import (
	"cmp"
	"fmt"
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
	// misreported means that the engine may never learn the truth without a full report.
	misreported bool
}

// A box is a real machine. One with no deployment is a bare node.
type box struct {
	name, deployment, set, zone string
	rack                        string
	template                    events.Template
	created                     events.Time
	marks                       events.Marks
	// life counts the times it was installed afresh, each under a new uid.
	life int
	// command is the one at work on it.
	command                    string
	booted, updating, deleting bool
	gone, nodeless, labelled   bool
	// dead outlasts every repair, until the storm is over.
	dead                           bool
	status                         events.Status
	pool, running, desired, reason string
	state                          events.NodeState
	cordoned                       bool
}

// isBad tells the templates and configs that never work.
func isBad(version string) bool { return strings.HasPrefix(version, "bad") }

func (b *box) nodeStatus() events.Status {
	if b.dead || isBad(b.template["version"]) {
		return events.False
	}
	return b.status
}

func (b *box) serves() bool {
	return b.booted && !b.gone && !b.nodeless && !b.updating && !b.deleting && b.state != events.NodeWorking && b.nodeStatus() == events.True
}

func (b *box) labels() map[string]string {
	if b.rack == "" {
		return nil
	}
	return map[string]string{"rack": b.rack}
}

func (b *box) finishConfig() {
	b.running, b.state, b.cordoned, b.reason = cmp.Or(b.desired, b.running), events.NodeDone, false, ""
}

func (f *fleet) findBox(name string) *box {
	return find(f.boxes, func(b *box) bool { return b.name == name })
}

func (r *run) mishap() bool { return r.hostile > 0 && r.oneIn(r.hostile) }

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

// send publishes an event, perhaps late, out of order or twice.
func (r *run) send(e events.Event) {
	if r.mishap() {
		r.within(10*events.Minute, func() {
			if !r.passesForSuccessor(e) {
				r.publish(e)
			}
		})
		if r.oneIn(2) {
			return
		}
	}
	r.publish(e)
}

// passesForSuccessor picks out a limit of tombstones. If a machine goes before its
// node was ever reported, only the time tells a late report on that node from one
// on its successor, and a clock that has stepped back gets that wrong.
func (r *run) passesForSuccessor(e events.Event) bool {
	node, ok := e.(*events.Node)
	return ok && r.steppedBack && r.findBox(node.Name) == nil && r.outside.host(node.Name).nodeSource.UID != node.UID
}

func (r *run) meta(b *box) events.Meta {
	r.version++
	return events.Meta{Source: "fleet", UID: fmt.Sprint(b.name, "/", b.life), Version: r.version}
}

func (r *run) machineReport(b *box) *events.Machine {
	// A report need not repeat the labels.
	labels := b.labels()
	if labels != nil && b.labelled && r.oneIn(2) {
		labels = nil
	}
	b.labelled = true
	return &events.Machine{
		Meta: r.meta(b), Labels: labels, Name: b.name, Deployment: b.deployment, Set: b.set, Zone: b.zone, Created: b.created, Marks: new(b.marks),
		Ready: b.booted && !b.updating && !isBad(b.template["version"]), Updating: b.updating, Deleting: b.deleting, Gone: b.gone,
	}
}

func (r *run) nodeReport(b *box) *events.Node {
	return &events.Node{
		Meta: r.meta(b), Name: b.name, Pool: b.pool, Zone: b.zone, Created: b.created, Cordoned: b.cordoned, Message: b.reason,
		Conditions: []events.Condition{{Type: "Ready", Status: b.nodeStatus()}}, Running: b.running, Desired: b.desired, State: b.state,
		Gone: b.nodeless || b.gone, Labels: b.labels(),
	}
}

func (r *run) showMachine(b *box) {
	r.outside.seeBox(b)
	if b.deployment != "" {
		r.send(r.machineReport(b))
	}
}

func (r *run) showNode(b *box) {
	r.outside.seeBox(b)
	if b.booted && !b.gone {
		r.send(r.nodeReport(b))
	}
}

func (r *run) addBox(name, deployment, set string, template events.Template) *box {
	b := &box{name: name, deployment: deployment, set: set, template: template, zone: pick(r, "x", "y", "z"), created: r.trueTime(), status: events.True}
	if r.pool != nil && (deployment == "" || deployment == r.pooled) {
		b.pool, b.running = r.pool.Name, firstConfig
	}
	if r.crew != nil {
		b.rack = r.crew.rack()
	}
	r.boxes = append(r.boxes, b)
	return b
}

func (r *run) destroy(b *box) {
	b.gone, b.command = true, ""
	r.boxes = slices.DeleteFunc(r.boxes, func(other *box) bool { return other == b })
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

// vanish has a host go without warning. It may come back, under a new uid.
func (r *run) vanish(b *box) {
	if b.gone || b.deleting {
		return
	}
	r.destroy(b)
	if b.deployment == "" || b.booted && r.oneIn(2) {
		r.send(r.nodeReport(b))
	}
	r.showMachine(b)
	if r.oneIn(3) {
		r.within(events.Hour, func() { r.reinstall(b) })
	}
}

// loseNode takes a host's node away and leaves its machine, if it has one.
func (r *run) loseNode(b *box) {
	if b.deployment == "" {
		r.vanish(b)
		return
	}
	b.nodeless = true
	r.showNode(b)
	if r.oneIn(2) {
		r.within(events.Hour, func() {
			b.nodeless = false
			r.showNode(b)
		})
	}
}

// reinstall brings a host up afresh under its old name. Work on it is cut short.
func (r *run) reinstall(old *box) {
	if old.deleting {
		return
	}
	r.destroy(old)
	b := &box{
		name: old.name, deployment: old.deployment, set: old.set, zone: old.zone, template: old.template, created: r.trueTime(),
		life: old.life + 1, booted: true, dead: old.dead, status: events.True, pool: old.pool, running: old.running, rack: old.rack, labelled: true,
	}
	r.boxes = append(r.boxes, b)
	r.showMachine(b)
	r.showNode(b)
}
