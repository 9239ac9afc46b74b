package state

// Another controller may name and create a deployment's sets and machines, and leave it to
// foldout which of them go. The reports then say what is where, as they do in shadow mode.

// Driven reports whether another controller creates the deployment's machines. D may be nil.
func (d *Deployment) Driven() bool { return d.spec() != nil && d.Spec.CreatedBy != "" }

// Observed reports whether reports, and not foldout's own commands, say which sets and machines it has.
func (d *Deployment) Observed() bool { return d.Spec.Shadow || d.Driven() }

// noteDeparture counts toward a scale-down a machine that someone else deletes, such as an autoscaler,
// or a controller while foldout only watches. A scale-down passes the gates, so one that stayed
// owed would later take a serving machine for each new one.
func (s *State) noteDeparture(before *Machine) {
	if before != nil && !before.deleting() && !s.underRules1() {
		if d := s.Deployment(before.Deployment); d != nil && d.Shrink > 0 {
			s.editDeployment(d.Name, func(d *Deployment) { d.Shrink-- })
		}
	}
}

// noteArrival takes a new machine of a driven deployment for the replacement of the first that was repaired.
func (s *State) noteArrival(m *Machine) {
	if d := s.Deployment(m.Deployment); d.Driven() && len(d.Owed) > 0 && d.Owed[0].Check != "" {
		s.inheritAttempts(m, d.Owed[0])
		s.editDeployment(d.Name, func(d *Deployment) { d.Owed = d.Owed[1:] })
	}
}
