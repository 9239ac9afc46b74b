// Package forecast owns the simulated future of a fleet: the real engine and fake
// machines, on a clock that jumps from one happening to the next.
package forecast

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
)

// Options are what a forecast assumes.
type Options struct {
	// Start is when the change is made. It defaults to the time of the state.
	Start                                events.Time
	ReadyAfter, DeleteAfter, UpdateAfter events.Duration
	// Seed, unless 0, varies the durations.
	Seed uint64
	// Broken means that only the last good template serves.
	Broken bool
	Zones  engine.Zones
	// Timed lists the kinds of command that take as long as they have in the fleet, where it has timed any.
	Timed []events.DecisionKind
	// adjust, if set, has the last word on how the machines behave.
	adjust func(*sim.Behaviour)
	// loans says how long some requests keep their machines.
	loans map[string]events.Duration
}

// Bounds that end a forecast which would otherwise go on for ever.
const (
	// Windows open and close without end, so silence is counted in timers.
	maxSilentTimers = 400
	// So many moments may pass, for each machine and a few more, with no deployment getting nearer its goal.
	fruitlessPerMachine, fruitlessSpare = 32, 2000
	longestForecast                     = 100 * 365 * 24 * events.Hour
)

// Untimed is assumed for work that a fleet has never shown from start to end.
var Untimed = Options{ReadyAfter: 5 * events.Minute, DeleteAfter: events.Minute, UpdateAfter: 3 * events.Minute}

// defaultStart stands in where nothing tells the time: Monday 5 January 2026, 00:00 UTC.
const defaultStart = events.Time(1767571200 * events.Second)

// Simulate forecasts what follows when next is applied to the fleet that now
// describes. A deployment without machines starts settled and healthy.
func Simulate(now, next []events.Event, opt Options) (*Forecast, error) {
	r := newSimulation(state.New(), opt)
	// A request may be for machines that have yet to be invented.
	requests := slices.IndexFunc(now, func(e events.Event) bool { return events.ClassOf(e) == events.ClassRequest })
	if requests >= 0 {
		now, next = now[:requests], slices.Concat(now[requests:], next)
	}
	if err := r.submit(now); err != nil {
		return nil, err
	}
	if err := r.submit(r.inventMachines()); err != nil {
		return nil, err
	}
	// In shadow mode the engine learns which sets are current and good, and orders nothing.
	r.respecify(true)
	for due := true; due; due = r.engineDue() {
		if _, _, err := r.step(nil, false); err != nil {
			return nil, err
		}
	}
	return r.forecast(context.Background(), next)
}

// SimulateFrom is Simulate for a fleet with a history. It takes over s, plays
// the open commands and the work under way, and treats shadowed specs as ours.
func SimulateFrom(s *state.State, next []events.Event, opt Options) (*Forecast, error) {
	r := newSimulation(s, opt)
	r.timings = timingsOf(s, r.wall, opt.Timed, 0)
	return r.forecast(context.Background(), next)
}

// A Simulation is the real engine and a fake fleet on a clock that jumps.
type Simulation struct {
	opt    Options
	state  *state.State
	engine *engine.Engine
	world  *sim.World
	wall   events.Time
	now    events.Instant

	tracks            map[string]*track
	touched           []string // by the last moment
	silent, fruitless int
	warnings          []string
	// budgets holds how full each has got.
	budgets map[string]*BudgetForecast
	// timings, if set, replace the options' durations. Promotes means that no stage waits for a person.
	timings  *timings
	promotes bool
}

func newSimulation(s *state.State, opt Options) *Simulation {
	p := s.Position()
	opt.Start = cmp.Or(opt.Start, p.Wall, defaultStart)
	r := &Simulation{opt: opt, state: s, engine: engine.New(s, opt.Zones), wall: opt.Start, tracks: map[string]*track{}, budgets: map[string]*BudgetForecast{}}
	r.now = max(p.Now, p.Now.Add(opt.Start.Sub(p.Wall)))
	r.engine.Amend = rerun.TakeCharge
	return r
}

func (r *Simulation) forecast(ctx context.Context, next []events.Event) (*Forecast, error) {
	r.world = sim.NewWorld(r.behaviour())
	if err := r.submit(next); err != nil {
		return nil, err
	}
	r.warnings = append(r.warnings, projections.StatusOf(r.state, "", r.wall).Warnings...)
	r.respecify(false)
	r.renewGates()
	r.resumeWork()
	if err := r.countAdopted(); err != nil {
		return nil, err
	}
	r.Follow()
	for more := true; more; more = r.Jump() {
		if err := cmp.Or(ctx.Err(), r.PlayMoment()); err != nil {
			return nil, err
		}
	}
	return r.result(), nil
}

// submit folds the user's events without planning. Each must be accepted.
func (r *Simulation) submit(input []events.Event) error {
	record, _, err := r.step(input, true)
	if err != nil {
		return err
	}
	for _, d := range record.Decisions {
		what := fmt.Sprintf("%s %s", d.Reason.Name, cmp.Or(d.Machine, d.Deployment, d.Check, d.Request, "event"))
		if d.Kind == events.Reject {
			return fmt.Errorf("%s is rejected: %s", what, d.Reason.Text)
		}
		r.Warn("%s is skipped: %s", what, d.Reason.Text)
	}
	return nil
}

func (r *Simulation) step(input []events.Event, backlog bool) (*events.Record, []state.Mention, error) {
	messages, err := rerun.NextMessages(r.state, r.wall, input)
	if err != nil {
		return nil, nil, err
	}
	return r.engine.Step(engine.Input{Wall: r.wall, Now: r.now, Messages: messages, Backlog: backlog})
}

func (r *Simulation) engineDue() bool {
	in, ok := r.engine.Due(r.wall, r.now)
	return ok && in == 0
}

// PlayMoment gives the engine the reports that are due, and the fleet its commands.
func (r *Simulation) PlayMoment() error {
	record, mentions, err := r.step(r.world.Reports(r.wall), false)
	if err != nil {
		return err
	}
	for _, out := range record.Commands {
		c, err := events.DecodeCommand(out.Data)
		if err != nil {
			return err
		}
		r.world.Obey(c, r.wall)
	}
	for i := range record.Decisions {
		if d := &record.Decisions[i]; d.Kind == events.Grant {
			r.playLoan(r.state.Request(d.Request))
		}
	}
	r.silent++
	r.fruitless++
	r.observe(record, mentions)
	return nil
}

// Jump moves the clock to the next thing that happens, if anything worth waiting for does.
func (r *Simulation) Jump() bool {
	in, ok := r.engine.Due(r.wall, r.now)
	if at, busy := r.world.Next(); busy && (!ok || at.Sub(r.wall) < in) {
		in, ok = at.Sub(r.wall), true
	}
	switch {
	case !ok || r.silent > maxSilentTimers:
		return false
	case r.fruitless > fruitlessSpare+fruitlessPerMachine*r.state.Size():
		r.Warn("the forecast was cut short: commands went on without bringing any rollout nearer its end")
		return false
	case in > longestForecast-r.offset():
		r.Warn("the forecast was cut short at 100 years")
		return false
	}
	r.wall, r.now = r.wall.Add(in), r.now.Add(in)
	return true
}

func (r *Simulation) offset() events.Duration { return r.wall.Sub(r.opt.Start) }

// Warn adds to the warnings of the forecast.
func (r *Simulation) Warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}
