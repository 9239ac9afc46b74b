package analysis

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/plan"
)

type (
	// A Plan is what foldout would do next. Its counters describe the input before
	// the plan acts; Waiting is what it would wait for afterwards.
	Plan = plan.Plan
	// A DeploymentPlan is the plan for one deployment.
	DeploymentPlan = plan.DeploymentPlan
	// A NewSet is a set that the plan makes, and why.
	NewSet = plan.NewSet
	// A PoolPlan is the plan for one pool.
	PoolPlan = plan.PoolPlan
	// A CheckPlan is the plan for one health check.
	CheckPlan = plan.CheckPlan
	// A Step is one of a plan's first few commands.
	Step = plan.Step
)

// PlanFor returns the next decisions for the machines and specs in input, as if
// foldout were in charge of all of them. It takes the events over.
func PlanFor(input []events.Event, now events.Time) (*Plan, error) { return plan.For(input, now) }

// Try applies events to s, which it takes over, and returns the first rejection as an error.
func Try(s *state.State, input []events.Event) error { return plan.Try(s, input) }
