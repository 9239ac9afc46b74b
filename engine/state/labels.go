package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// Labels are keys and values in one string, which takes a tenth of a map's
// memory. Validation keeps control characters out of both.
type Labels string

func packLabels(labels map[string]string) Labels {
	if len(labels) == 0 {
		return ""
	}
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		b.WriteString(key)
		b.WriteByte('\t')
		b.WriteString(labels[key])
		b.WriteByte('\n')
	}
	return Labels(b.String())
}

// get returns a label's value, and whether it is set.
func (l Labels) get(key string) (string, bool) {
	for pair := range strings.Lines(string(l)) {
		if k, value, _ := strings.Cut(pair[:len(pair)-1], "\t"); k == key {
			return value, true
		}
	}
	return "", false
}

func (l Labels) unpack() map[string]string {
	labels := map[string]string{}
	for pair := range strings.Lines(string(l)) {
		key, value, _ := strings.Cut(pair[:len(pair)-1], "\t")
		labels[key] = value
	}
	return labels
}

// anyLabel looks a label up as a budget does: on the host, then on its node.
func (m *Machine) anyLabel(key string) (string, bool) {
	n := cmp.Or(m.Node, &noNode)
	for _, labels := range [...]Labels{m.Reported().Labels, n.Labels} {
		if value, ok := labels.get(key); ok {
			return value, true
		}
	}
	zone := cmp.Or(m.Reported().Zone, n.Zone)
	return zone, key == "zone" && zone != ""
}

// LabelsOf returns all the labels of a machine, as budgets read them.
func (s *State) LabelsOf(machine string) map[string]string {
	return s.subject(machine).allLabels().unpack()
}

// Relabelled returns the machine's own labels, or a bare node's, as a Label event would leave them.
func (m *Machine) Relabelled(e *events.Label) map[string]string {
	labels := m.Reported().Labels.unpack()
	if m.Host == nil && m.Node != nil {
		labels = m.Node.Labels.unpack()
	}
	maps.Copy(labels, e.Labels)
	for _, key := range e.Remove {
		delete(labels, key)
	}
	return labels
}

func (s *State) relabel(e *events.Label) *Machine {
	return s.editMachine(e.Machine, func(m *Machine) {
		switch labels := shared(packLabels(m.Relabelled(e))); {
		case m.Host != nil:
			m.Host = edit(m.Host)
			m.Host.Labels = labels
		case m.Node != nil:
			m.Node = edit(m.Node)
			m.Node.Labels = labels
		}
	})
}
