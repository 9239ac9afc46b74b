package sim_test

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// metal is the outside checker's part on InPlace, exclusion, checkpoints, stages by
// label, rollback and expedite.
type metal struct{ *outside }

func (o *metal) read(event events.Event, declined bool) {
	switch event.(type) {
	case *events.Scale, *events.Remove:
		s := cmp.Or(o.spec(event.About()), o.spec(o.hostOrNone(event.About()).deployment))
		o.demand(declined || !s.inPlace(), "in place: a %s is accepted for %s", events.KindOf(event), event.About())
	}
	if declined {
		return
	}
	switch e := event.(type) {
	case *events.Deployment:
		o.readStrategy(o.spec(e.Name))
	case *events.Pool:
		o.readStrategy(o.spec(e.Name))
	case *events.Exclude:
		o.exclude(o.host(e.Machine), false)
	case *events.Include:
		h := o.host(e.Machine)
		h.excluded, h.setAside, h.reboots = false, false, 0
		// A failed update is tried again, and may fail again.
		for _, s := range o.specs {
			delete(s.fellBack, h.name)
		}
	case *events.Label:
		if h := o.host(e.Machine); h.machine != nil {
			h.machineRack = e.Labels["rack"]
		} else if h.node != nil {
			h.node = new(*h.node)
			h.node.Labels = e.Labels
		}
	case *events.Rollback:
		s := o.spec(e.Deployment)
		s.halted, s.rollingBack = true, true
	case *events.Expedite:
		s := o.spec(e.Deployment)
		s.skips, s.skipsUntil = nil, e.Until
		for _, what := range e.Skip {
			s.skips = append(s.skips, string(what))
		}
	}
}

func (o *metal) hostOrNone(name string) *host {
	return cmp.Or(find(o.hosts, func(h *host) bool { return h.name == name }), &host{})
}

func (o *metal) readStrategy(s *spec) {
	s.stageRacks, s.failureShare = nil, ""
	for _, stage := range s.strategy.Stages {
		s.stageRacks = append(s.stageRacks, cmp.Or(stage.Selector, &events.Selector{}).MatchLabels["rack"])
	}
	if stop := s.strategy.FailureStop; stop != nil {
		s.failureShare = stop.MaxFailureShare
	}
}

// exclude sets a host aside, which gives its place to the next.
func (o *metal) exclude(h *host, automatic bool) {
	h.excluded, h.setAside = true, automatic
	o.takes = slices.DeleteFunc(o.takes, func(c *command) bool { return c.host == h })
}

func (o *metal) hear(d *events.Decision) {
	switch s := o.spec(d.Deployment); d.Kind {
	case events.ExcludeMachine:
		o.judgeExclusion(o.host(d.Machine), d.Reason.Code == events.ExcludeInstead)
		o.exclude(o.host(d.Machine), true)
	case events.IncludeMachine:
		h := o.host(d.Machine)
		o.demand(h.setAside, "inclusion: %s is included, and it was not the engine that excluded it", h.name)
		if h.excluded, h.setAside = false, false; d.Reason.Code != events.Recovered {
			h.reboots = 0
		}
	case events.CountFailure:
		s.countFailure(o.host(d.Machine), d.Set) // or it would count again after a resume
	case events.SpareMachine:
		o.host(d.Machine).removed = false
	case events.PassCheckpoint:
		o.judgeCheckpoint(o.command(d.Command))
	case events.EndExpedite:
		o.demand(s.skipsUntil <= o.wall, "expedite: that of %s ends early", s.name)
		s.skips = nil
	case events.Halt:
		if d.Effect != nil && d.Effect.Demotes {
			s.lastGood = d.Set
		}
	case events.Resize:
		s.replicas = d.Number
	}
}

// groupsOf returns the deployment and the pool that the host is reported in.
func (o *metal) groupsOf(h *host) []*spec {
	return slices.DeleteFunc(slices.Clone(o.specs), func(s *spec) bool { return !s.has(h) })
}

