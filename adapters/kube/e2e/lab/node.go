package lab

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NamespaceLabel is on each Node, and names the namespace of its Machine.
const NamespaceLabel = "lab.foldout.dev/namespace"

// KernelDeadlock is a bad condition that leaves a Node Ready. The lab's health checks look for it.
const KernelDeadlock corev1.NodeConditionType = "KernelDeadlock"

// FailNode makes a machine's Node not Ready.
func (n *Namespace) FailNode(machine string) {
	n.t.Helper()
	n.SetNodeCondition(machine, corev1.NodeReady, false)
}

// RecoverNode makes a machine's Node Ready.
func (n *Namespace) RecoverNode(machine string) {
	n.t.Helper()
	n.SetNodeCondition(machine, corev1.NodeReady, true)
}

// SetNodeCondition sets one condition of a machine's Node, and leaves the others alone.
func (n *Namespace) SetNodeCondition(machine string, kind corev1.NodeConditionType, holds bool) {
	n.t.Helper()
	must(n.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node := &corev1.Node{}
		if err := n.lab.Client.Get(n.t.Context(), client.ObjectKey{Name: machine}, node); err != nil {
			return err
		}
		others := slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind })
		node.Status.Conditions = slices.Concat(others, []corev1.NodeCondition{nodeCondition(kind, holds)})
		return n.lab.Client.Status().Update(n.t.Context(), node)
	}))
}

func newNode(namespace, name, providerID string, ready bool) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{NamespaceLabel: namespace}},
		Spec:       corev1.NodeSpec{ProviderID: providerID},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			nodeCondition(corev1.NodeReady, ready),
			nodeCondition(corev1.NodeMemoryPressure, false),
			nodeCondition(corev1.NodeDiskPressure, false),
			nodeCondition(corev1.NodePIDPressure, false),
		}},
	}
}

func nodeCondition(kind corev1.NodeConditionType, holds bool) corev1.NodeCondition {
	status, now := corev1.ConditionFalse, metav1.Now()
	if holds {
		status = corev1.ConditionTrue
	}
	return corev1.NodeCondition{Type: kind, Status: status, Reason: "Lab", LastHeartbeatTime: now, LastTransitionTime: now}
}
