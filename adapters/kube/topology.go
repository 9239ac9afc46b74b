package kube

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A topology describes deployments that Cluster API will generate from a class.
type topology struct {
	Class        string `json:"class"`
	ClassRef     named  `json:"classRef"`
	Version      string `json:"version"`
	ControlPlane struct {
		Replicas *int `json:"replicas"`
	} `json:"controlPlane" optional:""`
	Workers struct {
		MachineDeployments []worker `json:"machineDeployments"`
		MachinePools       []worker `json:"machinePools" optional:""`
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
		d.deployed[groupKey{deploymentKind, o.Metadata.qualify(o.Spec.ClusterName)}] = true
	case *machinePool:
		d.deployed[groupKey{machinePoolKind, o.Metadata.qualify(o.Spec.ClusterName)}] = true
	case *controlPlane:
		d.deployed[groupKey{controlPlaneKind, d.entry(controlPlaneKind, o.Metadata.fullName()).event.(*events.Deployment).Cluster}] = true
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
	if d.deployed[groupKey{deploymentKind, c.Metadata.fullName()}] {
		return nil, nil
	}
	if c.hasStatus() {
		if len(t.Workers.MachineDeployments) > 0 {
			d.warnf("skipped the topology of %s: the cluster exists, so add its machinedeployments, machinesets and machines to the input", describe(c))
		}
		return nil, nil
	}
	className := cmp.Or(t.ClassRef.Name, t.Class)
	defaults, found := d.classes[className]
	if !found && len(t.Workers.MachineDeployments) > 0 {
		d.warnf("%s uses ClusterClass %.64q, which was not read: add it for its default strategies and health checks", describe(c), className)
	}
	specs := d.expandControlPlane(c)
	start := sequence{concurrency: d.concurrencyOf(c)}
	if len(specs) > 0 {
		start.controlPlane = specs[0].About()
	}
	order := start
	for _, w := range t.Workers.MachineDeployments {
		var class worker
		if i := slices.IndexFunc(defaults, func(k worker) bool { return k.Class == w.Class }); i >= 0 {
			class = defaults[i]
		}
		more, err := w.specs(c, class)
		if err != nil {
			return nil, fmt.Errorf("%s: worker %.64q: %w", describe(c), w.Name, err)
		}
		specs = append(append(specs, more...), order.add(&w, more[0].(*events.Deployment))...)
	}
	return append(specs, d.expandPools(c, start)...), nil
}

// expandControlPlane returns nothing if the topology gives no size, as for a hosted control plane.
func (d *Dump) expandControlPlane(c *cluster) []events.Event {
	replicas := c.Spec.Topology.ControlPlane.Replicas
	if replicas == nil || d.deployed[groupKey{controlPlaneKind, c.Metadata.fullName()}] {
		return nil
	}
	e := controlPlaneDeployment(replicas)
	e.Source, e.Name, e.Cluster, e.Shadow = Source, d.freeName(c, "control-plane", controlPlaneKind), c.Metadata.fullName(), true
	e.Template = withoutEmpty(events.Template{"version": withLeadingV(c.Spec.Topology.Version)})
	if err := events.Validate(e); err != nil {
		d.warnf("skipped the control plane of %s: %v", describe(c), err)
		return nil
	}
	return []events.Event{e}
}

func (d *Dump) expandPools(c *cluster, order sequence) (specs []events.Event) {
	if d.deployed[groupKey{machinePoolKind, c.Metadata.fullName()}] {
		return nil
	}
	for _, w := range c.Spec.Topology.Workers.MachinePools {
		w.HealthCheck, w.MachineHealthCheck = nil, nil
		more, err := w.specs(c, worker{})
		if err == nil {
			e := more[0].(*events.Deployment)
			e.Name, e.Shadow = d.freeName(c, w.Name, machinePoolKind), true
			if err = events.Validate(e); err == nil {
				specs = append(append(specs, e), order.add(&w, e)...)
				continue
			}
		}
		d.warnf("skipped machine pool %.64q of %s: %v", w.Name, describe(c), err)
	}
	return specs
}

// freeName names a topology's control plane or pool, which yields to any deployment of that name.
func (d *Dump) freeName(c *cluster, part, kind string) string {
	name := c.Metadata.fullName() + "-" + part
	if slices.ContainsFunc(c.Spec.Topology.Workers.MachineDeployments, func(w worker) bool { return w.Name == part }) ||
		slices.ContainsFunc(append([]string{deploymentKind}, groupKinds...), func(other string) bool { return d.entry(other, name) != nil }) {
		return name + groupSuffixes[kind]
	}
	return name
}

// specs returns w's deployment and its health check, if it has one.
func (w worker) specs(c *cluster, class worker) ([]events.Event, error) {
	w.Rollout.Strategy = cmp.Or(w.Rollout.Strategy, w.Strategy, class.Rollout.Strategy, class.Strategy)
	w.Deletion = cmp.Or(w.Deletion, class.Deletion)
	w.MinReadySeconds = cmp.Or(w.MinReadySeconds, class.MinReadySeconds) // a worker's own 0 counts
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
