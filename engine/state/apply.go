package state

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/foldout-dev/foldout/events"
)

// Apply applies a decision. An error means that the decision does not belong
// to this history. Reject and Skip take effect through Decline, among the events.
func (s *State) Apply(d *events.Decision) error {
	if s.underRules1() {
		return s.applyRules1(d)
	}
	return s.apply(d, s.effectOf(d))
}

func (s *State) apply(d *events.Decision, effect *events.Effect) error {
	switch d.Kind {
	case events.Reject, events.Skip:
		if d.Event == nil {
			return errors.New("it names no event")
		}
	case events.Grant, events.EndRequest:
		return s.applyToRequest(d, effect)
	case events.Forget:
		if d.Event == nil {
			return errors.New("it names no horizon")
		}
		s.graveyard.forget(d.Event.Seq)
		s.forgetAttempts()
	case events.LapseGate:
		if !s.lapseGate(effect.Gate) {
			return fmt.Errorf("gate %q is not open for a time", effect.Gate)
		}
	case events.LearnTimeZone:
		if d.TimeZone == nil {
			return errors.New("it holds no time zone")
		}
		others := without(s.fleet.TimeZones, func(z events.TimeZone) bool { return z.Name == d.TimeZone.Name })
		s.fleet.TimeZones = with(others, *d.TimeZone)
		s.notify(OfPolicy, "")
	case events.CreateMachine, events.DeleteMachine, events.UpdateMachine, events.RepairMachine:
		return s.issue(d, effect)
	case events.Settle:
		return s.settle(d, effect)
	case events.Alarm:
		return s.raiseAlarm(d, effect)
	case events.WithdrawCommand, events.Start, events.Defer, events.PassCheckpoint, events.FailCheckpoint:
		return s.flagOperation(d, effect)
	case events.MarkAvailable, events.Judge, events.Postpone, events.Retry, events.EndHold, events.AcceptRemoval, events.MarkFailed,
		events.ExcludeMachine, events.IncludeMachine, events.SpareMachine:
		return s.applyToMachine(d, effect)
	case events.CountFailure, events.Excuse:
		s.judgeFailure(d)
	case events.FreePlace:
		s.editLedger(d.Machine, func(l *Ledger) { l.Place = nil })
	default:
		if d.Request != "" {
			return s.applyToRequest(d, effect)
		}
		if d.Check != "" {
			return s.applyToCheck(d)
		}
		return s.applyToDeployment(d, effect)
	}
	return nil
}

// raiseAlarm marks a loan, a command or a place as overdue.
func (s *State) raiseAlarm(d *events.Decision, effect *events.Effect) error {
	switch {
	case d.Request != "":
		return s.applyToRequest(d, effect)
	case d.Command != "" || s.Ledger(d.Machine).Place == nil:
		return s.flagOperation(d, effect)
	}
	s.editPlace(d.Machine, func(p *Place) { p.Overdue = true })
	return nil
}

func (s *State) applyToMachine(d *events.Decision, effect *events.Effect) error {
	before := s.Machine(d.Machine)
	if before == nil || d.Kind == events.AcceptRemoval && before.Removal == nil || d.Kind == events.MarkFailed && before.Updated == nil {
		return fmt.Errorf("machine %q is not there to apply it to", d.Machine)
	}
	m := edit(before)
	switch d.Kind {
	case events.MarkAvailable:
		m.Proven = true
	case events.Judge:
		s.judge(m, d, effect)
	case events.Postpone, events.Retry:
		s.postpone(m, d, effect)
	case events.EndHold:
		m.Hold = nil
	case events.ExcludeMachine:
		s.exclude(m, d)
	case events.IncludeMachine:
		s.include(m)
	case events.SpareMachine:
		if m.spare(); m.Host == nil && m.Op == nil {
			s.remove(before) // it was ordered, and never came
			return nil
		}
	case events.MarkFailed:
		m.setTrouble(func(t *Trouble) {
			t.spoil(&Operation{Kind: events.UpdateMachine, To: m.Updated.To, InPool: m.Updated.InPool}, effect.Message)
			if !m.Updated.InPool {
				t.From, t.To = m.Updated.From, m.Updated.To
			}
		})
	case events.AcceptRemoval:
		m.Removal = &Removal{m.Removal.Note, true}
		s.editDeployment(m.Deployment, func(dep *Deployment) {
			if dep.AdoptsUpTo = 0; dep.Replicas != d.Number {
				dep.Replicas, dep.Resized = d.Number, m.Removal.Event
			}
		})
	}
	s.update(before, m)
	return nil
}

// postpone says when a check may next repair m. Without a check, it ends the
// back-off after a failed command.
func (s *State) postpone(m *Machine, d *events.Decision, effect *events.Effect) {
	if d.Check == "" {
		m.setTrouble(func(t *Trouble) { t.RetryAt = 0 })
		return
	}
	s.editAttempts(m.Name, d.Check, func(a *Attempts) {
		if a.Barred, a.Until = effect.Purpose, 0; d.Backoff > 0 {
			a.Until = s.position.Now.Add(d.Backoff)
		}
	})
}

