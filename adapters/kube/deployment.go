package kube

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

type machineDeployment struct {
	header
	Spec struct {
		rolloutPolicy
		ClusterName string          `json:"clusterName"`
		Replicas    *int            `json:"replicas"`
		Paused      bool            `json:"paused"`
		Template    machineTemplate `json:"template"`
	} `json:"spec"`
	Status replicaStatus `json:"status"`
}

type machineSet struct {
	memberHeader
	Spec struct {
		Replicas int             `json:"replicas"`
		Template machineTemplate `json:"template"`
	} `json:"spec"`
	Status replicaStatus `json:"status"`
}

type replicaStatus struct {
	Replicas int32 `json:"replicas"`
}

// rolloutPolicy holds the fields that deployments share with topologies and classes.
type rolloutPolicy struct {
	// v1beta2
	Rollout struct {
		After    events.Time `json:"after"`
		Strategy strategy    `json:"strategy"`
	} `json:"rollout"`
	Deletion struct {
		Order events.DeleteOrder `json:"order"`
	} `json:"deletion"`
	Remediation repairLimit `json:"remediation"`

	// v1beta1
	Strategy        strategy    `json:"strategy"`
	RolloutAfter    events.Time `json:"rolloutAfter"`
	MinReadySeconds *int32      `json:"minReadySeconds"`
}

type strategy struct {
	Type          events.StrategyType `json:"type"`
	RollingUpdate struct {
		MaxSurge       events.Amount      `json:"maxSurge"`
		MaxUnavailable events.Amount      `json:"maxUnavailable"`
		DeletePolicy   events.DeleteOrder `json:"deletePolicy"`
	} `json:"rollingUpdate"`
	Remediation repairLimit `json:"remediation"`
}

type repairLimit struct {
	MaxInFlight events.Amount `json:"maxInFlight"`
}

type machineTemplate struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		Version           string    `json:"version"`
		FailureDomain     string    `json:"failureDomain"`
		InfrastructureRef reference `json:"infrastructureRef"`
		Bootstrap         struct {
			ConfigRef      reference `json:"configRef"`
			DataSecretName string    `json:"dataSecretName"`
		} `json:"bootstrap"`
		MinReadySeconds int32 `json:"minReadySeconds"`
	} `json:"spec"`
}

type reference struct {
	APIGroup   string `json:"apiGroup"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

func (d *machineDeployment) translate(warn warnFunc) (entry, error) {
	if d.Metadata.Annotations.MiscasedDrive != nil {
		warn("%s has foldout.dev/drive with a capital letter in its key, which opts nothing in", d.Metadata.fullName())
	}
	e, err := d.Spec.deployment(d.Spec.Replicas, d.Metadata.Annotations)
	if err != nil {
		return entry{}, err
	}
	e.Name = d.Metadata.fullName()
	e.Template = d.Spec.Template.fields()
	e.MinReady = cmp.Or(seconds(d.Spec.Template.Spec.MinReadySeconds), e.MinReady)
	e.Paused = new(d.Spec.Paused)
	e.Cluster = d.Metadata.qualify(d.Spec.ClusterName)
	e.Frozen = d.Metadata.frozen()
	// Health checks select the machines we create by the labels that Cluster API would give them.
	e.Labels = map[string]string{deploymentLabel: d.Metadata.Name}
	if d.Spec.ClusterName != "" {
		e.Labels[clusterLabel] = d.Spec.ClusterName
	}
	maps.Copy(e.Labels, d.Spec.Template.Metadata.Labels)
	return entry{event: e, reported: int(d.Status.Replicas), drive: d.Metadata.Annotations.Drive}, nil
}

func (s *machineSet) translate(warnFunc) (entry, error) {
	return entry{reported: int(s.Status.Replicas), paused: bool(s.Metadata.Annotations.Paused), event: &events.Set{
		Name:       s.Metadata.fullName(),
		Deployment: s.Metadata.controller("MachineDeployment", deploymentLabel),
		Template:   s.Spec.Template.fields(),
		Created:    s.Metadata.Created,
		Intended:   s.Spec.Replicas,
	}}, nil
}

// deployment returns a Deployment with its size and policy filled in.
func (p *rolloutPolicy) deployment(replicas *int, a annotations) (*events.Deployment, error) {
	s := cmp.Or(p.Rollout.Strategy, p.Strategy)
	d := &events.Deployment{
		Replicas:     replicas,
		MinReady:     seconds(*cmp.Or(p.MinReadySeconds, new(int32))),
		RolloutAfter: cmp.Or(p.Rollout.After, p.RolloutAfter),
		MaxRepairs:   cmp.Or(p.Remediation.MaxInFlight, s.Remediation.MaxInFlight),
		Strategy:     events.Strategy{Type: s.Type, DeleteOrder: cmp.Or(p.Deletion.Order, s.RollingUpdate.DeletePolicy)},
	}
	switch s.Type {
	case "", events.RollingUpdate:
		d.Strategy.MaxSurge, d.Strategy.MaxUnavailable = s.RollingUpdate.MaxSurge, s.RollingUpdate.MaxUnavailable
	case events.OnDelete:
	default:
		return nil, fmt.Errorf("the strategy type %.64q is not one of Cluster API's: use RollingUpdate or OnDelete", s.Type)
	}
	if replicas == nil && a.AutoscalerMin != "" && a.AutoscalerMax != "" {
		least, minErr := strconv.Atoi(a.AutoscalerMin)
		most, maxErr := strconv.Atoi(a.AutoscalerMax)
		if minErr != nil || maxErr != nil || least > most {
			return nil, fmt.Errorf("the autoscaler's sizes must be whole numbers, the minimum no larger than the maximum, not %.64q and %.64q", a.AutoscalerMin, a.AutoscalerMax)
		}
		d.ReplicaRange = &events.Range{Min: least, Max: min(most, events.MaxReplicas)}
	}
	return d, nil
}

// fields returns only what makes a set stop matching its deployment.
func (t *machineTemplate) fields() events.Template {
	return withoutEmpty(events.Template{
		"version":                  withLeadingV(t.Spec.Version),
		"failureDomain":            t.Spec.FailureDomain,
		"infrastructureRef":        t.Spec.InfrastructureRef.String(),
		"bootstrap.configRef":      t.Spec.Bootstrap.ConfigRef.String(),
		"bootstrap.dataSecretName": t.Spec.Bootstrap.DataSecretName,
	})
}

func withoutEmpty(t events.Template) events.Template {
	maps.DeleteFunc(t, func(_, value string) bool { return value == "" })
	return t
}

func withLeadingV(version string) string {
	if version == "" || strings.HasPrefix(version, "v") {
		return version
	}
	return "v" + version
}

// String returns "Kind.group/name" as kubectl takes it. Cluster API's own
// groups are left out where they are the usual ones for such a reference.
func (r reference) String() string {
	if r.Name == "" {
		return ""
	}
	switch group := cmp.Or(r.APIGroup, Group(r.APIVersion)); group {
	case "", "infrastructure." + clusterAPI, "bootstrap." + clusterAPI:
		return r.Kind + "/" + r.Name
	default:
		return r.Kind + "." + group + "/" + r.Name
	}
}
