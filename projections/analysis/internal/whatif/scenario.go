package whatif

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/forecast"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// A scenario is a simulation in which the recorded changes and failures happen again.
type scenario struct {
	*forecast.Simulation
	experience *experience
	script     []*scriptStep
	rollouts   rolloutLog
	// standIns maps recorded machines to the simulated ones that were struck in their place.
	standIns map[string]string
	struck   map[string]bool
	// postponed failures wait for a machine like the recorded one to serve, so that
	// a slower rollout does not escape them.
	postponed []*scriptStep
}

// simulate simulates the history from its fork on, under a policy.
func (x *experience) simulate(ctx context.Context, j *journal.Journal, p *policy) (*scenario, error) {
	s, err := j.StateAfter(x.fork.Record - 1)
	if err != nil {
		return nil, err
	}
	p.amendState(s)
	e := engine.New(s, rerun.Zones)
	e.Amend = p.amend
	if _, _, err := e.Step(x.fork.input); err != nil {
		return nil, err
	}
	sc := &scenario{
		Simulation: forecast.Resume(s, forecast.Variation{Amend: p.amend, Behave: x.behaviour, Loans: x.loans}),
		experience: x, script: x.script, rollouts: rolloutLog{}, standIns: map[string]string{}, struck: map[string]bool{},
	}
	sc.follow()
	for more := true; more; {
		if err := cmp.Or(ctx.Err(), sc.PlayMoment()); err != nil {
			return nil, err
		}
		for _, name := range sc.Touched() {
			sc.rollouts.look(s, name)
		}
		if err := sc.playPostponed(); err != nil {
			return nil, err
		}
		if more, err = sc.moveOn(); err != nil {
			return nil, err
		}
	}
	for _, c := range sc.postponed {
		sc.Warn("the failure of %s was left out: no machine like it came to serve", words.Short(c.machine.Name))
	}
	sc.warnOfUntimedWork()
	return sc, p.err
}

// follow starts to sum the rollouts of the deployments that are new.
func (sc *scenario) follow() {
	for _, d := range sc.Follow() {
		sc.rollouts.start(d)
	}
}

// moveOn goes to the next thing that happens, and plays it if it is the script's.
// It reports whether there was one.
func (sc *scenario) moveOn() (bool, error) {
	if len(sc.script) == 0 {
		return sc.Jump(), nil
	}
	next := sc.script[0]
	if !sc.JumpTowards(next.at) {
		return true, nil
	}
	sc.script = sc.script[1:]
	return true, sc.play(next)
}

func (sc *scenario) playPostponed() error {
	waiting := sc.postponed
	sc.postponed = nil
	for _, c := range waiting {
		if err := sc.play(c); err != nil {
			return err
		}
	}
	return nil
}

func (sc *scenario) play(c *scriptStep) error {
	if c.event != nil {
		return sc.send(c.event)
	}
	if c.change == recovered {
		sc.postponed = slices.DeleteFunc(sc.postponed, func(failure *scriptStep) bool { return failure.machine.Name == c.machine.Name })
		return sc.revive(sc.State().Machine(cmp.Or(sc.standIns[c.machine.Name], c.machine.Name)))
	}
	if m := sc.State().Machine(c.machine.Name); m != nil && m.Unhealthy() {
		return nil // its symptoms began before the fork
	}
	m := sc.standIn(c)
	if m == nil {
		if c.change != deletedByHand {
			sc.postponed = append(sc.postponed, c)
		}
		return nil
	}
	sc.standIns[c.machine.Name], sc.struck[m.Name] = m.Name, true
	switch c.change {
	case brokeDown:
		sc.World().Fail(m.Name, sc.Wall())
	case fellSick:
		return sc.send(&events.Machine{Name: m.Name, Ready: true, Marks: &events.Marks{Repair: true}})
	case deletedByHand:
		sc.World().Obey(&events.Command{ID: "by hand " + m.Name, Kind: events.DeleteMachine, Deployment: m.Deployment, Machine: m.Name, Node: m.NodeName()}, sc.Wall())
	default:
	}
	return nil
}

// revive reports a machine well again, unless it has been dealt with meanwhile.
func (sc *scenario) revive(m *state.Machine) error {
	if m == nil || m.Op != nil || m.Reported().Deleting {
		return nil
	}
	delete(sc.struck, m.Name)
	if m.Node != nil {
		node := cmp.Or(m.NodeReport(), &events.Node{Name: m.NodeName()})
		node.Meta, node.Conditions = events.Meta{}, []events.Condition{{Type: "Ready", Status: events.True}}
		node.Cordoned, node.Unfit, node.Message = false, false, ""
		if err := sc.send(node); err != nil || m.Host == nil {
			return err
		}
	}
	return sc.send(&events.Machine{Name: m.Name, Ready: true, Marks: &events.Marks{}})
}

func (sc *scenario) send(e events.Event) error {
	record, err := sc.Send(e)
	if err != nil {
		return err
	}
	for _, d := range record.Decisions {
		if d.Kind == events.Reject {
			sc.Warn("the recorded %s of %s does not fit the simulated fleet, and was left out: %s", events.KindOf(e), e.About(), d.Reason.Text)
		}
	}
	sc.follow()
	return nil
}

// standIn returns the machine that a step of the script befalls: the recorded one or, if that
// was made after the fork and so has another name here, one like it.
func (sc *scenario) standIn(c *scriptStep) *state.Machine {
	if m := sc.State().Machine(c.machine.Name); m != nil && m.Sound() && m.Op == nil {
		return m
	}
	if d := sc.State().Deployment(c.machine.Deployment); d != nil {
		for _, set := range sc.State().Members(d.Name).Sets {
			for key := range set.By[state.Serving].All() {
				if (set.Name == d.Current) == c.current && !sc.struck[key.Machine] {
					return sc.State().Machine(key.Machine)
				}
			}
		}
	}
	return nil
}

func (sc *scenario) warnOfUntimedWork() {
	assumed := map[events.DecisionKind]events.Duration{
		events.CreateMachine: forecast.Untimed.ReadyAfter, events.DeleteMachine: forecast.Untimed.DeleteAfter,
		events.UpdateMachine: forecast.Untimed.UpdateAfter, events.RepairMachine: forecast.Untimed.UpdateAfter,
	}
	var warnings []string
	for c := range sc.Commands() {
		if _, timed := sc.experience.usual(workKind{kind: c.Kind}); !timed && assumed[c.Kind] != 0 {
			warnings = append(warnings, fmt.Sprintf("the history times no %s, so each is assumed to take %s", words.Work(c.Kind), words.Span(assumed[c.Kind])))
			delete(assumed, c.Kind)
		}
	}
	slices.Sort(warnings)
	for _, text := range warnings {
		sc.Warn("%s", text)
	}
}

// course returns how a deployment or pool went, if it was simulated, and whether anything happened to it.
func (sc *scenario) course(name string) (c Course, simulated, moved bool) {
	f, simulated, moved := sc.Course(name)
	c = sc.rollouts.course(name)
	c.Finished, c.Wait, c.PeakMachines, c.LowestAvailable = f.Finished, f.Wait, f.PeakMachines, f.LowestAvailable
	return c, simulated, moved
}
