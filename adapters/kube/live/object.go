package live

import (
	"crypto/sha256"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/foldout-dev/foldout/adapters/kube"
)

// An object is one state of a Kubernetes object.
type object struct {
	kind                 *kind
	apiVersion, kindName string
	name, uid, version   string
	// deployment is the label that names its MachineDeployment.
	deployment string
	data       json.RawMessage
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
	o := &object{kind: k, apiVersion: u.GetAPIVersion(), kindName: u.GetKind(), name: u.GetName(), uid: string(u.GetUID()), version: u.GetResourceVersion()}
	if namespace := u.GetNamespace(); namespace != "" {
		o.name = namespace + "/" + o.name
	}
	o.deployment, _, _ = unstructured.NestedString(u.Object, "metadata", "labels", deploymentLabel)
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
