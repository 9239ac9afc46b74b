package lab

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A machineProvider turns each FakeMachine into a Node, as its Template says.
type machineProvider struct {
	lab *Lab
	// began holds when each phase was first seen, because the API's timestamps have whole seconds.
	began sync.Map
}

type phase struct {
	machine  types.UID
	deleting bool
}

func (p *machineProvider) provide(ctx context.Context, machine *unstructured.Unstructured) (reconcile.Result, error) {
	api, template := p.lab.Client, templateOf(machine)
	if machine.GetDeletionTimestamp() != nil {
		if left := p.remaining(machine, template.DeletionDelay); left > 0 {
			return reconcile.Result{RequeueAfter: left}, nil
		}
		return reconcile.Result{}, client.IgnoreNotFound(api.Patch(ctx, machine, merge(`{"metadata": {"finalizers": null}}`)))
	}
	if done, _, _ := unstructured.NestedBool(machine.Object, "status", "initialization", "provisioned"); done {
		return reconcile.Result{}, nil
	}
	providerID := "fake://" + machine.GetNamespace() + "/" + machine.GetName()
	if len(machine.GetFinalizers()) == 0 {
		claim := fmt.Sprintf(`{"metadata": {"finalizers": ["lab.foldout.dev/machine"]}, "spec": {"providerID": %q}}`, providerID)
		if err := api.Patch(ctx, machine, merge(claim)); err != nil {
			return reconcile.Result{}, err
		}
	}
	if left := p.remaining(machine, template.BootDelay); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	if !p.lab.boots.admit(machine.GetNamespace(), machine.GetUID()) {
		return reconcile.Result{RequeueAfter: 250 * time.Millisecond}, nil
	}
	// Cluster API gives a FakeMachine the name of its Machine, so the Node has that name too.
	node := newNode(machine.GetNamespace(), machine.GetName(), providerID, !template.Broken)
	if err := api.Create(ctx, node); client.IgnoreAlreadyExists(err) != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, api.Status().Patch(ctx, machine, merge(provisioned))
}

func (p *machineProvider) remaining(machine *unstructured.Unstructured, delay time.Duration) time.Duration {
	began, _ := p.began.LoadOrStore(phase{machine.GetUID(), machine.GetDeletionTimestamp() != nil}, time.Now())
	return delay - time.Since(began.(time.Time))
}
