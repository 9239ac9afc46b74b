package nodes

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/foldout-dev/foldout/adapters/internal/program"
	"github.com/foldout-dev/foldout/events"
)

// The action's Job is created suspended, and set going only after the step has been recorded.
// Setting it going is safe to repeat, and nobody creates it after that step. So it runs once,
// wherever a driver is killed.

// jobLabel is on foldout's Jobs and their pods. It holds the Job's name.
const jobLabel = "foldout.dev/job"

// jobName is the same for every driver that works on a command.
func (v *visit) jobName(purpose string) string {
	digest := sha256.Sum256([]byte(v.owner))
	return fmt.Sprintf("%s-%s-%x", purpose, strings.ReplaceAll(v.node[:min(len(v.node), 40)], ".", "-"), digest[:5])
}

func (v *visit) jobNames() (names []string) {
	if job := v.pool.Action.Job; job != nil {
		names = append(names, job.Namespace+"/"+v.jobName("update"))
	}
	if job := v.pool.Verify.Job; job != nil {
		names = append(names, job.Namespace+"/"+v.jobName("verify"))
	}
	return names
}

func (v *visit) newJob(template *batchv1.JobTemplateSpec, purpose string) *batchv1.Job {
	template = template.DeepCopy()
	job := &batchv1.Job{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	job.Name, job.Spec.BackoffLimit = v.jobName(purpose), new(int32(0))
	// The mark that names the Job goes with a node that is deleted, so Kubernetes must delete the Job then.
	if v.mark != nil {
		job.OwnerReferences = append(job.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: v.node, UID: v.mark.UID})
	}
	metav1.SetMetaDataLabel(&job.ObjectMeta, jobLabel, job.Name)
	metav1.SetMetaDataLabel(&job.Spec.Template.ObjectMeta, jobLabel, job.Name)
	pod := &job.Spec.Template.Spec
	// It tolerates everything, or a slow reboot would have its pod deleted.
	pod.NodeName, pod.RestartPolicy, pod.Tolerations = v.node, corev1.RestartPolicyNever, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	variables := v.variables()
	for i := range variables {
		// A kubelet expands $(NAME) in a variable's value too.
		variables[i].Value = strings.ReplaceAll(variables[i].Value, "$", "$$")
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			c := &containers[i]
			if c.Env = slices.Concat(variables, c.Env); c.TerminationMessagePolicy == "" {
				c.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
			}
		}
	}
	return job
}

func jobs(r *rest.Request, namespace string) *rest.Request {
	return r.Namespace(namespace).Resource("jobs")
}

// createAction creates the action's Job, if it is one. A dry run finds a bad template or a missing right before any pod is moved.
func (v *visit) createAction(ctx context.Context, dryRun bool) error {
	if v.cmd == nil || v.pool.Action.Job == nil {
		return nil
	}
	job := v.newJob(v.pool.Action.Job, "update")
	job.Spec.Suspend = new(true)
	request := jobs(v.api.batch.Post(), job.Namespace).Body(job)
	if dryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	if err := request.Do(ctx).Error(); err != nil && !apierrors.IsAlreadyExists(err) {
		return refusef("its Job cannot be created: %v", err)
	}
	return nil
}

