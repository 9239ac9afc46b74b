package analysis

import (
	"context"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis/internal/forecast"
)

type (
	// SimulateOptions are what a forecast assumes.
	SimulateOptions = forecast.Options
	// A Forecast is how a change would go.
	Forecast = forecast.Forecast
	// Assumed is how a forecast took the machines to behave.
	Assumed = forecast.Assumed
	// A DeploymentForecast is the course of one deployment or pool.
	DeploymentForecast = forecast.DeploymentForecast
	// A BudgetForecast is how full a budget gets.
	BudgetForecast = forecast.BudgetForecast
	// TimeWaited is the time spent waiting for one reason.
	TimeWaited = forecast.TimeWaited
	// A ForecastCommand is a command for a machine, some time after the start.
	ForecastCommand = forecast.Command
	// A ForecastPoint counts machines at one moment.
	ForecastPoint = forecast.Point
)

// Simulate forecasts what follows when next is applied to the fleet that now
// describes. A deployment without machines starts settled and healthy.
func Simulate(now, next []events.Event, opt SimulateOptions) (*Forecast, error) {
	return forecast.Simulate(now, next, opt)
}

// SimulateFrom is Simulate for a fleet with a history. It takes over s.
func SimulateFrom(s *state.State, next []events.Event, opt SimulateOptions) (*Forecast, error) {
	return forecast.SimulateFrom(s, next, opt)
}

// Finishes says when each rollout that is under way in a snapshot will finish, by its full name.
func Finishes(ctx context.Context, p *state.Snapshot, now events.Time) (map[string]*projections.Finish, error) {
	return forecast.Finishes(ctx, p, now)
}
