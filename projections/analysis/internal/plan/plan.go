// Package plan owns what today's rules would do next with a dump of machines and specs.
package plan

import (
	"math"
	"slices"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Plan is what foldout would do next. Its counters describe the input before
// the plan acts; Waiting is what it would wait for afterwards.
type Plan struct {
	At           events.Time      `json:"at"`
	Deployments  []DeploymentPlan `json:"deployments"`
	Pools        []PoolPlan       `json:"pools"`
	HealthChecks []CheckPlan      `json:"healthChecks"`
	// Budgets are as the input has them, and Requests as the plan leaves them.
	Budgets  []projections.BudgetStatus  `json:"budgets"`
	Requests []projections.RequestStatus `json:"requests"`
	Warnings []string                    `json:"warnings"`
}

// A DeploymentPlan is the plan for one deployment. Delete includes repairs.
type DeploymentPlan struct {
	projections.DeploymentStatus
	NewSet *NewSet  `json:"newSet"`
	Create int      `json:"create"`
	Delete []string `json:"delete"`
	Update []string `json:"update"`
	Steps  []Step   `json:"steps"`
}

// A NewSet is a set that the plan makes, and why.
type NewSet struct {
	Name   string          `json:"name"`
	Reason events.Code     `json:"reason"`
	Diff   []events.Change `json:"diff"`
}

// A PoolPlan is the plan for one pool.
type PoolPlan struct {
	projections.PoolStatus
	Update []string `json:"update"`
	Steps  []Step   `json:"steps"`
}

// A CheckPlan is the plan for one health check. Unhealthy is complete.
type CheckPlan struct {
	projections.CheckStatus
	Repair []string `json:"repair"`
	Steps  []Step   `json:"steps"`
}

// A Step is one of a plan's first few commands.
type Step struct {
	Kind    events.DecisionKind `json:"kind"`
	Machine string              `json:"machine,omitempty"`
	words.Account
}

const maxSteps = 12

// For returns the next decisions for the machines and specs in input, as if
// foldout were in charge of all of them. It takes the events over.
func For(input []events.Event, now events.Time) (*Plan, error) {
	s := state.New()
	e := engine.New(s, rerun.Zones)
	e.Amend = rerun.TakeCharge
	// A freeze lets the engine judge the input without acting on it.
	frozenAnyway := slices.ContainsFunc(input, func(e events.Event) bool { _, is := e.(*events.Freeze); return is })
	if _, err := decideAll(e, s, now, append([]events.Event{&events.Freeze{}}, input...)); err != nil {
		return nil, err
	}
	plan := describeInput(s, now)
	var decisions []events.Decision
	if !frozenAnyway {
		var err error
		if decisions, err = decideAll(e, s, now, []events.Event{&events.Thaw{}}); err != nil {
			return nil, err
		}
	}
	plan.add(decisions, projections.StatusOf(s, "", now))
	return plan, nil
}

// decideAll gives the engine events and returns all it decides while time stands still.
func decideAll(e *engine.Engine, s *state.State, now events.Time, input []events.Event) ([]events.Decision, error) {
	var decisions []events.Decision
	for in := unencoded(s, now, input); ; in.Messages = nil {
		r, _, err := e.Step(in)
		if err == nil {
			err = rerun.FirstRejection(r)
		}
		if err != nil {
			return nil, err
		}
		decisions = append(decisions, slices.DeleteFunc(r.Decisions, func(d events.Decision) bool { return !d.Kind.IsCommand() })...)
		if after, due := e.Due(now, in.Now); !due || after > 0 {
			return decisions, nil
		}
	}
}

// unencoded makes each event a message of its own, with no bytes. A plan is
// never stored, and a large dump would spend a quarter of its time on them.
func unencoded(s *state.State, now events.Time, input []events.Event) engine.Input {
	in := engine.Input{Wall: now, Now: events.Instant(now)}
	for i, e := range input {
		in.Messages = append(in.Messages, events.Message{Seq: s.Position().Through + uint64(i) + 1, At: now, Class: events.ClassOf(e)})
		in.Decoded = append(in.Decoded, []events.Decoded{{Event: e}})
	}
	return in
}

func describeInput(s *state.State, now events.Time) *Plan {
	status := projections.StatusOf(s, "", now)
	plan := &Plan{At: now, Deployments: []DeploymentPlan{}, Pools: []PoolPlan{}, HealthChecks: []CheckPlan{}, Warnings: status.Warnings}
	plan.Budgets = status.Budgets
	for _, d := range status.Deployments {
		plan.Deployments = append(plan.Deployments, DeploymentPlan{DeploymentStatus: d, Delete: []string{}, Update: []string{}, Steps: []Step{}})
	}
	for _, p := range status.Pools {
		p.SkippedNodes = projections.ShortNames(&s.Members(p.FullName()).Nodes().Skipped, math.MaxInt)
		plan.Pools = append(plan.Pools, PoolPlan{PoolStatus: p, Update: []string{}, Steps: []Step{}})
	}
	for _, c := range status.HealthChecks {
		c.Unhealthy = projections.ShortNames(&s.Coverage(c.FullName()).Unhealthy, math.MaxInt)
		// A dump does not tell since when a check has been blocked.
		c.BlockedSince, c.Summary = 0, words.Health(new(s.Health(s.Check(c.FullName()))))
		plan.HealthChecks = append(plan.HealthChecks, CheckPlan{CheckStatus: c, Repair: []string{}, Steps: []Step{}})
	}
	return plan
}

// add enters the commands, and the waits that follow them.
func (plan *Plan) add(commands []events.Decision, after *projections.Status) {
	byOwner, byCheck := map[string][]*events.Decision{}, map[string][]*events.Decision{}
	for i := range commands {
		d := &commands[i]
		byOwner[d.Deployment], byCheck[d.Check] = append(byOwner[d.Deployment], d), append(byCheck[d.Check], d)
	}
	plan.Requests = after.Requests
	for i, status := range after.Deployments {
		p, own := &plan.Deployments[i], byOwner[status.FullName()]
		p.Waiting, p.Progress, p.Steps = status.Waiting, status.Progress, steps(own, plan.At)
		p.Create, p.Delete, p.Update = len(named(own, events.CreateMachine)), named(own, events.DeleteMachine), named(own, events.UpdateMachine)
		for _, d := range own {
			if d.Kind == events.CreateSet {
				p.NewSet = &NewSet{words.Short(d.Set), d.Reason.Code, append([]events.Change{}, d.Reason.Diff...)}
			}
		}
	}
	for i, status := range after.Pools {
		p, own := &plan.Pools[i], byOwner[status.FullName()]
		p.Waiting, p.Progress, p.Steps, p.Update = status.Waiting, status.Progress, steps(own, plan.At), named(own, events.UpdateMachine)
	}
	for i, status := range after.HealthChecks {
		p, own := &plan.HealthChecks[i], byCheck[status.FullName()]
		p.Waiting, p.Steps, p.Repair = status.Waiting, steps(own, plan.At), named(own, events.DeleteMachine, events.RepairMachine)
	}
}

func named(commands []*events.Decision, kinds ...events.DecisionKind) []string {
	names := []string{}
	for _, d := range commands {
		if slices.Contains(kinds, d.Kind) {
			names = append(names, words.Short(d.Machine))
		}
	}
	return names
}

func steps(commands []*events.Decision, at events.Time) []Step {
	first := []Step{}
	for _, d := range commands[:min(len(commands), maxSteps)] {
		first = append(first, Step{d.Kind, words.Short(d.Machine), words.Decision(d, at)})
	}
	return first
}
