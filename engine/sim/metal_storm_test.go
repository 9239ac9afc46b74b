package sim_test

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A crew looks after hosts that cannot be replaced. It sets them aside, moves
// them between racks, drains them before an update, and steers in a hurry.
type crew struct {
	*run
	checker *metal
	// fragile is how often an update that went well kills its host soon after: one time in so many.
	fragile int
	// draining jobs have asked at their checkpoint, and wait for the answer.
	draining []*drain
}

type drain struct {
	*job
	goOn, giveBack func()
}

func newCrew(r *run) *crew {
	c := &crew{run: r, checker: &metal{outside: r.outside}, fragile: pick(r, 1, 3, 20, 20)}
	r.outside.metal = c.checker
	return c
}

func (r *crew) rack() string { return pick(r.run, "r1", "r1", "r2", "r3") }

func (r *crew) shape(s *events.Strategy, pool bool) {
	if !pool && r.oneIn(5) {
		return
	}
	if !pool {
		s.Type, s.MaxSurge, s.InPlace = events.InPlace, "", nil
	}
	if r.oneIn(3) {
		stage := func(machines ...events.Amount) events.Stage {
			selector := &events.Selector{MatchLabels: map[string]string{"rack": r.rack()}}
			return events.Stage{Selector: selector, Machines: pick(r.run, machines...), Soak: pick(r.run, 0, 5*events.Minute), Manual: r.oneIn(8)}
		}
		s.Stages = []events.Stage{stage("", "1", "50%"), pick(r.run, stage(""), events.Stage{Machines: "50%"})}[:1+r.IntN(2)]
	}
	if r.oneIn(3) {
		return
	}
	s.ExcludeAfter, s.MaxExcluded = pick(r.run, 2*events.Minute, 10*events.Minute, events.Hour), pick[events.Amount](r.run, "", "2", "50%", "100%", "100%")
	s.FailureStop = &events.FailureStop{MaxFailures: 1 + r.IntN(3), ProgressDeadline: pick(r.run, 0, 2*events.Hour), Rollback: r.oneIn(2)}
	if r.oneIn(4) {
		s.FailureStop.MaxFailures, s.FailureStop.MaxFailureShare = 0, "34%"
	}
}

func (r *crew) shapeCheck(c *events.HealthCheck) {
	if r.oneIn(2) {
		c.Repair, c.MaxAttempts, c.Then = events.ByCommand, 1+r.IntN(2), pick(r.run, events.ThenReplace, events.ThenExclude)
	}
}

func (r *crew) enter(storm events.Duration) {
	for range 2 + r.IntN(8) {
		act := pick(r.run, r.exclude, r.exclude, r.relabel, r.rollBack, r.expedite, r.switchType, r.changeSpec, r.kill)
		r.within(storm, func() {
			if r.hostile > 0 && len(r.boxes) > 0 {
				act()
			}
		})
	}
}

// adopt has the engine find hosts that do not run the spec's template, or of which one is dead.
func (r *crew) adopt(d *events.Deployment) {
	if d.Strategy.Type != events.InPlace {
		return
	}
	if r.oneIn(4) {
		d.Template = events.Template{"version": r.fresh(pick(r.run, "v", "v", "bad")), "image": "i0"}
		r.publish(new(*d))
	}
	if len(r.boxes) > 0 && r.oneIn(4) {
		r.kill()
	}
}

func (r *crew) kill() {
	b := pick(r.run, r.boxes...)
	b.dead = true
	r.showNode(b)
}

func (r *crew) exclude() {
	switch name := pick(r.run, r.boxes...).name; r.IntN(4) {
	case 0:
		r.publish(&events.Exclude{Machine: name})
	case 1:
		r.publish(&events.Include{Machine: name})
	default:
		r.forAWhile(&events.Exclude{Machine: name}, &events.Include{Machine: name})
	}
}

func (r *crew) relabel() {
	b := pick(r.run, r.boxes...)
	b.rack = r.rack()
	r.send(&events.Label{Meta: events.Meta{UID: r.meta(b).UID}, Machine: b.name, Labels: map[string]string{"rack": b.rack}})
}

func (r *crew) rollBack() {
	name := pick(r.run, r.outside.specs...).name
	if r.publish(&events.Rollback{Deployment: name}); r.oneIn(3) {
		r.within(events.Hour, func() { r.publish(&events.Resume{Deployment: name}) })
	}
}

func (r *crew) expedite() {
	x := &events.Expedite{Deployment: pick(r.run, r.outside.specs...).name, Note: "urgent", Until: r.wall().Add(pick(r.run, 5*events.Minute, events.Hour))}
	for _, what := range []events.Skippable{events.SkipWindow, events.SkipGates, events.SkipAfter, events.SkipStages} {
		if !r.oneIn(3) {
			x.Skip = append(x.Skip, what)
		}
	}
	if r.publish(x); r.oneIn(4) {
		r.within(20*events.Minute, func() { r.publish(&events.Expedite{Deployment: x.Deployment, Cancel: true}) })
	}
}

