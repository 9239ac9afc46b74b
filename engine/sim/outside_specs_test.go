package sim_test

import (
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A spec is what operators have asked of a deployment or a pool, and what the
// engine has announced about its rollout. A pool's configs take the place of sets.
type spec struct {
	name         string
	pool, paused bool
	replicas     int
	template     events.Template
	target       string
	rolloutAfter events.Time
	strategy     events.Strategy
	control      events.Control
	minReady     events.Duration
	maxRepairs   events.Amount

	// stageRacks has the rack that each stage selects, if any.
	stageRacks   []string
	failureShare events.Amount
	// skips are the gates that an operator has set aside until some time.
	skips      []string
	skipsUntil events.Time

	// sets are in the order of their making.
	sets                []string
	templates           map[string]events.Template
	current, lastGood   string
	halted, rollingBack bool
	// attempt rises whenever the count of failures starts again.
	attempt int
	wait    *events.Reason
	// blamed holds each host and set that has counted as a failure, since none counts twice.
	blamed map[[2]string]bool
	progress
}

// progress starts afresh with each rollout.
type progress struct {
	finished bool
	// stage counts those that have passed, and promoted is the last that an operator ended.
	stage, promoted int
	fullSince       events.Instant
	// joinedIn gives the stage in which each host was sent to the current set.
	joinedIn map[string]int
	fellBack map[string]bool
	// casualties are the hosts that were sent to it in this attempt, and then excluded by the engine.
	casualties map[string]bool
	// failures counts every death, and vanished those among them that were a vanishing.
	failures, vanished int
}

func (o *outside) spec(name string) *spec {
	return find(o.specs, func(s *spec) bool { return s.name == name })
}

func (o *outside) pool() *spec { return find(o.specs, func(s *spec) bool { return s.pool }) }

func (o *outside) specify(name string, strategy events.Strategy, control events.Control) *spec {
	s := o.spec(name)
	if s == nil {
		s = &spec{name: name, templates: map[string]events.Template{}, blamed: map[[2]string]bool{}}
		s.begin("")
		o.specs = append(o.specs, s)
	}
	s.strategy, s.control = strategy, control
	return s
}

func (s *spec) begin(set string) {
	s.current, s.progress = set, progress{joinedIn: map[string]int{}, fellBack: map[string]bool{}, casualties: map[string]bool{}}
	s.attempt++
}

func (s *spec) tryAgain() {
	s.halted, s.rollingBack, s.failures, s.vanished = false, false, 0, 0
	clear(s.fellBack)
	clear(s.casualties)
	s.attempt++
}

// inPlace goes by name, since release 1 has no such type. S may be nil.
func (s *spec) inPlace() bool { return s != nil && s.strategy.Type == "InPlace" }

// has reports whether the host is reported as a member, be it an excluded one.
func (s *spec) has(h *host) bool {
	return s.pool && h.inPool() || h.deployment == s.name && h.machine != nil
}

func (s *spec) skipping(what string, wall events.Time) bool {
	return slices.Contains(s.skips, what) && wall < s.skipsUntil
}

// staged reports whether the rollout must keep to a stage.
func (s *spec) staged() bool {
	return s.isNew(s.current) && s.stage < len(s.strategy.Stages) && !slices.Contains(s.skips, "stages")
}

// stageRack returns the rack that the rollout must keep to, if any.
func (s *spec) stageRack() string {
	if !s.staged() || s.stageRacks == nil {
		return ""
	}
	return s.stageRacks[s.stage]
}

// isNew reports whether a set is on trial: another is known to be good, and differs from it.
func (s *spec) isNew(set string) bool {
	return s.lastGood != "" && set != s.lastGood && (s.pool || !maps.Equal(s.templates[set], s.templates[s.lastGood]))
}

func (o *outside) readAboutSpec(event events.Event) {
	switch e := event.(type) {
	case *events.Deployment:
		s := o.specify(e.Name, e.Strategy, e.Control)
		if !maps.Equal(s.template, e.Template) || s.rolloutAfter != e.RolloutAfter {
			s.tryAgain()
		}
		s.template, s.rolloutAfter, s.minReady, s.maxRepairs = e.Template, e.RolloutAfter, e.MinReady, e.MaxRepairs
		if e.Replicas != nil && !s.inPlace() {
			o.resize(s, *e.Replicas)
		}
	case *events.Pool:
		if s := o.specify(e.Name, e.Strategy, e.Control); s.target != e.Target {
			s.pool, s.target, s.halted, s.rollingBack = true, e.Target, false, false
			s.begin(e.Target)
		}
	case *events.Set:
		s := o.spec(e.Deployment)
		s.sets, s.templates[e.Name] = append(s.sets, e.Name), e.Template
	case *events.Scale:
		o.resize(o.spec(e.Deployment), *e.Replicas)
	case *events.Pause:
		o.spec(e.Deployment).paused = true
	case *events.Resume:
		s := o.spec(e.Deployment)
		onlyUnpauses := s.paused && s.rollingBack
		if s.paused = false; onlyUnpauses {
			return
		}
		s.tryAgain()
		if s.pool && s.current != s.target {
			s.begin(s.target)
		}
	case *events.Promote:
		o.spec(e.Deployment).promoted = e.Stage
	}
}

func (o *outside) resize(s *spec, replicas int) {
	s.replicas = replicas
	o.freePlaces(s.name, 0)
}

func (o *outside) hearAboutSpec(s *spec, d *events.Decision) {
	switch d.Kind {
	case events.CreateSet:
		s.sets, s.templates[d.Set] = append(s.sets, d.Set), s.template
		s.begin(d.Set)
	case events.UseSet:
		s.begin(d.Set)
	case events.AcceptRemoval:
		o.host(d.Machine).removed = true
		o.resize(s, d.Number)
	case events.Halt:
		if s.halted, s.rollingBack = true, d.Set != ""; s.pool && d.Set != "" {
			s.begin(d.Set)
		}
	case events.PassStage:
		o.timeStage(s)
		stage := s.strategy.Stages[s.stage]
		soaked := !stage.Manual && s.fullSince != 0 && o.now.Sub(s.fullSince) >= stage.Soak
		o.demand(soaked || s.promoted > s.stage, "stage: %s passes stage %d too soon", s.name, s.stage+1)
		s.stage, s.fullSince = s.stage+1, 0
	case events.Finish:
		o.judgeFinish(s)
		s.lastGood = s.current
		s.begin(s.current)
		s.finished = true
	case "Reopen": // by name, since release 1 has no such kind
		s.lastGood, s.finished = d.Set, false
	case events.Wait, events.Advise:
		s.wait = &d.Reason
	case events.EndWait:
		s.wait = nil
	}
}

func (o *outside) judgeFinish(s *spec) {
	// One that served on the template until it was borrowed need not be waited for.
	up := count(o.hosts, func(h *host) bool {
		return o.isUpOnCurrent(s, h) || h.borrowed && (h.deployment == s.name || s.pool && h.inPool())
	})
	// Hosts that were all found on the template are taken as they are.
	found := s.inPlace() && s.lastGood == "" && up > 0
	o.demand(up >= o.members(s) || found, "finish: %s is done with %d of %d up on %s", s.name, up, o.members(s), s.current)
	o.demand(up > 0 || !s.isNew(s.current), "finish: %s takes %s for good, and no machine has run it", s.name, s.current)
}

// members is the size that shares are taken of.
func (o *outside) members(s *spec) int {
	if s.pool || s.inPlace() {
		return count(o.hosts, func(h *host) bool { return s.has(h) && !h.excluded })
	}
	return s.replicas
}

// reportedSet is the set or config that the host last reported.
func (s *spec) reportedSet(h *host) string {
	switch {
	case s.pool && h.inPool():
		return h.node.Running
	case h.deployment == s.name && h.machine != nil:
		return h.machine.Set
	}
	return ""
}

// A pool is concerned with nodes alone, even if their machines are not ready.
func (o *outside) isUpOnCurrent(s *spec, h *host) bool {
	return s.reportedSet(h) == s.current && !h.excluded && (h.looksUp() || s.pool && !h.nodeLooksDown())
}

// timeStage keeps the time since which enough hosts have been up for the stage to soak.
func (o *outside) timeStage(s *spec) {
	size, rack := o.members(s), ""
	if s.stage < len(s.stageRacks) {
		rack = s.stageRacks[s.stage]
	}
	selected := func(h *host) bool { return rack == "" || h.rack() == rack }
	if rack != "" {
		size = max(count(o.hosts, func(h *host) bool { return s.has(h) && !h.excluded && !h.leaving() && selected(h) }), 1)
	}
	up := count(o.hosts, func(h *host) bool { return o.isUpOnCurrent(s, h) && (selected(h) || h.rack() == "") })
	if s.stage >= len(s.strategy.Stages) || up < s.stageCap(size) {
		s.fullSince = 0
	} else if s.fullSince == 0 {
		s.fullSince = o.now
	}
}

func (s *spec) stageCap(size int) int {
	return min(share(s.strategy.Stages[s.stage].Machines, size, size, true), size)
}
