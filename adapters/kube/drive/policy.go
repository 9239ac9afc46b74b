package drive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// policyName is that of the admission policy and of its binding.
const policyName = "foldout-drive"

var errNoPolicy = errors.New("without it Cluster API would delete machines beside foldout. " +
	"Install it with `kubectl apply -f examples/kubernetes/drive/policy.yaml`, from foldout's release")

func clusterAPI(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "cluster.x-k8s.io", Version: "v1beta2", Resource: resource}
}

// checkInstallation asks for the policy only where there is a Cluster API that it could bind.
func (d *Driver) checkInstallation(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := d.cluster.Resource(clusterAPI("machinedeployments")).Namespace(d.mirror.Namespace()).List(ctx, metav1.ListOptions{Limit: 1})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("listing MachineDeployments: %w", err)
	}
	return d.checkPolicy(ctx)
}

// checkPolicy fails unless the admission policy is there, and refuses.
func (d *Driver) checkPolicy(ctx context.Context) error {
	get := func(resource string) (*unstructured.Unstructured, error) {
		u, err := d.cluster.Resource(schema.GroupVersionResource{Group: "admissionregistration.k8s.io", Version: "v1", Resource: resource}).Get(ctx, policyName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("the admission policy is not installed (%s has no %s), and %w", resource, policyName, errNoPolicy)
		}
		return u, err
	}
	var both errgroup.Group
	both.Go(func() error { _, err := get("validatingadmissionpolicies"); return err })
	both.Go(func() error {
		binding, err := get("validatingadmissionpolicybindings")
		if err != nil {
			return err
		}
		actions, _, _ := unstructured.NestedStringSlice(binding.Object, "spec", "validationActions")
		if bound, _, _ := unstructured.NestedString(binding.Object, "spec", "policyName"); bound != policyName || !slices.Contains(actions, "Deny") {
			return fmt.Errorf("the binding %s does not make the admission policy deny, and %w", policyName, errNoPolicy)
		}
		return nil
	})
	return both.Wait()
}
