package state

// fleetLockExecutor is that of FleetLock's pools.
const fleetLockExecutor = "fleetlock"

// FleetLock reports whether this is a pool whose nodes leave the target on purpose,
// each time that they ask for a slot. The slot is the update that follows.
func (d *Deployment) FleetLock() bool {
	return d != nil && d.Pool && d.Spec.Executor == fleetLockExecutor
}

// FleetLockNode returns the member of a FleetLock pool that has this name, or this open command.
func (s *State) FleetLockNode(id string) *Machine {
	m := s.MachineOfCommand(id)
	if m == nil {
		m = s.MachineOfNode(id)
	}
	if m == nil || !s.Deployment(m.Pool()).FleetLock() {
		return nil
	}
	return m
}

// giveUpSlot is for an Abandon that names the holder of a slot.
func (s *State) giveUpSlot(id string, note *Note) {
	m := s.FleetLockNode(id)
	if m == nil || !m.updatingInPool() || s.Request(id) != nil || s.underRules1() {
		return
	}
	s.editOperation(m.Op.ID, func(op *Operation) { op.Abandoned = note })
}
