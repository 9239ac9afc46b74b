package nodes

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestShieldsSetOnAFailedNodeGoWhenItIsMended(t *testing.T) {
	n := new(corev1.Node)
	new(mark).enter(n, failed, "")
	again := new(mark)
	again.cordon(n)
	again.giveBack(n)
	if markOf(n).restore(n); len(n.Labels)+len(n.Annotations) > 0 || n.Spec.Unschedulable {
		t.Errorf("it is left with %v, %v and %+v", n.Labels, n.Annotations, n.Spec)
	}
}
