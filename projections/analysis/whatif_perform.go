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

// A performance is a rehearsal that follows a script.
type performance struct {
	*rehearsal
	experience *experience
	script     []*cue
	rollouts   rolloutLog
	// standIns maps recorded machines to the simulated ones that were struck in their place.
	standIns map[string]string
	struck   map[string]bool
	// postponed failures wait for a machine like the recorded one to serve, so that
	// a slower rollout does not escape them.
	postponed []*cue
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
	opt.Zones, opt.adjust, opt.loans = Zones, x.behaviour, x.loans
	pf := &performance{newRehearsal(s, opt), x, x.script, rolloutLog{}, map[string]string{}, map[string]bool{}, nil}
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
		pf.noteProgress()
		if err := pf.playPostponed(); err != nil {
			return nil, err
		}
		if more, err = pf.moveOn(); err != nil {
			return nil, err
		}
	}
	for _, c := range pf.postponed {
		pf.warn("the failure of %s was left out: no machine like it came to serve", words.Short(c.machine.Name))
	}
	pf.warnOfUntimedWork()
	return pf, p.err
}

// follow gives a track to each deployment that has none.
func (pf *performance) follow() {
	for _, d := range pf.state.Deployments() {
		if pf.tracks[d.Name] == nil {
			pf.tracks[d.Name] = newTrack(pf.state, d)
			pf.rollouts.start(d)
		}
	}
}

func (pf *performance) noteProgress() {
	for name, t := range pf.tracks {
		if t.record == pf.state.Position().Record {
			pf.rollouts.look(pf.state, name)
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

func (pf *performance) playPostponed() error {
	waiting := pf.postponed
	pf.postponed = nil
	for _, c := range waiting {
		if err := pf.play(c); err != nil {
			return err
		}
	}
	return nil
}

func (pf *performance) play(c *cue) error {
	if c.event != nil {
		return pf.send(c.event)
	}
	if c.fate == recovered {
		pf.postponed = slices.DeleteFunc(pf.postponed, func(failure *cue) bool { return failure.machine.Name == c.machine.Name })
		return pf.revive(pf.state.Machine(cmp.Or(pf.standIns[c.machine.Name], c.machine.Name)))
	}
	if m := pf.state.Machine(c.machine.Name); m != nil && m.Unhealthy() {
		return nil // its symptoms began before the fork
	}
	m := pf.standIn(c)
	if m == nil {
		if c.fate != deletedByHand {
			pf.postponed = append(pf.postponed, c)
		}
		return nil
	}
	pf.standIns[c.machine.Name], pf.struck[m.Name] = m.Name, true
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

// revive reports a machine well again, unless it has been dealt with meanwhile.
func (pf *performance) revive(m *state.Machine) error {
	if m == nil || m.Op != nil || m.Reported().Deleting {
		return nil
	}
	delete(pf.struck, m.Name)
	if m.Node != nil {
		node := cmp.Or(m.NodeReport(), &events.Node{Name: m.NodeName()})
		node.Meta, node.Conditions = events.Meta{}, []events.Condition{{Type: "Ready", Status: events.True}}
		node.Cordoned, node.Unfit, node.Message = false, false, ""
		if err := pf.send(node); err != nil || m.Host == nil {
			return err
		}
	}
	return pf.send(&events.Machine{Name: m.Name, Ready: true, Marks: &events.Marks{}})
}

func (pf *performance) send(e events.Event) error {
	record, _, err := pf.step([]events.Event{e}, true)
	if err != nil {
		return err
	}
	for _, d := range record.Decisions {
		if d.Kind == events.Reject {
			pf.warn("the recorded %s of %s does not fit the simulated fleet, and was left out: %s", events.KindOf(e), e.About(), d.Reason.Text)
		}
	}
	pf.follow()
	return nil
}

// standIn returns the machine that a cue befalls: the recorded one or, if that
// was made after the fork and so has another name here, one like it.
func (pf *performance) standIn(c *cue) *state.Machine {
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
	c, f := pf.rollouts.course(name), pf.tracks[name].result(pf.state.Deployment(name))
	c.Finished, c.Wait, c.PeakMachines, c.LowestAvailable = f.Finished, f.Wait, f.PeakMachines, f.LowestAvailable
	return c
}
