package forecast

import (
	"cmp"
	"fmt"

	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// repairsPlayed bounds the repairs of one machine in a forecast, beyond those a failure stop needs.
const repairsPlayed = 3

// inventMachines returns a settled fleet for each deployment of which only the spec is known.
func (r *Simulation) inventMachines() []events.Event {
	var invented []events.Event
	for _, d := range r.state.Deployments() {
		if !d.Replaces() || len(d.Sets) > 0 || len(r.state.Members(d.Name).Sets) > 0 {
			continue
		}
		if d.Spec.Strategy.ZoneLabel != "" {
			r.Warn("%s has no machines in the input, so the forecast puts them all in one zone", d.Name)
		}
		// The set is as old as it can be without being due for replacement.
		set := &events.Set{Name: d.Name + "-1", Deployment: d.Name, Template: d.Spec.Template, Created: 1}
		if after := d.Spec.RolloutAfter; after <= r.wall {
			set.Created = max(after, 1)
		}
		invented = append(invented, set)
		since := max(r.wall.Add(-d.Spec.MinReady), 1)
		for i := range d.Replicas {
			invented = append(invented, &events.Machine{
				Name: fmt.Sprintf("%s-%d", set.Name, i+1), Deployment: d.Name, Set: set.Name, Labels: d.Spec.Labels,
				Created: since, Ready: true, ReadySince: since,
			})
		}
	}
	return invented
}

// respecify puts every spec in or out of shadow mode. Out of it, a check that
// would repair without end is given a bound.
func (r *Simulation) respecify(shadow bool) {
	attempts := repairsPlayed
	for _, d := range r.state.Deployments() {
		spec := *d.Spec
		// No other controller plays in a forecast, so foldout creates the machines in its stead.
		spec.Shadow, spec.CreatedBy = shadow, ""
		if r.promotes {
			spec.Strategy.Stages = promoted(spec.Strategy.Stages)
		}
		if d.Pool {
			r.state.Accept(d.Heard, &events.Pool{Name: d.Name, Target: d.Target, Strategy: spec.Strategy, Control: spec.Control})
		} else {
			r.state.Accept(d.Heard, &spec)
		}
		if stop := spec.Strategy.FailureStop; stop != nil {
			attempts = max(attempts, repairsPlayed+stop.Limit(d.Replicas))
		}
	}
	for _, c := range r.state.Checks() {
		spec := *c.Spec
		if spec.Shadow = shadow; !shadow && r.opt.Broken {
			spec.MaxAttempts = cmp.Or(spec.MaxAttempts, attempts)
		}
		if spec.MaxAttempts != c.Spec.MaxAttempts {
			r.Warn("%s sets no maxAttempts, so the forecast stops repairing a machine after %d tries; the real fleet would go on", spec.Name, attempts)
		}
		r.state.Accept(c.Heard, &spec)
	}
}

// countAdopted marks the machines available that were reported ahead of their spec. The
// rules do so only in their first step, and until then a fleet that works would count as down.
func (r *Simulation) countAdopted() error {
	for _, m := range r.state.Machines() {
		if d := r.state.Deployment(m.Deployment); d != nil && m.ReadyAt != 0 && !m.Proven && m.ReadyAt.Add(d.Spec.MinReady) <= r.now {
			if err := r.state.Apply(&events.Decision{Kind: events.MarkAvailable, Machine: m.Name}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Simulation) behaviour() sim.Behaviour {
	b := sim.Behaviour{ReadyAfter: r.opt.ReadyAfter, DeleteAfter: r.opt.DeleteAfter, UpdateAfter: r.opt.UpdateAfter, Seed: r.opt.Seed}
	if r.opt.Broken {
		good := map[string]string{}
		for _, d := range r.state.Deployments() {
			good[d.Name] = d.LastGood
			for _, set := range d.Sets {
				if good[d.Name] == "" && r.state.Members(d.Name).Set(set.Name).Size() > 0 {
					good[d.Name] = set.Name
				}
			}
		}
		b.Broken = func(c *events.Command) bool {
			aim := cmp.Or(c.Set, c.Target)
			return aim != "" && aim != good[cmp.Or(c.Deployment, c.Pool)]
		}
	}
	if r.timings != nil {
		b.Takes = r.timings.takes
	}
	if r.opt.adjust != nil {
		r.opt.adjust(&b)
	}
	return b
}

// resumeWork shows the fake fleet the machines that exist, and has it carry on
// with whatever they are in the middle of.
func (r *Simulation) resumeWork() {
	for _, request := range r.state.Requests() {
		r.playLoan(request)
	}
	for _, m := range r.state.Machines() {
		if node := m.NodeReport(); node != nil {
			node.Unfit = false // the fake fleet's nodes come back fit from an update
			r.world.Learn(m.Name, node)
		}
		if op := m.Op; op != nil && op.Withdrawing {
			r.world.Obey(&events.Command{ID: "withdraw " + op.ID, Kind: events.WithdrawCommand, Withdraws: op.ID}, r.wall)
		} else if c := workOf(m); c.Kind != "" {
			r.world.Obey(c, r.wall)
		}
	}
}

// playLoan has a borrower return its machines when it expects to, or else after as long as an update takes.
func (r *Simulation) playLoan(request *state.Request) {
	if request == nil || request.Loan == nil {
		return
	}
	id := request.Spec.ID
	r.world.Return(id, max(request.Loan.Since.Add(cmp.Or(r.opt.loans[id], request.Spec.Expected, r.opt.UpdateAfter)), r.wall))
}

// workOf returns the command that a machine's present work amounts to. It has no Kind if there is none.
func workOf(m *state.Machine) *events.Command {
	c := &events.Command{ID: "under way " + m.Name, Deployment: m.Deployment, Set: m.Set, Machine: m.Name, Node: m.NodeName()}
	host, inPool := m.Reported(), false
	switch {
	case m.Op != nil:
		c.ID, c.Kind, inPool = m.Op.ID, m.Op.Kind, m.Op.InPool || m.Deployment == "" && m.Pool() != ""
	case host.Deleting:
		c.Kind = events.DeleteMachine
	case host.Updating:
		c.Kind = events.UpdateMachine
	case m.Pool() != "" && m.InPool().AtWork():
		c.Kind, inPool = events.UpdateMachine, true
	case m.Phase() == events.PhaseStarting, m.Phase() == events.PhaseWarming && host.Available != nil:
		c.Kind = events.CreateMachine
	}
	if inPool {
		c.Deployment, c.Set, c.Pool, c.Target = "", "", m.Pool(), m.InPool().Aim
	}
	return c
}

// renewGates keeps the gates open that would lapse, as their pollers do.
func (r *Simulation) renewGates() {
	for _, gate := range r.state.Fleet().Gates {
		if gate.Until > r.wall {
			r.state.Accept(gate.Heard, &events.Gate{Name: gate.Name, Open: true})
		}
	}
}
