//go:build unix

package nodes_test

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// A history is every state that the API server has had of a cluster's nodes and pods.
type history struct {
	mu      sync.Mutex
	changes []change
	nodes   map[string]*corev1.Node
	pods    map[string]*corev1.Pod
	// begun is the version at which the rollout began.
	begun int64
	// steps counts the changes to the driver's annotation, to pace the kills.
	steps atomic.Int64
}

// A change has a node or a pod. Both are in one etcd, so their versions give one order.
type change struct {
	version int64
	gone    bool
	node    *corev1.Node
	pod     *corev1.Pod
}

func versionOf(text string) int64 {
	version, _ := strconv.ParseInt(text, 10, 64)
	return version
}

// follow records the cluster until the test ends, and shows its pods to the kubelets.
func (c *cluster) follow() {
	h := c.history
	h.nodes, h.pods = map[string]*corev1.Node{}, map[string]*corev1.Pod{}
	var following sync.WaitGroup
	c.Cleanup(following.Wait)
	for _, open := range []func(context.Context, metav1.ListOptions) (watch.Interface, error){core.Nodes().Watch, core.Pods("").Watch} {
		following.Go(func() {
			for from := "0"; c.Context().Err() == nil; {
				w, err := open(c.Context(), metav1.ListOptions{ResourceVersion: from})
				if c.kubelets.check(err); err != nil {
					return
				}
				for e := range w.ResultChan() {
					if o, ok := e.Object.(metav1.Object); ok {
						from = o.GetResourceVersion()
						c.record(o, e.Type == watch.Deleted)
					} else if c.Context().Err() == nil {
						c.Errorf("the history has a gap: %v", e.Object)
						return
					}
				}
			}
		})
	}
}

func (c *cluster) record(o metav1.Object, gone bool) {
	h, next := c.history, change{version: versionOf(o.GetResourceVersion()), gone: gone}
	o.SetManagedFields(nil)
	h.mu.Lock()
	defer h.mu.Unlock()
	if n, ok := o.(*corev1.Node); ok && strings.HasPrefix(n.Name, c.name+"-") {
		if was := h.nodes[n.Name]; was != nil && was.Annotations[work] != n.Annotations[work] {
			h.steps.Add(1)
		}
		next.node, h.nodes[n.Name] = n, n
	} else if pod, ok := o.(*corev1.Pod); ok && strings.HasPrefix(pod.Spec.NodeName, c.name+"-") {
		if next.pod, h.pods[string(pod.UID)] = pod, pod; gone {
			delete(h.pods, string(pod.UID))
		} else {
			c.kubelets.see(pod)
		}
	} else {
		return
	}
	h.changes = append(h.changes, next)
}

// begin notes that all which has happened so far was the test's own doing.
func (c *cluster) begin() {
	list, err := core.Nodes().List(c.Context(), metav1.ListOptions{Limit: 1})
	c.must(err)
	c.history.begun = versionOf(list.ResourceVersion)
}

func (h *history) inOrder() []change {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.SortedFunc(slices.Values(h.changes), func(a, b change) int { return cmp.Compare(a.version, b.version) })
}

func count[T any](h *history, all map[string]T, match func(T) bool) (n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for item := range maps.Values(all) {
		if match(item) {
			n++
		}
	}
	return n
}

func (h *history) countNodes(match func(*corev1.Node) bool) int { return count(h, h.nodes, match) }

func (h *history) readyPods() int { return count(h, h.pods, serves) }

// updated counts the nodes that are back in use on kernel 6.10.
func (h *history) updated() int {
	return h.countNodes(func(n *corev1.Node) bool { return n.Status.NodeInfo.KernelVersion == "6.10" && !down(n) })
}

func (c *cluster) budgetsPath() string {
	return "/apis/policy/v1/namespaces/" + c.name + "/poddisruptionbudgets"
}

func (c *cluster) listBudgets() ([]policyv1.PodDisruptionBudget, error) {
	data, err := core.RESTClient().Get().AbsPath(c.budgetsPath()).SetHeader("Accept", "application/json").DoRaw(c.Context())
	var list policyv1.PodDisruptionBudgetList
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	return list.Items, err
}

func (c *cluster) budgets() []policyv1.PodDisruptionBudget {
	budgets, err := c.listBudgets()
	c.must(err)
	return budgets
}
