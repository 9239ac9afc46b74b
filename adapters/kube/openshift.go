package kube

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

// These are the kinds of OpenShift's own machine API.

const (
	openShiftSetLabel  = openShiftAPI + "/cluster-api-machineset"
	openShiftZoneLabel = openShiftAPI + "/zone"
)

type openShiftSet struct {
	header
	Spec struct {
		Replicas        *int               `json:"replicas"`
		MinReadySeconds int32              `json:"minReadySeconds"`
		DeletePolicy    events.DeleteOrder `json:"deletePolicy"`
		Template        struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
		} `json:"template"`
	} `json:"spec"`
	Status replicaStatus `json:"status"`
}

type openShiftMachine struct {
	memberHeader
	Status struct {
		Phase        string     `json:"phase"`
		NodeRef      named      `json:"nodeRef"`
		ErrorReason  string     `json:"errorReason"`
		ErrorMessage string     `json:"errorMessage"`
		Conditions   conditions `json:"conditions"`
	} `json:"status"`
}

// An openShiftCheck has the fields of Cluster API's v1beta1, less the cluster.
type openShiftCheck struct{ machineHealthCheck }

// OptionalName marks the kind as one that an input can do without.
func (s *openShiftSet) OptionalName() string { return s.Metadata.fullName() }

// OptionalName marks the kind as one that an input can do without.
func (m *openShiftMachine) OptionalName() string { return m.Metadata.fullName() }

// OptionalName marks the kind as one that an input can do without.
func (h *openShiftCheck) OptionalName() string { return h.Metadata.fullName() }

// A MachineSet only keeps a number of machines. It replaces none when its
// providerSpec changes, so that is no part of the template, and it has neither a
// floor nor a ceiling that a node pool or an audit should hold anyone to.
func (s *openShiftSet) translate(warnFunc) (entry, error) {
	a := &s.Metadata.Annotations
	d, err := new(rolloutPolicy).deployment(s.Spec.Replicas, annotations{AutoscalerMin: a.OpenShiftAutoscalerMin, AutoscalerMax: a.OpenShiftAutoscalerMax})
	if err != nil {
		return entry{}, err
	}
	d.Name, d.Template, d.Labels = s.Metadata.fullName(), events.Template{"machineSet": s.Metadata.Name}, s.Spec.Template.Metadata.Labels
	d.Strategy = events.Strategy{MaxSurge: "100%", MaxUnavailable: "100%", DeleteOrder: s.Spec.DeletePolicy}
	d.MinReady, d.Paused, d.Frozen = seconds(s.Spec.MinReadySeconds), new(false), s.Metadata.Deleted != 0
	return entry{event: d, reported: int(s.Status.Replicas), group: &group{key: groupKey{openShiftSetKind, d.Name}}}, nil
}

// A Machine stays Running whatever becomes of its node. The engine minds the node itself.
func (m *openShiftMachine) translate(warnFunc) (entry, error) {
	a, status := &m.Metadata.Annotations, &m.Status
	e := &events.Machine{
		Name:        m.Metadata.fullName(),
		Node:        status.NodeRef.Name,
		Zone:        m.Metadata.Labels[openShiftZoneLabel],
		Labels:      m.Metadata.Labels,
		Created:     m.Metadata.Created,
		Provisioned: status.Conditions.get("InstanceExists").trueSince(),
		Marks:       &events.Marks{Delete: a.OpenShiftDelete+a.OpenShiftOldDelete != ""},
		Ready:       status.NodeRef.Name != "" && cmp.Or(status.Phase, "Running") == "Running",
		Deleting:    m.Metadata.Deleted != 0,
		Repairing:   bool(a.ExternalRemediation),
	}
	if e.Available = new(e.Ready); e.Ready {
		e.ReadySince = max(e.Created, e.Provisioned)
	}
	e.Creating = e.Node == "" && !e.Deleting
	if status.Phase == "Failed" {
		markFailed(e, status.ErrorReason, status.ErrorMessage)
	}
	out := entry{event: e, wasReady: e.Ready, availableByAge: true}
	if set := m.Metadata.controller(setKind, openShiftSetLabel); set != "" {
		out.member = &membership{owner: groupKey{openShiftSetKind, set}}
	}
	return out, nil
}

func (h *openShiftCheck) translate(warn warnFunc) (entry, error) {
	e, err := h.machineHealthCheck.translate(warn)
	if err != nil {
		return entry{}, err
	}
	check := e.event.(*events.HealthCheck)
	if check.Shadow = true; h.Metadata.Annotations.RemediationStrategy == "external-baremetal" {
		check.Repair = events.ByCommand
	}
	return e, nil
}
