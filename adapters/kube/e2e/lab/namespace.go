package lab

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Namespace is one test's part of the lab. Its methods, and those of whatever it creates, fail
// that test on any error, so they must be called from the test's goroutine.
type Namespace struct {
	Name string

	t         testing.TB
	lab       *Lab
	templates atomic.Int32
}

// NewNamespace creates a namespace with a new name. Its clusters begin to be deleted when the test ends.
func (l *Lab) NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	must(t, l.Client.Create(t.Context(), object))
	n := &Namespace{Name: object.Name, t: t, lab: l}
	t.Cleanup(n.empty)
	return n
}

func (n *Namespace) empty() {
	// The test's own context has been cancelled by now.
	ctx, api := context.Background(), n.lab.Client
	if n.t.Failed() {
		state, err := n.lab.Kubectl("", "get", "--namespace", n.Name, "clusters,machinedeployments,machinesets,machines")
		n.t.Logf("namespace %s at the end (%v):\n%s", n.Name, err, state)
	}
	// Cluster API leaves the Nodes of a cluster that is being deleted.
	must(n.t, errors.Join(
		api.DeleteAllOf(ctx, &clusterv1.Cluster{}, client.InNamespace(n.Name)),
		api.DeleteAllOf(ctx, &corev1.Node{}, client.MatchingLabels{NamespaceLabel: n.Name}),
	))
}

func (n *Namespace) create(format string, args ...any) {
	n.t.Helper()
	must(n.t, n.lab.create(n.t.Context(), n.Name, fmt.Sprintf(format, args...)))
}

func (n *Namespace) get(name string, object client.Object) {
	n.t.Helper()
	must(n.t, n.lab.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.Name, Name: name}, object))
}

func (n *Namespace) patch(name string, kind client.Object, patch client.Patch) {
	n.t.Helper()
	kind.SetNamespace(n.Name)
	kind.SetName(name)
	must(n.t, n.lab.Client.Patch(n.t.Context(), kind, patch))
}
