package kube

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/foldout-dev/foldout/events"
)

type controlPlane struct {
	kind     string
	Metadata struct {
		metadata
		// The other labels are left unread, with the variables in them.
		Labels struct {
			Cluster string `json:"cluster.x-k8s.io/cluster-name"`
		} `json:"labels"`
		Owners []owner `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		Replicas        *int   `json:"replicas"`
		Version         string `json:"version"`
		MachineTemplate struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				InfrastructureRef reference `json:"infrastructureRef"`
			} `json:"spec"` // v1beta2
			InfrastructureRef reference `json:"infrastructureRef"` // v1beta1
		} `json:"machineTemplate"`
		InfrastructureTemplate reference `json:"infrastructureTemplate"` // v1alpha3
		// Only this much of the kubeadm config is read, since the rest holds keys and scripts.
		Kubeadm struct {
			Cluster struct {
				Etcd struct {
					External *struct{} `json:"external"`
				} `json:"etcd"`
			} `json:"clusterConfiguration"`
		} `json:"kubeadmConfigSpec"`

		// v1beta2
		Rollout struct {
			After    events.Time `json:"after"`
			Strategy strategy    `json:"strategy"`
		} `json:"rollout"`

		// v1beta1
		RolloutAfter    events.Time `json:"rolloutAfter"`
		RolloutStrategy strategy    `json:"rolloutStrategy"`
	} `json:"spec"`
	Status struct {
		replicaStatus
		UpdatedReplicas *int32 `json:"updatedReplicas"` // v1beta1
	} `json:"status"`
}

func (c *controlPlane) kindName() *string { return &c.kind }
func (c *controlPlane) common() *metadata { return &c.Metadata.metadata }

// OptionalName marks the kind as one that an input can do without.
func (c *controlPlane) OptionalName() string { return c.Metadata.fullName() }

func (c *controlPlane) translate(warnFunc) (entry, error) {
	spec, cluster := &c.Spec, c.Metadata.Labels.Cluster
	for _, o := range c.Metadata.Owners {
		if o.Kind == clusterKind {
			cluster = o.Name
		}
	}
	s := cmp.Or(spec.Rollout.Strategy, spec.RolloutStrategy)
	if s.Type != "" && s.Type != events.RollingUpdate {
		return entry{}, fmt.Errorf("the strategy type %.64q is not a control plane's: use RollingUpdate", s.Type)
	}
	d := controlPlaneDeployment(spec.Replicas)
	d.Name, d.Cluster, d.Frozen = c.Metadata.fullName(), c.Metadata.qualify(cluster), c.Metadata.frozen()
	d.Strategy.MaxSurge, d.RolloutAfter = s.RollingUpdate.MaxSurge, cmp.Or(spec.Rollout.After, spec.RolloutAfter)
	d.Template = withoutEmpty(events.Template{
		"version":           withLeadingV(spec.Version),
		"infrastructureRef": cmp.Or(spec.MachineTemplate.Spec.InfrastructureRef, spec.MachineTemplate.InfrastructureRef, spec.InfrastructureTemplate).String(),
	})
	d.Labels[controlPlaneNameLabel] = c.Metadata.Name
	if cluster != "" {
		d.Labels[clusterLabel] = cluster
	}
	maps.Copy(d.Labels, spec.MachineTemplate.Metadata.Labels)
	return entry{event: d, reported: int(c.Status.Replicas), group: &group{
		key:      groupKey{controlPlaneKind, d.Name},
		limit:    controlPlaneLimit(spec.Replicas, spec.Kubeadm.Cluster.Etcd.External != nil),
		upToDate: c.Status.UpdatedReplicas,
	}}, nil
}

// controlPlaneDeployment returns what all control planes have in common. Cluster API
// replaces the oldest first, repairs one machine at a time, and never the only one.
func controlPlaneDeployment(replicas *int) *events.Deployment {
	d := &events.Deployment{
		Replicas: replicas, Paused: new(false), MaxRepairs: "1",
		Strategy: events.Strategy{DeleteOrder: events.Oldest}, Labels: map[string]string{controlPlaneLabel: ""},
	}
	if replicas != nil && *replicas <= 1 {
		d.MaxRepairs = "0"
	}
	return d
}

// controlPlaneLimit keeps etcd's quorum where the machines hold it. One replica has
// none to keep: its upgrade goes from two members to one, which a quorum would forbid.
func controlPlaneLimit(replicas *int, externalEtcd bool) *events.BudgetSpec {
	if externalEtcd || replicas == nil || *replicas <= 1 {
		return &events.BudgetSpec{MaxDown: "1"}
	}
	return &events.BudgetSpec{Quorum: true}
}
