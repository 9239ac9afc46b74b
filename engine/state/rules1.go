package state

import "github.com/foldout-dev/foldout/events"

// History that version 1 of the rules decided must fold to the same state for
// ever, down to the bytes of its snapshots. This file holds what it takes.
//
// Rules 1 left some judgements to the fold, which read them from a decision's
// Reason. Here such a decision is given the Effect that it had, and the rest is
// judged as it was then. Where an event now leaves more behind than it did then,
// the fold asks underRules1: a claim, a loss, a new uid, work that others
// report, a report's origin, a confirmed promotion, a first spec without
// replicas, and the end of a repair.

// latestRules is the newest version of the rules whose records can be folded.
const latestRules = 2

func (s *State) underRules1() bool { return s.rules == 1 }

// adoptRules moves the state on to the rules of a new record. What is under way
// goes on: open commands get the places and the grace that they would have now.
func (s *State) adoptRules(version int) {
	if version <= s.rules {
		return
	}
	s.rules = version
	for _, m := range s.Machines() {
		if op := m.Op; op != nil && op.Kind != events.CreateMachine && op.Reason != events.Repair {
			if op.InPool || m.Pool() != "" || s.fleet.MaxDisrupted > 0 && op.Reason == events.Rollout {
				s.takePlace(m, false)
			}
		}
		upgraded := *m
		s.clockWork(&upgraded)
		s.clockDowntime(m, &upgraded)
		// The rules postpone repairs anew, check by check.
		if t := m.Troubles(); upgraded.Working != 0 || upgraded.Trouble != m.Trouble || t.RepairAt != 0 || t.Exhausted {
			upgraded.setTrouble(func(t *Trouble) { t.RepairAt, t.Exhausted = 0, false })
			s.update(m, &upgraded)
		} else if t.Failed != "" {
			s.update(m, &upgraded) // its node is unavailable from now on
		}
	}
}

var noEffect events.Effect

// effectOf returns a decision's Effect, or the one that it implied under rules 1.
func (s *State) effectOf(d *events.Decision) *events.Effect {
	if !s.underRules1() {
		if d.Effect == nil {
			return &noEffect
		}
		return d.Effect
	}
	r, effect := &d.Reason, new(events.Effect)
	switch d.Kind {
	case events.CreateMachine, events.DeleteMachine, events.UpdateMachine, events.RepairMachine:
		effect.Purpose = r.Code
	case events.Settle:
		effect.Message = r.Text
	case events.PassStage:
		effect.Stage = r.Stage
	case events.Wait, events.EndWait, events.Advise:
		if dep := s.Deployment(d.Deployment); dep != nil {
			effect.Stalled, effect.Best = progressClock(dep.Rollout, r, s.position.Now)
		}
	case events.Reject:
		// Name is the kind of the event, if that could be read, and By its source.
		effect.Whole = r.Code == events.Malformed
		for _, inv := range s.fleet.Inventories {
			if r.Name == "" || r.By == inv.Source {
				effect.Spoils = append(effect.Spoils, inv.ID)
			}
		}
	}
	return effect
}

func progressClock(r Rollout, wait *events.Reason, now events.Instant) (stalled events.Instant, best int) {
	progress := 0
	if b := wait.Budget; b != nil {
		progress = b.CurrentServing - b.Old
	} else if wait.Slots != nil {
		progress = wait.Slots.Ready
	}
	switch {
	case !wait.Stalled:
		return 0, r.Best
	case r.Stalled == 0 || progress > r.Best:
		return now, progress
	}
	return r.Stalled, r.Best
}

func (s *State) applyRules1(recorded *events.Decision) error {
	d, before := *recorded, s.Machine(recorded.Machine)
	switch {
	case d.Kind == events.Settle, d.Kind == events.StartSoak:
		d.Number = d.Reason.Count
	case before != nil && (d.Kind == events.Postpone || d.Kind == events.Retry):
		s.editTrouble(before.Name, func(t *Trouble) { t.postponeRules1(&d, s.position.Now) })
		return nil
	}
	if err := s.apply(&d, s.effectOf(&d)); err != nil || before == nil {
		return err
	}
	switch op := before.Op; {
	case d.Kind == events.Judge:
		s.editTrouble(d.Machine, func(t *Trouble) { t.Repairs = d.Number })
		if d.Verdict == events.Unhealthy {
			s.blameRules1(d.Machine, before.Deployment, before.Set)
			if before.Pool() != "" {
				s.blameRules1(d.Machine, before.Pool(), before.InPool().Aim)
			}
		}
	case d.Kind.IsCommand() && d.Reason.Code == events.Repair:
		s.editTrouble(d.Machine, func(t *Trouble) { t.Repairs, t.RepairedAt = d.Reason.Count, s.position.Now })
	case d.Kind != events.Settle || op == nil:
	case op.harmed(d.Outcome) && op.Kind == events.CreateMachine:
		s.blameRules1(d.Machine, op.Deployment, before.Set)
	case op.harmed(d.Outcome) && op.Kind == events.UpdateMachine:
		s.blameRules1(d.Machine, op.Deployment, op.To)
	case op.Reason == events.Repair && d.Outcome != events.Done && !op.harmed(d.Outcome):
		s.editTrouble(d.Machine, func(t *Trouble) { t.Repairs = max(t.Repairs-1, 0) }) // it was never tried
	}
	return nil
}

func (t *Trouble) postponeRules1(d *events.Decision, now events.Instant) {
	if d.Kind == events.Postpone {
		if t.Exhausted = d.Backoff == 0; !t.Exhausted {
			t.RepairAt = now.Add(d.Backoff)
		}
		return
	}
	if t.RetryAt <= now {
		t.RetryAt = 0
	}
	if t.RepairAt <= now {
		t.RepairAt = 0
	}
	t.Exhausted = t.Exhausted && d.Reason.Code == events.TimeUp
}

// blameRules1 counts a machine, once, as a failure of the rollout to set.
func (s *State) blameRules1(machine, deployment, set string) {
	d, m := s.Deployment(deployment), s.Machine(machine)
	if d == nil || m == nil || d.Current != set || d.LastGood == set || m.Troubles().Blamed == set || m.Reported().Deleting {
		return
	}
	s.editTrouble(machine, func(t *Trouble) { t.Blamed = set })
	s.editDeployment(deployment, func(d *Deployment) { d.Rollout.Failures++ })
}

func (s *State) editTrouble(machine string, change func(*Trouble)) {
	s.editMachine(machine, func(m *Machine) { m.setTrouble(change) })
}

// attemptsRules1 returns the repairs that rules 1 counted for a machine. They
// belong to no one check, so each check starts from them.
func (s *State) attemptsRules1(machine string) Attempts {
	if m := s.Machine(machine); m != nil {
		return Attempts{Count: m.Troubles().Repairs, Began: m.Troubles().RepairedAt}
	}
	return Attempts{}
}