// switchType turns a deployment to InPlace or away from it, whatever is under way.
func (r *crew) switchType() {
	if len(r.deployments) == 0 || r.oneIn(2) {
		return
	}
	d := pick(r.run, r.deployments...)
	for was := d.Strategy.Type == events.InPlace; was == (d.Strategy.Type == events.InPlace); {
		d.Strategy = r.drawStrategy(d.Name)
	}
	r.publish(new(*d))
}

func (r *crew) updated(b *box) {
	if r.hostile > 0 && r.oneIn(r.fragile) {
		r.within(10*events.Minute, func() {
			if r.hostile > 0 && !b.gone {
				b.dead = true
				r.showNode(b)
			}
		})
	}
}

// drain empties a host, which may show in its reports, and then asks whether to go on.
func (r *crew) drain(j *job, b *box, goOn func()) {
	if r.hostile == 0 || r.oneIn(2) {
		goOn()
		return
	}
	sign := new(bool)
	if shows := j.Kind == events.UpdateMachine && r.oneIn(2); shows && b.pool != "" && !b.cordoned {
		sign = &b.cordoned
	} else if shows && j.Pool == "" && !b.updating {
		sign = &b.updating
	}
	show := func(on bool) {
		if *sign = on; !b.gone {
			r.showNode(b)
			r.showMachine(b)
		}
	}
	show(true)
	r.send(&events.Result{Command: j.ID, Outcome: events.Progress, Message: "draining"})
	if r.oneIn(3) {
		r.within(2*events.Minute, pick(r.run, r.steer, r.pause, r.changeSpec, r.harm, r.harm, func() { r.hold(b.name) }))
	}
	r.within(pick(r.run, 3*events.Minute, 20*events.Minute), func() {
		r.publish(&events.Result{Command: j.ID, Outcome: events.Checkpoint})
		d := &drain{job: j, goOn: goOn}
		d.giveBack = func() {
			if b.command == "" {
				show(false)
			}
			r.answer(j, events.FailedNoEffect)
		}
		if d.goOn = func() { *sign = false; goOn() }; b.gone || b.deleting {
			d.goOn = d.giveBack
		}
		r.draining = append(r.draining, d)
	})
}

// hearCheckpoints follows a record that covers every stored message.
func (r *crew) hearCheckpoints() {
	asked := r.draining
	r.draining = nil
	for _, d := range asked {
		m := r.state.MachineOfCommand(d.ID)
		if m == nil || m.Op.Finished() {
			d.giveBack()
			continue
		}
		must(m.Op.Checkpoint != nil && m.Op.Checkpoint.Answered, "checkpoint: that of %s has no answer", d.Machine)
		if m.Op.Checkpoint.Refused == "" && r.findBox(d.Machine) != nil {
			d.goOn()
		} else {
			d.giveBack()
		}
	}
}

// answerWait reports whether it has dealt with a wait in a way that only such a fleet calls for.
func (r *crew) answerWait(s *spec) bool {
	if s.wait.Code == events.EmptyStage {
		r.publish(&events.Promote{Deployment: s.name, Stage: s.wait.Stage})
		return true
	}
	return false
}

// answerHolder is for a member of an InPlace deployment, which nobody may delete.
func (r *crew) answerHolder(s *spec, holder events.Holder, b *box) {
	deed, failed := fmt.Sprint(b.name, holder.Since, s.current, s.stage), holder.Phase == events.PhaseFailed
	switch {
	case failed && holder.Set == s.current && r.firstTime("retry "+deed):
		r.publish(&events.Include{Machine: b.name})
	case (isBad(b.template["version"]) || failed && s.stageRacks != nil) && !r.checker.mustRescue(s, holder.Set) && !isBad(s.templates[s.current]["version"]) && r.firstTime("reinstall "+deed):
		r.mend(b)
	}
}

// tend includes what is still excluded, so that it catches up, and mends what is then excluded again.
func (r *crew) tend() {
	if in, due := r.engine.Due(r.wall(), r.engineTime()); due && in <= events.Minute {
		return // a host may be about to serve
	}
	for _, h := range r.outside.hosts {
		if !h.excluded || !h.exists() {
			continue
		}
		must(!h.setAside || !r.outside.looksWell(h) || h.open != nil, "inclusion: %s serves, and is still excluded", h.name)
		deed := h.name
		for _, s := range r.outside.specs {
			deed += fmt.Sprint(s.current, s.stage)
		}
		if b := r.findBox(h.name); !h.setAside || r.firstTime("include "+deed) {
			r.publish(&events.Include{Machine: h.name})
		} else if b != nil && r.firstTime("mend "+deed) {
			r.mend(b)
		}
	}
}

// mend installs by hand what the specs ask for.
func (r *crew) mend(b *box) {
	if s := r.outside.spec(b.deployment); s != nil && s.current != "" {
		b.set, b.template = s.current, s.templates[s.current]
	}
	if b.pool != "" {
		b.running = r.outside.pool().current
	}
	r.reinstall(b)
}

func (r *crew) shortfall() string {
	if i := slices.IndexFunc(r.outside.hosts, func(h *host) bool { return h.excluded && h.exists() }); i >= 0 {
		return r.outside.hosts[i].name + " is still excluded"
	}
	if s := find(r.outside.specs, func(s *spec) bool { return s.skips != nil }); s != nil {
		return s.name + " is still expedited"
	}
	return ""
}
