package projections

import (
	"cmp"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// Bounds on a MachineMap, which is of the same size however large the fleet.
const (
	maxCells     = 3000
	maxMapGroups = 500
	maxMapLabels = 100
)

// A MachineMap is a fleet's machines at one moment, grouped by a label.
type MachineMap struct {
	At events.Time `json:"at"`
	// By is one of Labels, or empty if the groups are deployments and pools.
	By       string     `json:"by"`
	Labels   []string   `json:"labels"`
	Machines int        `json:"machines"`
	Groups   []MapGroup `json:"groups"`
	// Omitted counts the groups left out. Those with machines down, or between versions, are the last to go.
	Omitted  int          `json:"omitted,omitempty"`
	Versions []MapVersion `json:"versions"`
	Warnings []string     `json:"warnings,omitempty"`
}

// A MapVersion is a set or config that machines run.
type MapVersion struct {
	Version
	// Current means that their deployment or pool aims at it, or has no spec to aim at another.
	Current  bool `json:"current"`
	Machines int  `json:"machines"`
}

// A MapGroup is the machines that have one value of the label. An empty Value stands for those that lack it.
type MapGroup struct {
	Value    string `json:"value"`
	Machines int    `json:"machines"`
	// Current machines run their target, Busy ones are being worked on, and Down ones fail to serve for another reason.
	Current int `json:"current"`
	Busy    int `json:"busy"`
	Down    int `json:"down"`
	// Cells are all its machines or, in a large fleet, the first few that do not serve.
	Cells []MapCell `json:"cells"`
}

// A MapCell is one machine.
type MapCell struct {
	Name  string       `json:"name"`
	Phase events.Phase `json:"phase"`
	// Version is an index into the map's Versions.
	Version int  `json:"version"`
	Held    bool `json:"held,omitempty"`
}

// A MapQuery picks a MachineMap.
type MapQuery struct {
	// By names the label. If it is empty, the machines are grouped by deployment or pool.
	By string `json:"by,omitempty"`
	// Group, if set, keeps one group, which may be the one without a value.
	Group *string `json:"group,omitempty"`
}

// Map groups what Machines lists. The name of a deployment or pool narrows it.
func (src Source) Map(name string, q MapQuery, t events.Time) (*MachineMap, error) {
	specs := map[string]*state.Deployment{}
	m := &MachineMap{By: q.By, Groups: []MapGroup{}, Versions: []MapVersion{}}
	list, err := src.machines(name, nil, t, true, func(d *state.Deployment) { specs[d.Name] = d })
	if err != nil {
		return nil, err
	}
	m.At, m.Warnings = list.At, list.Warnings
	groups, labels, versions := map[string]*MapGroup{}, map[string]bool{}, map[[2]string]int{}
	for _, row := range list.Machines {
		for key := range row.Labels {
			labels[key] = true
		}
		owner, runs := row.Deployment, row.Set
		if row.Pool != "" && (owner == "" || name == row.Pool || name == words.Short(row.Pool)) {
			owner, runs = row.Pool, row.Config
		}
		value := owner
		if q.By != "" {
			value = row.Labels[q.By]
		}
		if q.Group != nil && *q.Group != value {
			continue
		}
		index, known := versions[[2]string{owner, runs}]
		if !known {
			index, versions[[2]string{owner, runs}] = len(m.Versions), len(m.Versions)
			m.Versions = append(m.Versions, mapVersion(specs[owner], runs))
		}
		if groups[value] == nil {
			groups[value] = &MapGroup{Value: value}
		}
		m.Machines++
		m.Versions[index].Machines++
		groups[value].add(MapCell{row.Name, row.Phase, index, row.Hold != nil}, m.Versions[index].Current)
	}
	m.Labels = append([]string{}, slices.Sorted(maps.Keys(labels))[:min(len(labels), maxMapLabels)]...)
	m.addGroups(slices.Collect(maps.Values(groups)))
	return m, nil
}

func mapVersion(d *state.Deployment, name string) MapVersion {
	if d == nil {
		return MapVersion{Version: Version{Name: name}, Current: true}
	}
	return MapVersion{Version: versionOf(d, name), Current: name == d.Current}
}

func (g *MapGroup) add(cell MapCell, current bool) {
	g.Machines, g.Cells = g.Machines+1, append(g.Cells, cell)
	// A machine counts in its new set from the moment that is ordered, before it runs it.
	if current && !slices.Contains([]events.Phase{events.PhaseOrdered, events.PhaseStarting, events.PhaseUpdating}, cell.Phase) {
		g.Current++
	}
	switch cell.concern() {
	case cellDown:
		g.Down++
	case cellBusy:
		g.Busy++
	}
}

// How much a machine should worry someone, the most first.
const (
	cellDown = iota
	cellBusy
	cellServing
)

func (c MapCell) concern() int {
	switch c.Phase {
	case events.PhaseServing:
		return cellServing
	case events.PhaseOrdered, events.PhaseStarting, events.PhaseWarming, events.PhaseUpdating, events.PhaseRepairing, events.PhaseDeleting, events.PhaseBorrowed:
		return cellBusy
	default:
		return cellDown
	}
}

// addGroups adds as many groups and cells as fit, and drops the quiet ones first.
func (m *MachineMap) addGroups(groups []*MapGroup) {
	byValue := func(a, b *MapGroup) int { return words.Compare(a.Value, b.Value) }
	mixed := func(g *MapGroup) int { return min(g.Current, g.Machines-g.Current) }
	slices.SortFunc(groups, func(a, b *MapGroup) int {
		return cmp.Or(b.Down-a.Down, b.Busy-a.Busy, mixed(b)-mixed(a), byValue(a, b))
	})
	m.Omitted = max(len(groups)-maxMapGroups, 0)
	groups = groups[:len(groups)-m.Omitted]
	slices.SortFunc(groups, byValue)
	for _, g := range groups {
		if m.Machines > maxCells {
			if len(groups) > 1 {
				g.Cells = slices.DeleteFunc(g.Cells, func(c MapCell) bool { return c.concern() == cellServing })
			}
			slices.SortStableFunc(g.Cells, func(a, b MapCell) int { return a.concern() - b.concern() })
			g.Cells = g.Cells[:min(len(g.Cells), maxCells/len(groups))]
		}
		slices.SortFunc(g.Cells, func(a, b MapCell) int { return words.Compare(a.Name, b.Name) })
		m.Groups = append(m.Groups, *g)
	}
}
