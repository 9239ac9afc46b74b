package drive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	admission "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// policyName is that of the admission policy and of its binding.
const policyName = "foldout-drive"

// annotation is the one by which a MachineDeployment opts in.
const annotation = "foldout.dev/drive"

var errNoPolicy = errors.New("without it Cluster API would delete machines beside foldout. " +
	"Install it with `kubectl apply -f examples/kubernetes/drive/policy.yaml`, from foldout's release")

func clusterAPI(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "cluster.x-k8s.io", Version: "v1beta2", Resource: resource}
}

// checkInstallation fails unless there is a Cluster API that the policy binds.
func (d *Driver) checkInstallation(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := d.cluster.Resource(clusterAPI("machinedeployments")).Namespace(d.mirror.Namespace()).List(ctx, metav1.ListOptions{Limit: 1})
	switch {
	case apierrors.IsNotFound(err):
		// An older Cluster API would be reported as driven, and delete as it pleases.
		return errors.New("the cluster does not serve cluster.x-k8s.io/v1beta2, which driving needs; `foldout watch` also reads older versions")
	case err != nil:
		return fmt.Errorf("listing MachineDeployments: %w", err)
	}
	return d.checkPolicy(ctx)
}

// checkPolicy fails unless the admission policy is there, and refuses.
func (d *Driver) checkPolicy(ctx context.Context) error {
	var both errgroup.Group
	both.Go(func() error { return checkPart(ctx, d, "validatingadmissionpolicies", policyGap) })
	both.Go(func() error { return checkPart(ctx, d, "validatingadmissionpolicybindings", bindingGap) })
	return both.Wait()
}

func checkPart[T any](ctx context.Context, d *Driver, resource string, gap func(*T) string) error {
	u, err := d.cluster.Resource(admission.SchemeGroupVersion.WithResource(resource)).Get(ctx, policyName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the admission policy is not installed (%s has no %s), and %w", resource, policyName, errNoPolicy)
	} else if err != nil {
		return err
	}
	part := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, part); err != nil {
		return err
	}
	if field := gap(part); field != "" {
		return fmt.Errorf("the admission policy is not whole (spec.%s of %s/%s lets deletions through), and %w", field, resource, policyName, errNoPolicy)
	}
	return nil
}

// policyGap returns a field that makes the policy refuse less than the shipped one, or "".
// It does not evaluate expressions, since an installation may have to change the manager's name in one.
func policyGap(policy *admission.ValidatingAdmissionPolicy) string {
	s := policy.Spec
	exempts := func(c admission.MatchCondition) bool {
		return !slices.Contains([]string{"by-the-manager", "not-yet-deleted", "not-marked"}, c.Name)
	}
	switch {
	case s.FailurePolicy != nil && *s.FailurePolicy != admission.Fail:
		return "failurePolicy"
	case s.ParamKind == nil || *s.ParamKind != admission.ParamKind{APIVersion: clusterAPI("").GroupVersion().String(), Kind: "MachineDeployment"}:
		return "paramKind"
	case narrows(s.MatchConstraints):
		return "matchConstraints"
	case slices.ContainsFunc(s.MatchConditions, exempts):
		return "matchConditions"
	case !slices.ContainsFunc(s.Validations, func(v admission.Validation) bool { return strings.Contains(v.Expression, annotation) }):
		return "validations"
	}
	return ""
}

// bindingGap is policyGap for the binding.
func bindingGap(binding *admission.ValidatingAdmissionPolicyBinding) string {
	switch s := binding.Spec; {
	case s.PolicyName != policyName:
		return "policyName"
	case !slices.Contains(s.ValidationActions, admission.Deny):
		return "validationActions"
	case s.ParamRef == nil || s.ParamRef.Name != "" || s.ParamRef.Namespace != "" || selectsSome(s.ParamRef.Selector):
		return "paramRef"
	case narrows(s.MatchResources):
		return "matchResources"
	}
	return ""
}

// narrows reports whether the deletion of some Machine would not match.
func narrows(m *admission.MatchResources) bool {
	machines := clusterAPI("machines")
	covers := func(r admission.NamedRuleWithOperations) bool {
		return has(r.APIGroups, machines.Group) && has(r.APIVersions, machines.Version) && has(r.Resources, machines.Resource) &&
			has(r.Operations, admission.Delete) && len(r.ResourceNames) == 0 && (r.Scope == nil || *r.Scope != admission.ClusterScope)
	}
	return m != nil && (selectsSome(m.NamespaceSelector) || selectsSome(m.ObjectSelector) || len(m.ExcludeResourceRules) > 0 ||
		len(m.ResourceRules) > 0 && !slices.ContainsFunc(m.ResourceRules, covers))
}

func has[T ~string](list []T, wanted T) bool {
	return slices.Contains(list, wanted) || slices.Contains(list, "*")
}

func selectsSome(s *metav1.LabelSelector) bool {
	return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0
}
