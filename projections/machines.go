package projections

import (
	"fmt"
	"slices"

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
	return src.machines(name, selector, t, false, func(*state.Deployment) {})
}

// machinesAtOnce is how many a yielding reader lists before it lets the engine go on.
const machinesAtOnce = 2000

// machines also hands over the deployments and pools. If it is yielding, a running engine
// need not wait for all of a large fleet, and each row is of a slightly different moment.
func (src Source) machines(name string, selector *events.Selector, t events.Time, yielding bool, see func(*state.Deployment)) (*MachineList, error) {
	t, caveat, err := src.withinHistory(t)
	if err != nil {
		return nil, err
	}
	list, known := &MachineList{Machines: []MachineRow{}}, name == ""
	if caveat != "" {
		list.Warnings = append(list.Warnings, caveat)
	}
	named := func(full string) bool { return name == "" || name == full || name == words.Short(full) }
	add := func(s *state.State, machines []*state.Machine) {
		for _, was := range machines {
			m := s.Machine(was.Name)
			if m == nil || !named(m.Deployment) && !named(m.Pool()) {
				continue
			}
			known = true
			row := machineRow(s, m)
			if selector == nil || selector.Matches(func(key string) (string, bool) { value, ok := row.Labels[key]; return value, ok }) {
				list.Machines = append(list.Machines, row)
			}
		}
	}
	var all []*state.Machine
	inParts := yielding && t == 0 && src.Live != nil
	err = src.at(t, func(s *state.State, now events.Time) {
		list.At = now
		for _, d := range s.Deployments() {
			known = known || named(d.Name)
			see(d)
		}
		if all = s.Machines(); !inParts {
			add(s, all)
		}
	})
	if inParts {
		for part := range slices.Chunk(all, machinesAtOnce) {
			src.Live(func(s *state.State) { add(s, part) })
		}
	}
	if err == nil && !known {
		err = fmt.Errorf("there is no deployment or pool named %q", name)
	}
	return list, err
}

// Machine returns how one machine stands at present, or nil if there is none of that full name.
func (src Source) Machine(name string) (row *MachineRow, _ error) {
	err := src.at(0, func(s *state.State, _ events.Time) {
		if m := s.Machine(name); m != nil {
			row = new(machineRow(s, m))
		}
	})
	return row, err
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
