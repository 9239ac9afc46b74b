package state

import (
	"fmt"

	"github.com/foldout-dev/foldout/events"
)

// issue opens a command. This is the moment its budget is spent.
func (s *State) issue(d *events.Decision) error {
	before := s.Machine(d.Machine)
	if before == nil && d.Kind != events.CreateMachine || before != nil && before.Op != nil {
		return fmt.Errorf("machine %q is unknown, or has a command open", d.Machine)
	}
	dep, now := s.Deployment(d.Deployment), s.position.Now
	m := edit(before)
	m.Inherited = false
	m.Op = &Operation{ID: d.ID, Kind: d.Kind, Reason: d.Reason.Code, Deployment: d.Deployment, Check: d.Check, Issued: now}
	switch {
	case before == nil:
		m.Name, m.Deployment, m.Set = d.Machine, shared(d.Deployment), shared(d.Set)
		m.Ordered, m.Created, m.Born = true, s.position.Wall, now
	case d.Kind == events.UpdateMachine && dep != nil && dep.Pool:
		m.Op.To, m.Op.InPool = d.Set, true
	case d.Kind == events.UpdateMachine:
		m.Op.From, m.Op.To, m.Set = m.Set, d.Set, shared(d.Set)
	}
	if d.Reason.Code == events.Repair {
		m.setTrouble(func(t *Trouble) { t.Repairs, t.RepairedAt = d.Reason.Count, now })
	}
	s.editDeployment(d.Deployment, func(dep *Deployment) { s.account(dep, d, m) })
	s.update(before, m)
	return nil
}

// account enters a new command in its deployment's books.
func (s *State) account(dep *Deployment, d *events.Decision, m *Machine) {
	code, now := d.Reason.Code, s.position.Now
	if d.Kind == events.CreateMachine {
		dep.MachinesMade = max(dep.MachinesMade, d.Number)
		if len(dep.Owed) > 0 && code != events.TakenOver {
			m.setTrouble(func(t *Trouble) { t.Repairs, t.RepairedAt = dep.Owed[0].Repairs, now })
			dep.Owed = dep.Owed[1:]
		}
		return
	}
	if d.Kind == events.DeleteMachine && (code == events.Rollout || code == events.ScaleDown) {
		dep.Shrink = max(dep.Shrink-1, 0)
	}
	if code == events.Rollout {
		keep := max(dep.Spec.Strategy.MaxPerHour, 1)
		dep.Takes = with(dep.Takes[max(len(dep.Takes)+1-keep, 0):], now)
		if dep.Pool || !m.NeverReady() {
			dep.Rollout.Zone = m.zone(dep.Spec.Strategy.ZoneLabel)
		}
	}
}

func (s *State) flagOperation(d *events.Decision) error {
	m := s.editOperation(d.Command, func(op *Operation) {
		op.Withdrawing = op.Withdrawing || d.Kind == events.WithdrawCommand
		op.Overdue = op.Overdue || d.Kind == events.Alarm
	})
	if m == nil {
		return fmt.Errorf("command %s is not open", d.Command)
	}
	return nil
}

// settle closes a command.
func (s *State) settle(d *events.Decision) error {
	before := s.MachineOfCommand(d.Command)
	if before == nil {
		return fmt.Errorf("command %s is not open", d.Command)
	}
	m, op := edit(before), before.Op
	m.Op = nil
	s.settleMachine(m, op, d)
	s.editDeployment(op.Deployment, func(dep *Deployment) { s.settleDeployment(dep, m, op, d) })

	neverCame := m.Host == nil && m.Deployment != "" && m.Troubles().Failed == ""
	bareAndGone := m.Host == nil && m.Deployment == "" && m.Node.Gone
	if m.Reported().Gone || neverCame || bareAndGone {
		s.store(before, nil)
	} else {
		s.update(before, m)
	}
	return nil
}

func (s *State) settleMachine(m *Machine, op *Operation, d *events.Decision) {
	// Nobody knows what an abandoned update did, so it counts as failed.
	harmed := d.Outcome == events.Failed || d.Outcome == events.Abandoned && op.Kind == events.UpdateMachine
	m.setTrouble(func(t *Trouble) {
		switch {
		case d.Outcome == events.Done:
			t.Failures = 0
			t.makeGood(op)
		case harmed, d.Outcome == events.Superseded:
			t.spoil(op, d.Reason.Text)
		case d.Outcome == events.FailedNoEffect:
			t.Message = d.Reason.Text
		}
		if d.Backoff > 0 && op.Kind != events.CreateMachine {
			t.Failures, t.RetryAt = d.Reason.Count, s.position.Now.Add(d.Backoff)
		}
		if op.Reason == events.Repair && d.Outcome != events.Done && !harmed {
			t.Repairs = max(t.Repairs-1, 0) // it was never tried
		}
	})
	switch {
	case harmed && op.Kind == events.CreateMachine:
		s.blame(m, op.Deployment, m.Set)
	case harmed && op.Kind == events.UpdateMachine:
		s.blame(m, op.Deployment, op.To)
	case op.From != "" && (d.Outcome == events.FailedNoEffect || d.Outcome == events.Withdrawn):
		m.Set = op.From
	}
	m.Inherited = op.Reason == events.TakenOver && op.Kind == events.DeleteMachine && d.Outcome == events.FailedNoEffect
}

// spoil notes a command that went wrong part-way. A pool's failure and a
// deployment's are kept apart, and a failed repair hides neither.
func (t *Trouble) spoil(op *Operation, message string) {
	t.Message = message
	if op.InPool {
		t.Aim = op.To
	} else if op.Kind != events.RepairMachine || t.Failed == "" {
		t.Failed = op.Kind
	}
}

// makeGood forgets the failure that a finished command has undone.
func (t *Trouble) makeGood(op *Operation) {
	if op.InPool {
		t.Aim = ""
	} else if op.Kind != events.RepairMachine || t.Failed == events.RepairMachine {
		t.Failed = ""
	}
	if t.Failed == "" && t.Aim == "" {
		t.Message = ""
	}
}

func (s *State) settleDeployment(dep *Deployment, m *Machine, op *Operation, d *events.Decision) {
	switch {
	case op.Kind == events.CreateMachine && d.Outcome == events.Done:
		dep.Backoff = Backoff{}
	case op.Kind == events.CreateMachine && d.Backoff > 0:
		dep.Backoff = Backoff{d.Reason.Count, s.position.Now.Add(d.Backoff), d.Reason.Text}
	case op.Kind != events.DeleteMachine:
	case op.Reason == events.ScaleDown && (d.Outcome == events.FailedNoEffect || d.Outcome == events.Withdrawn):
		dep.Shrink++
	case op.Reason == events.Repair && d.Outcome == events.Done:
		dep.Owed = with(dep.Owed, Owed{m.Name, m.Troubles().Repairs})
	}
}
