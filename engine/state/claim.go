package state

import (
	"github.com/foldout-dev/foldout/events"
)

// Claim says whether a worker may run a command now.
func (s *State) Claim(commandID string) events.Claim {
	m := s.MachineOfCommand(commandID)
	if m == nil || m.Op.Finished() {
		return events.ClaimSettled
	}
	if m.Op.Withdrawing {
		return events.ClaimWithdrawn
	}
	if s.Suspended(m.Op) || m.Op.Outcome != events.Started || m.Op.Claimed || m.Op.Deferred != "" {
		return events.ClaimFrozen
	}
	return events.ClaimGranted
}

// Suspended reports whether a spec that ordered op may not act at present. A
// repair is ordered by its check as well as by its deployment.
func (s *State) Suspended(op *Operation) bool {
	suspended := func(c events.Control) bool { return c.Shadow || s.Freeze(c) != nil }
	check := s.Check(op.Check)
	return suspended(s.ControlOf(op)) || check != nil && suspended(check.Spec.Control)
}

// ControlOf returns the Control of the spec that ordered op.
func (s *State) ControlOf(op *Operation) events.Control {
	if d := s.Deployment(op.Deployment); d != nil {
		return d.Spec.Control
	}
	if c := s.Check(op.Check); c != nil {
		return c.Spec.Control
	}
	return events.Control{}
}

// A Freeze says what stops all commands for a spec.
type Freeze struct {
	Scope string // "fleet", "cluster" or "spec"
	Note
}

// Freeze returns what freezes a spec with this Control, or nil.
func (s *State) Freeze(c events.Control) *Freeze {
	if s.fleet.Frozen != nil {
		return &Freeze{"fleet", *s.fleet.Frozen}
	}
	if cluster := s.Cluster(c.Cluster); cluster != nil && cluster.Frozen {
		return &Freeze{"cluster", Note{Event: cluster.Heard}}
	}
	if c.Frozen {
		return &Freeze{"spec", Note{Text: c.FrozenFor}}
	}
	return nil
}
