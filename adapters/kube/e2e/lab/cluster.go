package lab

import (
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// The Kubernetes version that everything starts with, and one that it may be upgraded to.
const (
	FirstVersion = "v1.33.0"
	NextVersion  = "v1.34.0"
)

// A Cluster is a workload cluster whose control plane has no machines.
type Cluster struct {
	Name      string
	Namespace *Namespace
}

// NewCluster creates a cluster without a topology, and waits until Cluster API can reach it. Its
// control plane states no version, so its deployments may have any.
func (n *Namespace) NewCluster(name string) *Cluster {
	n.t.Helper()
	c := n.prepareCluster(name)
	n.create(`
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: FakeCluster
metadata: {name: %[1]s}
spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: FakeControlPlane
metadata: {name: %[1]s}
spec: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: %[1]s}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FakeCluster, name: %[1]s}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: FakeControlPlane, name: %[1]s}
`, name)
	c.awaitReachable()
	return c
}

// prepareCluster writes the kubeconfig Secret first, because Cluster API waits 30 seconds after
// failing to find it.
func (n *Namespace) prepareCluster(name string) *Cluster {
	n.t.Helper()
	kubeconfig, err := os.ReadFile(n.lab.Kubeconfig)
	must(n.t, err)
	must(n.t, n.lab.Client.Create(n.t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.Name, Name: name + "-kubeconfig", Labels: map[string]string{clusterv1.ClusterNameLabel: name}},
		Type:       clusterv1.ClusterSecretType,
		Data:       map[string][]byte{"value": kubeconfig},
	}))
	return &Cluster{Name: name, Namespace: n}
}

// Get reads the Cluster.
func (c *Cluster) Get() *clusterv1.Cluster {
	c.Namespace.t.Helper()
	cluster := &clusterv1.Cluster{}
	c.Namespace.get(c.Name, cluster)
	return cluster
}

func (c *Cluster) awaitReachable() {
	c.Namespace.t.Helper()
	Await(c.Namespace.t, "cluster "+c.Name+" to be reachable", func() bool {
		conditions := c.Get().Status.Conditions
		return meta.IsStatusConditionTrue(conditions, clusterv1.ClusterControlPlaneInitializedCondition) &&
			meta.IsStatusConditionTrue(conditions, clusterv1.ClusterRemoteConnectionProbeCondition)
	})
}
