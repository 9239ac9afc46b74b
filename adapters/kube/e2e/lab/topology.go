package lab

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A ClassCluster is a cluster made from a ClusterClass, with one deployment.
type ClassCluster struct {
	*Cluster
	// Workers belongs to the topology, which also copies the spec's annotations to its machines.
	Workers *Deployment
}

// NewClassCluster creates a ClusterClass and a cluster of the same name at FirstVersion. It waits
// until the deployment exists, but not for its machines.
func (n *Namespace) NewClassCluster(name string, workers DeploymentSpec) *ClassCluster {
	n.t.Helper()
	c := n.prepareCluster(name)
	n.newClass(name, workers)
	n.create(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: %[1]s}
spec:
  topology: {classRef: {name: %[1]s}, version: %[2]s}
`, name, FirstVersion)
	// Workers come second, because a set that finds the control plane unready waits 15 seconds.
	c.awaitReachable()
	metadata := ""
	if len(workers.Annotations) > 0 {
		metadata = `, "metadata": {"annotations": ` + toJSON(workers.Annotations) + `}`
	}
	n.patch(name, &clusterv1.Cluster{}, merge(fmt.Sprintf(
		`{"spec": {"topology": {"workers": {"machineDeployments": [{"class": "worker", "name": %q, "replicas": %d, "rollout": %s%s}]}}}}`,
		workers.name(), workers.Replicas, workers.rollout(), metadata)))
	d := &Deployment{Name: name + "-" + workers.name(), Cluster: c, Namespace: n}
	Await(n.t, "the topology to create "+d.Name, func() bool {
		return n.lab.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.Name, Name: d.Name}, &clusterv1.MachineDeployment{}) == nil
	})
	return &ClassCluster{Cluster: c, Workers: d}
}

func (n *Namespace) newClass(name string, workers DeploymentSpec) {
	n.t.Helper()
	n.create(`
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: FakeClusterTemplate
metadata: {name: %[1]s}
spec: {template: {spec: {fake: true}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: FakeControlPlaneTemplate
metadata: {name: %[1]s}
spec: {template: {spec: {fake: true}}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: FakeBootstrapTemplate
metadata: {name: %[1]s}
spec: {template: {spec: {fake: true}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: %[1]s}
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: FakeClusterTemplate, name: %[1]s}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: FakeControlPlaneTemplate, name: %[1]s}
  workers:
    machineDeployments:
      - class: worker
        naming: {template: "{{ .cluster.name }}-{{ .machineDeployment.topologyName }}"}
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: FakeBootstrapTemplate, name: %[1]s}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: FakeMachineTemplate, name: %[2]s}
`, name, n.newTemplate(workers.Template))
	Await(n.t, "class "+name+" to be reconciled", func() bool {
		class := &clusterv1.ClusterClass{}
		n.get(name, class)
		return meta.IsStatusConditionTrue(class.Status.Conditions, clusterv1.ClusterClassVariablesReadyCondition)
	})
}

// SetVersion starts an upgrade, which reaches the workers after the control plane.
func (c *ClassCluster) SetVersion(version string) {
	c.Namespace.t.Helper()
	c.Namespace.patch(c.Name, &clusterv1.Cluster{}, merge(fmt.Sprintf(`{"spec": {"topology": {"version": %q}}}`, version)))
}

// AwaitUpgraded waits until the workers have been rolled out at the topology's version.
func (c *ClassCluster) AwaitUpgraded() {
	c.Namespace.t.Helper()
	wanted := c.Get().Spec.Topology.Version
	Await(c.Namespace.t, "the workers to be given "+wanted, func() bool { return c.Workers.Get().Spec.Template.Spec.Version == wanted })
	c.Workers.AwaitRolledOut()
}

// HoldControlPlane keeps the control plane from finishing an upgrade until release is called.
func (c *ClassCluster) HoldControlPlane() (release func()) {
	c.Namespace.t.Helper()
	annotate := func(value string) {
		c.Namespace.patch(c.Get().Spec.ControlPlaneRef.Name, newObject(fakeControlPlane),
			merge(fmt.Sprintf(`{"metadata": {"annotations": {%q: %s}}}`, heldAnnotation, value)))
	}
	annotate(`"true"`)
	return func() { annotate("null") }
}
