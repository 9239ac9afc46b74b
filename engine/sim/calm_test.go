package sim_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// converge ends the faults and opens the gates. The fleet must then reach its
// specs with no more help than its waits ask of an operator.
func (r *run) converge() {
	r.hostile = 0
	r.calm()
	deadline := r.now.Add(200 * 24 * events.Hour)
	for {
		if len(r.agenda)+len(r.inbox) == 0 && !r.askAgain() && !r.tend() && r.shortfall() == "" {
			return
		}
		if !r.advance() || r.now > deadline {
			must(false, "no convergence: %s", r.shortfall())
		}
	}
}

// calm asks for templates that work: new ones, or the first again.
func (r *run) calm() {
	for _, d := range r.deployments {
		if isBad(d.Template["version"]) {
			d.Template = events.Template{"version": pick(r, "v0", r.fresh("v")), "image": d.Template["image"]}
		}
		if d.Replicas = nil; r.outside.spec(d.Name).replicas == 0 && r.oneIn(2) {
			d.Replicas = new(1 + r.IntN(4))
		}
		r.publish(new(*d))
	}
	if r.pool != nil && isBad(r.pool.Target) {
		r.pool.Target = pick(r, firstConfig, r.fresh("c"))
		r.publish(new(*r.pool))
	}
}

// tend does one round of what is an operator's to do, and reports whether there was any.
// The operator goes by what the engine has announced, of which the outside checker keeps notes.
func (r *run) tend() bool {
	for _, b := range r.boxes {
		r.heal(b)
	}
	if r.misreported || r.outside.inventoryBegan != 0 {
		r.misreported = false
		r.reportEverything()
	}
	if len(r.inbox) > 0 {
		return true
	}
	for _, c := range r.outside.commands {
		// No worker is busy, so only a command that one still asks to run will ever be answered.
		asked := slices.ContainsFunc(r.putOff, func(j *job) bool { return j.ID == c.ID })
		if c.outcome == "" && c.overdue && !asked && r.firstTime("abandon "+c.ID) {
			r.publish(&events.Abandon{ID: c.ID})
		}
	}
	for _, s := range r.outside.specs {
		if s.wait != nil && len(r.inbox) == 0 {
			r.answerWait(s)
		}
	}
	if r.crew != nil && len(r.agenda)+len(r.inbox) == 0 {
		r.crew.tend()
	}
	if r.rivals != nil && len(r.agenda)+len(r.inbox) == 0 {
		r.rivals.tend()
	}
	return len(r.agenda)+len(r.inbox) > 0
}

// firstTime keeps the operator from repeating what has not helped.
func (r *run) firstTime(deed string) bool {
	if slices.Contains(r.deeds, deed) {
		return false
	}
	r.deeds = append(r.deeds, deed)
	return true
}

func (r *run) heal(b *box) {
	stuck := b.state == events.NodeDegraded || b.state == events.NodeWorking
	if stuck && isBad(b.desired) {
		// Only a rescue can help it, once its agent has given up.
		stuck, b.state = b.state == events.NodeWorking, events.NodeDegraded
	} else if stuck = stuck || b.cordoned; stuck {
		b.finishConfig()
	}
	if stuck || !b.booted || b.updating || b.nodeless || b.dead || b.marks.Repair {
		b.booted, b.updating, b.nodeless, b.dead, b.marks.Repair = true, false, false, false, false
		r.showNode(b)
		r.showMachine(b)
	}
}

// reportEverything is the watcher of the fleet listing it afresh.
func (r *run) reportEverything() {
	r.takeInventory()
	for _, b := range r.boxes {
		r.showNode(b)
	}
	for _, h := range r.outside.hosts {
		if h.exists() && h.machine == nil && r.findBox(h.name) == nil {
			r.version++
			gone := *h.node
			gone.Meta, gone.Gone = events.Meta{Source: "fleet", UID: h.nodeSource.UID, Version: r.version}, true
			setCommand(&gone, "")
			r.publish(&gone)
		}
	}
}

