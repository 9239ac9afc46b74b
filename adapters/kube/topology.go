package kube

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A topology describes deployments that Cluster API will generate from a class.
type topology struct {
	Class    string `json:"class"`
	ClassRef named  `json:"classRef"`
	Version  string `json:"version"`
	Workers  struct {
		MachineDeployments []worker `json:"machineDeployments"`
		MachinePools       []named  `json:"machinePools"`
	} `json:"workers"`
}

type clusterClass struct {
	header
	Spec struct {
		Workers struct {
			MachineDeployments []worker `json:"machineDeployments"`
		} `json:"workers"`
	} `json:"spec"`
}

// A worker is a deployment in a topology, or the defaults for one in a class.
type worker struct {
	rolloutPolicy
	Name          string `json:"name"`
	Class         string `json:"class"`
	Replicas      *int   `json:"replicas"`
	FailureDomain string `json:"failureDomain"`
	Metadata      struct {
		Annotations annotations `json:"annotations"`
	} `json:"metadata"`
	HealthCheck        *workerCheck `json:"healthCheck"`        // v1beta2
	MachineHealthCheck *workerCheck `json:"machineHealthCheck"` // v1beta1
}

type workerCheck struct {
	healthPolicy
	Enabled *bool `json:"enabled"` // v1beta2
	Enable  *bool `json:"enable"`  // v1beta1
}

func (*clusterClass) translate(warnFunc) (entry, error) { return entry{}, nil }

// noteTopology keeps what expand will need once the dump is complete.
func (d *Dump) noteTopology(o Object) error {
	switch o := o.(type) {
	case *machineDeployment:
		d.deployed[o.Metadata.qualify(o.Spec.ClusterName)] = true
	case *clusterClass:
		d.classes[o.Metadata.Name] = o.Spec.Workers.MachineDeployments
		d.workers += len(o.Spec.Workers.MachineDeployments)
	case *cluster:
		if t := o.Spec.Topology; t != nil {
			d.topologies = append(d.topologies, o)
			d.workers += len(t.Workers.MachineDeployments) + len(t.Workers.MachinePools)
		}
	}
	if d.workers > maxWorkers {
		return fmt.Errorf("topologies and classes list over %d workers, which is the limit", maxWorkers)
	}
	return nil
}

// expand returns the specs that a cluster's topology stands for.
func (d *Dump) expand(c *cluster) ([]events.Event, error) {
	t := c.Spec.Topology
	for _, pool := range t.Workers.MachinePools {
		d.warnf("skipped machine pool %.64q of %s: foldout does not plan MachinePools", pool.Name, describe(c))
	}
	if len(t.Workers.MachineDeployments) == 0 || d.deployed[c.Metadata.fullName()] {
		return nil, nil
	}
	if c.hasStatus() {
		d.warnf("skipped the topology of %s: the cluster exists, so add its machinedeployments, machinesets and machines to the input", describe(c))
		return nil, nil
	}
	className := cmp.Or(t.ClassRef.Name, t.Class)
	defaults, found := d.classes[className]
	if !found {
		d.warnf("%s uses ClusterClass %.64q, which was not read: add it for its default strategies and health checks", describe(c), className)
	}
	var specs []events.Event
	for _, w := range t.Workers.MachineDeployments {
		var class worker
		if i := slices.IndexFunc(defaults, func(k worker) bool { return k.Class == w.Class }); i >= 0 {
			class = defaults[i]
		}
		more, err := w.specs(c, class)
		if err != nil {
			return nil, fmt.Errorf("%s: worker %.64q: %w", describe(c), w.Name, err)
		}
		specs = append(specs, more...)
	}
	return specs, nil
}

// specs returns w's deployment and its health check, if it has one.
func (w worker) specs(c *cluster, class worker) ([]events.Event, error) {
	w.Rollout.Strategy = cmp.Or(w.Rollout.Strategy, w.Strategy, class.Rollout.Strategy, class.Strategy)
	w.Deletion = cmp.Or(w.Deletion, class.Deletion)
	w.MinReadySeconds = cmp.Or(w.MinReadySeconds, class.MinReadySeconds)
	d, err := w.deployment(w.Replicas, w.Metadata.Annotations)
	if err != nil {
		return nil, err
	}
	d.Source, d.Paused = Source, new(false)
	d.Name, d.Cluster = c.Metadata.fullName()+"-"+w.Name, c.Metadata.fullName()
	d.Template = withoutEmpty(events.Template{
		"version":       withLeadingV(c.Spec.Topology.Version),
		"failureDomain": cmp.Or(w.FailureDomain, class.FailureDomain),
		"class":         w.Class,
	})
	policy := chooseCheck(cmp.Or(w.HealthCheck, w.MachineHealthCheck), cmp.Or(class.HealthCheck, class.MachineHealthCheck))
	if policy == nil {
		return []events.Event{d}, events.Validate(d)
	}
	d.MaxRepairs = cmp.Or(policy.Remediation.MaxInFlight, d.MaxRepairs)
	h, err := policy.healthCheck()
	if err != nil {
		return nil, err
	}
	h.Source, h.Name, h.Deployment, h.Cluster = Source, d.Name, d.Name, d.Cluster
	return []events.Event{d, h}, cmp.Or(events.Validate(d), events.Validate(h))
}

// chooseCheck applies Cluster API's rule: a worker's own check replaces the
// class's whole, unless all it does is switch that one on or off.
func chooseCheck(own, class *workerCheck) *workerCheck {
	if own == nil {
		return class
	}
	if enabled := cmp.Or(own.Enabled, own.Enable); enabled != nil && !*enabled {
		return nil
	}
	if h, err := own.healthCheck(); err == nil && sameReport(h, &events.HealthCheck{}) {
		return class
	}
	return own
}
