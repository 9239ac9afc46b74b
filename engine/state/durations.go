package state

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

// keptDurations bounds how many of each kind a deployment or pool remembers.
const keptDurations = 64

// Durations are how long the latest work on a deployment's or pool's machines took,
// oldest first. No rule reads them. They are in the state so that a forecast needs
// no history, and so outlasts a trim.
type Durations struct {
	// A creation and an update last until the machine is ready, so minReady is no part of them.
	Create []events.Duration `json:"create,omitempty"`
	Delete []events.Duration `json:"delete,omitempty"`
	Update []events.Duration `json:"update,omitempty"`
}

// Of returns the durations of one kind of command. The receiver may be nil.
func (t *Durations) Of(kind events.DecisionKind) []events.Duration {
	if list := cmp.Or(t, new(Durations)).list(kind); list != nil {
		return *list
	}
	return nil
}

func (t *Durations) list(kind events.DecisionKind) *[]events.Duration {
	switch kind {
	case events.CreateMachine:
		return &t.Create
	case events.DeleteMachine:
		return &t.Delete
	case events.UpdateMachine:
		return &t.Update
	}
	return nil
}

func (d *Deployment) addDuration(kind events.DecisionKind, took events.Duration) {
	d.Took = edit(d.Took)
	list := d.Took.list(kind)
	*list = with((*list)[max(len(*list)+1-keptDurations, 0):], max(took, 0))
}

// timeCreation is for a machine that is ready for the first time. One that was
// adopted while it was down says nothing of how long a creation takes.
func (s *State) timeCreation(m *Machine) {
	if !s.underRules1() && (m.Ordered || m.Reported().Creating) {
		s.editDeployment(m.Deployment, func(d *Deployment) { d.addDuration(events.CreateMachine, s.position.Wall.Sub(m.Created)) })
	}
}

// timeCommand is for a command that has been done. Its machine may be nil.
func (s *State) timeCommand(d *Deployment, op *Operation, m *Machine) {
	if s.underRules1() || op.Kind != events.DeleteMachine && op.Kind != events.UpdateMachine {
		return
	}
	end := s.position.Now
	if op.Kind == events.UpdateMachine && !op.InPool && m != nil && m.ReadyAt > op.Issued {
		end = m.ReadyAt
	}
	d.addDuration(op.Kind, end.Sub(op.Issued))
}
