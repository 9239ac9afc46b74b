package propose

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/internal/health"
	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Repair shares the machine's one command and all counters with the rollout,
// which therefore can never act on a stale count.

// A repairPlan is one look at a health check, good for one decision.
type repairPlan struct {
	*view.View
	mode     mode
	check    *state.Check
	coverage *state.Coverage
	limit    admit.Check
	blocked  *events.Reason
}

func (pl *Planner) repairPlan(c *state.Check, m mode) *repairPlan {
	s := pl.view.State
	coverage := s.Coverage(c.Spec.Name)
	limit := admit.Check{Health: s.Health(c), OthersRepairs: coverage.Elsewhere.Len(), MaxInFlight: c.Spec.MaxInFlight}
	return &repairPlan{View: pl.view, mode: m, check: c, coverage: coverage, limit: limit}
}

// Repair orders a check's next repair.
func (pl *Planner) Repair(name string) *events.Decision {
	c := pl.view.State.Check(name)
	if c == nil || c.Spec.Shadow {
		return nil
	}
	return pl.repairPlan(c, onTurn).next()
}

func (p *repairPlan) next() *events.Decision {
	spec := p.check.Spec
	if p.blocked = gate.AwaitingInventory(p.State, spec.Name); p.blocked != nil {
		return nil
	}
	if code := p.limit.Blocked(); code != "" {
		p.blocked = &events.Reason{Code: code}
		return nil
	}
	if p.coverage.Untreated.Len() == 0 {
		return nil
	}
	if p.blocked = gate.Frozen(p.State, spec.Control); p.blocked != nil {
		return nil
	}
	// A group is one zone of one deployment, so its machines get one answer.
	var best candidate
	for first := range p.coverage.Repairable.Firsts() {
		if refusal := p.ask(p.State.Machine(first.Machine)); !refusal.Admitted() {
			p.blocked = cmp.Or(p.blocked, new(reasonOf(refusal)))
			continue
		}
		// But for budgets, which mind a machine that still works, and the members of a lost quorum.
		for key := range p.coverage.Repairable.GroupFrom(first) {
			wait := p.budgetWait(p.State.Machine(key.Machine))
			if wait == nil {
				best.offer(candidate{Key: key})
				break
			}
			p.blocked = cmp.Or(p.blocked, wait)
		}
	}
	if !best.found() {
		p.blocked = cmp.Or(p.blocked, p.untreatedWait())
		return nil
	}
	return p.repair(p.State.Machine(best.Machine))
}

// limitOn returns the check's limits as they cover m.
func (p *repairPlan) limitOn(m *state.Machine) *admit.Check {
	limit := p.limit
	limit.Zone = p.State.RepairZone(p.check.Spec.Name, m)
	count := p.coverage.Zone(limit.Zone)
	limit.Silent, limit.ZoneSize = count.Silent, count.Machines
	return &limit
}

func (p *repairPlan) ask(m *state.Machine) admit.Refusal {
	p.DependOn(m.Deployment)
	p.DependOn(m.Pool())
	all := limitsOn(p.View, m, nil, p.mode)
	all.Check = p.limitOn(m)
	t := takeOf(p.State, m, events.Repair, false)
	t.Deletes = p.check.Spec.Repair != events.ByCommand
	refusal := admit.Admit(t, all)
	if refusal.Admitted() && all.Deployment == nil && p.check.Spec.Repair != events.ByCommand {
		refusal.Code = events.NoOwner
	}
	return refusal
}

func (p *repairPlan) budgetWait(m *state.Machine) *events.Reason {
	t := limits.Take{Take: takeOf(p.State, m, events.Repair, false), Machine: m}
	t.Deletes = p.replaces(m)
	watchLimitsOf(p.View, t)
	if all := obstacles(p.View, t, limits.Ahead); len(all) > 0 {
		return &all[0].Reason
	}
	return nil
}

// replaces reports whether the next step in the repair of m is its deletion.
func (p *repairPlan) replaces(m *state.Machine) bool {
	spec := p.check.Spec
	return spec.Repair != events.ByCommand ||
		spec.Then == events.ThenReplace && p.State.Deployment(m.Deployment).Replaces() && health.Escalates(m, p.State.Attempts(m.Name, spec.Name), spec)
}

func (p *repairPlan) repair(m *state.Machine) *events.Decision {
	name := p.check.Spec.Name
	attempt := p.State.Attempts(m.Name, name).Count + 1
	reason := *m.Verdict(name).Grounds
	reason.Code, reason.Name, reason.Count = events.Repair, string(reason.Code), attempt
	d := view.About(m, events.DeleteMachine, p.complete(reason))
	if !p.replaces(m) {
		d.Kind = events.RepairMachine
	} else if p.check.Spec.Then != "" {
		attempt = max(attempt, p.check.Spec.MaxAttempts+1) // so that its replacement is left to a person
	}
	d.Check, d.Number, d.Effect = name, attempt, &events.Effect{Purpose: events.Repair}
	return d
}

func (p *repairPlan) complete(r events.Reason) events.Reason {
	r.Health = new(p.limit.Health)
	r.Events = view.Trail(slices.Concat(r.Events, []events.ID{p.check.Changed, p.Cause})...)
	return r
}

// untreatedWait says why the first unhealthy machine may get no command.
func (p *repairPlan) untreatedWait() *events.Reason {
	key, _ := p.coverage.Untreated.First()
	switch m, attempts := p.State.Machine(key.Machine), p.State.Attempts(key.Machine, p.check.Spec.Name); {
	case m.Hold != nil:
		return &events.Reason{Code: events.Held, By: m.Hold.By, Text: view.Clip(m.Hold.Text, view.NoteBytes)}
	case attempts.Barred != "":
		return &events.Reason{Code: attempts.Barred, Limit: attempts.Count}
	}
	return &events.Reason{Code: events.Unrepairable}
}
