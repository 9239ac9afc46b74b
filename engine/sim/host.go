package sim

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

// A host is a machine and its node, as they would report themselves.
type host struct {
	machine events.Machine
	node    events.Node
	// command is the one at work on it. A later one cuts an earlier one short.
	command string
	// broken lasts as long as its template, and failed until someone tends to it.
	broken, failed bool
}

// Learn tells the world of a machine that it did not create, so that its reports
// keep the node's pool, zone and labels. The node may be nil.
func (w *World) Learn(machine string, node *events.Node) {
	if h := w.host(machine, ""); node != nil {
		h.node = *node
		h.node.Meta = events.Meta{}
	}
}

// host returns the named machine. One never heard of is taken to be in good order.
func (w *World) host(name, node string) *host {
	h := w.hosts[name]
	if h == nil {
		h = &host{machine: events.Machine{Name: name, Ready: true}}
		w.hosts[name] = h
	}
	h.node.Name = cmp.Or(node, h.node.Name, name)
	return h
}

func (w *World) showMachine(h *host) { w.sightings = append(w.sightings, new(h.machine)) }

func (w *World) showNode(h *host) {
	node, status := h.node, events.True
	if h.broken || h.failed {
		status = events.False
	}
	node.Conditions = []events.Condition{{Type: "Ready", Status: status}}
	w.sightings = append(w.sightings, &node)
}
