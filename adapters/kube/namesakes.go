package kube

import "github.com/foldout-dev/foldout/events"

// A management cluster has the Machines of many clusters, and a node's name is unique only within
// one. The engine joins a machine to its node by name, so a healthy machine would be repaired for
// the failure of another cluster's "ip-10-0-1-5". A machine with such a namesake therefore reports
// its node under a name that no Node has, and is judged by Cluster API's verdicts.

// nodeNamed returns the node that a machine's entry names, or "". E may be nil, or of another kind.
func (e *entry) nodeNamed() string {
	if e != nil {
		if m, ok := e.event.(*events.Machine); ok {
			return m.Node
		}
	}
	return ""
}

// noteNamesakes follows an object from prev to next, of which either may be nil.
// It returns new reports on the machines that a Node turns out to belong to, or not.
func (t *Translator) noteNamesakes(kind string, prev, next *entry) []events.Event {
	if t.driving == nil {
		return nil
	}
	if node := prev.nodeNamed(); node != "" {
		if delete(t.byNode[node], prev.event.About()); len(t.byNode[node]) == 0 {
			delete(t.byNode, node)
		}
	}
	if node := next.nodeNamed(); node != "" {
		if t.byNode[node] == nil {
			t.byNode[node] = map[string]*entry{}
		}
		t.byNode[node][next.event.About()] = next
	}
	if kind != nodeKind || next == nil {
		return nil
	}
	return t.reportAgain(t.byNode[next.event.About()], func(*entry) bool { return true })
}

// hasNamesake reports whether the name of a machine's node may stand for another host.
func (t *Translator) hasNamesake(machine *entry) bool {
	name := machine.nodeNamed()
	if node := t.known[nodeKind][name]; node != nil && machine.providerID != "" {
		return node.providerID != machine.providerID
	}
	for _, other := range t.byNode[name] {
		if other.event.(*events.Machine).Cluster != machine.event.(*events.Machine).Cluster {
			return true
		}
	}
	return false
}