func (r *run) answerWait(s *spec) {
	if r.crew != nil && r.crew.answerWait(s) {
		return
	}
	switch s.wait.Code {
	case events.Soaking:
		return // it asks only for time, and a machine deleted meanwhile comes back on the last good set
	case events.FleetCap:
		// A deployment that waits for this one cannot make up for the places that it holds.
		for _, take := range r.outside.takes {
			if owner := take.spec; owner.wait != nil && owner.wait.Code == events.AwaitingOther && take.outcome != "" && r.firstTime("free "+take.ID) {
				r.publish(&events.Abandon{ID: take.ID})
			}
		}
	case events.AwaitingPromote:
		r.publish(&events.Promote{Deployment: s.name, Stage: s.wait.Stage})
		return
	case events.Paused, events.TooManyFailures, events.DeadlinePassed, events.RolledBack, "RollbackAsked": // release 1 lacks that name, and this runs on it too
		r.publish(&events.Resume{Deployment: s.name})
		if s.wait.Code != events.DeadlinePassed {
			return
		}
	}
	if slices.ContainsFunc(s.wait.Holders, func(h events.Holder) bool { return h.Phase == events.PhaseWarming }) {
		return // time will tell
	}
	for _, holder := range s.wait.Holders {
		r.answerHolder(s, holder)
	}
}

func (r *run) answerHolder(s *spec, holder events.Holder) {
	b, h := r.findBox(holder.Machine), r.outside.host(holder.Machine)
	failed, onDelete := holder.Phase == events.PhaseFailed, s.strategy.Type == events.OnDelete
	switch {
	case holder.Phase == "Gone" && h.borrowed: // the loan has to end first
	case holder.Phase == "Gone":
		if id := cmp.Or(holder.Command, holder.Machine); r.firstTime(fmt.Sprint("free ", id, holder.Since)) {
			r.publish(&events.Abandon{ID: id})
		}
	case slices.Contains([]events.Code{events.AtFloor, events.AwaitingOther, events.FleetCap, "OverBudget", "GroupsDown", "NeverReplaced"}, deferralOf(holder)):
		// The machine may be the very one that the floor lacks, or hold the place under
		// the cap that another rollout needs. So this may never pass by itself.
		if r.outside.command(holder.Command).overdue && r.firstTime("abandon "+holder.Command) {
			r.publish(&events.Abandon{ID: holder.Command})
		}
	case b == nil || h.open != nil || h.removed:
	case failed && b.pool != "" && (s.pool || b.running != r.outside.pool().current):
		// Someone logs in and applies the config by hand.
		if target := r.outside.pool().current; !isBad(target) && r.firstTime(fmt.Sprint("apply ", target, b.name, holder.Since)) {
			b.desired = target
			b.finishConfig()
			r.showNode(b)
		}
	case s.pool:
	case s.inPlace():
		r.crew.answerHolder(s, holder, b)
	case holder.Set != s.current && (s.wait.Code == events.AwaitingDeletion || onDelete && failed),
		onDelete && isBad(b.template["version"]),
		failed && holder.Set == s.current:
		r.delete(b)
	}
}

// shortfall says how the real machines differ from the specs, if they do.
func (r *run) shortfall() string {
	for _, s := range r.outside.specs {
		if s.wait != nil {
			return fmt.Sprintf("%s waits: %s", s.name, value(events.JSON.Marshal(s.wait)))
		}
		for _, b := range r.boxes {
			if s.pool && b.pool != "" && b.running != s.target || b.deployment == s.name && !maps.Equal(b.template, s.template) {
				return fmt.Sprintf("%s is done with %s, which is %+v", s.name, b.name, *b)
			}
		}
		if n := count(r.boxes, func(b *box) bool { return b.deployment == s.name }); n != s.replicas && (!s.inPlace() || n != r.outside.members(s)) {
			return fmt.Sprintf("%s is done with %d machines for %d replicas", s.name, n, s.replicas)
		}
		if _, timer := r.engine.Due(r.wall(), r.engineTime()); timer && s.rolloutAfter > r.wall() {
			return s.name + " has a rollout to come"
		}
	}
	if c := find(r.outside.commands, func(c *command) bool { return c.outcome == "" }); c != nil {
		return fmt.Sprintf("%v is never settled", c)
	}
	if r.crew != nil && r.crew.shortfall() != "" {
		return r.crew.shortfall()
	}
	if r.rivals != nil {
		return r.rivals.shortfall()
	}
	return ""
}

// expectSilence lets the last back-offs run out. Nothing else may be decided, and no timer may stay.
func (r *run) expectSilence() {
	r.onRecord = func(record *events.Record) {
		for _, d := range record.Decisions {
			must(slices.Contains([]events.DecisionKind{events.Retry, events.Forget}, d.Kind) || d.Kind == events.Alarm && d.Command == "", "%s after the fleet had converged", d.Kind)
		}
	}
	for timers := 0; r.advance(); timers++ {
		must(timers < 20, "timers still fire after the fleet has converged")
	}
	r.now = r.now.Add(72 * events.Hour)
	r.step(0, false)
}
