//go:build unix

package nodes_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A trouble is how a simulated host misbehaves.
type trouble int

const (
	neverReturns trouble = iota + 1
	keepsBootID
	jobFails
	unhealthy
)

// bootTime is how long a simulated host is not Ready.
const bootTime = 300 * time.Millisecond

// kubelets play the hosts of one cluster. They start and end pods at once. For each pod of a Job whose
// container is named update they reboot the host, with none of the care that a real script takes.
type kubelets struct {
	*cluster
	mu       sync.Mutex
	troubles map[string]trouble
	// handled holds the pods that have been started, and those that have been ended.
	handled map[string]bool
	// beforeBoot, if set, is called while a host is down.
	beforeBoot func(node string)
	working    sync.WaitGroup
}

func newKubelets(c *cluster) *kubelets {
	k := &kubelets{cluster: c, troubles: map[string]trouble{}, handled: map[string]bool{}}
	c.Cleanup(k.working.Wait)
	return k
}

func (k *kubelets) afflict(node int, t trouble) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.troubles[k.node(node)] = t
}

// addNodes registers some on kernel 6.9, dealt out to three zones. Adjust may be nil.
func (c *cluster) addNodes(count int, adjust func(int, *corev1.Node)) {
	room := corev1.ResourceList{"cpu": resource.MustParse("8"), "memory": resource.MustParse("32Gi"), "pods": resource.MustParse("110")}
	for i := range count {
		n := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: c.node(i), Annotations: map[string]string{}, Labels: map[string]string{
				"cluster": c.name, corev1.LabelHostname: c.node(i), corev1.LabelTopologyZone: string("abc"[i%3]),
			}},
			Status: corev1.NodeStatus{
				Capacity: room, Allocatable: room, NodeInfo: corev1.NodeSystemInfo{BootID: rand.Text(), KernelVersion: "6.9"},
				Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}},
			},
		}
		if adjust != nil {
			adjust(i, n)
		}
		_, err := core.Nodes().Create(c.Context(), n, metav1.CreateOptions{})
		c.must(err)
	}
	c.until("the nodes fit for pods", func() bool {
		return c.history.countNodes(func(n *corev1.Node) bool { return !strings.Contains(fmt.Sprint(n.Spec.Taints), "not-ready") }) == count
	})
}

func (k *kubelets) see(pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	ending := pod.DeletionTimestamp != nil
	key := fmt.Sprint(pod.UID, ending)
	if pod.Spec.NodeName == "" || k.handled[key] || k.Context().Err() != nil {
		return
	}
	k.handled[key] = true
	trouble := k.troubles[pod.Spec.NodeName]
	k.working.Go(func() {
		switch name := pod.Spec.Containers[0].Name; {
		case ending:
			k.check(core.Pods(pod.Namespace).Delete(k.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
		case name == "update" && trouble == jobFails, name == "verify" && trouble == unhealthy:
			k.exit(pod, 3, "the disk is full")
		case name == "update":
			k.update(pod, trouble)
		case name == "verify":
			k.exit(pod, 0, "")
		default:
			k.setStatus(pod, corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}})
		}
	})
}

// update lets some pods end before the reboot, and has the others killed by it.
func (k *kubelets) update(pod *corev1.Pod, t trouble) {
	node, kernel := pod.Spec.NodeName, ""
	for _, v := range pod.Spec.Containers[0].Env {
		if v.Name == "FOLDOUT_TARGET" {
			kernel = v.Value
		}
	}
	if t != 0 || node[len(node)-1]%2 == 0 {
		k.exit(pod, 0, "")
	} else {
		defer k.exit(pod, 143, "")
	}
	k.reboot(node, kernel, t)
}

func (k *kubelets) reboot(node, kernel string, t trouble) {
	report := func(ready, info string) {
		patch := fmt.Sprintf(`{"status": {"conditions": [{"type": "Ready", "status": %q}], "nodeInfo": {%s}}}`, ready, info)
		_, err := core.Nodes().PatchStatus(k.Context(), node, []byte(patch))
		k.check(err)
	}
	report("Unknown", "")
	if time.Sleep(bootTime); k.beforeBoot != nil {
		k.beforeBoot(node)
	}
	switch t {
	case neverReturns:
	case keepsBootID:
		report("True", fmt.Sprintf(`"kernelVersion": %q`, kernel))
	default:
		report("True", fmt.Sprintf(`"kernelVersion": %q, "bootID": %q`, kernel, rand.Text()))
	}
}

func (k *kubelets) exit(pod *corev1.Pod, status int32, message string) {
	phase := corev1.PodSucceeded
	if status != 0 {
		phase = corev1.PodFailed
	}
	end := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: status, Message: message}}
	k.setStatus(pod, corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: end}}})
}

func (k *kubelets) setStatus(pod *corev1.Pod, status corev1.PodStatus) {
	patch, err := json.Marshal(map[string]corev1.PodStatus{"status": status})
	if err == nil {
		_, err = core.Pods(pod.Namespace).Patch(k.Context(), pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	k.check(err)
}

func (k *kubelets) check(err error) {
	if err != nil && !apierrors.IsNotFound(err) && k.Context().Err() == nil {
		k.Errorf("a kubelet failed: %v", err)
	}
}
