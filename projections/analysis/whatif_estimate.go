package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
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
	Rollouts        int             `json:"rollouts"`
	Duration        events.Duration `json:"duration"`
	Seconds         float64         `json:"seconds"`
	PeakMachines    int             `json:"peakMachines"`
	LowestAvailable int             `json:"lowestAvailable"`
}

// A rolloutLog sums each deployment's finished rollouts.
type rolloutLog map[string]Course

func (l rolloutLog) note(d *state.Deployment) {
	c := l[d.Name]
	c.Rollouts++
	c.Duration += d.Rollout.Finished.Sub(d.Rollout.Began)
	c.Seconds = c.Duration.Std().Seconds()
	l[d.Name] = c
}

// untimed is assumed for work that the history never shows from start to end.
var untimed = SimulateOptions{ReadyAfter: 5 * events.Minute, DeleteAfter: events.Minute, UpdateAfter: 3 * events.Minute}

func estimate(ctx context.Context, j *journal.Journal, f *fork, p *policy, last uint64) (*Estimate, error) {
	x, err := learn(ctx, j, f, last)
	if err != nil {
		return nil, err
	}
	audit, err := Audit(ctx, j, AuditOptions{Since: f.At})
	if err != nil {
		return nil, err
	}
	unchanged, err := x.perform(ctx, j, new(policy))
	if err != nil {
		return nil, err
	}
	changed, err := x.perform(ctx, j, p)
	if err != nil {
		return nil, err
	}
	e := &Estimate{Deployments: []Comparison{}, Assumptions: x.assumptions(), Warnings: slices.Compact(changed.warnings)}
	for _, d := range audit.Deployments {
		name := d.Name
		if d.Namespace != "" {
			name = d.Namespace + "/" + name
		}
		if changed.tracks[name] == nil || unchanged.tracks[name] == nil {
			continue
		}
		c := Comparison{d.Namespace, d.Name, x.rollouts[name], unchanged.course(name), changed.course(name)}
		c.Recorded.Finished, c.Recorded.PeakMachines, c.Recorded.LowestAvailable = d.Unfinished == nil, d.PeakMachines, d.LowestAvailable
		if name == p.only || changed.tracks[name].Duration+unchanged.tracks[name].Duration > 0 || !c.WhatIf.Finished {
			e.Deployments = append(e.Deployments, c)
		}
	}
	return e, nil
}

