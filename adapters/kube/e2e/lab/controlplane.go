package lab

import "fmt"

// A KubeadmControlPlane has no controller in the lab, so the test replaces its machines.
type KubeadmControlPlane struct {
	Name    string
	Cluster *Cluster
}

// NewKubeadmControlPlane creates one of a single replica at FirstVersion, with no machine yet.
func (c *Cluster) NewKubeadmControlPlane(name string) *KubeadmControlPlane {
	c.Namespace.t.Helper()
	c.Namespace.create(`
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: %s, labels: {cluster.x-k8s.io/cluster-name: %s}}
spec: {replicas: 1, version: %s}
`, name, c.Name, FirstVersion)
	return &KubeadmControlPlane{Name: name, Cluster: c}
}

// SetVersion changes the spec, and no machine.
func (p *KubeadmControlPlane) SetVersion(version string) {
	p.Cluster.Namespace.t.Helper()
	p.Cluster.Namespace.patch(p.Name, newObject(kubeadmControlPlane), merge(fmt.Sprintf(`{"spec": {"version": %q}}`, version)))
}

// AddMachine creates a machine of the control plane, and returns its name.
func (p *KubeadmControlPlane) AddMachine(version string) string {
	n := p.Cluster.Namespace
	n.t.Helper()
	name := n.Name + "-" + p.Name + "-" + version
	n.create(`
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: FakeMachine
metadata: {name: %[1]s}
spec: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: %[1]s, labels: {cluster.x-k8s.io/control-plane-name: %[2]s}}
spec:
  clusterName: %[3]s
  version: %[4]s
  bootstrap: {dataSecretName: none}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FakeMachine, name: %[1]s}
`, name, p.Name, p.Cluster.Name, version)
	return name
}
