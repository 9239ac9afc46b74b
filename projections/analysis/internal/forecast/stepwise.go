package forecast

import (
	"iter"

	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
)

// This file lets a caller play a simulation moment by moment, and put events of
// its own in between.

// A Variation says how a resumed simulation differs from a plain one.
type Variation struct {
	// Amend may alter each event before it is judged.
	Amend func(events.Event)
	// Behave has the last word on how the machines behave.
	Behave func(*sim.Behaviour)
	// Loans says how long some requests keep their machines.
	Loans map[string]events.Duration
}

// Resume takes over s, with foldout in charge and the machines at the work they had begun.
func Resume(s *state.State, v Variation) *Simulation {
	opt := Untimed
	opt.Zones, opt.adjust, opt.loans = rerun.Zones, v.Behave, v.Loans
	r := newSimulation(s, opt)
	r.engine.Amend = func(e events.Event) { rerun.TakeCharge(e); v.Amend(e) }
	r.world = sim.NewWorld(r.behaviour())
	r.respecify(false)
	r.resumeWork()
	return r
}

// State returns the simulated fleet as the engine knows it.
func (r *Simulation) State() *state.State { return r.state }

// World returns the fake machines.
func (r *Simulation) World() *sim.World { return r.world }

// Wall returns the simulated time.
func (r *Simulation) Wall() events.Time { return r.wall }

// Warnings returns those given so far.
func (r *Simulation) Warnings() []string { return r.warnings }

// Follow starts to track the deployments and pools that are not tracked yet, and returns them.
func (r *Simulation) Follow() (added []*state.Deployment) {
	for _, d := range r.state.Deployments() {
		if r.tracks[d.Name] == nil {
			r.tracks[d.Name], added = newTrack(r.state, d), append(added, d)
		}
	}
	return added
}

// Touched returns the tracked deployments and pools that the last moment changed.
func (r *Simulation) Touched() []string { return r.touched }

// Commands yields every command that was issued for a tracked deployment or pool, in no order.
func (r *Simulation) Commands() iter.Seq[Command] {
	return func(yield func(Command) bool) {
		for _, t := range r.tracks {
			for _, c := range t.Commands {
				if !yield(c) {
					return
				}
			}
		}
	}
}

// Course returns how a deployment or pool has gone, if it is tracked, and whether anything happened to it.
func (r *Simulation) Course(name string) (course DeploymentForecast, tracked, moved bool) {
	t := r.tracks[name]
	if t == nil {
		return course, false, false
	}
	return t.result(r.state.Deployment(name)), true, t.Duration > 0
}

// JumpTowards is Jump, except that it goes no further than a time at which the
// caller has something to play. It reports whether that time has come.
func (r *Simulation) JumpTowards(at events.Time) (arrived bool) {
	wall, now := r.wall, r.now
	if r.Jump() && r.wall < at {
		return false
	}
	r.silent, r.fruitless = 0, 0
	r.wall = max(wall, at)
	r.now = now.Add(r.wall.Sub(wall))
	return true
}

// Send folds one event without planning, and returns its record.
func (r *Simulation) Send(e events.Event) (*events.Record, error) {
	record, _, err := r.step([]events.Event{e}, true)
	return record, err
}
