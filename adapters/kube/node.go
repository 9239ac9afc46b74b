package kube

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

type node struct {
	memberHeader
	Spec struct {
		Unschedulable bool   `json:"unschedulable"`
		ProviderID    string `json:"providerID" optional:""`
	} `json:"spec"`
	Status struct {
		Conditions conditions `json:"conditions"`
	} `json:"status"`
}

// noDesiredConfig stands for a managed node's missing desiredConfig, which
// differs from every config. An empty Desired would read as the running one.
const noDesiredConfig = "(unset)"

func (n *node) translate(warn warnFunc) (entry, error) {
	troubled := func(conditionType string) bool {
		c := n.Status.Conditions.get(conditionType)
		return c.listed() && !c.isFalse()
	}
	e := &events.Node{
		Name:     n.Metadata.Name,
		Zone:     n.Metadata.Labels["topology.kubernetes.io/zone"],
		Labels:   n.Metadata.Labels,
		Created:  n.Metadata.Created,
		Cordoned: n.Spec.Unschedulable,
		Unfit:    troubled("DiskPressure") || troubled("NetworkUnavailable"),
	}
	for _, c := range n.Status.Conditions {
		e.Conditions = append(e.Conditions, c.event())
	}
	a := &n.Metadata.Annotations
	if a.CurrentConfig != "" {
		e.Running = a.CurrentConfig
		e.Desired = cmp.Or(a.DesiredConfig, noDesiredConfig)
		e.State = nodeState(a.State)
		e.Message = shorten(a.Reason, events.MaxTextBytes)
	}
	if a.CurrentImage != "" || a.DesiredImage != "" {
		warn("some nodes use image layering, which foldout does not follow: only their configs are compared")
	}
	return entry{event: e, providerID: n.Spec.ProviderID}, nil
}

// nodeState counts a missing or unfamiliar state as work under way, as OpenShift does.
func nodeState(annotation string) events.NodeState {
	switch state := events.NodeState(annotation); state {
	case events.NodeDone, events.NodeDegraded, events.NodeUnreconcilable:
		return state
	default:
		return events.NodeWorking
	}
}
