//go:build unix

package nodes_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

var (
	nodeCount = flag.Int("nodes", 12, "how many nodes roll while the driver is killed")
	killCount = flag.Int("kills", 6, "how often it is killed")
	seed      = flag.Uint64("seed", 1, "the seed for the moments of the kills")
)

func apps(count, replicas, maxUnavailable int) (all []string) {
	for i := range count {
		all = append(all, app(fmt.Sprint("app", i), replicas, maxUnavailable, ""))
	}
	return all
}

// othersMarks gives some nodes what foldout sets too, or things beside that.
func othersMarks(i int, n *corev1.Node) {
	switch i % 5 {
	case 0:
		n.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true"
	case 1:
		n.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "false"
	case 2:
		n.Labels[corev1.LabelNodeExcludeBalancers] = ""
	case 3:
		n.Spec.Taints = []corev1.Taint{{Key: "example.com/other", Effect: corev1.TaintEffectPreferNoSchedule}}
	}
}

const zoneBudget = "\n---\n{kind: Budget, name: zones, deployment: workers, per: topology.kubernetes.io/zone, maxDown: %d}"

func TestThirtyNodesWithFourTroubles(t *testing.T) {
	const dead, sameBoot, cordoned, pinned = 0, 1, 2, 3
	c := newCluster(t)
	c.addNodes(30, othersMarks)
	c.kubelets.afflict(dead, neverReturns)
	c.kubelets.afflict(sameBoot, keepsBootID)
	const agent = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {agent: a}},
  template: {metadata: {labels: {agent: a}}, spec: {nodeSelector: {cluster: $C}, containers: [{name: agent, image: none}]}}}}`
	c.runApps(300, append(apps(13, 23, 3), app("lone", 1, 0, "nodeName: "+c.node(pinned)), agent)...)
	c.kubectl("cordon", c.node(cordoned))
	began := time.Now()
	c.drive(pool("strategy: {maxUnavailable: 9}\nverify: {timeout: 15s}") + fmt.Sprintf(zoneBudget, 4))

	c.until("26 nodes updated", func() bool { return c.history.updated() == 26 })
	c.why(c.node(dead), `failed.* last word on it: "it is not Ready, 15s after its action ended with exit status 0.*kubectl uncordon`)
	c.why(c.node(sameBoot), `failed.* last word on it: "it has not rebooted: its boot id is still \w+`)
	c.why(c.node(cordoned), `cordoned.* That cordon is not foldout's`)
	c.why(c.node(pinned), `pod c\d+/lone-\S+ is under disruption budget c\d+/lone, which needs 1 of its 1 pods. Waiting cannot help`)
	for _, i := range []int{dead, sameBoot, cordoned} {
		if !c.get(i).Spec.Unschedulable {
			t.Errorf("%s is not cordoned", c.node(i))
		}
	}
	found := c.check(limits{down: 9, downInZone: 4, unfinished: []string{c.node(dead), c.node(sameBoot), c.node(cordoned), c.node(pinned)}})
	// A failure uses up a slot, so a node that is draining just then may be given back, and cordoned again later.
	if taken := slices.Compact(slices.Sorted(slices.Values(found.order))); len(taken) != 28 || found.reboots != 26 || slices.Contains(found.order, c.node(pinned)) || found.mostDown < 4 {
		t.Errorf("want 28 nodes cordoned, several at once, and 26 rebooted: %+v", found)
	}
	c.expectFaultsFound(9)
	c.foldout("verify")
	t.Logf("in %s: at most %d nodes down, %d evictions", time.Since(began).Round(time.Second), found.mostDown, found.moves)
}

