package whatif

import (
	"cmp"
	"context"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/audit"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// An Estimate is the simulated rest of a history, with foldout in charge.
type Estimate struct {
	Deployments []Comparison `json:"deployments"`
	// Assumptions say in words what the simulation took from the history.
	Assumptions []string `json:"assumptions"`
	Warnings    []string `json:"warnings,omitempty"`
}

// A Comparison sets the courses of one deployment or pool side by side. Unchanged
// is simulated too, so that the simulation's own error shows.
type Comparison struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Recorded  Course `json:"recorded"`
	Unchanged Course `json:"unchanged"`
	WhatIf    Course `json:"whatIf"`
}

// A Course is how a deployment went from the first difference on.
type Course struct {
	// Finished means no work was left at the end, and Wait is why not in a simulation.
	Finished bool           `json:"finished"`
	Wait     *events.Reason `json:"wait,omitempty"`
	// Duration sums so many finished Rollouts, each from its own beginning.
	Rollouts int             `json:"rollouts"`
	Duration events.Duration `json:"duration"`
	Seconds  float64         `json:"seconds"`
	// OldGone is the part of Duration until no machine was left on an old template.
	OldGone         events.Duration `json:"oldGone"`
	PeakMachines    int             `json:"peakMachines"`
	LowestAvailable int             `json:"lowestAvailable"`
}

// A rolloutLog sums each deployment's finished rollouts.
type rolloutLog map[string]*rolloutSum

type rolloutSum struct {
	Course
	// cleared is when the last old machine went, and finished when the last rollout ended.
	cleared, finished events.Time
}

// start leaves out the rollout that d has finished already, if any.
func (l rolloutLog) start(d *state.Deployment) { l[d.Name] = &rolloutSum{finished: d.Rollout.Finished} }

// look takes in how a deployment stands, if the name is that of one.
func (l rolloutLog) look(s *state.State, name string) {
	d := s.Deployment(name)
	if d == nil {
		return
	}
	if l[name] == nil {
		l[name] = new(rolloutSum)
	}
	sum, r := l[name], d.Rollout
	if sum.cleared < r.Began && allMoved(s, d) {
		sum.cleared = s.Position().Wall
	}
	if r.Finished > sum.finished {
		sum.finished = r.Finished
		sum.Rollouts++
		sum.Duration += r.Finished.Sub(r.Began)
		sum.OldGone += sum.cleared.Sub(r.Began)
		sum.Seconds = sum.Duration.Std().Seconds()
	}
}

func allMoved(s *state.State, d *state.Deployment) bool {
	if d.Pool {
		return s.Slots(d).Updated == s.Slots(d).Machines
	}
	return s.Members(d.Name).Set(d.Current).Total() == s.Budget(d).Machines
}

func (l rolloutLog) course(name string) Course { return cmp.Or(l[name], new(rolloutSum)).Course }

func estimate(ctx context.Context, j *journal.Journal, f *fork, p *policy, last uint64) (*Estimate, error) {
	x, err := learn(ctx, j, f, last)
	if err != nil {
		return nil, err
	}
	recorded, err := audit.History(ctx, j, audit.Options{Since: f.At})
	if err != nil {
		return nil, err
	}
	unchanged, err := x.simulate(ctx, j, new(policy))
	if err != nil {
		return nil, err
	}
	changed, err := x.simulate(ctx, j, p)
	if err != nil {
		return nil, err
	}
	e := &Estimate{Deployments: []Comparison{}, Assumptions: x.assumptions(), Warnings: slices.Compact(changed.Warnings())}
	for _, d := range recorded.Deployments {
		name := d.Name
		if d.Namespace != "" {
			name = d.Namespace + "/" + name
		}
		was, inUnchanged, movedUnchanged := unchanged.course(name)
		would, inChanged, movedChanged := changed.course(name)
		if !inUnchanged || !inChanged {
			continue
		}
		c := Comparison{d.Namespace, d.Name, x.rollouts.course(name), was, would}
		c.Recorded.Finished, c.Recorded.PeakMachines, c.Recorded.LowestAvailable = d.Unfinished == nil, d.PeakMachines, d.LowestAvailable
		if name == p.only || movedUnchanged || movedChanged || !c.WhatIf.Finished {
			e.Deployments = append(e.Deployments, c)
		}
	}
	return e, nil
}

func (x *experience) assumptions() []string {
	var a words.Account
	for _, kind := range []events.DecisionKind{events.CreateMachine, events.DeleteMachine, events.UpdateMachine} {
		if usual, ok := x.usual(workKind{kind: kind}); ok {
			a.Add("Each %s takes its deployment's median in the history (%s over all %d).", words.Work(kind), words.Span(usual), len(x.times[workKind{kind: kind}]))
		}
	}
	played := map[healthChange]int{}
	for _, c := range x.script {
		if c.event == nil {
			played[c.change]++
		}
	}
	say := func(n int, noun, rest string) {
		if n > 0 {
			a.Add("%s %s", words.Count(n, noun), rest)
		}
	}
	say(len(slices.DeleteFunc(slices.Clone(x.script), func(c *scriptStep) bool { return c.event == nil })), "later change", "to specs or by operators: played at the same times.")
	say(played[brokeDown]+played[fellSick], "machine failure", "in the history: played at the same times, or as soon as a like machine serves.")
	say(played[recovered], "machine", "recovered without a repair: played at the same times.")
	say(played[deletedByHand], "deletion", "by hand: played at the same times.")
	say(len(x.refusals), "machine", "refused commands: played as often again.")
	var broken []string
	for aim, r := range x.trials {
		if !r.served && x.broken(&events.Command{Kind: events.CreateMachine, Deployment: aim.group, Template: r.template}) {
			broken = append(broken, words.Short(aim.name))
		}
	}
	if slices.Sort(broken); len(broken) > 0 {
		a.Add("No machine ever served on %s, so none does here.", words.List(broken, 0))
	}
	return append([]string{}, a.Details...)
}