func (x *experience) assumptions() []string {
	var a words.Account
	for _, kind := range []events.DecisionKind{events.CreateMachine, events.DeleteMachine, events.UpdateMachine} {
		if usual, ok := x.usual(chore{kind: kind}); ok {
			a.Add("Each %s takes its deployment's median in the history (%s over all %d).", words.Work(kind), words.Span(usual), len(x.times[chore{kind: kind}]))
		}
	}
	played := map[fate]int{}
	for _, c := range x.script {
		if c.event == nil {
			played[c.fate]++
		}
	}
	say := func(n int, noun, rest string) {
		if n > 0 {
			a.Add("%s %s", words.Count(n, noun), rest)
		}
	}
	say(len(slices.DeleteFunc(slices.Clone(x.script), func(c *cue) bool { return c.event == nil })), "later change", "to specs or by operators: played at the same times.")
	say(played[brokeDown]+played[fellSick], "machine failure", "in the history: played at the same times, on the same machines or like ones.")
	say(played[deletedByHand], "deletion", "by hand: played at the same times.")
	say(len(x.refusals), "machine", "refused commands: played as often again.")
	say(x.recovered, "machine failure", "ended without a repair: left out.")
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

// A performance is a rehearsal that follows a script.
type performance struct {
	*rehearsal
	experience *experience
	script     []*cue
	rollouts   rolloutLog
	// finished is when each deployment last finished a rollout.
	finished map[string]events.Time
	struck   map[string]bool
}

// perform simulates the history from its fork on, under a policy.
func (x *experience) perform(ctx context.Context, j *journal.Journal, p *policy) (*performance, error) {
	s, err := j.StateAfter(x.fork.Record - 1)
	if err != nil {
		return nil, err
	}
	p.amendState(s)
	e := engine.New(s, Zones)
	e.Amend = p.amend
	if _, _, err := e.Step(x.fork.input); err != nil {
		return nil, err
	}
	opt := untimed
	opt.Zones, opt.Adjust = Zones, x.behaviour
	pf := &performance{newRehearsal(s, opt), x, x.script, rolloutLog{}, map[string]events.Time{}, map[string]bool{}}
	takeCharge := pf.engine.Amend
	pf.engine.Amend = func(e events.Event) { takeCharge(e); p.amend(e) }
	pf.world = sim.NewWorld(pf.behaviour())
	pf.respecify(false)
	pf.resumeWork()
	pf.follow()
	for more := true; more; {
		if err := cmp.Or(ctx.Err(), pf.playMoment()); err != nil {
			return nil, err
		}
		pf.noteFinishes()
		if more, err = pf.moveOn(); err != nil {
			return nil, err
		}
	}
	pf.warnOfUntimedWork()
	return pf, p.err
}

// follow gives a track to each deployment that has none.
func (pf *performance) follow() {
	for _, d := range pf.state.Deployments() {
		if pf.tracks[d.Name] == nil {
			pf.tracks[d.Name], pf.finished[d.Name] = newTrack(pf.state, d), d.Rollout.Finished
		}
	}
}

func (pf *performance) noteFinishes() {
	for name := range pf.tracks {
		if d := pf.state.Deployment(name); d.Rollout.Finished > pf.finished[name] {
			pf.finished[name] = d.Rollout.Finished
			pf.rollouts.note(d)
		}
	}
}

// moveOn is jump, except that it stops at the next cue and plays it.
func (pf *performance) moveOn() (bool, error) {
	wall, now := pf.wall, pf.now
	more := pf.jump()
	if len(pf.script) == 0 || more && pf.wall < pf.script[0].at {
		return more, nil
	}
	c := pf.script[0]
	pf.script, pf.silent, pf.fruitless = pf.script[1:], 0, 0
	pf.wall = max(wall, c.at)
	pf.now = now.Add(pf.wall.Sub(wall))
	return true, pf.play(c)
}

func (pf *performance) play(c *cue) error {
	if c.event != nil {
		return pf.send(c.event)
	}
	m := pf.standIn(c)
	if m == nil {
		return nil
	}
	pf.struck[m.Name] = true
	switch c.fate {
	case brokeDown:
		pf.world.Fail(m.Name, pf.wall)
	case fellSick:
		return pf.send(&events.Machine{Name: m.Name, Ready: true, Marks: &events.Marks{Repair: true}})
	case deletedByHand:
		pf.world.Obey(&events.Command{ID: "by hand " + m.Name, Kind: events.DeleteMachine, Deployment: m.Deployment, Machine: m.Name, Node: m.NodeName()}, pf.wall)
	default:
	}
	return nil
}

func (pf *performance) send(e events.Event) error {
	record, _, err := pf.step([]events.Event{e}, true)
	if err != nil {
		return err
	}
	for _, d := range record.Decisions {
		if d.Kind == events.Reject {
			pf.warn("the recorded %s of %s does not fit the simulated fleet, and was left out: %s", events.KindOf(e), e.Subject(), d.Reason.Text)
		}
	}
	pf.follow()
	return nil
}

// standIn returns the machine that a cue befalls: the recorded one or, if that
// was made after the fork and so has another name here, one like it.
func (pf *performance) standIn(c *cue) *state.Machine {
	if c.fate == noFate {
		return nil
	}
	if m := pf.state.Machine(c.machine.Name); m != nil && m.Sound() && m.Op == nil {
		return m
	}
	if d := pf.state.Deployment(c.machine.Deployment); d != nil {
		for _, set := range pf.state.Members(d.Name).Sets {
			for key := range set.By[state.Serving].All() {
				if (set.Name == d.Current) == c.current && !pf.struck[key.Machine] {
					return pf.state.Machine(key.Machine)
				}
			}
		}
	}
	pf.warn("what befell %s was left out: no machine like it was serving then", words.Short(c.machine.Name))
	return nil
}

func (pf *performance) warnOfUntimedWork() {
	assumed := map[events.DecisionKind]events.Duration{
		events.CreateMachine: untimed.ReadyAfter, events.DeleteMachine: untimed.DeleteAfter,
		events.UpdateMachine: untimed.UpdateAfter, events.RepairMachine: untimed.UpdateAfter,
	}
	var warnings []string
	for _, t := range pf.tracks {
		for _, c := range t.Commands {
			if _, timed := pf.experience.usual(chore{kind: c.Kind}); !timed && assumed[c.Kind] != 0 {
				warnings = append(warnings, fmt.Sprintf("the history times no %s, so each is assumed to take %s", words.Work(c.Kind), words.Span(assumed[c.Kind])))
				delete(assumed, c.Kind)
			}
		}
	}
	slices.Sort(warnings)
	pf.warnings = append(pf.warnings, warnings...)
}

func (pf *performance) course(name string) Course {
	c, f := pf.rollouts[name], pf.tracks[name].result(pf.state.Deployment(name))
	c.Finished, c.Wait, c.PeakMachines, c.LowestAvailable = f.Finished, f.Wait, f.PeakMachines, f.LowestAvailable
	return c
}
