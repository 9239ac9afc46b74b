package state

import (
	"cmp"
	"fmt"

	"github.com/foldout-dev/foldout/events"
)

// issue opens a command. This is the moment its budget is spent.
func (s *State) issue(d *events.Decision, effect *events.Effect) error {
	before := s.Machine(d.Machine)
	if before == nil && d.Kind != events.CreateMachine || before != nil && before.Op != nil {
		return fmt.Errorf("machine %q is unknown, or has a command open", d.Machine)
	}
	dep, now := s.Deployment(d.Deployment), s.position.Now
	m := edit(before)
	m.Inherited = false
	m.Op = &Operation{ID: d.ID, Kind: d.Kind, Reason: effect.Purpose, Deployment: d.Deployment, Check: d.Check, Issued: now}
	m.Op.WasDown = before != nil && !before.Serves() && !s.underRules1()
	switch {
	case before == nil:
		m.Name, m.Deployment, m.Set = d.Machine, shared(d.Deployment), shared(d.Set)
		m.Ordered, m.Created, m.Born = true, s.position.Wall, now
	case d.Kind == events.UpdateMachine && dep != nil && dep.Pool:
		m.Op.To, m.Op.InPool = d.Set, true
	case d.Kind == events.UpdateMachine:
		m.Op.From, m.Op.To, m.Set = m.Set, d.Set, shared(d.Set)
	}
	if d.Kind == events.CreateMachine || d.Kind == events.UpdateMachine {
		m.Stage = uint8(effect.Stage)
	}
	if effect.From != "" {
		m.keepLastUpdate()
		m.Updated = &Update{From: shared(effect.From), To: shared(d.Set), InPool: m.Op.InPool}
		m.setTrouble(func(t *Trouble) { *t.blame(m.Op.InPool) = "" }) // each attempt can fail once
	}
	if effect.TakesPlace {
		s.takePlace(m, false)
	}
	if effect.Zone != "" {
		s.editLedger(m.Name, func(l *Ledger) { l.Zone = effect.Zone })
	}
	if effect.Purpose == events.Repair && d.Number > 0 {
		s.editAttempts(m.Name, d.Check, func(a *Attempts) { a.Count, a.Began = d.Number, now })
	}
	s.editDeployment(d.Deployment, func(dep *Deployment) { s.account(dep, d, m) })
	s.update(before, m)
	return nil
}

// blame returns the field that says what a pool, or a deployment, has blamed the machine for.
func (t *Trouble) blame(inPool bool) *string {
	if inPool {
		return &t.BlamedInPool
	}
	return &t.Blamed
}

// account enters a new command in its deployment's books.
func (s *State) account(dep *Deployment, d *events.Decision, m *Machine) {
	code, now := m.Op.Reason, s.position.Now
	if d.Kind == events.CreateMachine {
		dep.MachinesMade = max(dep.MachinesMade, d.Number)
		if len(dep.Owed) > 0 && code != events.TakenOver {
			s.inheritAttempts(m, dep.Owed[0])
			dep.Owed = dep.Owed[1:]
		}
		return
	}
	if code != events.Repair {
		s.want(dep, "") // it has had its turn
	}
	if d.Kind == events.DeleteMachine && (code == events.Rollout || code == events.ScaleDown) {
		dep.Shrink = max(dep.Shrink-1, 0)
	}
	if code == events.Rollout {
		keep := max(dep.Spec.Strategy.MaxPerHour, 1)
		dep.Takes = with(dep.Takes[max(len(dep.Takes)+1-keep, 0):], now)
		if dep.Pool || !m.NeverReady() {
			dep.Rollout.Zone = m.Zone(dep.Spec.Strategy.ZoneLabel)
		}
	}
}

func (s *State) flagOperation(d *events.Decision, effect *events.Effect) error {
	m := s.editOperation(d.Command, func(op *Operation) {
		switch d.Kind {
		case events.Alarm:
			op.Overdue = true
		case events.WithdrawCommand:
			op.Withdrawing, op.Claimed, op.Deferred = true, false, ""
		case events.Start:
			op.Outcome, op.Claimed, op.Deferred = events.Started, false, ""
			if c := op.Checkpoint; c != nil && c.Answered && c.Refused == "" {
				op.Interrupted = true
			}
		case events.PassCheckpoint, events.FailCheckpoint:
			op.Checkpoint = &Checkpoint{Event: edit(op.Checkpoint).Event, Answered: true, Refused: effect.Purpose}
		case events.Defer:
			op.Claimed, op.Deferred = false, effect.Purpose
		}
	})
	if m == nil {
		return fmt.Errorf("command %s is not open", d.Command)
	}
	if effect.TakesPlace {
		s.takePlace(m, false)
	}
	return nil
}

