package sim_test

import (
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
		if len(r.agenda)+len(r.inbox) == 0 && !r.tend() && r.shortfall() == "" {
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
		d.Replicas = nil
		r.publish(new(*d))
	}
	if r.pool != nil && isBad(r.pool.Target) {
		r.pool.Target = pick(r, firstConfig, r.fresh("c"))
		r.publish(new(*r.pool))
	}
}

// tend does one round of what is an operator's to do, and reports whether there was any.
func (r *run) tend() bool {
	for _, b := range r.boxes {
		r.heal(b)
	}
	if r.vanished || r.checker.inventory != nil {
		r.vanished = false
		r.takeInventory()
	}
	if len(r.inbox) > 0 {
		return true
	}
	for _, m := range r.checker.machines {
		// No worker is busy, so these will never be answered. An update may just be warming up.
		if m.op != nil && (m.op.overdue || !m.op.shown) {
			r.publish(&events.Abandon{ID: m.op.id})
		}
	}
	for _, g := range r.checker.groups {
		if g.wait != nil && len(r.inbox) == 0 {
			r.answerWait(g)
		}
	}
	return len(r.agenda)+len(r.inbox) > 0
}

func (r *run) heal(b *box) {
	stuck := b.state == events.NodeDegraded || b.state == events.NodeWorking
	if stuck && isBad(b.desired) {
		stuck = false // only a rescue can help it
	} else if stuck = stuck || b.cordoned; stuck {
		b.finishConfig()
	}
	if stuck || !b.booted || b.updating || b.nodeless || b.marks.Repair {
		b.booted, b.updating, b.nodeless, b.marks.Repair = true, false, false, false
		r.showNode(b)
		r.showMachine(b)
	}
}

func (r *run) answerWait(g *group) {
	switch g.wait.Code {
	case events.Soaking:
		return // it asks only for time, and a machine deleted meanwhile comes back on the last good set
	case events.AwaitingPromote:
		r.publish(&events.Promote{Deployment: g.name, Stage: g.wait.Stage})
		return
	case events.Paused, events.TooManyFailures, events.DeadlinePassed, events.RolledBack:
		r.publish(&events.Resume{Deployment: g.name})
		return
	}
	for _, h := range g.wait.Holders {
		b, m := r.findBox(h.Machine), r.checker.machine(h.Machine)
		switch {
		case b == nil || m.op != nil || m.doomed():
		case m.failedAim != "" && m.failedAim == r.checker.group(r.pool.Name).current:
			b.desired = m.failedAim
			b.finishConfig()
			r.showNode(b)
		case g.pool:
		case h.Set != g.current && (g.wait.Code == events.AwaitingDeletion || g.strategy.Type == events.OnDelete && h.Phase == events.PhaseFailed),
			g.strategy.Type == events.OnDelete && isBad(b.template["version"]),
			m.failed == events.UpdateMachine && h.Set == g.current:
			r.delete(b)
		}
	}
}

// shortfall says how the real machines differ from the specs, if they do.
func (r *run) shortfall() string {
	for _, g := range r.checker.groups {
		if g.wait != nil {
			return fmt.Sprintf("%s waits: %s", g.name, value(events.JSON.Marshal(g.wait)))
		}
		count := 0
		for _, b := range r.boxes {
			if g.pool && b.pool != "" && b.running != r.pool.Target || b.deployment == g.name && !maps.Equal(b.template, g.template) {
				return fmt.Sprintf("%s is done with %s, which is %+v", g.name, b.name, *b)
			}
			if b.deployment == g.name {
				count++
			}
		}
		if count != g.replicas {
			return fmt.Sprintf("%s is done with %d machines for %d replicas", g.name, count, g.replicas)
		}
		if g.rolloutAfter > r.wall() {
			return g.name + " has a rollout to come"
		}
	}
	return ""
}

// expectSilence lets the last back-offs run out. Nothing else may be decided, and no timer may stay.
func (r *run) expectSilence() {
	r.checker.onDecision = func(d *events.Decision) {
		must(slices.Contains([]events.DecisionKind{events.Retry, events.Forget}, d.Kind), "%s after the fleet had converged", d.Kind)
	}
	for timers := 0; r.advance(); timers++ {
		must(timers < 20, "timers still fire after the fleet has converged")
	}
	r.now = r.now.Add(72 * events.Hour)
	r.step(0, false)
}
