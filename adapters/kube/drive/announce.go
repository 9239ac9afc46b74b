package drive

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// For those who only have kubectl, each deletion and each new wait is an Event on its object.

// maxMessage is what the API server allows in an Event's note.
const maxMessage = 1000

// A notice is one Event. Its key tells it from the object's others, so that none is made twice.
type notice struct {
	kind, name, uid string
	key, reason     string
	account         words.Account
	warning         bool
}

func (d *Driver) announce(ctx context.Context, n notice) error {
	namespace, name := events.SplitName(n.name)
	severity, now := "Normal", time.Now().UTC().Format(time.RFC3339)
	if n.warning {
		severity = "Warning"
	}
	message := strings.Join(append([]string{n.account.Summary}, n.account.Details...), " ")
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	digest := sha256.Sum256([]byte(n.uid + n.key))
	event := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Event",
		"metadata":       map[string]any{"name": fmt.Sprintf("foldout.%x", digest[:12])},
		"involvedObject": map[string]any{"apiVersion": clusterAPI("").GroupVersion().String(), "kind": n.kind, "namespace": namespace, "name": name, "uid": n.uid},
		"type":           severity, "reason": n.reason, "message": message,
		"source":         map[string]any{"component": "foldout"},
		"firstTimestamp": now, "lastTimestamp": now, "count": int64(1),
	}}
	_, err := d.cluster.Resource(schema.GroupVersionResource{Version: "v1", Resource: "events"}).Namespace(namespace).Create(ctx, event, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// announceDeletion says it on the deployment too, since the Machine will soon be gone.
func (d *Driver) announceDeletion(ctx context.Context, cmd *events.Command) error {
	x, err := query.Ask[projections.Explanation](ctx, query.Remote(d.client.Conn(), d.Fleet), query.Request{Verb: "why", Name: cmd.ID})
	if err != nil {
		return err
	}
	onMachine := notice{kind: "Machine", name: cmd.Machine, uid: cmd.UID, key: cmd.ID, reason: "DeletedFor" + string(cmd.Reason), account: x.Account}
	onDeployment := onMachine
	onDeployment.kind, onDeployment.name, onDeployment.uid = "MachineDeployment", cmd.Deployment, d.mirror.UID("machinedeployments", cmd.Deployment)
	return errors.Join(d.announce(ctx, onMachine), d.announce(ctx, onDeployment))
}

// announcer returns a function that makes an Event of each wait that it has not seen before.
func (d *Driver) announcer() func(context.Context, *projections.Status) error {
	announced := map[string]bool{}
	return func(ctx context.Context, status *projections.Status) (err error) {
		current := map[string]bool{}
		for _, n := range d.waits(status) {
			if current[n.uid+n.key] = true; announced[n.uid+n.key] {
				continue
			}
			if failed := d.announce(ctx, n); failed != nil {
				current[n.uid+n.key], err = false, failed
			}
		}
		announced = current
		return err
	}
}

func (d *Driver) waits(status *projections.Status) (all []notice) {
	add := func(kind, resource string, s projections.Subject, warning bool) {
		w, uid := s.Waiting, d.mirror.UID(resource, s.FullName())
		if w != nil && !s.Shadow && uid != "" && w.Code != events.InventoryOpen {
			key := fmt.Sprint(w.Code, w.Began, w.Stage, w.Name, w.Owner)
			all = append(all, notice{kind, s.FullName(), uid, key, string(w.Code), w.Account, warning})
		}
	}
	for _, dep := range status.Deployments {
		add("MachineDeployment", "machinedeployments", dep.Subject, dep.State == projections.Halted || dep.State == projections.Frozen)
	}
	for _, check := range status.HealthChecks {
		add("MachineHealthCheck", "machinehealthchecks", check.Subject, check.Blocked)
	}
	return all
}