// settle closes a command. It fails for one that is not open, so none is settled twice.
func (s *State) settle(d *events.Decision, effect *events.Effect) error {
	before, op := s.MachineOfCommand(d.Command), s.removeUnsettled(d.Machine, d.Command)
	name := d.Machine
	if before != nil {
		name, op = before.Name, before.Op
	}
	if op == nil {
		return fmt.Errorf("command %s is not open", d.Command)
	}
	s.editDeployment(op.Deployment, func(dep *Deployment) {
		if s.settleDeployment(dep, name, op, d, effect); d.Outcome == events.Done {
			s.timeCommand(dep, op, before)
		}
	})
	s.settleLedger(name, op, d.Outcome, effect)
	defer s.endTake(name)
	if before == nil {
		return nil
	}

	m := edit(before)
	m.Op = nil
	s.settleMachine(m, op, d, effect)
	neverCame := m.Host == nil && m.Deployment != "" && m.Troubles().Failed == ""
	if m.Gone() || neverCame {
		s.remove(before)
	} else {
		s.update(before, m)
	}
	return nil
}

// harmed reports whether a command that ended so went wrong part-way. Nobody
// knows what an abandoned update did, so it counts as failed.
func (op *Operation) harmed(outcome events.Outcome) bool {
	return outcome == events.Failed || outcome == events.Abandoned && op.Kind == events.UpdateMachine
}

func hadNoEffect(outcome events.Outcome) bool {
	return outcome == events.FailedNoEffect || outcome == events.Withdrawn
}

func (s *State) settleMachine(m *Machine, op *Operation, d *events.Decision, effect *events.Effect) {
	m.setTrouble(func(t *Trouble) {
		switch {
		case d.Outcome == events.Done, effect.Rests:
			t.Failures = 0
			t.makeGood(op)
		case op.harmed(d.Outcome), d.Outcome == events.Superseded:
			if t.spoil(op, effect.Message); op.From != "" && !s.underRules1() {
				t.From, t.To = op.From, op.To
			}
		case d.Outcome == events.FailedNoEffect:
			t.Message = effect.Message
		}
		if d.Backoff > 0 && op.Kind != events.CreateMachine {
			t.Failures, t.RetryAt = d.Number, s.position.Now.Add(d.Backoff)
		}
		if t.Reporter, t.Booting = "", false; effect.AwaitsReport {
			t.Reporter, t.Booting = op.ID, d.Outcome == events.Done
		}
	})
	if effect.Rests && m.Node != nil {
		m.Node = edit(m.Node)
		m.Node.Running = op.To
	}
	if op.From != "" && hadNoEffect(d.Outcome) {
		m.Set, m.Updated = op.From, cmp.Or(op.Earlier, m.Updated)
		// The failure that it had there is not a new one.
		if m.Updated != nil && m.Troubles().Failed != "" {
			m.setTrouble(func(t *Trouble) { t.Blamed = op.From })
		}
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

func (s *State) settleDeployment(dep *Deployment, machine string, op *Operation, d *events.Decision, effect *events.Effect) {
	switch {
	case op.Kind == events.CreateMachine && d.Outcome == events.Done:
		dep.Backoff = Backoff{}
	case op.Kind == events.CreateMachine && d.Backoff > 0:
		dep.Backoff = Backoff{d.Number, s.position.Now.Add(d.Backoff), effect.Message}
	case op.Kind != events.DeleteMachine:
	case op.Reason == events.ScaleDown && hadNoEffect(d.Outcome):
		dep.Shrink++
	case op.Reason == events.Repair && d.Outcome == events.Done:
		attempts := s.Attempts(machine, op.Check)
		dep.Owed = with(dep.Owed, Owed{machine, attempts.Count, attempts.Check})
	}
}
