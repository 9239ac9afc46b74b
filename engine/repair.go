package engine

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Repair is bounded by its check's limit and by the repairs in flight, not by
// the floor. It shares the machine's one operation and all counters with the
// rollout, which therefore can never act on a stale count.

const (
	firstRepairBackoff   = events.Minute
	longestRepairBackoff = events.Hour
)

// A triage is one look at a health check, good for one decision.
type triage struct {
	*Engine
	mode     mode
	check    *state.Check
	coverage *state.Coverage
	health   events.HealthBudget
	blocked  *events.Reason
}

func (e *Engine) newTriage(c *state.Check, m mode) *triage {
	return &triage{Engine: e, mode: m, check: c, coverage: e.state.Coverage(c.Spec.Name), health: e.state.Health(c)}
}

func (e *Engine) repair(name string) *events.Decision {
	c := e.state.Check(name)
	if c == nil || c.Spec.Shadow {
		return nil
	}
	return e.newTriage(c, forReal).next()
}

func (t *triage) next() *events.Decision {
	if t.blocked = t.checkWait(); t.blocked != nil || t.coverage.Untreated.Len() == 0 {
		return nil
	}
	// A group is one zone of one deployment, so its machines are blocked together.
	var best *state.Key
	for key := range t.coverage.Unhealthy.Firsts() {
		if r := t.machineWait(t.state.Machine(key.Machine)); r != nil {
			t.blocked = cmp.Or(t.blocked, r)
		} else if best == nil || key.CompareRank(*best) < 0 {
			best = &key
		}
	}
	if best == nil {
		t.blocked = cmp.Or(t.blocked, t.untreatedWait())
		return nil
	}

	m := t.state.Machine(best.Machine)
	reason := *m.Verdict(t.check.Spec.Name).Grounds
	reason.Code, reason.Name, reason.Count = events.Repair, string(reason.Code), m.Troubles().Repairs+1
	d := about(m, events.DeleteMachine, t.complete(reason))
	if d.Check = t.check.Spec.Name; t.check.Spec.Repair == events.ByCommand {
		d.Kind = events.RepairMachine
	}
	return d
}

func (t *triage) complete(r events.Reason) events.Reason {
	r.Health = new(t.health)
	r.Events = trail(slices.Concat(r.Events, []events.ID{t.check.Changed, t.draft.causes[task{repair, t.check.Spec.Name}]})...)
	return r
}

// checkWait returns what stops all repair by this check.
func (t *triage) checkWait() *events.Reason {
	spec, h := t.check.Spec, t.health
	if r := t.awaitingInventory(spec.Name); r != nil {
		return r
	}
	untreated := t.coverage.Untreated.Len() > 0
	limit := spec.MaxInFlight.RoundUp(h.Expected, h.InFlight+1)
	switch {
	case h.NotHealthy() > h.Limit:
		return &events.Reason{Code: events.TooManyUnhealthy}
	case h.NotHealthy() < h.Min:
		return &events.Reason{Code: events.TooFewUnhealthy}
	case !untreated:
		return nil
	case h.InFlight >= limit:
		return &events.Reason{Code: events.RepairsInFlight, Count: h.InFlight, Limit: limit}
	}
	return t.frozen(spec.Control)
}

// machineWait returns what stops repair in m's deployment or zone.
func (t *triage) machineWait(m *state.Machine) *events.Reason {
	name := t.check.Spec.Name
	// When most of a zone falls silent together, the network is the likely fault.
	zone := t.state.RepairZone(name, m)
	if count := t.coverage.Zone(zone); count.Silent > 1 && 2*count.Silent > count.Machines {
		return &events.Reason{Code: events.ZoneSilent, Name: zone, Count: count.Silent, Limit: count.Machines}
	}
	if m.Group() != "" {
		t.agenda.dependOn(m.Group(), task{repair, name})
	}
	d := t.state.Deployment(m.Group())
	if (d == nil || d.Pool) && t.check.Spec.Repair != events.ByCommand {
		return &events.Reason{Code: events.NoOwner}
	}
	if d == nil {
		return nil
	}
	if r := t.handsOff(d); r != nil && (t.mode != advising || r.Code != events.Shadowed) {
		return r
	}
	if r := t.newPlan(d, t.mode).blind(); r != nil && !d.Pool {
		return r
	}
	inFlight := t.state.Members(d.Name).Repairs
	if limit := d.Spec.MaxRepairs.RoundUp(d.Replicas, inFlight+1); inFlight >= limit {
		return &events.Reason{Code: events.RepairsInFlight, Name: d.Name, Count: inFlight, Limit: limit}
	}
	return nil
}

func (t *triage) untreatedWait() *events.Reason {
	key, _ := t.coverage.Untreated.First()
	switch m := t.state.Machine(key.Machine); {
	case m.Hold != nil:
		return &events.Reason{Code: events.Held, By: m.Hold.By, Text: clip(m.Hold.Text, 240)}
	case m.Troubles().Exhausted:
		return &events.Reason{Code: events.RepairsExhausted, Limit: m.Troubles().Repairs}
	}
	return &events.Reason{Code: events.Unrepairable}
}

// postponeRepair backs off from a machine that keeps failing, and at last gives up.
func (e *Engine) postponeRepair(m *state.Machine) *events.Decision {
	t := m.Troubles()
	if t.Repairs == 0 && !t.Exhausted {
		return nil
	}
	exhausted := slices.ContainsFunc(m.Verdicts, func(v state.Verdict) bool {
		c := e.state.Check(v.Check)
		return v.Verdict == events.Unhealthy && c != nil && c.Spec.MaxAttempts > 0 && t.Repairs >= c.Spec.MaxAttempts
	})
	if t.Exhausted && !exhausted {
		return about(m, events.Retry, events.Reason{Code: events.Recovered})
	}
	if !m.Unhealthy() || m.Op != nil && m.Op.Reason == events.Repair || t.Exhausted {
		return nil
	}
	d := about(m, events.Postpone, events.Reason{Code: events.KeepsFailing, Count: t.Repairs})
	if exhausted {
		return d
	}
	d.Backoff = t.RepairedAt.Add(backoff(firstRepairBackoff, longestRepairBackoff, t.Repairs)).Sub(e.now())
	if d.Backoff <= 0 || t.RepairAt != 0 {
		return nil
	}
	return d
}
