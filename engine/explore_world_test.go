package engine_test

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A smallFleet bounds one search. It has a deployment w, a pool p of the same hosts'
// nodes, a budget b over them all, and a request r. Each starts on v1, and may be sent to v2.
type smallFleet struct {
	name  string
	hosts int
	// inPlace hosts are updated, and the others replaced.
	inPlace bool
	// These are the limits: maxSurge and maxUnavailable of w, maxUnavailable of p, and maxDown of b.
	surge, unavailable, slots, maxDown int
	// So many faults and operator's actions may happen in one history.
	faults, actions int
}

// A world is the truth about a small fleet. It is copied for each move.
type world struct {
	fleet *smallFleet
	hosts []host
	// rollouts are indexed by ofDeployment and ofPool.
	rollouts [2]rollout
	replicas int
	frozen   bool
	request  requestPhase
	// faults and actions count those that have happened.
	faults, actions int
}

const (
	ofDeployment = iota
	ofPool
)

var rolloutNames = [2]string{"w", "p"}

// A rollout is what has been asked of the deployment or the pool, and how that has gone.
type rollout struct {
	wanted string
	// changed means that v2 has been asked for. Open lasts from then until the engine announces the end.
	changed, open, paused bool
	// failed means that work toward v2 has cost a host while the rollout was open.
	failed bool
}

type requestPhase int

const (
	notAsked requestPhase = iota
	asked
	lent
	returned
)

type hostPhase int

const (
	ordered hostPhase = iota // it does not exist yet
	booting
	running
	deleting
	vanished // during a take, whose place it still holds
)

// A host is a real machine with its node.
type host struct {
	name, set string
	phase     hostPhase
	// runs holds its version and its config, indexed as the rollouts are.
	runs [2]string
	// silent means that its node has stopped being ready, by a fault.
	silent, held, requested bool
	job                     job
	// work holds the updates that it is undergoing, or that have broken it, indexed as the rollouts are.
	work [2]effect
}

// An effect is what a job has begun to do to a host.
type effect struct {
	id, aim, set string
	failed       bool
}

func (u effect) underWay() bool { return u.id != "" && !u.failed }

// whole reports whether it runs, with no update half done.
func (h *host) whole() bool { return h.phase == running && h.work == [2]effect{} }

type jobPhase int

const (
	noJob jobPhase = iota
	queued
	withdrawn // and its worker has yet to confirm that
	granted
	orphaned // by the death of its worker, after a grant
	reported // as done
)

// A job is a command that has not been settled.
type job struct {
	phase   jobPhase
	id      string
	kind    events.DecisionKind
	purpose events.Code
	// owner is the rollout that ordered it. It leads to the version or config aim, in set.
	owner    int
	aim, set string
	// ceiling is the one that a creation was ordered under. A lower one cannot hold until hosts have left.
	ceiling int
}

func (j *job) begun() bool { return j.phase == granted || j.phase == orphaned }

// untouched reports whether its job has had no effect yet.
func (h *host) untouched() bool {
	return (h.phase == running || h.phase == ordered) && h.work[h.job.owner].id != h.job.id
}

func (h *host) exists() bool { return h.phase != ordered && h.phase != vanished }

func (w *world) clone() *world {
	c := *w
	c.hosts = slices.Clone(w.hosts)
	return &c
}

func (w *world) host(name string) *host {
	if i := slices.IndexFunc(w.hosts, func(h host) bool { return h.name == name }); i >= 0 {
		return &w.hosts[i]
	}
	return nil
}

func (w *world) remove(name string) {
	w.hosts = slices.DeleteFunc(w.hosts, func(h host) bool { return h.name == name })
}

func (w *world) count(match func(*host) bool) (n int) {
	for i := range w.hosts {
		if match(&w.hosts[i]) {
			n++
		}
	}
	return n
}

// newWorld returns a fleet that has settled on v1, and the events that tell the engine so.
func newWorld(f *smallFleet) (*world, []events.Event) {
	w := &world{fleet: f, replicas: f.hosts, rollouts: [2]rollout{{wanted: "v1"}, {wanted: "v1"}}}
	told := settled("w", "w-1", events.Template{"version": "v1"}, 1, f.hosts)
	for i := range f.hosts {
		w.hosts = append(w.hosts, host{name: fmt.Sprint("w", i+1), set: "w-1", phase: running, runs: [2]string{"v1", "v1"}})
		told = append(told, w.hosts[i].nodeReport())
	}
	return w, append(told, w.spec(ofDeployment), w.spec(ofPool), &events.BudgetSpec{Name: "b", MaxDown: events.Count(f.maxDown)})
}

func (w *world) spec(owner int) events.Event {
	f, wanted := w.fleet, w.rollouts[owner].wanted
	strategy := events.Strategy{MaxUnavailable: events.Count(f.slots), FailureStop: &events.FailureStop{MaxFailures: 1}}
	if owner == ofPool {
		return &events.Pool{Name: "p", Target: wanted, Strategy: strategy}
	}
	d := &events.Deployment{Name: "w", Template: events.Template{"version": wanted}, Strategy: strategy}
	if d.Strategy.MaxUnavailable = events.Count(f.unavailable); f.inPlace {
		d.Strategy.Type = events.InPlace
	} else {
		d.Strategy.MaxSurge, d.Replicas = events.Count(f.surge), new(w.replicas)
	}
	return d
}

func (h *host) machineReport() *events.Machine {
	work := h.work[ofDeployment]
	return &events.Machine{
		Name: h.name, Deployment: "w", Set: h.set,
		Ready: h.phase != booting && work.id == "", Updating: work.underWay(), Deleting: h.phase == deleting,
	}
}

func (h *host) nodeReport() *events.Node {
	n := &events.Node{Name: h.name, Pool: "p", Running: h.runs[ofPool], Conditions: []events.Condition{{Type: "Ready", Status: events.True}}}
	if h.silent {
		n.Conditions[0].Status = events.Unknown
	}
	switch work := h.work[ofPool]; {
	case work.underWay():
		n.Desired, n.State, n.Cordoned = work.aim, events.NodeWorking, true
	case work.failed:
		n.Desired, n.State = work.aim, events.NodeDegraded
	}
	return n
}

// report tells of the part of the host that a rollout changes.
func (h *host) report(owner int) events.Event {
	if owner == ofPool {
		return h.nodeReport()
	}
	return h.machineReport()
}

// finishUpdate is the end of a worker's update, or of a repair by hand.
func (h *host) finishUpdate(owner int) events.Event {
	work := h.work[owner]
	if h.runs[owner], h.work[owner] = work.aim, (effect{}); owner == ofDeployment {
		h.set = work.set
	}
	return h.report(owner)
}

// finished reports whether the real hosts are as the specs ask, with nothing left open.
func (w *world) finished() bool {
	done := w.count(func(h *host) bool {
		return w.serves(h) && h.job.phase == noJob && h.runs == [2]string{w.rollouts[ofDeployment].wanted, w.rollouts[ofPool].wanted}
	})
	return done == len(w.hosts) && (done == w.replicas || w.fleet.inPlace) && w.request != asked
}
