package engine

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A mode says what a plan's decisions are for.
type mode int

const (
	forReal  mode = iota
	onTurn        // for real, with a place under the fleet's cap
	advising      // to be undone
)

// A plan is one look at a deployment or pool, good for one decision.
type plan struct {
	*Engine
	mode     mode
	d        *state.Deployment
	strategy *events.Strategy
	members  *state.Members

	// A deployment has a budget and sets; a pool has slots.
	budget  events.Budget
	current *state.SetMembers
	old     []*state.SetMembers
	slots   events.Slots
	// lingering machines still work while they wait to be removed by name.
	lingering int

	lastGood string
	// stop is the first closed gate of those that stop the whole rollout.
	stop *events.Reason
	// blocked is why the first rule that had work could not do it.
	blocked *events.Reason
	// contending means only the fleet's cap stands in the way of a take.
	contending bool
}

// A rule returns the next decision of its kind. If it has work that it may not
// do, it says why through block: the code that blocks is the code that explains.
type rule func(*plan) *events.Decision

var deploymentRules = []rule{
	(*plan).stopOnFailure,
	(*plan).passStage,
	(*plan).withdraw,
	(*plan).adopt,
	(*plan).removeDoomed,
	(*plan).trimCurrent,
	(*plan).shrink,
	(*plan).takeOld,
	(*plan).create,
	(*plan).finish,
	(*plan).retireSet,
}

var poolRules = []rule{
	(*plan).stopOnFailure,
	(*plan).passStage,
	(*plan).withdrawInPool,
	(*plan).rescue,
	(*plan).updateNode,
	(*plan).finish,
}

func (e *Engine) newPlan(d *state.Deployment, m mode) *plan {
	p := &plan{Engine: e, mode: m, d: d, strategy: &d.Spec.Strategy, members: e.state.Members(d.Name), lastGood: d.LastGood}
	if d.Pool {
		p.slots = e.state.Slots(d)
		return p
	}
	p.budget, p.current = e.state.Budget(d), p.members.Set(d.Current)
	for _, set := range p.members.Sets {
		p.lingering += set.Lingering
		if set != p.current {
			p.old = append(p.old, set)
		}
	}
	for i := 0; i < len(d.Sets) && p.lastGood == ""; i++ {
		if name := d.Sets[i].Name; p.members.Set(name).Size() > 0 {
			p.lastGood = name
		}
	}
	return p
}

// advance returns the next decision for a deployment or pool.
func (e *Engine) advance(name string, hasTurn bool) *events.Decision {
	d := e.state.Deployment(name)
	if d == nil {
		return nil
	}
	p := e.newPlan(d, forReal)
	if hasTurn {
		p.mode = onTurn
	}
	if d.Spec.Shadow {
		if d := p.stopSoak(); d != nil || p.blind() != nil {
			return d
		}
		return p.finish()
	}
	decision := p.next()
	if decision == nil && p.contending {
		c := contender{taking: p.members.Taking, name: name}
		if len(d.Takes) > 0 {
			c.lastTake = d.Takes[len(d.Takes)-1]
		}
		e.agenda.contend(c)
	}
	return decision
}

func (p *plan) next() *events.Decision {
	if d := p.stopSoak(); d != nil {
		return d
	}
	if p.blocked = cmp.Or(p.frozen(p.d.Spec.Control), p.blind()); p.blocked != nil {
		return nil
	}
	if d := p.learnTimeZones(); d != nil {
		return d
	}
	p.stop = p.firstClosedGate()
	rules := deploymentRules
	if p.d.Pool {
		rules = poolRules
	}
	for _, rule := range rules {
		if d := rule(p); d != nil {
			return d
		}
	}
	return nil
}

// block notes why a rule cannot act. The first such reason is the wait, except
// that policy goes before a wait on machines: it may need a person to end it.
func (p *plan) block(reason events.Reason) *events.Decision {
	if p.blocked == nil || p.blocked.Stalled && !reason.Stalled {
		p.blocked = &reason
	}
	return nil
}

// stall is block for a wait on machines. A hold is policy, and says nothing against the template.
func (p *plan) stall(code events.Code) *events.Decision {
	return p.block(events.Reason{Code: code, Stalled: code != events.Untakeable || p.members.Held == 0})
}

// reason returns a reason with the arithmetic and the events behind it.
func (p *plan) reason(code events.Code) events.Reason { return p.complete(events.Reason{Code: code}) }

func (p *plan) complete(r events.Reason) events.Reason {
	if p.d.Pool {
		r.Slots = new(p.slots)
	} else {
		r.Budget = new(p.budget)
	}
	asked := p.d.Changed
	if r.Code == events.ScaleUp || r.Code == events.ScaleDown {
		asked = p.d.Resized
	}
	r.Events = trail(append(r.Events, asked, p.draft.causes[task{advance, p.d.Name}])...)
	return r
}

func (p *plan) decision(kind events.DecisionKind, set string, reason events.Reason) *events.Decision {
	return &events.Decision{Kind: kind, Deployment: p.d.Name, Set: set, Reason: p.complete(reason)}
}

func (p *plan) command(kind events.DecisionKind, set, machine string, reason events.Reason) *events.Decision {
	d := p.decision(kind, set, reason)
	d.Machine = machine
	return d
}

// frozen returns the wait of a spec that may issue nothing at all.
func (e *Engine) frozen(control events.Control) *events.Reason {
	f := e.state.Freeze(control)
	if f == nil {
		return nil
	}
	return &events.Reason{Code: events.Frozen, Name: f.Scope, By: f.By, Text: clip(f.Text, 240), Since: f.At, Events: trail(f.Event)}
}

// awaitingInventory returns the wait of a spec in the scope of an open inventory.
func (e *Engine) awaitingInventory(name string) *events.Reason {
	inv := e.state.Fleet().InventoryOver(name)
	if inv == nil {
		return nil
	}
	r := &events.Reason{Code: events.InventoryOpen, Name: inv.ID, By: inv.Source, Since: inv.Begun.At, Events: trail(inv.Begun.Event)}
	if inv.Spoiled != nil {
		r.Text = inv.Spoiled.String()
	}
	return r
}

// blind returns the wait of a deployment whose machines are not all known.
func (p *plan) blind() *events.Reason {
	if r := p.awaitingInventory(p.d.Name); r != nil {
		return r
	}
	if p.d.Pool && p.d.Current == "" {
		return &events.Reason{Code: events.NoTarget}
	}
	for _, set := range p.d.Sets {
		if set.Missing > 0 {
			return &events.Reason{Code: events.PartialView, Name: set.Name, Count: set.Missing}
		}
	}
	for _, set := range p.members.Sets {
		if p.d.Sets.Get(set.Name) == nil && set.Total() > set.By[state.Leaving].Len() {
			return &events.Reason{Code: events.UnknownSet, Name: set.Name, Count: set.Total()}
		}
	}
	return nil
}
