// Package propose owns the planning for deployments, pools and health checks.
//
// Each rule proposes: it names a machine and what to do with it. A rollout first
// passes its gates, and every proposal on an existing machine then goes through
// one door, in door.go, to package admit. A rule that is refused moves on to its
// next candidate, and one that has work but can do none of it says why.
package propose

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/internal/health"
	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/settle"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A Planner plans for one fleet. Each method returns the next decision of its
// kind, or nil. All that it keeps between calls can be derived from the state.
type Planner struct {
	view    *view.View
	parking parking
	// advised is searches for the deployments and pools in shadow mode.
	searches, advised *searches
	compared          comparison
	// Err is set once a decision that was tried for advice could not be applied.
	Err error
}

// New returns a Planner that looks through v.
func New(v *view.View) *Planner {
	return &Planner{view: v, searches: newSearches(), advised: newSearches()}
}

// A mode says what a plan's decisions are for.
type mode int

const (
	queueing mode = iota // for real, but a take that uses a shared limit awaits its turn
	onTurn               // for real
	advising             // to be undone
)

// A plan is one look at a deployment or pool, good for one decision.
type plan struct {
	gate.Rollout
	planner *Planner
	mode    mode
	// closed is the first closed gate of those that stop the whole rollout.
	closed *events.Reason
	// blocked is why the first rule that had work could not do it.
	blocked *events.Reason
	// refusedChoice is a choice that limits left with nothing, and refusedTake a removal that they refused.
	refusedChoice *choice
	refusedTake   *limits.Take
	// awaitsTurn means that a rule will act on its turn, so that later ones must not act first.
	awaitsTurn bool
}

// A rule returns the next decision of its kind. If it has work that it may not
// do, it says why through block: the code that blocks is the code that explains.
type rule func(*plan) *events.Decision

var deploymentRules = []rule{
	(*plan).PassStage,
	(*plan).withdraw,
	(*plan).adopt,
	(*plan).removeDoomed,
	(*plan).trimCurrent,
	(*plan).deleteSurplus,
	(*plan).roll,
	(*plan).rescueMachine,
	(*plan).create,
	(*plan).finish,
	(*plan).retireSet,
}

// None of these rules can create or delete.
var inPlaceRules = []rule{
	(*plan).PassStage,
	(*plan).withdraw,
	(*plan).rescueHost,
	(*plan).roll,
	(*plan).finish,
	(*plan).retireSet,
}

// None of these rules creates a machine, or does anything to a set.
var drivenRules = []rule{
	(*plan).PassStage,
	(*plan).withdraw,
	(*plan).removeDoomed,
	(*plan).deleteDrivenSurplus,
	(*plan).roll,
	(*plan).rescueMachine,
	(*plan).finish,
	(*plan).awaitCreator,
}

var poolRules = []rule{
	(*plan).PassStage,
	(*plan).withdraw,
	(*plan).rescueNode,
	(*plan).roll,
	(*plan).finish,
}

// plan returns nil if there is no deployment or pool of that name.
func (pl *Planner) plan(name string, m mode) *plan {
	d := pl.view.State.Deployment(name)
	if d == nil {
		return nil
	}
	return &plan{Rollout: gate.Look(pl.view, d), planner: pl, mode: m}
}

// Prepare settles what a deployment or pool aims at, and how it stands. It comes
// before any command is planned or any claim answered, for this one or another.
func (pl *Planner) Prepare(name string) *events.Decision {
	p := pl.plan(name, onTurn)
	if p == nil {
		return nil
	}
	if d := cmp.Or(p.EndExpedite(), p.trustFound(), p.RollBack(), p.keepFound(), p.followMembers(), p.chooseSet(), p.noteStart()); d != nil {
		return d
	}
	if d := health.CountFailure(p.View, p.D, p.Proven); d != nil {
		return d
	}
	return cmp.Or(settle.MadeUp(p.View, p.D), p.includeForRescue(), p.exclude())
}

// Advance moves a deployment or pool on. Without its turn, it only queues for a
// limit that it shares with others.
func (pl *Planner) Advance(name string, hasTurn bool) *events.Decision {
	p := pl.plan(name, queueing)
	switch {
	case p == nil:
		return nil
	case p.D.Spec.Shadow:
		if d := p.StopSoak(); d != nil || p.Incomplete() != nil {
			return d
		}
		return p.finish()
	case hasTurn:
		p.mode = onTurn
	}
	return p.next()
}

func (p *plan) next() *events.Decision {
	if d := p.readGates(); d != nil || p.blocked != nil {
		return d
	}
	rules := deploymentRules
	switch {
	case p.D.Pool:
		rules = poolRules
	case p.D.InPlace():
		rules = inPlaceRules
	case p.D.Driven():
		rules = drivenRules
	}
	for _, rule := range rules {
		if d := rule(p); d != nil || p.awaitsTurn {
			return d
		}
	}
	return nil
}

// readGates returns a decision that must be taken before the gates can be read.
// If there is none, it sets blocked if no command may be issued, and else closed.
func (p *plan) readGates() *events.Decision {
	if d := p.StopSoak(); d != nil {
		return d
	}
	if p.blocked = p.Suspended(); p.blocked != nil {
		return nil
	}
	if p.mode != advising {
		if d := p.LearnTimeZones(); d != nil {
			return d
		}
	}
	if d := p.Halt(); d != nil {
		p.nameHolders(&d.Reason)
		return d
	}
	p.closed = p.Closed()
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
func (p *plan) stall(code events.Code) *events.Decision { return p.block(p.stalled(code)) }

func (p *plan) stalled(code events.Code) events.Reason {
	return events.Reason{Code: code, Stalled: code != events.Untakeable || p.Members.Held == 0}
}

// command returns a command that has been admitted, or a creation.
func (p *plan) command(kind events.DecisionKind, set, machine string, reason events.Reason) *events.Decision {
	d := p.Decision(kind, set, reason)
	d.Machine, d.Effect = machine, &events.Effect{Purpose: reason.Code}
	if kind != events.DeleteMachine && set == p.D.Current {
		d.Effect.Stage = p.D.Rollout.Stage
	}
	return d
}

func (p *plan) machine(key state.Key) *state.Machine { return p.State.Machine(key.Machine) }
