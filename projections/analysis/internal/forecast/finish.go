package forecast

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
	"github.com/foldout-dev/foldout/projections/words"
)

// Finishes says when each rollout that is under way in a snapshot will finish, by its
// full name. It runs the rules to the end twice: at the quick and at the slow end of
// what the fleet's own durations allow. So stages, soaks, windows, budgets and other
// rollouts count just as they will.
func Finishes(ctx context.Context, p *state.Snapshot, now events.Time) (map[string]*projections.Finish, error) {
	finishes := map[string]*projections.Finish{}
	for _, side := range []int{-1, +1} {
		s := p.State()
		r := newSimulation(s, Options{
			Start: now, Zones: rerun.Zones, ReadyAfter: Untimed.ReadyAfter, DeleteAfter: Untimed.DeleteAfter, UpdateAfter: Untimed.UpdateAfter,
		})
		r.timings = timingsOf(s, now, timedKinds[:], side)
		for _, d := range s.Deployments() {
			if finishes[d.Name] == nil && projections.UnderWay(d) {
				finishes[d.Name] = &projections.Finish{AsOf: now, Assumes: assumptionsOf(s, d)}
			}
		}
		r.playPeople()
		forecast, err := r.forecast(ctx, nil)
		if err != nil {
			return nil, err
		}
		for _, course := range forecast.Deployments {
			if f := finishes[course.Name]; f != nil && f.Unknown == "" {
				r.widen(f, course)
			}
		}
	}
	return finishes, nil
}

// widen makes a range hold the end of one course. Either course may end first, as
// when the quick one takes a machine that another rollout then waits for.
func (r *Simulation) widen(f *projections.Finish, course DeploymentForecast) {
	end := r.state.Deployment(course.Name).Rollout.Finished
	timed, missing := r.timings.usedBy(course.Name)
	switch {
	case end == 0 && course.Wait != nil:
		f.Unknown = "it would stop short. " + words.Wait(course.Name, course.Wait, f.AsOf).Summary
	case end == 0:
		f.Unknown = "the forecast was cut short."
	case len(missing) > 0:
		f.Unknown = "this fleet has yet to finish its first " + words.Work(missing[0]) + "."
	default:
		f.Earliest, f.Latest, f.Timings = min(cmp.Or(f.Earliest, end), end), max(f.Latest, end), timed
		return
	}
	f.Earliest, f.Latest, f.Timings = 0, 0, nil
}

// playPeople does at once all that a rollout in good order waits for people to do.
// What they have set against a single machine, and a halt, stay as they are.
func (r *Simulation) playPeople() {
	s := r.state
	s.Accept(events.ID{}, &events.Thaw{})
	for _, gate := range s.Fleet().Gates {
		s.Accept(gate.Heard, &events.Gate{Name: gate.Name, Open: true})
	}
	for _, d := range s.Deployments() {
		for _, name := range d.Spec.Strategy.Gates {
			if !s.Fleet().Gate(name).Reported() {
				s.Accept(d.Heard, &events.Gate{Name: name, Open: true})
			}
		}
		if d.Paused != nil && (d.Halt == nil || d.RollingBack()) {
			s.Accept(d.Heard, &events.Resume{Deployment: d.Name})
		}
	}
	r.promotes = true
}

// promoted returns stages that wait for nobody.
func promoted(stages []events.Stage) []events.Stage {
	stages = slices.Clone(stages)
	for i := range stages {
		stages[i].Manual = false
	}
	return stages
}

// assumptionsOf says what playPeople, and the play of loans, take for granted of one
// rollout and of those that it goes after. Each clause can follow "if".
func assumptionsOf(s *state.State, d *state.Deployment) (clauses []string) {
	assume := func(format string, args ...any) {
		if clause := fmt.Sprintf(format, args...); !slices.Contains(clauses, clause) {
			clauses = append(clauses, clause)
		}
	}
	if s.Fleet().Frozen != nil {
		assume("the fleet is thawed now")
	}
	seen := map[string]bool{}
	for line := []*state.Deployment{d}; len(line) > 0; line = line[1:] {
		d, name := line[0], words.Short(line[0].Name)
		if d.Paused != nil {
			assume("%s is resumed now", name)
		}
		if d.Spec.Shadow {
			assume("the controller of %s goes as foldout would", name)
		}
		if s.Members(d.Name).Borrowed > 0 {
			assume("borrowed machines are returned when expected")
		}
		if d.RollingBack() {
			continue // the way back has no gates and no stages
		}
		for _, gate := range d.Spec.Strategy.Gates {
			if g := s.Fleet().Gate(gate); g.Closed != nil || !g.Reported() && slices.ContainsFunc(d.Spec.Strategy.Stages, func(s events.Stage) bool { return s.GatesStayOpen }) {
				assume("gate %s opens now and stays open", gate)
			} else {
				assume("gate %s stays open", gate)
			}
		}
		for i, stage := range d.Spec.Strategy.Stages {
			if stage.Manual && i >= d.Rollout.Stage && d.StageAfter(d.LastGood) != nil {
				assume("stage %d of %s is promoted as soon as it can be", i+1, name)
			}
		}
		for _, name := range d.Spec.Strategy.After {
			if other := s.Deployment(name); other != nil && other.Rollout.Finished == 0 && !seen[name] {
				line, seen[name] = append(line, other), true
			}
		}
	}
	return clauses
}
