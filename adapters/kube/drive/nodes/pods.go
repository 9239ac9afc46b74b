package nodes

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
)

// A leavingPod is a pod that has to leave, with the disruption budgets that cover it.
type leavingPod struct {
	*corev1.Pod
	budgets []*policyv1.PodDisruptionBudget
}

func fullName(o metav1.Object) string { return o.GetNamespace() + "/" + o.GetName() }

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isOwn(pod *corev1.Pod) bool {
	return pod.Labels[ownLabel] == ownLabelValue && pod.Labels[jobLabel] == ""
}

// belongsToNode reports whether a pod is left in place by a drain. Foldout's own is, since
// its volume may be on that node, and then it could start nowhere else.
func belongsToNode(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return static || owner != nil && owner.Kind == "DaemonSet" || pod.Labels[jobLabel] != "" || isOwn(pod)
}

// listPods lists the node's pods, and parts those that must leave from those that stay.
func (v *visit) listPods(ctx context.Context, list *rest.Request) (leaving []leavingPod, staying []*corev1.Pod, _ error) {
	pods, err := fetch[corev1.PodList](ctx, list)
	if err != nil {
		return nil, nil, err
	}
	var budgets *policyv1.PodDisruptionBudgetList
	for i := range pods.Items {
		t := leavingPod{Pod: &pods.Items[i]}
		if finished(t.Pod) {
			continue
		}
		if belongsToNode(t.Pod) {
			staying = append(staying, t.Pod)
			continue
		}
		if budgets == nil && t.DeletionTimestamp == nil {
			if budgets, err = fetch[policyv1.PodDisruptionBudgetList](ctx, cached(v.api.policy.Get().Resource("poddisruptionbudgets"))); err != nil {
				return nil, nil, err
			}
		}
		if t.DeletionTimestamp == nil {
			t.budgets = covering(t.Pod, budgets.Items)
		}
		if v.cameBack(t) {
			staying = append(staying, t.Pod)
		} else {
			leaving = append(leaving, t)
		}
	}
	return leaving, staying, nil
}

func covering(pod *corev1.Pod, all []policyv1.PodDisruptionBudget) (found []*policyv1.PodDisruptionBudget) {
	for i, b := range all {
		if b.Namespace != pod.Namespace {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			found = append(found, &all[i])
		}
	}
	return found
}

