package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A DeploymentSpec describes a MachineDeployment with the RollingUpdate strategy.
type DeploymentSpec struct {
	// Name is "workers" if empty.
	Name     string
	Replicas int
	// Surge and Unavailable are counts or percentages, such as "1" or "25%". Empty means "1" and "0".
	Surge, Unavailable string
	Annotations        map[string]string
	Template           Template
}

func (s DeploymentSpec) name() string { return cmp.Or(s.Name, "workers") }

func (s DeploymentSpec) rollout() string {
	return toJSON(clusterv1.MachineDeploymentRolloutSpec{Strategy: clusterv1.MachineDeploymentRolloutStrategy{
		Type: clusterv1.RollingUpdateMachineDeploymentStrategyType,
		RollingUpdate: clusterv1.MachineDeploymentRolloutStrategyRollingUpdate{
			MaxSurge: new(intstr.Parse(cmp.Or(s.Surge, "1"))), MaxUnavailable: new(intstr.Parse(cmp.Or(s.Unavailable, "0"))),
		},
	}})
}

func toJSON[T clusterv1.MachineDeploymentRolloutSpec | map[string]string](value T) string {
	// Neither type has a value that cannot be encoded.
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// A Deployment is a MachineDeployment.
type Deployment struct {
	Name      string
	Cluster   *Cluster
	Namespace *Namespace
}

// NewDeployment creates a deployment at FirstVersion. It does not wait for machines: AwaitRolledOut does.
func (c *Cluster) NewDeployment(spec DeploymentSpec) *Deployment {
	n := c.Namespace
	n.t.Helper()
	n.create(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: %[1]s, annotations: %[2]s}
spec:
  clusterName: %[3]s
  replicas: %[4]d
  rollout: %[5]s
  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: %[1]s}}
  template:
    metadata: {labels: {cluster.x-k8s.io/deployment-name: %[1]s}}
    spec:
      clusterName: %[3]s
      version: %[6]s
      bootstrap: {dataSecretName: none}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FakeMachineTemplate, name: %[7]s}
`, spec.name(), toJSON(spec.Annotations), c.Name, spec.Replicas, spec.rollout(), FirstVersion, n.newTemplate(spec.Template))
	return &Deployment{Name: spec.name(), Cluster: c, Namespace: n}
}

// Patch applies a JSON merge patch. A topology undoes changes to the fields that it states.
func (d *Deployment) Patch(patch string) {
	d.Namespace.t.Helper()
	d.Namespace.patch(d.Name, &clusterv1.MachineDeployment{}, merge(patch))
}

// SetVersion starts a rollout to a Kubernetes version.
func (d *Deployment) SetVersion(version string) {
	d.Namespace.t.Helper()
	d.Patch(fmt.Sprintf(`{"spec": {"template": {"spec": {"version": %q}}}}`, version))
}

// SetTemplate starts a rollout to a new machine template, even if it behaves like the present one.
func (d *Deployment) SetTemplate(template Template) {
	d.Namespace.t.Helper()
	d.Patch(fmt.Sprintf(`{"spec": {"template": {"spec": {"infrastructureRef": {"name": %q}}}}}`, d.Namespace.newTemplate(template)))
}

// Annotate sets an annotation.
func (d *Deployment) Annotate(key, value string) {
	d.Namespace.t.Helper()
	d.Patch(`{"metadata": {"annotations": ` + toJSON(map[string]string{key: value}) + `}}`)
}

// RemoveAnnotation removes an annotation.
func (d *Deployment) RemoveAnnotation(key string) {
	d.Namespace.t.Helper()
	d.Patch(fmt.Sprintf(`{"metadata": {"annotations": {%q: null}}}`, key))
}

// Get reads the MachineDeployment.
func (d *Deployment) Get() *clusterv1.MachineDeployment {
	d.Namespace.t.Helper()
	deployment := &clusterv1.MachineDeployment{}
	d.Namespace.get(d.Name, deployment)
	return deployment
}

// Sets reads the deployment's MachineSets, in order of name.
func (d *Deployment) Sets() []clusterv1.MachineSet {
	d.Namespace.t.Helper()
	var list clusterv1.MachineSetList
	must(d.Namespace.t, d.Namespace.lab.Client.List(d.Namespace.t.Context(), &list, d.members()))
	return list.Items
}

// Machines reads the deployment's Machines, in order of name, including those being deleted.
func (d *Deployment) Machines() []clusterv1.Machine {
	d.Namespace.t.Helper()
	return d.machineList().Items
}

func (d *Deployment) machineList() *clusterv1.MachineList {
	d.Namespace.t.Helper()
	list := &clusterv1.MachineList{}
	must(d.Namespace.t, d.Namespace.lab.Client.List(d.Namespace.t.Context(), list, d.members()))
	return list
}

func (d *Deployment) members() *client.ListOptions {
	options := &client.ListOptions{Namespace: d.Namespace.Name}
	client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: d.Name}.ApplyToList(options)
	return options
}

// AwaitRolledOut waits until the deployment has exactly its replicas, all available and all made
// from its present template and version.
func (d *Deployment) AwaitRolledOut() {
	d.Namespace.t.Helper()
	Await(d.Namespace.t, "deployment "+d.Name+" to be rolled out", d.rolledOut)
}

// rolledOut compares specs, because the UpToDate condition lags behind a change.
func (d *Deployment) rolledOut() bool {
	deployment := d.Get()
	replicas, wanted := *deployment.Spec.Replicas, deployment.Spec.Template.Spec
	if status := deployment.Status; ptr.Deref(status.AvailableReplicas, 0) != replicas || ptr.Deref(status.Replicas, 0) != replicas {
		return false
	}
	machines := d.Machines()
	if len(machines) != int(replicas) || slices.ContainsFunc(machines, func(m clusterv1.Machine) bool { return !Available(&m) }) {
		return false
	}
	current := map[string]bool{}
	for _, set := range d.Sets() {
		spec := set.Spec.Template.Spec
		current[set.Name] = spec.Version == wanted.Version && spec.InfrastructureRef == wanted.InfrastructureRef
	}
	return !slices.ContainsFunc(machines, func(m clusterv1.Machine) bool { return !current[m.Labels[clusterv1.MachineSetNameLabel]] })
}

// Available reports whether a Machine is Available and has no deletion timestamp. The condition
// alone stays true for a moment after the timestamp is set.
func Available(machine *clusterv1.Machine) bool {
	return machine.DeletionTimestamp == nil && meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineAvailableCondition)
}
