package forecast

import (
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Forecast is how a change would go.
type Forecast struct {
	Start   events.Time `json:"start"`
	Assumed Assumed     `json:"assumed"`
	// Deployments include pools, and are ordered by name.
	Deployments []DeploymentForecast `json:"deployments"`
	Budgets     []BudgetForecast     `json:"budgets,omitempty"`
	Warnings    []string             `json:"warnings,omitempty"`
}

// A BudgetForecast is how full a budget gets.
type BudgetForecast struct {
	Name           string `json:"name"`
	PeakDown       int    `json:"peakDown"`
	PeakTaken      int    `json:"peakTaken"`
	PeakGroupsDown int    `json:"peakGroupsDown,omitempty"`
}

func (r *Simulation) sampleBudget(name string) *BudgetForecast {
	b, t := r.budgets[name], r.state.Total(r.state.NamedBudget(name))
	if b == nil {
		b = &BudgetForecast{Name: name}
		r.budgets[name] = b
	}
	b.PeakDown, b.PeakTaken, b.PeakGroupsDown = max(b.PeakDown, t.Down.Len()), max(b.PeakTaken, t.Taken), max(b.PeakGroupsDown, t.GroupsDown)
	return b
}

// Assumed is how a forecast took the machines to behave.
type Assumed struct {
	ReadyAfter  events.Duration `json:"readyAfter"`
	DeleteAfter events.Duration `json:"deleteAfter"`
	UpdateAfter events.Duration `json:"updateAfter"`
	Seed        uint64          `json:"seed,omitempty"`
	Broken      bool            `json:"broken,omitempty"`
}

// A DeploymentForecast is the course of one deployment or pool.
type DeploymentForecast struct {
	Name     string `json:"name"`
	Pool     bool   `json:"pool,omitempty"`
	Finished bool   `json:"finished"`
	// These count commands, leaving out those that were open at the start.
	Created         int `json:"created"`
	Deleted         int `json:"deleted"`
	Updated         int `json:"updated"`
	Repaired        int `json:"repaired"`
	PeakMachines    int `json:"peakMachines"`
	LowestAvailable int `json:"lowestAvailable"`
	Floor           int `json:"floor"`
	Ceiling         int `json:"ceiling"`
	// Duration runs to the finish or, failing that, to the last thing that happened.
	Duration events.Duration `json:"duration"`
	Seconds  int64           `json:"seconds"`
	// Wait is why it did not finish.
	Wait *events.Reason `json:"wait,omitempty"`
	// Waits share out the Duration, longest first.
	Waits    []TimeWaited `json:"waits,omitempty"`
	Commands []Command    `json:"commands,omitempty"`
	// Series has at most 256 points, and includes the first and the last.
	Series []Point `json:"series"`
	// Timings are the fleet's own durations, which stand in for the assumed ones of their kinds.
	Timings []projections.Timing `json:"timings,omitempty"`
}

// TimeWaited is the time spent waiting for one reason.
type TimeWaited struct {
	Code     events.Code     `json:"code"`
	Duration events.Duration `json:"duration"`
}

// A Command is a command for a machine, Offset after the start.
type Command struct {
	Offset  events.Duration     `json:"offset"`
	Kind    events.DecisionKind `json:"kind"`
	Machine string              `json:"machine"`
	Reason  events.Code         `json:"reason"`
}

// A Point counts machines at one moment. Updated ones serve on the new template.
type Point struct {
	Offset    events.Duration `json:"offset"`
	Machines  int             `json:"machines"`
	Available int             `json:"available"`
	Updated   int             `json:"updated"`
}

// observe brings the tracks of the deployments that a record touched up to date.
func (r *Simulation) observe(record *events.Record, mentions []state.Mention) {
	r.touched = r.touched[:0]
	touch := func(name string) *track {
		t := r.tracks[name]
		if t != nil && t.record != record.Number {
			t.record, r.touched = record.Number, append(r.touched, name)
		}
		return t
	}
	for _, m := range mentions {
		touch(m.Deployment)
	}
	for i := range record.Decisions {
		d := &record.Decisions[i]
		if t := touch(d.Deployment); t != nil {
			t.note(d, r.offset())
		}
		if d.Kind.IsCommand() || d.Kind == events.Grant {
			for _, machine := range append([]string{d.Machine}, d.Machines...) {
				for _, group := range r.state.BudgetsOf(machine) {
					r.sampleBudget(group.Name)
				}
			}
		}
		if isAction(d.Kind) {
			r.silent = 0
		}
	}
	for _, name := range r.touched {
		if r.tracks[name].sample(r.state, r.offset()) {
			r.silent, r.fruitless = 0, 0
		}
	}
}

// isAction tells decisions that change something from those that only mark the passing of time.
func isAction(kind events.DecisionKind) bool {
	return !slices.Contains([]events.DecisionKind{events.Wait, events.EndWait, events.Alarm, events.LearnTimeZone, events.Skip, events.Forget}, kind)
}

func (r *Simulation) result() *Forecast {
	f := &Forecast{
		Start:       r.opt.Start,
		Assumed:     Assumed{r.opt.ReadyAfter, r.opt.DeleteAfter, r.opt.UpdateAfter, r.opt.Seed, r.opt.Broken},
		Deployments: []DeploymentForecast{},
	}
	for _, d := range r.state.Deployments() {
		if d.Pool && r.state.Slots(d).Machines == 0 {
			r.Warn("pool %s has no nodes in the input, and a spec does not say how many there are: add its nodes to forecast it", d.Name)
		}
		course := r.tracks[d.Name].result(d)
		if r.timings != nil {
			course.Timings, _ = r.timings.usedBy(d.Name)
		}
		f.Deployments = append(f.Deployments, course)
	}
	for _, b := range r.state.Budgets() {
		f.Budgets = append(f.Budgets, *r.sampleBudget(b.Spec.Name))
	}
	for _, request := range r.state.Requests() {
		if request.Wait != nil {
			r.Warn("request %s is never granted: %s", request.Spec.ID, words.Obstacle(request.Wait))
		}
	}
	f.Warnings = r.warnings
	return f
}