func (s *State) judge(m *Machine, d *events.Decision, effect *events.Effect) {
	verdict := Verdict{Check: shared(d.Check), Verdict: shared(d.Verdict), At: s.position.Now}
	if d.Verdict == events.Unhealthy {
		verdict.Grounds = edit(&d.Reason)
	}
	m.Verdicts = without(m.Verdicts, func(v Verdict) bool { return v.Check == d.Check })
	if d.Verdict != events.Uncovered {
		m.Verdicts = append(m.Verdicts, verdict)
	}
	m.setTrouble(func(t *Trouble) {
		if d.Verdict == events.Healthy && t.Failed == events.RepairMachine {
			t.Failed, t.Message = "", ""
		}
		if effect.Forgives {
			t.Repairs, t.RepairedAt = 0, 0
		}
	})
	if effect.Forgives {
		s.editAttempts(m.Name, d.Check, func(a *Attempts) { *a = Attempts{Check: a.Check} })
	} else if d.Verdict == events.Healthy && s.Attempts(m.Name, d.Check).Refused > 0 {
		s.editAttempts(m.Name, d.Check, func(a *Attempts) { a.Refused = 0 })
	}
}

// judgeFailure counts a machine against a rollout, or excuses it. Either ends
// the question that its loss raised.
func (s *State) judgeFailure(d *events.Decision) {
	s.editLedger(d.Machine, func(l *Ledger) {
		l.Losses = without(l.Losses, func(loss Loss) bool { return loss.Group == d.Deployment })
	})
	if d.Kind == events.CountFailure {
		s.editDeployment(d.Deployment, func(dep *Deployment) {
			dep.Rollout.Failures++
			s.editMachine(d.Machine, func(m *Machine) { m.setTrouble(func(t *Trouble) { *t.blame(dep.Pool) = d.Set }) })
		})
	}
}

func (s *State) applyToCheck(d *events.Decision) error {
	c := edit(s.Check(d.Check))
	if c.Spec == nil {
		return fmt.Errorf("health check %q is not there to apply it to", d.Check)
	}
	if err := c.apply(d, s.position.Wall); err != nil {
		return err
	}
	s.checks.put(d.Check, c)
	s.notify(OfCheck, d.Check)
	return nil
}

func (o *Outlook) apply(d *events.Decision, wall events.Time) error {
	switch d.Kind {
	case events.Wait, events.Advise:
		if o.Wait == nil || o.Wait.Code != d.Reason.Code {
			o.WaitingSince = wall
		}
		o.Wait, o.Advice, o.Decision = edit(&d.Reason), d.Advice, d.ID
	case events.EndWait:
		*o = Outlook{}
	default:
		return fmt.Errorf("this release does not know decisions of kind %q: upgrade foldout", d.Kind)
	}
	return nil
}

func (s *State) applyToDeployment(d *events.Decision, effect *events.Effect) error {
	dep := edit(s.Deployment(d.Deployment))
	if dep.Spec == nil {
		return fmt.Errorf("deployment %q is not there to apply it to", d.Deployment)
	}
	switch r := &dep.Rollout; d.Kind {
	case events.CreateSet:
		dep.SetsMade = d.Number
		dep.putSet(&Set{Name: d.Set, Template: dep.Spec.Template, Created: max(s.position.Wall, effect.Created), Restarts: dep.RestartCount, Decision: d.ID})
		s.makeCurrent(dep, d.Set)
	case events.UseSet:
		dep.setRetired(d.Set, false)
		s.makeCurrent(dep, d.Set)
	case events.RetireSet:
		dep.setRetired(d.Set, true)
	case events.DeleteSet:
		dep.dropSet(d.Set)
	case events.StartSoak:
		r.Soaking, r.Fewest = s.position.Now, d.Number
	case events.StopSoak:
		r.Soaking = 0
		if dep.Wait != nil && dep.Wait.Code == events.Soaking {
			dep.Wait = edit(dep.Wait)
			dep.Wait.Until = 0 // or the next soak's wait would pass for a repeat
		}
	case events.PassStage:
		r.Stage, r.Soaking, r.Promoted, r.Confirmed = effect.Stage, 0, nil, false
	case events.Halt:
		dep.Halt, dep.Rollback = &Halt{Reason: d.Reason, Return: d.Set, Decision: d.ID}, nil
		if effect.Demotes {
			dep.LastGood, dep.EarlierGood = d.Set, ""
		}
		if dep.Pool && d.Set != "" {
			s.makeCurrent(dep, d.Set)
		}
	case events.Finish:
		dep.LastGood, dep.Owed, dep.Shrink = dep.Current, nil, 0
		dep.EarlierGood = cmp.Or(effect.From, dep.EarlierGood)
		*r = Rollout{Began: r.Began, Finished: s.position.Wall}
	case events.Reopen:
		dep.LastGood, dep.EarlierGood, r.Finished = d.Set, "", 0
	case events.EndExpedite:
		dep.Expedite = nil
	case events.Resize:
		dep.Replicas, dep.Found = d.Number, 0
	default:
		if err := dep.apply(d, s.position.Wall); err != nil {
			return err
		}
		r.Stalled, r.Best = effect.Stalled, effect.Best
		if s.want(dep, effect.Wants); d.Kind == events.EndWait {
			dep.Vacated = nil
		}
	}
	s.storeDeployment(dep.Name, dep)
	if d.Kind == events.UseSet {
		s.keepRetries(dep)
	}
	return nil
}

func (d *Deployment) setRetired(name string, retired bool) {
	if set := d.Sets.Get(name); set != nil {
		set = edit(set)
		set.Retired = retired
		d.putSet(set)
	}
}
