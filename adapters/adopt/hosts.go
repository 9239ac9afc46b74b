package adopt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// maxRemoved is the most labels that one Label event may remove.
const maxRemoved = 64

// add reports a host as a member. The fleet may know it already as m, outside any set.
func (p *plan) add(h host, m *state.Machine) {
	report := &events.Machine{Name: h.Name, Deployment: p.name, Set: p.sets.join(h.template), Labels: h.Labels}
	if m != nil && m.Host != nil {
		// Only a Machine report can make it a member, and that must say how it is. Its last one knows best.
		repeatReport(report, m.Host)
		report.Labels = m.Relabelled(&events.Label{Labels: h.Labels})
	} else {
		report.Created, report.Ready = p.created(h.Name), h.downStatus == ""
		if !report.Ready {
			report.Message = "its status in the inventory is " + h.downStatus
		}
	}
	added := Host{Name: h.Name, Change: Added, Set: report.Set, Labels: h.Labels}
	if !report.Ready {
		added.NotReady = cmp.Or(h.downStatus, "as last reported")
	}
	if report.Set != p.sets.current() {
		p.report.Outdated++
	}
	p.reports, p.report.Hosts = append(p.reports, report), append(p.report.Hosts, added)
}

func repeatReport(report *events.Machine, last *state.Host) {
	report.Ready, report.Available, report.Message = last.Ready, last.Available, last.Message
	report.Creating, report.Updating, report.Deleting, report.Repairing = last.Creating, last.Updating, last.Deleting, last.Repairing
	for _, c := range last.Conditions {
		report.Conditions = append(report.Conditions, c.Condition)
	}
}

// created returns a time after any retirement of the name, even if this clock is behind the engine's.
func (p *plan) created(name string) events.Time {
	created := p.now
	for _, t := range p.state.TombstonesOf("Machine", name) {
		created = max(created, t.Wall+1)
	}
	return created
}

// relabel brings a member's labels in line with the file. Those that the file has no column for are someone else's.
func (p *plan) relabel(h host, m *state.Machine) {
	member := Host{Name: h.Name, Change: Unchanged, Set: m.Set, Labels: maps.Clone(h.Labels)}
	has := m.Relabelled(&events.Label{})
	maps.DeleteFunc(member.Labels, func(key, value string) bool { return has[key] == value })
	for _, key := range slices.Sorted(maps.Keys(has)) {
		if _, listed := h.Labels[key]; !listed && p.covers(key) {
			member.Removed = append(member.Removed, key)
		}
	}
	for keys := range slices.Chunk(member.Removed, maxRemoved) {
		member.Change, p.reports = Relabelled, append(p.reports, &events.Label{Machine: h.Name, Remove: keys})
	}
	if len(member.Labels) > 0 {
		member.Change, p.reports = Relabelled, append(p.reports, &events.Label{Machine: h.Name, Labels: member.Labels})
	}
	p.report.Hosts = append(p.report.Hosts, member)
}