// runActionJob sets the Job going, and waits until it has ended or the node has rebooted.
// Permitted means that the checkpoint was passed just now.
func (v *visit) runActionJob(ctx context.Context, permitted bool) (end ending, _ error) {
	action, name := v.pool.Action, v.jobName("update")
	namespace, deadline := action.Job.Namespace, v.deadline(action.Timeout)
	err := v.await(ctx, deadline, func() error {
		defer func() { permitted = false }()
		n, err := v.read(ctx)
		if err != nil {
			return err
		}
		job, err := fetch[batchv1.Job](ctx, jobs(v.api.batch.Get(), namespace).Name(name))
		switch {
		case apierrors.IsNotFound(err):
			end = ending{cutOff, "may have run, but someone deleted its Job"}
			return nil
		case err != nil:
			return err
		case job.Spec.Suspend != nil && *job.Spec.Suspend && job.Generation == 1:
			// The step may have been recorded long ago, by a driver that got no further.
			if err = v.undisturbed(n); err == nil && time.Now().After(*deadline) {
				err = refusal("its time ran out")
			} else if err == nil && !permitted {
				err = v.checkpoint(ctx)
			}
			if cause, refused := errors.AsType[refusal](err); refused {
				end = ending{program.ExitNoEffect, "was never started: " + string(cause)}
				return nil
			} else if err != nil {
				return err
			}
			if err := jobs(v.api.batch.Patch(types.MergePatchType), namespace).Name(name).Body([]byte(`{"spec":{"suspend":false}}`)).Do(ctx).Error(); err != nil {
				return err
			}
			v.progress(ctx, "running Job "+fullName(job))
		}
		if end, err = v.api.endingOf(ctx, job); errors.Is(err, errJobRuns) && *action.Reboots && v.rebooted(n) {
			end, err = ending{cutOff, "was cut off by the reboot"}, nil
		} else if errors.Is(err, errJobRuns) && !isReady(n) {
			err = fmt.Errorf("it is not Ready, and %w", err)
		}
		return err
	}, func(cause error) error { return failure(fmt.Sprintf("%v, after %s", cause, action.Timeout)) })
	return end, err
}

// pollCheckJob starts the health check, or says how it stands. One that has failed is deleted, to be run again.
func (v *visit) pollCheckJob(ctx context.Context) (ending, error) {
	wanted := v.newJob(v.pool.Verify.Job, "verify")
	job, err := fetch[batchv1.Job](ctx, jobs(v.api.batch.Get(), wanted.Namespace).Name(wanted.Name))
	if apierrors.IsNotFound(err) {
		job, err = fetch[batchv1.Job](ctx, jobs(v.api.batch.Post(), wanted.Namespace).Body(wanted))
	}
	if err != nil {
		return ending{}, err
	}
	end, err := v.api.endingOf(ctx, job)
	if err == nil && end.status != 0 {
		err = v.api.deleteJob(ctx, fullName(job))
	}
	return end, err
}

var errJobRuns = errors.New("has not ended")

func (a *api) endingOf(ctx context.Context, job *batchv1.Job) (ending, error) {
	i := slices.IndexFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
	})
	switch {
	case job.Status.Succeeded > 0:
		return ending{0, "ended with exit status 0"}, nil
	case i < 0:
		return ending{}, fmt.Errorf("its Job %s %w", fullName(job), errJobRuns)
	}
	pods, err := fetch[corev1.PodList](ctx, a.core.Get().Namespace(job.Namespace).Resource("pods").Param("labelSelector", batchv1.ControllerUidLabel+"="+string(job.UID)))
	for _, pod := range pods.Items {
		for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if end := c.State.Terminated; end != nil && end.ExitCode != 0 {
				text := fmt.Sprintf("ended with exit status %d in Job %s: %s", end.ExitCode, fullName(job), strings.TrimSpace(end.Message))
				return ending{int(end.ExitCode), strings.TrimSuffix(text, ": ")}, nil
			}
		}
	}
	return ending{cutOff, fmt.Sprintf("failed in Job %s: %s", fullName(job), job.Status.Conditions[i].Message)}, err
}

func (a *api) deleteJobs(ctx context.Context, m *mark) (err error) {
	for _, name := range m.Jobs {
		err = errors.Join(err, a.deleteJob(ctx, name))
	}
	return err
}

// deleteJob deletes only one of foldout's, whatever a node's annotation names.
func (a *api) deleteJob(ctx context.Context, fullName string) error {
	namespace, name := events.SplitName(fullName)
	job, err := fetch[batchv1.Job](ctx, jobs(a.batch.Get(), namespace).Name(name))
	if err == nil && job.Labels[jobLabel] == name {
		err = jobs(a.batch.Delete(), namespace).Name(name).Param("propagationPolicy", string(metav1.DeletePropagationBackground)).Do(ctx).Error()
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
