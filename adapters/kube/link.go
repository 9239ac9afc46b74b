package kube

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// link returns a copy of e's event with what depends on other objects. It returns
// nil for a set that belongs to no deployment, whose machines then stand alone.
func (t *Translator) link(e *entry, shadow bool) events.Event {
	event := clone(e.event)
	switch event := event.(type) {
	case *events.Machine:
		t.linkMachine(e, event)
	case *events.Node:
		event.Pool = t.poolOf(event)
	case *events.Set:
		if event.Deployment == "" {
			return nil
		}
	}
	if control := events.ControlOf(event); control != nil && shadow {
		control.Shadow = true
	}
	if t.driving != nil {
		t.linkDriven(e, event)
	}
	return event
}

func (t *Translator) linkMachine(e *entry, m *events.Machine) {
	if set := t.known[setKind][m.Set]; set != nil {
		m.Deployment = ownerOf(set)
	}
	owner := t.known[deploymentKind][m.Deployment]
	if g := t.groupOf(e); g != nil && e.member.set != nil {
		owner, m.Deployment = g, t.groupName(g.group)
		m.Set = m.Deployment + "-" + e.member.set.id
	}
	if m.Deployment == "" || m.Set == "" {
		m.Deployment, m.Set = "", ""
	} else if e.availableByAge && m.Ready && owner.hasMinReady() {
		// The engine counts the time, from when the node was ready too.
		m.Available, m.ReadySince = nil, max(m.ReadySince, t.nodeReadySince(m.Node))
	}
}

func (t *Translator) nodeReadySince(name string) events.Time {
	if e := t.known[nodeKind][name]; e != nil {
		all := e.event.(*events.Node).Conditions
		if i := slices.IndexFunc(all, func(c events.Condition) bool { return c.Type == "Ready" && c.Status == events.True }); i >= 0 {
			return all[i].Since
		}
	}
	return 0
}

// hasMinReady is for the entry of a deployment or group, which may be nil.
func (e *entry) hasMinReady() bool { return e != nil && e.event.(*events.Deployment).MinReady > 0 }
