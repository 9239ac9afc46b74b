package engine

import (
	"github.com/foldout-dev/foldout/events"
)

// A gate returns nil to permit, or its reason not to. The strictest wins, since
// all must permit; the order only decides which reason is shown.
type gate func(*plan) *events.Reason

// rolloutGates stop a rollout as a whole. After them come the stage, the two
// budget checks and the zone, which bear on the choice of machine, and last the paceGates.
var rolloutGates = []gate{
	(*plan).pauseGate,
	(*plan).haltGate,
	(*plan).orderGate,
	(*plan).signalGate,
	(*plan).windowGate,
}

// paceGates delay a take that is otherwise allowed.
var paceGates = []gate{
	(*plan).rateGate,
	(*plan).fleetGate,
}

func (p *plan) firstClosed(gates []gate) *events.Reason {
	for _, gate := range gates {
		if r := gate(p); r != nil {
			return r
		}
	}
	return nil
}

func (p *plan) firstClosedGate() *events.Reason {
	if !p.rolling() {
		return p.pauseGate()
	}
	return p.firstClosed(rolloutGates)
}

// rolling reports whether a rollout is under way, as opposed to resizing and repair.
func (p *plan) rolling() bool {
	return p.d.Rollout.Finished == 0 || len(p.old) > 0 || p.slots.Aimed < p.slots.Machines
}

func (p *plan) paceAllows() bool {
	r := p.firstClosed(paceGates)
	if r != nil {
		p.block(*r)
	}
	return r == nil
}

func (p *plan) pauseGate() *events.Reason {
	note := p.d.Paused
	if note == nil {
		return nil
	}
	return &events.Reason{Code: events.Paused, By: note.By, Since: note.At, Events: trail(note.Event)}
}

// orderGate waits for other deployments to finish the rollouts their specs ask for.
func (p *plan) orderGate() *events.Reason {
	for _, name := range p.strategy.After {
		p.agenda.dependOn(name, task{advance, p.d.Name})
		other := p.state.Deployment(name)
		if other == nil {
			return &events.Reason{Code: events.AwaitingOther, Name: name, Text: "unknown"}
		}
		if !p.newPlan(other, p.mode).fulfilled() {
			return &events.Reason{Code: events.AwaitingOther, Name: name}
		}
	}
	return nil
}

// fulfilled reports whether the rollout that the spec now asks for has finished.
func (p *plan) fulfilled() bool {
	return p.d.Rollout.Finished != 0 && p.d.Halt == nil && p.blind() == nil &&
		(p.d.Pool || p.matchingSet() == p.d.Sets.Get(p.d.Current))
}

func (p *plan) signalGate() *events.Reason {
	for _, name := range p.strategy.Gates {
		if note := p.state.Fleet().Gate(name).Closed; note != nil {
			return &events.Reason{Code: events.GateClosed, Name: name, By: note.By, Text: clip(note.Text, 240), Since: note.At, Events: trail(note.Event)}
		}
	}
	return nil
}

func (p *plan) rateGate() *events.Reason {
	limit, takes := p.strategy.MaxPerHour, p.d.Takes
	if limit == 0 || len(takes) < limit {
		return nil
	}
	free := takes[len(takes)-limit].Add(events.Hour)
	if p.passed(free) {
		return nil
	}
	return &events.Reason{Code: events.RateLimited, Limit: limit, Until: p.state.WallOf(free)}
}

// fleetGate makes a deployment queue for each take while the fleet has a cap.
// The agenda gives out the turns.
func (p *plan) fleetGate() *events.Reason {
	limit := p.state.Fleet().MaxDisrupted
	if limit == 0 || p.mode != forReal {
		return nil
	}
	p.contending = true
	return &events.Reason{Code: events.FleetCap, Limit: limit}
}

func (e *Engine) fleetHasRoom() bool {
	limit := e.state.Fleet().MaxDisrupted
	return limit == 0 || e.state.Disrupted() < limit
}

// mayLeaveZone lets the rollout into another zone once it has made good what it
// took from the last one.
func (p *plan) mayLeaveZone() bool {
	b := p.budget
	quiet := b.Current == b.CurrentServing && b.Old+b.Current+p.lingering >= b.Replicas
	if p.d.Pool {
		quiet = p.slots.Aimed == p.slots.Updated
	}
	if quiet && p.members.Taking == 0 {
		return true
	}
	p.block(events.Reason{Code: events.ZoneBusy, Name: p.d.Rollout.Zone, Stalled: true})
	return false
}
