package lab

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// heldAnnotation keeps a fake control plane at the version that it has.
const heldAnnotation = "lab.foldout.dev/held"

// A provision brings one of the fake provider's objects up to date.
type provision func(context.Context, *unstructured.Unstructured) (reconcile.Result, error)

func (l *Lab) startProvider(ctx context.Context) error {
	m, err := manager.New(l.Config, manager.Options{Scheme: l.Client.Scheme(), Metrics: noMetrics})
	if err != nil {
		return err
	}
	for kind, provide := range map[schema.GroupVersionKind]provision{
		fakeCluster:      l.provideCluster,
		fakeControlPlane: l.provideControlPlane,
		fakeBootstrap:    l.provideBootstrap,
		fakeMachine:      (&machineProvider{lab: l}).provide,
	} {
		err := builder.ControllerManagedBy(m).For(newObject(kind)).
			WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
			Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
				// A cached object could be stale, and bring back a Node that Cluster API has deleted.
				object := newObject(kind)
				if err := l.Client.Get(ctx, request.NamespacedName, object); err != nil {
					return reconcile.Result{}, client.IgnoreNotFound(err)
				}
				return provide(ctx, object)
			}))
		if err != nil {
			return err
		}
	}
	go run(ctx, m)
	return nil
}

func (l *Lab) provideCluster(ctx context.Context, cluster *unstructured.Unstructured) (reconcile.Result, error) {
	// The contract demands an endpoint, but nothing dials it: the kubeconfig Secret has the real one.
	if err := l.Client.Patch(ctx, cluster, merge(`{"spec": {"controlPlaneEndpoint": {"host": "lab.invalid", "port": 6443}}}`)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, l.Client.Status().Patch(ctx, cluster, merge(provisioned))
}

func (l *Lab) provideControlPlane(ctx context.Context, plane *unstructured.Unstructured) (reconcile.Result, error) {
	if plane.GetAnnotations()[heldAnnotation] != "" {
		return reconcile.Result{}, nil
	}
	reached := "null"
	if wanted, found, _ := unstructured.NestedString(plane.Object, "spec", "version"); found {
		reached = fmt.Sprintf("%q", wanted)
	}
	// Cluster API neither drains nor deletes Nodes unless a control plane without machines is external.
	return reconcile.Result{}, l.Client.Status().Patch(ctx, plane, merge(
		`{"status": {"initialization": {"controlPlaneInitialized": true}, "externalManagedControlPlane": true, "version": `+reached+`}}`))
}

func (l *Lab) provideBootstrap(ctx context.Context, bootstrap *unstructured.Unstructured) (reconcile.Result, error) {
	return reconcile.Result{}, l.Client.Status().Patch(ctx, bootstrap, merge(
		`{"status": {"initialization": {"dataSecretCreated": true}, "dataSecretName": "none"}}`))
}

const provisioned = `{"status": {"initialization": {"provisioned": true}}}`

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }
