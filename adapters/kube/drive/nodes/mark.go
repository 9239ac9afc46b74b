package nodes

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	markAnnotation = "foldout.dev/work"
	runsAnnotation = "foldout.dev/runs"
	outdatedTaint  = "foldout.dev/outdated"
	doNotDisrupt   = "karpenter.sh/do-not-disrupt"
)

// These keep load balancers and autoscalers off a node at work. Each is set to "true".
var (
	shieldLabels      = []string{corev1.LabelNodeExcludeBalancers}
	shieldAnnotations = []string{"cluster-autoscaler.kubernetes.io/scale-down-disabled", doNotDisrupt}
)

// A step is what is being done to a node. It is written before it is begun.
type step string

const (
	draining step = "Draining"
	drained  step = "Drained"
	// From acting on, the action may have run, so it is never started again.
	acting    step = "Acting"
	verifying step = "Verifying"
	// A lent node is its borrower's, and a failed one waits for a person.
	lent   step = "Lent"
	failed step = "Failed"
)

// A mark is all that a driver needs to resume or undo the work on a node. It is kept in an annotation there.
type mark struct {
	Fleet string `json:"fleet"`
	// Owner is the ID of a command, or of a request if there is no Target.
	Owner  string    `json:"owner"`
	Target string    `json:"target,omitempty"`
	Step   step      `json:"step"`
	Since  time.Time `json:"since"`
	// Note says how the action ended, or why the node has failed.
	Note   string    `json:"note,omitempty"`
	UID    types.UID `json:"uid"`
	BootID string    `json:"bootID"`
	// WasCordoned and Replaced are the state before. Replaced has the shields that foldout
	// set, each with its earlier value, or null if there was none.
	WasCordoned bool               `json:"wasCordoned"`
	Replaced    map[string]*string `json:"replaced,omitempty"`
	// Jobs are those that may have been created, as NAMESPACE/NAME.
	Jobs []string `json:"jobs,omitempty"`
	// Earlier is the failure that this work began on, and that stands again if the node is given back.
	Earlier *mark `json:"earlier,omitempty"`
}

// markOf returns nil for a node without one. A mark that cannot be trusted reads as a failure, so a person looks.
func markOf(n *corev1.Node) *mark {
	text, marked := n.Annotations[markAnnotation]
	if !marked {
		return nil
	}
	m := new(mark)
	switch err := json.Unmarshal([]byte(text), m); {
	case err != nil || !slices.Contains([]step{draining, drained, acting, verifying, lent, failed}, m.Step):
		return &mark{Step: failed, WasCordoned: true, Note: "its annotation " + markAnnotation + " cannot be read"}
	case m.UID != n.UID:
		m.Step, m.Note = failed, "it was registered anew while foldout worked on it"
	}
	return m
}

// isOf reports whether the mark is a fleet's to change. An unreadable one is anybody's.
func (m *mark) isOf(fleet string) bool { return m != nil && (m.Fleet == fleet || m.Fleet == "") }

func (m *mark) updating() bool { return m != nil && m.Target != "" && m.Step != failed }

// enter writes the mark on a node, at a new step.
func (m *mark) enter(n *corev1.Node, next step, note string) {
	m.Step, m.Since, m.Note = next, time.Now().UTC(), note
	// A failed node without a cordon would read as one that a person has mended.
	if next == failed && !n.Spec.Unschedulable {
		n.Spec.Unschedulable, m.WasCordoned = true, false
	}
	m.write(n)
}

func (m *mark) write(n *corev1.Node) {
	text, _ := json.Marshal(m) // no field can fail
	metav1.SetMetaDataAnnotation(&n.ObjectMeta, markAnnotation, string(text))
}

// cordon takes a node out of use, and notes in the mark what that changes.
func (m *mark) cordon(n *corev1.Node) {
	m.UID, m.BootID, m.WasCordoned, m.Replaced = n.UID, n.Status.NodeInfo.BootID, n.Spec.Unschedulable, map[string]*string{}
	if m.Earlier = markOf(n); m.Earlier != nil {
		m.WasCordoned, m.Earlier.Earlier = m.Earlier.WasCordoned && n.Spec.Unschedulable, nil
		maps.Copy(m.Replaced, m.Earlier.Replaced)
	}
	shield := func(values map[string]string, keys []string, set func(*metav1.ObjectMeta, string, string)) {
		for _, key := range keys {
			switch was, had := values[key]; {
			case !had:
				m.Replaced[key] = nil
			// The label needs no value to work, and kubeadm gives it none.
			case was == "true", was == "" && slices.Contains(shieldLabels, key):
				continue
			default:
				m.Replaced[key] = &was
			}
			set(&n.ObjectMeta, key, "true")
		}
	}
	shield(n.Labels, shieldLabels, metav1.SetMetaDataLabel)
	shield(n.Annotations, shieldAnnotations, metav1.SetMetaDataAnnotation)
	n.Spec.Unschedulable = true
	m.enter(n, draining, "")
}

// restore undoes cordon, but for what someone else has set since.
func (m *mark) restore(n *corev1.Node) {
	for key, was := range m.Replaced {
		values := n.Annotations
		if slices.Contains(shieldLabels, key) {
			values = n.Labels
		}
		if values[key] == "true" && was == nil {
			delete(values, key)
		} else if values[key] == "true" {
			values[key] = *was
		}
	}
	if !m.WasCordoned && !cordonedByOther(n) {
		n.Spec.Unschedulable = false
	}
	delete(n.Annotations, markAnnotation)
}

// giveBack leaves the node as the work found it.
func (m *mark) giveBack(n *corev1.Node) {
	if m.Earlier != nil {
		// The shields stay, and this work may have set some of them.
		m.Earlier.Replaced = m.Replaced
		m.Earlier.write(n)
	} else {
		m.restore(n)
	}
}

// cordonedByOther asks the API server's record of who set each field. It knows of a person who
// lifted foldout's cordon and then set their own. A cordon on top of foldout's writes nothing.
func cordonedByOther(n *corev1.Node) bool {
	return slices.ContainsFunc(n.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		fields, err := json.Marshal(e.FieldsV1)
		return err == nil && e.Manager != fieldManager && bytes.Contains(fields, []byte(`"f:unschedulable"`))
	})
}

// setOutdated adds or removes the taint that steers evicted pods to nodes which are done.
// It reports whether that changed anything. Another fleet's taint is left alone.
func setOutdated(n *corev1.Node, fleet string, outdated bool) bool {
	own := corev1.Taint{Key: outdatedTaint, Value: strings.Trim(fleet[:min(len(fleet), 63)], "-_"), Effect: corev1.TaintEffectPreferNoSchedule}
	switch i := slices.IndexFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&own) }); {
	case outdated && i < 0:
		n.Spec.Taints = slices.Concat(n.Spec.Taints, []corev1.Taint{own})
	case !outdated && i >= 0 && n.Spec.Taints[i].Value == own.Value:
		n.Spec.Taints = slices.Concat(n.Spec.Taints[:i], n.Spec.Taints[i+1:])
	default:
		return false
	}
	return true
}
