package state

import (
	"errors"
	"fmt"

	"github.com/foldout-dev/foldout/events"
)

// Apply applies a decision. An error means that the decision does not belong
// to this history. Reject and Skip take effect through Decline, among the events.
func (s *State) Apply(d *events.Decision) error {
	switch d.Kind {
	case events.Reject, events.Skip:
		if d.Event == nil {
			return errors.New("it names no event")
		}
	case events.Forget:
		if d.Event == nil {
			return errors.New("it names no horizon")
		}
		s.graveyard.forget(d.Event.Seq)
	case events.LearnTimeZone:
		if d.TimeZone == nil {
			return errors.New("it holds no time zone")
		}
		others := without(s.fleet.TimeZones, func(z events.TimeZone) bool { return z.Name == d.TimeZone.Name })
		s.fleet.TimeZones = with(others, *d.TimeZone)
		s.notify(OfPolicy, "")
	case events.CreateMachine, events.DeleteMachine, events.UpdateMachine, events.RepairMachine:
		return s.issue(d)
	case events.Settle:
		return s.settle(d)
	case events.WithdrawCommand, events.Alarm:
		return s.flagOperation(d)
	case events.MarkAvailable, events.Judge, events.Postpone, events.Retry, events.EndHold, events.AcceptRemoval:
		return s.applyToMachine(d)
	default:
		if d.Check != "" {
			return s.applyToCheck(d)
		}
		return s.applyToDeployment(d)
	}
	return nil
}

func (s *State) applyToMachine(d *events.Decision) error {
	before := s.Machine(d.Machine)
	if before == nil || d.Kind == events.AcceptRemoval && before.Removal == nil {
		return fmt.Errorf("machine %q is not there to apply it to", d.Machine)
	}
	m := edit(before)
	now := s.position.Now
	switch d.Kind {
	case events.MarkAvailable:
		m.Proven = true
	case events.Judge:
		s.judge(m, d)
	case events.Postpone:
		m.setTrouble(func(t *Trouble) {
			if t.Exhausted = d.Backoff == 0; !t.Exhausted {
				t.RepairAt = now.Add(d.Backoff)
			}
		})
	case events.Retry:
		m.setTrouble(func(t *Trouble) {
			t.RetryAt, t.RepairAt = ifAfter(t.RetryAt, now), ifAfter(t.RepairAt, now)
			t.Exhausted = t.Exhausted && d.Reason.Code == events.TimeUp
		})
	case events.EndHold:
		m.Hold = nil
	case events.AcceptRemoval:
		m.Removal = &Removal{m.Removal.Note, true}
		s.editDeployment(m.Deployment, func(dep *Deployment) {
			if dep.Replicas != d.Number {
				dep.Replicas, dep.Resized = d.Number, m.Removal.Event
			}
		})
	}
	s.update(before, m)
	return nil
}

func ifAfter(deadline, now events.Instant) events.Instant {
	if deadline > now {
		return deadline
	}
	return 0
}

func (s *State) judge(m *Machine, d *events.Decision) {
	verdict := Verdict{Check: shared(d.Check), Verdict: shared(d.Verdict), At: s.position.Now}
	if d.Verdict == events.Unhealthy {
		verdict.Grounds = edit(&d.Reason)
		s.blame(m, m.Deployment, m.Set)
		if m.Pool() != "" {
			s.blame(m, m.Pool(), m.InPool().Aim)
		}
	}
	m.Verdicts = without(m.Verdicts, func(v Verdict) bool { return v.Check == d.Check })
	if d.Verdict != events.Uncovered {
		m.Verdicts = append(m.Verdicts, verdict)
	}
	m.setTrouble(func(t *Trouble) {
		if t.Repairs = d.Number; d.Verdict == events.Healthy && t.Failed == events.RepairMachine {
			t.Failed, t.Message = "", ""
		}
	})
}

// blame counts m, once, as a failure of the rollout to set.
func (s *State) blame(m *Machine, deployment, set string) {
	d := s.Deployment(deployment)
	if d == nil || d.Current != set || d.LastGood == set || m.Troubles().Blamed == set || m.Reported().Deleting {
		return
	}
	m.setTrouble(func(t *Trouble) { t.Blamed = set })
	s.editDeployment(deployment, func(d *Deployment) { d.Rollout.Failures++ })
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

func (s *State) applyToDeployment(d *events.Decision) error {
	dep := edit(s.Deployment(d.Deployment))
	if dep.Spec == nil {
		return fmt.Errorf("deployment %q is not there to apply it to", d.Deployment)
	}
	switch r := &dep.Rollout; d.Kind {
	case events.CreateSet:
		dep.SetsMade = d.Number
		dep.putSet(&Set{Name: d.Set, Template: dep.Spec.Template, Created: s.position.Wall, Restarts: dep.RestartCount, Decision: d.ID})
		s.makeCurrent(dep, d.Set)
	case events.UseSet:
		dep.setRetired(d.Set, false)
		s.makeCurrent(dep, d.Set)
	case events.RetireSet:
		dep.setRetired(d.Set, true)
	case events.DeleteSet:
		dep.dropSet(d.Set)
	case events.StartSoak:
		r.Soaking, r.Fewest = s.position.Now, d.Reason.Count
	case events.StopSoak:
		r.Soaking = 0
		if dep.Wait != nil && dep.Wait.Code == events.Soaking {
			dep.Wait = edit(dep.Wait)
			dep.Wait.Until = 0 // or the next soak's wait would pass for a repeat
		}
	case events.PassStage:
		r.Stage, r.Soaking, r.Promoted = d.Reason.Stage, 0, nil
	case events.Halt:
		dep.Halt = &Halt{Reason: d.Reason, Return: d.Set, Decision: d.ID}
		if dep.Pool && d.Set != "" {
			s.makeCurrent(dep, d.Set)
		}
	case events.Finish:
		dep.LastGood, dep.Owed, dep.Shrink = dep.Current, nil, 0
		*r = Rollout{Began: r.Began, Finished: s.position.Wall}
	default:
		if err := dep.apply(d, s.position.Wall); err != nil {
			return err
		}
		r.noteWait(&d.Reason, s.position.Now)
	}
	s.storeDeployment(dep.Name, dep)
	return nil
}

func (d *Deployment) setRetired(name string, retired bool) {
	if set := d.Sets.Get(name); set != nil {
		set = edit(set)
		set.Retired = retired
		d.putSet(set)
	}
}

// noteWait runs the clock of the progress deadline.
func (r *Rollout) noteWait(wait *events.Reason, now events.Instant) {
	progress := 0
	if b := wait.Budget; b != nil {
		progress = b.CurrentServing - b.Old
	} else if wait.Slots != nil {
		progress = wait.Slots.Ready
	}
	if !wait.Stalled {
		r.Stalled = 0
	} else if r.Stalled == 0 || progress > r.Best {
		r.Stalled, r.Best = now, progress
	}
}
