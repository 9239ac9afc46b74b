package drive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// When a template is reverted, the set that is current again may have been shrunk on paper: say to 3,
// with 4 machines that foldout never deleted. Cluster API takes the fourth for a deletion under way,
// and waits for it before it grows that set or shrinks the other. Deleting a good machine would
// end the wait. So does telling the set the truth, which creates and deletes nothing.

var errChanged = errors.New("the object changed while it was being read")

// unshrinkAll gives each current set the size that it has, where that is no more than its deployment's.
func (d *Driver) unshrinkAll(ctx context.Context, status *projections.Status) (err error) {
	for _, dep := range status.Deployments {
		i := slices.IndexFunc(dep.Sets, func(set projections.SetStatus) bool { return set.Current && set.Intended != nil })
		if i >= 0 && mayResize(dep) && *dep.Sets[i].Intended < min(dep.Current, dep.Replicas) {
			err = errors.Join(err, d.unshrink(ctx, dep))
		}
	}
	return err
}

func mayResize(dep projections.DeploymentStatus) bool {
	return !dep.Shadow && dep.State != projections.Frozen
}

func (d *Driver) unshrink(ctx context.Context, seen projections.DeploymentStatus) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// The size is read first, so that the write fails if Cluster API has changed it since the rest was read.
	sets := d.cluster.Resource(clusterAPI("machinesets")).Namespace(seen.Namespace)
	scale, err := sets.Get(ctx, seen.CurrentSet, metav1.GetOptions{}, "scale")
	if err != nil {
		return err
	}
	reading, err := d.readAgain(ctx, seen.FullName(), "")
	if err != nil || !optsIn(reading.Deployment) {
		return err
	}
	// Cluster API sizes the sets of a paused deployment in proportion, and would undo the write.
	if paused, _, _ := unstructured.NestedBool(reading.Deployment.Object, "spec", "paused"); paused {
		return nil
	}
	status, err := d.status(ctx, seen.FullName())
	if err != nil || len(status.Deployments) != 1 {
		return err
	}
	now := status.Deployments[0]
	size := int64(min(now.Current, now.Replicas))
	was, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas")
	if !mayResize(now) || now.CurrentSet != seen.CurrentSet || was >= size {
		return nil
	}
	scale.Object["spec"] = map[string]any{"replicas": size}
	if _, err := sets.Update(ctx, scale, metav1.UpdateOptions{}, "scale"); apierrors.IsConflict(err) {
		return errChanged
	} else if err != nil {
		return fmt.Errorf("raising the size of %s: %w", now.CurrentSet, err)
	}
	said := fmt.Sprintf("Set %s is current again and has kept its machines, so its size goes from %d back to %d.", now.CurrentSet, was, size)
	d.Log.Info("restored a set's size", "deployment", now.FullName(), "set", now.CurrentSet, "from", was, "to", size)
	return d.announce(ctx, notice{
		kind: "MachineDeployment", name: now.FullName(), uid: d.mirror.UID("machinedeployments", now.FullName()),
		key: scale.GetResourceVersion(), reason: "SizeRestored", account: words.Account{Summary: said},
	})
}
