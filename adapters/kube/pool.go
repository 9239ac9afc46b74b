package kube

import (
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

type machineConfigPool struct {
	header
	Spec struct {
		Configuration  named           `json:"configuration"`
		NodeSelector   events.Selector `json:"nodeSelector"`
		MaxUnavailable intOrString     `json:"maxUnavailable"`
		Paused         bool            `json:"paused"`
	} `json:"spec"`
	Status struct {
		Configuration named  `json:"configuration"`
		MachineCount  *int32 `json:"machineCount"`
	} `json:"status"`
}

// A machineOSConfig is read only to warn about it.
type machineOSConfig struct {
	header
	Spec struct {
		Pool named `json:"machineConfigPool"`
	} `json:"spec"`
}

type named struct {
	Name string `json:"name"`
}

const (
	masterPool = "master"
	workerPool = "worker"
)

func (p *machineConfigPool) translate(warn warnFunc) (entry, error) {
	e := &events.Pool{
		Name:     p.Metadata.Name,
		Target:   p.Spec.Configuration.Name,
		LastGood: p.Status.Configuration.Name,
		Paused:   new(p.Spec.Paused || p.Metadata.Deleted != 0),
	}
	limit := p.Spec.MaxUnavailable
	usable := limit.usable()
	if usable {
		e.Strategy.MaxUnavailable = limit.Amount
	} else {
		e.Frozen = true
		warn("pool %s is frozen: its maxUnavailable %.64q is negative, or neither a number nor a whole percentage", e.Name, limit.Amount)
	}
	reported := 0
	if n := p.Status.MachineCount; n != nil {
		reported = min(max(int(*n), 0), events.MaxReplicas)
		e.Nodes = new(reported)
	}
	if e.Name == masterPool || e.Name == arbiterPool {
		e.Strategy.MaxUnavailable = "1"
		if usable && limit.Amount != "" && limit.Amount != "1" {
			warn("pool %s has maxUnavailable %s, but foldout moves one %[1]s node at a time", e.Name, limit.Amount)
		}
	}
	selector := p.Spec.NodeSelector
	err := events.Validate(&events.HealthCheck{Name: e.Name, Selector: selector})
	if err != nil {
		warn("no node is in any pool, because pool %s has a malformed nodeSelector: %v", e.Name, err)
	}
	return entry{event: e, reported: reported, claim: claim{selector: selector, malformed: err != nil}}, nil
}

// usable reports whether OpenShift accepts v, for which a quoted value must be a percentage.
func (v intOrString) usable() bool {
	if v.quoted && !v.IsPercent() {
		return false
	}
	return events.Validate(&events.Pool{Name: workerPool, Strategy: events.Strategy{MaxUnavailable: v.Amount}}) == nil
}

func (c *machineOSConfig) translate(warn warnFunc) (entry, error) {
	warn("pool %.64q uses image layering, which foldout does not follow: only its configs are compared", c.Spec.Pool.Name)
	return entry{}, nil
}

// A claim is a pool's bid for nodes.
type claim struct {
	selector  events.Selector
	malformed bool
}

func (c claim) matches(labels map[string]string) bool {
	if len(c.selector.MatchLabels)+len(c.selector.MatchExpressions) == 0 {
		return false
	}
	return c.selector.Matches(func(key string) (string, bool) {
		value, ok := labels[key]
		return value, ok
	})
}

// poolOf returns the one pool that a node belongs to, if any.
func (t *Translator) poolOf(n *events.Node) string {
	if n.Labels["kubernetes.io/os"] == "windows" {
		return ""
	}
	var custom []string
	var master, worker bool
	for name, pool := range t.known[poolKind] {
		switch {
		case pool.claim.malformed:
			return ""
		case !pool.claim.matches(n.Labels):
		case name == masterPool:
			master = true
		case name == workerPool:
			worker = true
		default:
			custom = append(custom, name)
		}
	}
	switch {
	case len(custom) > 1:
		slices.Sort(custom)
		t.warnf("node %s is in no pool, because it matches several custom ones: %s", n.Name, strings.Join(custom, ", "))
	case master:
		return masterPool
	case len(custom) == 1:
		return custom[0]
	case worker:
		return workerPool
	}
	return ""
}