func (o *metal) judgeExclusion(h *host, beyondRepair bool) {
	o.demand(!o.looksWell(h), "exclusion: %s is in good order", h.name)
	o.demand(h.open == nil && !h.borrowed, "exclusion: someone is at work on %s", h.name)
	o.demand(!o.frozen, "freeze: %s is excluded", h.name)
	o.demand(!beyondRepair || o.check.Then != "", "exclusion: no check asks for that of %s", h.name)
	for _, s := range o.groupsOf(h) {
		after := s.strategy.ExcludeAfter
		o.demand(beyondRepair || after > 0 && o.now.Sub(h.wellAt) >= after, "exclusion: %s has not been down for the %v of %s", h.name, after, s.name)
		already := count(o.hosts, func(other *host) bool { return other.excluded && s.has(other) })
		// Any host that has ever been could still count as a member, which can only raise a share.
		most := max(share(cmp.Or(s.strategy.MaxExcluded, "5%"), len(o.hosts), 0, false), 1)
		o.demand(already < most, "exclusion: %s has %d excluded already, and allows %d", s.name, already, most)
		if c := h.lastUpdate; c != nil && c.spec == s && c.attempt == s.attempt && c.aim() == s.current && c.begun && c.outcome != events.FailedNoEffect {
			s.casualties[h.name] = true
		}
	}
}

// judgeCheckpoint asks what a new command would be asked, with the host as it was before its drain.
func (o *metal) judgeCheckpoint(c *command) {
	if c.working {
		o.draining = c.host
		defer func() { o.draining = nil }()
	}
	breaches := o.outside.breaches(c, func(other *command) bool { return other.granted })
	if c.Kind == events.UpdateMachine && c.aim() != c.spec.current {
		breaches = append(breaches, "target: the rollout has another")
	}
	for _, breach := range breaches {
		o.demand(false, "checkpoint: %s: %v may go on", breach, c)
	}
}

func (o *metal) handsOff(c *command) (breaches []string) {
	if c.isTake() && c.host.excluded {
		breaches = append(breaches, "excluded: the host is set aside")
	}
	if o.spec(c.host.deployment).inPlace() && (c.Kind == events.CreateMachine || c.Kind == events.DeleteMachine) {
		breaches = append(breaches, "in place: "+c.host.deployment+" neither creates nor deletes")
	}
	return breaches
}

func (o *metal) breaches(c *command) (all []string) {
	s, h := c.spec, c.host
	if issuing := h.open != c; issuing && c.isTake() {
		o.demand(h.rack() == "" || c.Labels["rack"] == h.rack(), "labels: %v names rack %q, and the host is in %s", c, c.Labels["rack"], h.rack())
		o.demand(h.machine == nil || c.UID == h.machineSource.UID, "labels: %v names uid %q", c, c.UID)
	}
	if c.Kind != events.UpdateMachine || c.aim() != s.current || !s.isNew(s.current) {
		return nil
	}
	// A stage does not take back what an earlier one ordered, or a worker has had in hand.
	stage, sent := s.joinedIn[h.name]
	own := h.open != c || sent && stage == s.stage && (!c.granted || o.draining == h)
	if rack := s.stageRack(); own && rack != "" && h.rack() != "" && h.rack() != rack {
		all = append(all, fmt.Sprintf("selector: stage %d is for rack %s, and the host is in %s", s.stage+1, rack, h.rack()))
	}
	if limit := o.failureLimit(s); len(s.casualties) >= limit && limit > 0 && !s.finished {
		all = append(all, fmt.Sprintf("casualties: %d that %s left down were excluded, and the limit is %d", len(s.casualties), s.current, limit))
	}
	return all
}

// mustRescue reports whether the docs promise to update a host that is down on a bad template.
func (o *metal) mustRescue(s *spec, set string) bool {
	return slices.Index(s.sets, set) > slices.Index(s.sets, s.lastGood) && s.lastGood != "" && (s.stage >= len(s.strategy.Stages) || s.current == s.lastGood)
}

func (o *metal) review(r *events.Record) {
	for _, h := range o.hosts {
		if o.looksWell(h) && h.open == nil && !r.Backlog {
			h.wellAt = o.now
		}
	}
	for _, s := range o.specs {
		o.demand(r.Backlog || s.skips == nil || s.skipsUntil > o.wall, "expedite: that of %s outlasts its time", s.name)
	}
}
