//go:build unix

package nodes_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The checker knows only what the API server has said, and nothing of foldout's own annotation.

// limits are what a rollout must keep to.
type limits struct {
	down, downInZone int
	// ready is how many pods each app must keep.
	ready map[string]int
	// unfinished are the nodes that are expected to keep marks.
	unfinished []string
}

// findings are what the checker saw.
type findings struct {
	faults                   []string
	mostDown, reboots, moves int
	// order has the nodes as they were cordoned.
	order []string
}

func down(n *corev1.Node) bool {
	return n.Spec.Unschedulable || n.Status.Conditions[0].Status != corev1.ConditionTrue
}

func serves(pod *corev1.Pod) bool {
	return pod.Labels["app"] != "" && pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// marksOf lists all that people and tools put on a node, but for the taints of Kubernetes' own.
func marksOf(n *corev1.Node) (marks []string) {
	for key, value := range n.Labels {
		marks = append(marks, "label "+key+"="+value)
	}
	for key, value := range n.Annotations {
		marks = append(marks, "annotation "+key+"="+value)
	}
	for _, t := range n.Spec.Taints {
		if !strings.HasPrefix(t.Key, "node.kubernetes.io/") {
			marks = append(marks, "taint "+t.ToString())
		}
	}
	if n.Spec.Unschedulable {
		marks = append(marks, "cordon")
	}
	slices.Sort(marks)
	return marks
}

type checker struct {
	limits
	findings
	// first holds each node as it was before the rollout.
	first, nodes   map[string]*corev1.Node
	pods           map[string]*corev1.Pod
	actions, boots map[string]int
}

func (k *checker) fault(format string, args ...any) {
	k.faults = append(k.faults, fmt.Sprintf(format, args...))
}

func examine(changes []change, begun int64, l limits) findings {
	k := &checker{
		limits: l, first: map[string]*corev1.Node{}, nodes: map[string]*corev1.Node{}, pods: map[string]*corev1.Pod{},
		actions: map[string]int{}, boots: map[string]int{},
	}
	for _, c := range changes {
		if n := c.node; n != nil {
			was := k.nodes[n.Name]
			if k.nodes[n.Name] = n; c.version <= begun {
				k.first[n.Name] = n
			} else {
				k.nodeChanged(was, n)
			}
			continue
		}
		uid := string(c.pod.UID)
		was := k.pods[uid]
		if k.pods[uid] = c.pod; c.gone {
			delete(k.pods, uid)
		}
		if c.version > begun {
			k.podChanged(was, c.pod, c.gone)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(k.nodes)) {
		if was, is := marksOf(k.first[name]), marksOf(k.nodes[name]); !slices.Equal(was, is) && !slices.Contains(l.unfinished, name) {
			k.fault("leaked: %s began with %v, and ends with %v", name, was, is)
		}
	}
	return k.findings
}

func (k *checker) nodeChanged(was, n *corev1.Node) {
	marks := marksOf(n)
	for _, mark := range marksOf(k.first[n.Name]) {
		// A shield that was switched off is switched on for the time of the work.
		if !slices.Contains(marks, mark) && (!strings.HasSuffix(mark, "scale-down-disabled=false") || !n.Spec.Unschedulable) {
			k.fault("removed: %s lost its %s", n.Name, mark)
		}
	}
	if n.Status.NodeInfo.BootID != was.Status.NodeInfo.BootID {
		if k.reboots, k.boots[n.Name] = k.reboots+1, k.boots[n.Name]+1; k.boots[n.Name] > 1 {
			k.fault("twice: %s was rebooted again", n.Name)
		}
	}
	if was.Spec.Unschedulable && !n.Spec.Unschedulable && k.actions[n.Name] > 0 && (down(n) || k.boots[n.Name] == 0) {
		k.fault("early: %s was uncordoned before it was back", n.Name)
	}
	if down(was) || !down(n) {
		return
	}
	all, inZone := 0, 0
	for _, other := range k.nodes {
		if down(other) {
			if all++; other.Labels[corev1.LabelTopologyZone] == n.Labels[corev1.LabelTopologyZone] {
				inZone++
			}
		}
	}
	if k.order, k.mostDown = append(k.order, n.Name), max(k.mostDown, all); all > k.down || inZone > k.downInZone {
		k.fault("limit: with %s, %d are down, and %d in its zone", n.Name, all, inZone)
	}
}

func (k *checker) podChanged(was, pod *corev1.Pod, gone bool) {
	if app := pod.Labels["app"]; was != nil && serves(was) && (gone || !serves(pod)) {
		ready := 0
		for _, other := range k.pods {
			if other.Labels["app"] == app && serves(other) {
				ready++
			}
		}
		if ready < k.ready[app] {
			k.fault("budget: without %s, %d pods are ready of the %d needed", pod.Name, ready, k.ready[app])
		}
	}
	if gone && pod.Labels["app"] != "" {
		k.moves++
	}
	if was != nil || pod.Spec.Containers[0].Name != "update" {
		return
	}
	n := k.nodes[pod.Spec.NodeName]
	if k.actions[n.Name]++; k.actions[n.Name] > 1 {
		k.fault("twice: %s got a second action", n.Name)
	}
	if !n.Spec.Unschedulable || n.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] != "true" {
		k.fault("unshielded: %s got its action with only %v", n.Name, marksOf(n))
	}
	for _, other := range k.pods {
		if other.Spec.NodeName == n.Name && other.Labels["app"] != "" {
			k.fault("undrained: %s got its action with pod %s on it", n.Name, other.Name)
		}
	}
}

// check fails the test for each fault in the history. The pods' limits are read from their disruption budgets.
func (c *cluster) check(l limits) findings {
	c.Helper()
	l.ready = map[string]int{}
	for _, b := range c.budgets() {
		l.ready[b.Name] = int(b.Status.ExpectedPods) - b.Spec.MaxUnavailable.IntValue()
	}
	nodes, err := core.Nodes().List(c.Context(), metav1.ListOptions{LabelSelector: "cluster=" + c.name})
	c.must(err)
	for _, n := range nodes.Items {
		c.until("the history complete", func() bool {
			return c.history.countNodes(func(seen *corev1.Node) bool {
				return seen.Name == n.Name && versionOf(seen.ResourceVersion) >= versionOf(n.ResourceVersion)
			}) == 1
		})
	}
	found := examine(c.history.inOrder(), c.history.begun, l)
	for _, fault := range found.faults {
		c.Error(fault)
	}
	return found
}

// expectFaultsFound shows that the checker can fail: it is given the history with each kind of fault put in.
func (c *cluster) expectFaultsFound(node int) {
	changes := c.history.inOrder()
	spoiled := c.get(node)
	spoiled.Status.NodeInfo.BootID, spoiled.Annotations = "again", map[string]string{"left": "over"}
	delete(spoiled.Labels, corev1.LabelHostname)
	changes = append(changes, change{version: changes[len(changes)-1].version + 1, node: spoiled})
	faults := strings.Join(examine(changes, c.history.begun, limits{down: 1, downInZone: 1, ready: map[string]int{"app0": 1 << 20}}).faults, "\n")
	for _, kind := range []string{"limit: ", "budget: ", "twice: ", "removed: ", "leaked: " + spoiled.Name} {
		if !strings.Contains(faults, kind) {
			c.Errorf("the checker overlooks %q", kind)
		}
	}
}