func TestRollingThroughKills(t *testing.T) {
	nodes, limit := *nodeCount, max(*nodeCount/10, 3)
	t.Logf("-seed %d", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	c := newCluster(t)
	// One more node belongs to a person, who has cordoned it.
	c.addNodes(nodes+1, func(i int, n *corev1.Node) { othersMarks(i, n); n.Spec.Unschedulable = i == nodes })
	c.runApps(2*nodes, apps(nodes/3, 6, 1)...)
	pools := pool(fmt.Sprintf("strategy: {maxUnavailable: %d}", limit+1)) + fmt.Sprintf(zoneBudget, limit/2+1)

	began, interrupted, cutShort := time.Now(), map[string]int{}, c.hurryBudgets()
	for i := range *killCount {
		// Each driver takes at least one step, and the kills are spread over most of the five that each node needs.
		due := max(c.history.steps.Load()+1, int64((i+1)*4*nodes / *killCount))
		kill := c.drive(pools)
		c.until("the next kill due", func() bool { return c.history.steps.Load() >= due })
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		if kill(); c.history.updated() == nodes {
			t.Fatalf("the rollout was over by kill %d", i+1)
		}
		for _, step := range []string{"Draining", "Drained", "Acting", "Verifying"} {
			interrupted[step] += c.history.countNodes(func(n *corev1.Node) bool { return strings.Contains(n.Annotations[work], `"`+step+`"`) })
		}
	}
	c.drive(pools)
	for done := 0; done < nodes; done = c.history.updated() {
		c.until("another node updated", func() bool { return c.history.updated() > done })
	}
	found := c.check(limits{down: limit + 1, downInZone: limit/2 + 1, unfinished: []string{c.node(nodes)}})
	if found.reboots != nodes {
		t.Errorf("%d reboots for %d nodes", found.reboots, nodes)
	}
	c.expectNoJobs()
	t.Logf("%d nodes, %d kills, %s: %d faults, %d reboots, at most %d of %d down, %d evictions of %d pods, %d cut short; steps interrupted: %v",
		nodes, *killCount, time.Since(began).Round(time.Second), len(found.faults), found.reboots, found.mostDown, limit+1, found.moves, 2*nodes, cutShort.Load(), interrupted)
}

// hurryBudgets shortens a wait of Kubernetes' own. A kill can end an eviction after the budget is charged and
// before the pod is deleted, and the disruption controller takes two minutes to notice. Such a charge is
// backdated here once it is five seconds old, so that the controller drops it. It returns a count of them.
func (c *cluster) hurryBudgets() *atomic.Int64 {
	var hurried atomic.Int64
	var hurrying sync.WaitGroup
	c.Cleanup(hurrying.Wait)
	hurrying.Go(func() {
		for tick := time.Tick(2 * time.Second); ; {
			select {
			case <-tick:
			case <-c.Context().Done():
				return
			}
			budgets, err := c.listBudgets()
			c.kubelets.check(err)
			for _, b := range budgets {
				for pod, at := range b.Status.DisruptedPods {
					if age := time.Since(at.Time); age < 5*time.Second || age > time.Hour {
						continue
					}
					patch := fmt.Sprintf(`{"metadata": {"resourceVersion": %q}, "status": {"disruptedPods": {%q: "2000-01-01T00:00:00Z"}}}`, b.ResourceVersion, pod)
					err := core.RESTClient().Patch(types.MergePatchType).AbsPath(c.budgetsPath(), b.Name, "status").Body([]byte(patch)).Do(c.Context()).Error()
					if err == nil {
						hurried.Add(1)
					} else if !apierrors.IsConflict(err) {
						c.kubelets.check(err)
					}
				}
			}
		}
	})
	return &hurried
}

const work = "foldout.dev/work"

func (c *cluster) hasJobs() bool {
	c.Helper()
	jobs, err := core.RESTClient().Get().AbsPath("/apis/batch/v1/jobs").SetHeader("Accept", "application/json").DoRaw(c.Context())
	c.must(err)
	return strings.Contains(string(jobs), `"nodeName":"`+c.name+"-")
}

func (c *cluster) expectNoJobs() {
	c.Helper()
	if c.hasJobs() {
		c.Error("a Job was left behind")
	}
}

// Each pod can return only to its own node. Were both nodes cordoned, each could use up the budget that the other needs.
func TestTwoNodesDoNotDeadlockOnBudgets(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(2, nil)
	const apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %s}}}]}}"
	c.runApps(4, app("left", 2, 1, fmt.Sprintf(apart, "left")), app("right", 2, 1, fmt.Sprintf(apart, "right")))
	c.drive(pool("strategy: {maxUnavailable: 2}"))
	c.until("both updated", func() bool { return c.history.updated() == 2 })
	c.check(limits{down: 1, downInZone: 1})
}

func TestFoldoutsOwnNodeGoesLastAndTheRolloutSurvivesIt(t *testing.T) {
	c := newCluster(t)
	c.addNodes(4, nil)
	c.create(`{apiVersion: v1, kind: Pod, metadata: {name: foldout-0, labels: {app.kubernetes.io/name: foldout}},
  spec: {nodeName: $C-n000, containers: [{name: serve, image: none}], volumes: [{name: tmp, emptyDir: {}}]}}`)
	c.runApps(6, apps(1, 6, 2)...)
	wentDown, killed := make(chan struct{}), make(chan struct{})
	c.kubelets.beforeBoot = func(node string) {
		if node == c.node(0) {
			close(wentDown)
			<-killed
		}
	}
	pools := pool("strategy: {maxUnavailable: 2}")
	kill := c.drive(pools)
	c.until("its own node down", func() bool {
		select {
		case <-wentDown:
			return true
		default:
			return false
		}
	})
	kill()
	c.stopEngine()
	if close(killed); c.history.updated() != 3 {
		t.Errorf("it went down with only %d others finished", c.history.updated())
	}
	c.serve()
	c.drive(pools)
	c.until("all updated", func() bool { return c.history.updated() == 4 })
	c.check(limits{down: 2, downInZone: 2})
	c.why("workers", "settled")
	c.kubectl("get", "pod", "foldout-0")
}

// BenchmarkEvictions rolls two like clusters, one node at a time. The second has a loop of kubectl drain.
func BenchmarkEvictions(b *testing.B) {
	const nodes, pods = 30, 300
	roll := func(b *testing.B, how func(*cluster)) float64 {
		c := newCluster(b)
		c.addNodes(nodes, nil)
		// The budgets are loose, since kubectl sleeps for five seconds at each refusal.
		c.runApps(pods, apps(10, pods/10, 10)...)
		how(c)
		for done := 0; done < nodes; done = c.history.updated() {
			c.until("another node updated", func() bool { return c.history.updated() > done || done == nodes })
		}
		each := float64(c.check(limits{down: 3, downInZone: 3}).moves) / pods
		b.ReportMetric(each, "evictions/pod")
		return each
	}
	for _, limit := range []int{1, 3} {
		b.Run(fmt.Sprintf("foldout-%d-at-once", limit), func(b *testing.B) {
			if each := roll(b, func(c *cluster) { c.drive(pool(fmt.Sprintf("strategy: {maxUnavailable: %d}", limit))) }); each > 1.15 {
				b.Errorf("each pod was evicted %.3f times, and the target is 1.15", each)
			}
		})
	}
	b.Run("loop-of-kubectl", func(b *testing.B) {
		roll(b, func(c *cluster) {
			c.begin()
			for i := range nodes {
				c.kubectl("drain", c.node(i))
				c.kubelets.reboot(c.node(i), "6.10", 0)
				c.until("the pods running", func() bool { return c.history.readyPods() == pods })
				c.kubectl("uncordon", c.node(i))
				c.until("the node fit for pods", func() bool { return len(c.get(i).Spec.Taints) == 0 })
			}
		})
	})
}
