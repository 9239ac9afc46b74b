package projections

import (
	"fmt"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A MachineList is some of a fleet's machines at one moment, ordered by name.
type MachineList struct {
	At       events.Time  `json:"at"`
	Machines []MachineRow `json:"machines"`
	Warnings []string     `json:"warnings,omitempty"`
}

// A MachineRow is how one machine stands. Its names have their namespace.
type MachineRow struct {
	Name       string `json:"name"`
	Deployment string `json:"deployment"`
	Set        string `json:"set"`
	// Pool is that of its node, and Config what the node runs.
	Pool   string       `json:"pool,omitempty"`
	Config string       `json:"config,omitempty"`
	Phase  events.Phase `json:"phase"`
	// Since is when it entered its phase.
	Since events.Time `json:"since"`
	// Labels are those that budgets and selectors read.
	Labels   map[string]string `json:"labels"`
	Hold     *Mark             `json:"hold,omitempty"`
	Excluded *Mark             `json:"excluded,omitempty"`
	// Request is the ID of the one that has borrowed it, and Command that of its open command.
	Request string `json:"request,omitempty"`
	Command string `json:"command,omitempty"`
}

// Machines lists the machines at a time, or at present if that is zero. The name of a
// deployment or pool narrows the list, and so does a selector.
func (src Source) Machines(name string, selector *events.Selector, t events.Time) (*MachineList, error) {
	t, caveat, err := src.withinHistory(t)
	if err != nil {
		return nil, err
	}
	list, known := &MachineList{Machines: []MachineRow{}}, name == ""
	if caveat != "" {
		list.Warnings = append(list.Warnings, caveat)
	}
	named := func(full string) bool { return name == "" || name == full || name == words.Short(full) }
	err = src.at(t, func(s *state.State, now events.Time) {
		list.At = now
		for _, d := range s.Deployments() {
			known = known || named(d.Name)
		}
		for _, m := range s.Machines() {
			if !named(m.Deployment) && !named(m.Pool()) {
				continue
			}
			known = true
			row := machineRow(s, m)
			if selector == nil || selector.Matches(func(key string) (string, bool) { value, ok := row.Labels[key]; return value, ok }) {
				list.Machines = append(list.Machines, row)
			}
		}
	})
	if err == nil && !known {
		err = fmt.Errorf("there is no deployment or pool named %q", name)
	}
	return list, err
}

func machineRow(s *state.State, m *state.Machine) MachineRow {
	row := MachineRow{Name: m.Name, Deployment: m.Deployment, Set: m.Set, Pool: m.Pool(), Phase: m.Phase(), Since: m.Since, Labels: s.LabelsOf(m.Name)}
	if row.Pool != "" {
		row.Config = m.Node.Running
	}
	if m.Hold != nil {
		row.Hold = new(markOf("", &m.Hold.Note))
		row.Hold.Until = m.Hold.Until
	}
	if m.Excluded != nil {
		row.Excluded = new(exclusionOf(m))
		row.Excluded.Name = ""
	}
	if r := s.Borrower(m.Name); r != nil {
		row.Request = r.Spec.ID
	}
	if m.Op != nil {
		row.Command = m.Op.ID
	}
	return row
}
