package nodes

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// criticalPriority is that of system-cluster-critical. Other pods may need such a one while they shut down.
const criticalPriority = 2_000_000_000

// drain evicts the pods of a cordoned node, and returns once they and their volumes have left.
func (v *visit) drain(ctx context.Context) error {
	timeout := v.pool.Drain.Timeout
	return v.await(ctx, v.deadline(timeout), func() error {
		n, err := v.read(ctx)
		if err != nil {
			return err
		}
		if err := v.undisturbed(n); err != nil {
			return err
		}
		leaving, staying, err := v.listPods(ctx, cached(v.api.podsOn(v.node)))
		if err != nil {
			return err
		}
		if v.found == nil {
			v.found = map[string]bool{}
			for _, t := range leaving {
				v.found[string(t.UID)] = true
			}
		}
		if err := v.evictAll(ctx, leaving); err != nil {
			return err
		}
		if len(leaving) > 0 {
			return fmt.Errorf("pod %s has yet to end", fullName(leaving[0]))
		}
		// The deleted Job of a failed update has a grace period. On a node that is down, that never ends.
		for _, pod := range staying {
			if pod.Labels[jobLabel] != "" && isReady(n) {
				return fmt.Errorf("pod %s, of an earlier Job, has yet to end", fullName(pod))
			}
		}
		return v.volumesLeft(ctx, n, staying)
	}, func(cause error) error { return refusef("its drain was given up after %s: %v", timeout, cause) })
}

// evictAll evicts each pod that may go now, and says why the first of the others may not.
func (v *visit) evictAll(ctx context.Context, leaving []leavingPod) (first error) {
	for _, t := range leaving {
		if err := v.objectToPod(t); err != nil {
			return err
		}
	}
	v.turns.keep(v.node, budgetsOf(leaving))
	critical := func(t leavingPod) bool { return t.Spec.Priority != nil && *t.Spec.Priority >= criticalPriority }
	ordinaryLeft := slices.ContainsFunc(leaving, func(t leavingPod) bool { return !critical(t) })
	var left []leavingPod
	for _, t := range leaving {
		if t.DeletionTimestamp != nil {
			continue
		}
		if critical(t) && ordinaryLeft {
			left = append(left, t)
		} else if err := v.evict(ctx, t, false); isFinal(err) {
			return err
		} else if err != nil {
			left, first = append(left, t), cmp.Or(first, err)
		}
	}
	v.turns.keep(v.node, budgetsOf(left))
	return first
}

// volumesLeft returns nil once only the volumes of the pods that stay are attached.
func (v *visit) volumesLeft(ctx context.Context, n *corev1.Node, staying []*corev1.Pod) error {
	kept := map[string]bool{}
	for _, pod := range staying {
		for _, volume := range pod.Spec.Volumes {
			name := pod.Name + "-" + volume.Name
			if volume.PersistentVolumeClaim != nil {
				name = volume.PersistentVolumeClaim.ClaimName
			} else if volume.Ephemeral == nil {
				continue
			}
			claim, err := fetch[corev1.PersistentVolumeClaim](ctx, v.api.core.Get().Namespace(pod.Namespace).Resource("persistentvolumeclaims").Name(name))
			if err != nil {
				return err
			}
			kept[claim.Spec.VolumeName] = true
		}
	}
	attachments, err := fetch[storagev1.VolumeAttachmentList](ctx, cached(v.api.storage.Get().Resource("volumeattachments")))
	if err != nil {
		return err
	}
	for _, a := range attachments.Items {
		if volume := *cmp.Or(a.Spec.Source.PersistentVolumeName, &a.Name); a.Spec.NodeName == v.node && !kept[volume] {
			return fmt.Errorf("volume %s is still attached", volume)
		}
	}
	// The node's own list also has the volumes that get no VolumeAttachment, under names of another kind.
	if attached := n.Status.VolumesAttached; len(attached) > len(kept) {
		return fmt.Errorf("%d volumes are still attached, and the pods that stay have %d", len(attached), len(kept))
	}
	return nil
}

// confirmEmpty lists the pods once more, from no cache. The scheduler may have bound one just after the cordon.
func (v *visit) confirmEmpty(ctx context.Context) error {
	leaving, _, err := v.listPods(ctx, v.api.podsOn(v.node))
	if len(leaving) > 0 {
		return refusef("pod %s arrived after the drain", fullName(leaving[0]))
	}
	return err
}
