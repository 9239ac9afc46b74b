package live

import (
	"crypto/sha256"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/foldout-dev/foldout/adapters/kube"
)

// A kind is one sort of object that is watched.
type kind struct {
	group, resource string
	// versions are tried in order.
	versions   []string
	namespaced bool
	// event names the kind of event that its objects become.
	event string
}

const clusterAPI = "cluster.x-k8s.io"

var clusterAPIVersions = []string{"v1beta2", "v1beta1"}

// kinds puts owners before what they own.
var kinds = []*kind{
	{clusterAPI, "clusters", clusterAPIVersions, true, "Cluster"},
	{clusterAPI, "machinedeployments", clusterAPIVersions, true, "Deployment"},
	{clusterAPI, "machinehealthchecks", clusterAPIVersions, true, "HealthCheck"},
	{clusterAPI, "machinesets", clusterAPIVersions, true, "Set"},
	{clusterAPI, "machines", clusterAPIVersions, true, "Machine"},
	{"machineconfiguration.openshift.io", "machineconfigpools", []string{"v1"}, false, "Pool"},
	{"", "nodes", []string{"v1"}, false, "Node"},
}

// An object is one state of a Kubernetes object.
type object struct {
	kind                 *kind
	apiVersion, kindName string
	name, uid            string
	data                 json.RawMessage
	// digest leaves out what a heartbeat changes.
	digest [sha256.Size]byte
}

type change struct {
	what kube.Change
	// at is when it came to be known.
	at time.Time
	*object
}

// newObject uses u up.
func newObject(k *kind, u *unstructured.Unstructured) (*object, error) {
	o := &object{kind: k, apiVersion: u.GetAPIVersion(), kindName: u.GetKind(), name: u.GetName(), uid: string(u.GetUID())}
	if namespace := u.GetNamespace(); namespace != "" {
		o.name = namespace + "/" + o.name
	}
	u.SetManagedFields(nil)
	unstructured.RemoveNestedField(u.Object, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
	var err error
	if o.data, err = json.Marshal(u.Object); err != nil {
		return nil, err
	}

	u.SetResourceVersion("")
	conditions, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "conditions")
	list, _ := conditions.([]any)
	for _, condition := range list {
		if fields, ok := condition.(map[string]any); ok {
			delete(fields, "lastHeartbeatTime")
		}
	}
	steady, err := json.Marshal(u.Object)
	o.digest = sha256.Sum256(steady)
	return o, err
}
