package nodes

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

const (
	requestTimeout = 30 * time.Second
	// fieldManager is the name under which the API server records this driver's writes.
	fieldManager = "foldout"
)

// An api reaches the four groups that the driver uses. The typed clientset would link every other one too.
type api struct{ core, batch, policy, storage rest.Interface }

func newAPI(config *rest.Config) (*api, error) {
	a, scheme := new(api), runtime.NewScheme()
	err := errors.Join(corev1.AddToScheme(scheme), batchv1.AddToScheme(scheme), policyv1.AddToScheme(scheme), storagev1.AddToScheme(scheme))
	connect := func(path string, version schema.GroupVersion) rest.Interface {
		c := rest.CopyConfig(config)
		c.APIPath, c.GroupVersion, c.Timeout = path, &version, requestTimeout
		c.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
		c.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
		c.QPS, c.Burst = 200, 400
		client, failed := rest.RESTClientFor(c)
		err = errors.Join(err, failed)
		return client
	}
	a.core, a.batch = connect("/api", corev1.SchemeGroupVersion), connect("/apis", batchv1.SchemeGroupVersion)
	a.policy, a.storage = connect("/apis", policyv1.SchemeGroupVersion), connect("/apis", storagev1.SchemeGroupVersion)
	return a, err
}

// fetch sends a request, and decodes its answer.
func fetch[T any, P interface {
	*T
	runtime.Object
}](ctx context.Context, r *rest.Request) (P, error) {
	into := P(new(T))
	return into, r.Do(ctx).Into(into)
}

// cached lets the API server answer a list from memory, perhaps a moment behind.
func cached(r *rest.Request) *rest.Request { return r.Param("resourceVersion", "0") }

func (a *api) node(ctx context.Context, name string) (*corev1.Node, error) {
	return fetch[corev1.Node](ctx, a.core.Get().Resource("nodes").Name(name))
}

func (a *api) nodes(ctx context.Context) ([]corev1.Node, error) {
	list, err := fetch[corev1.NodeList](ctx, a.core.Get().Resource("nodes"))
	return list.Items, err
}

func (a *api) podsOn(node string) *rest.Request {
	return a.core.Get().Resource("pods").Param("fieldSelector", "spec.nodeName="+node)
}

// editNode writes what change does to a node's labels, annotations, taints and cordon, in
// one request that fails if the node has changed since it was read. It then starts again.
func (a *api) editNode(ctx context.Context, name string, change func(*corev1.Node) error) error {
	for {
		before, err := a.node(ctx, name)
		if err != nil {
			return err
		}
		after := before.DeepCopy()
		if err := change(after); err != nil || reflect.DeepEqual(before, after) {
			return err
		}
		patch, err := json.Marshal(patchBetween(before, after))
		if err != nil {
			return err
		}
		err = a.core.Patch(types.MergePatchType).Resource("nodes").Name(name).Param("fieldManager", fieldManager).Body(patch).Do(ctx).Error()
		if !apierrors.IsConflict(err) {
			return err
		}
	}
}

// A nodePatch is a JSON merge patch, in which null removes. Sending the whole node would drop the fields of a newer Kubernetes.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Taints        []corev1.Taint `json:"taints"`
		Unschedulable bool           `json:"unschedulable"`
	} `json:"spec"`
}

func patchBetween(before, after *corev1.Node) (p nodePatch) {
	changes := func(was, is map[string]string) map[string]*string {
		changed := map[string]*string{}
		for key := range was {
			if _, stays := is[key]; !stays {
				changed[key] = nil
			}
		}
		for key, value := range is {
			if old, had := was[key]; !had || old != value {
				changed[key] = &value
			}
		}
		return changed
	}
	p.Metadata.ResourceVersion = before.ResourceVersion
	p.Metadata.Labels, p.Metadata.Annotations = changes(before.Labels, after.Labels), changes(before.Annotations, after.Annotations)
	p.Spec.Taints, p.Spec.Unschedulable = after.Spec.Taints, after.Spec.Unschedulable
	return p
}

func isReady(n *corev1.Node) bool { return hasCondition(n, corev1.NodeReady) }

func hasCondition(n *corev1.Node, kind corev1.NodeConditionType) bool {
	for _, c := range n.Status.Conditions {
		if c.Type == kind {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}