// cameBack reports whether a pod arrived during the drain because it tolerates the cordon. Evicting
// it would only bring the next, so it stays, unless it has a disruption budget or needs consent.
func (v *visit) cameBack(t leavingPod) bool {
	tolerates := slices.ContainsFunc(t.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == corev1.TaintNodeUnschedulable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
	return v.found != nil && !v.found[string(t.UID)] && tolerates && t.DeletionTimestamp == nil && len(t.budgets) == 0 && v.objectToPod(t) == nil
}

func budgetsOf(leaving []leavingPod) (names []string) {
	for _, t := range leaving {
		for _, b := range t.budgets {
			names = append(names, fullName(b))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// objectToPod says why a pod may not be evicted, as far as that can be told without asking.
func (v *visit) objectToPod(t leavingPod) error {
	name, protection := fullName(t), t.Annotations[doNotDisrupt]
	const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	switch lasts, notDuration := time.ParseDuration(protection); {
	case t.DeletionTimestamp != nil:
	case t.Annotations[safeToEvict] == "false":
		return refusef("pod %s has the annotation %s: false. Waiting cannot help until it ends or loses that", name, safeToEvict)
	case notDuration != nil && protection != "" && protection != "false":
		return refusef("pod %s has the annotation %s. Waiting cannot help until it ends or loses that", name, doNotDisrupt)
	case lasts > 0 && (t.Status.StartTime == nil || time.Since(t.Status.StartTime.Time) < lasts):
		return refusef("pod %s has the annotation %s, which protects it for its first %s", name, doNotDisrupt, protection)
	case metav1.GetControllerOf(t) == nil && !v.pool.Drain.UnownedPods:
		return refusef("pod %s has no controller to replace it. Waiting cannot help: delete it, or set drain.unownedPods", name)
	case !v.pool.Drain.EmptyDir && slices.ContainsFunc(t.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }):
		return refusef("pod %s would lose the data in its emptyDir. Waiting cannot help: move it, or set drain.emptyDir", name)
	}
	return nil
}

// evict asks the API server to remove a pod, or with dryRun whether it would. The error is a refusal if waiting cannot help.
func (v *visit) evict(ctx context.Context, t leavingPod, dryRun bool) error {
	eviction := policyv1.Eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta:    metav1.ObjectMeta{Namespace: t.Namespace, Name: t.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(t.UID))},
	}
	request := v.api.core.Post().Namespace(t.Namespace).Resource("pods").Name(t.Name).SubResource("eviction").MaxRetries(0)
	if dryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	body, err := json.Marshal(eviction)
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// The server charges the budget first, and then deletes the pod. To hang up in between would block the budget for two minutes.
	err = request.SetHeader("Content-Type", "application/json").Body(body).Do(context.WithoutCancel(ctx)).Error()
	// A conflict means that another pod has the name by now. The next listing shows whether it is here.
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	switch _, byBudget := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); {
	case len(t.budgets) > 1:
		return refusef("pod %s is under several disruption budgets, %s, so Kubernetes never evicts it. Waiting cannot help: remove all but one",
			fullName(t), strings.Join(budgetsOf([]leavingPod{t}), " and "))
	case len(t.budgets) == 0 || !byBudget:
		return fmt.Errorf("pod %s cannot be evicted: %w", fullName(t), err)
	}
	b := t.budgets[0]
	if _, charged := b.Status.DisruptedPods[t.Name]; charged {
		return fmt.Errorf("pod %s is under disruption budget %s, which still counts an eviction of it that was cut short. Kubernetes forgets that after two minutes",
			fullName(t), fullName(b))
	}
	if s := b.Status; s.ObservedGeneration == b.Generation && s.ExpectedPods > 0 && s.DesiredHealthy >= s.ExpectedPods && s.CurrentHealthy >= s.ExpectedPods {
		return refusef("pod %s is under disruption budget %s, which needs %d of its %d pods. Waiting cannot help: add a replica, or loosen the budget",
			fullName(t), fullName(b), s.DesiredHealthy, s.ExpectedPods)
	}
	return fmt.Errorf("pod %s is under disruption budget %s, which allows no eviction now: %d pods are healthy, and it needs %d",
		fullName(t), fullName(b), b.Status.CurrentHealthy, b.Status.DesiredHealthy)
}

// survey returns the disruption budgets that a drain would need, or what would keep it from going through. It changes nothing.
func (v *visit) survey(ctx context.Context) (budgets []string, _ error) {
	n, err := v.api.node(ctx, v.node)
	if err != nil {
		return nil, v.explainAbsence(err)
	}
	if err := v.objectToNode(n); err != nil {
		return nil, err
	}
	leaving, _, err := v.listPods(ctx, cached(v.api.podsOn(v.node)))
	if err != nil {
		return nil, err
	}
	if len(leaving) > 0 && !isReady(n) {
		return nil, refusef("it is not Ready, so pod %s would never finish leaving", fullName(leaving[0]))
	}
	// Its failure would be blamed on the target, and could halt the rollout. It may still be lent, to be mended.
	if v.cmd != nil && !isReady(n) && markOf(n) == nil {
		return nil, refusef("it is not Ready, and no update of foldout's left it so")
	}
	for _, t := range leaving {
		if err := v.objectToPod(t); err != nil {
			return nil, err
		}
	}
	// An obstacle that will never pass says more than one that may, so all are asked.
	var passing error
	for _, t := range leaving {
		if t.DeletionTimestamp != nil {
			continue
		}
		if err := v.evict(ctx, t, true); isFinal(err) {
			return nil, err
		} else if passing == nil {
			passing = err
		}
	}
	return budgetsOf(leaving), passing
}
