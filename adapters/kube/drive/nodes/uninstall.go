package nodes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/foldout-dev/foldout/adapters/kube/live"
)

// Uninstall takes all that a driver has put on the cluster's nodes off them again, and deletes its Jobs.
// Without confirm, it leaves the nodes that may not be fit for pods as they are, and fails. No driver may be running.
func Uninstall(ctx context.Context, w *live.Watch, confirm bool, out io.Writer) error {
	a, err := newAPI(w.NodeConfig())
	if err != nil {
		return err
	}
	pods, err := a.ownPods(ctx)
	if err != nil {
		return err
	}
	// A driver would take each node that has lost its noted target for outdated, and update it again.
	for _, pod := range pods {
		if slices.ContainsFunc(pod.Spec.Containers, drivesNodes) {
			return fmt.Errorf("pod %s is still driving the nodes: stop it first", fullName(&pod))
		}
	}
	nodes, err := a.nodes(ctx)
	if err != nil {
		return err
	}
	var cleaned int
	for _, listed := range nodes {
		changed := false
		failure := a.editNode(ctx, listed.Name, func(n *corev1.Node) error {
			m, taints, annotations := markOf(n), len(n.Spec.Taints), len(n.Annotations)
			if m != nil {
				if unfit := m.Step != draining && m.Step != drained || m.Earlier != nil; unfit && n.Spec.Unschedulable && !confirm {
					return fmt.Errorf("it is at step %s, so it may not be fit for pods: check it, and then add --confirm", m.Step)
				}
				if err := a.deleteJobs(ctx, m); err != nil {
					return err
				}
				m.restore(n)
			}
			delete(n.Annotations, runsAnnotation)
			n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == outdatedTaint })
			changed = m != nil || taints != len(n.Spec.Taints) || annotations != len(n.Annotations)
			return nil
		})
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("node %s is left as it was: %w", listed.Name, failure))
		} else if changed {
			cleaned++
		}
	}
	fmt.Fprintf(out, "Took foldout's marks off %d of %d nodes.\n", cleaned, len(nodes))
	return err
}

func drivesNodes(c corev1.Container) bool {
	words := slices.Concat(c.Command, c.Args)
	return slices.Contains(words, "drive") && slices.ContainsFunc(words, func(w string) bool {
		return strings.HasPrefix(w, "-f") || strings.HasPrefix(w, "--file")
	})
}
