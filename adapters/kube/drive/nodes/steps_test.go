//go:build unix

package nodes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// pod is one that no controller looks after, though it may name one. Metadata and spec are more of those.
func pod(name string, node int, metadata, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {nodeName: $C-n%03d, containers: [{name: app, image: none}], %s}}`, name, metadata, node, spec)
}

// The garbage collector leaves alone the pods of an owner whose kind it does not know.
const owned = "ownerReferences: [{apiVersion: example.com/v1, kind: Thing, name: t, uid: t, controller: true}], "

// attachment keeps a drain from ending until it is deleted.
const attachment = `{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: $C}, spec: {attacher: a, nodeName: $C-n000, source: {persistentVolumeName: pv-1}}}`

func (c *cluster) untilUnmarked(i int) {
	c.Helper()
	c.until("the mark gone", func() bool { return c.get(i).Annotations[work] == "" })
}

func TestADryRunSaysWhatKeepsEachNodeFromBeingDrained(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(8, func(i int, n *corev1.Node) {
		if i == 6 {
			n.Annotations["karpenter.sh/do-not-disrupt"] = "true"
		}
	})
	// A change to a pod has only one of its budgets counted again, so the second comes once the pod is ready.
	c.runApps(1, app("twice", 1, 1, "nodeName: $C-n005"))
	c.runApps(1,
		`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: again}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: twice}}}}`,
		pod("pet", 0, "", ""),
		pod("scratch", 1, owned, "volumes: [{name: v, emptyDir: {}}]"),
		pod("precious", 2, owned+`annotations: {karpenter.sh/do-not-disrupt: "true"}`, ""),
		pod("young", 3, owned+"annotations: {karpenter.sh/do-not-disrupt: 4h}", ""),
		pod("unsafe", 4, owned+`annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}`, ""),
		pod("plain", 7, owned, ""))
	c.begin()
	said := c.foldout("drive", "--dry-run", "-f", c.writePools(pool("")))
	for i, want := range []string{
		`skipped: pod c\d+/pet has no controller to replace it. Waiting cannot help`,
		`skipped: pod c\d+/scratch would lose the data in its emptyDir. Waiting cannot help`,
		`skipped: pod c\d+/precious has the annotation karpenter.sh/do-not-disrupt. Waiting cannot help`,
		`skipped: pod c\d+/young has the annotation karpenter.sh/do-not-disrupt, which protects it for its first 4h`,
		`skipped: pod c\d+/unsafe has the annotation cluster-autoscaler.kubernetes.io/safe-to-evict: false`,
		`skipped: pod c\d+/twice-\S+ is under several disruption budgets, c\d+/again and c\d+/twice, .* Waiting cannot help`,
		`skipped: it has the annotation karpenter.sh/do-not-disrupt`,
		`updated to 6.10`,
	} {
		c.expect(said, c.node(i)+", of pool workers, runs 6.9 and would be "+want)
	}
	said = c.foldout("drive", "--dry-run", "-f", c.writePools(pool("drain: {unownedPods: true, emptyDir: true}")))
	c.expect(said, `n000, [^:]* would be updated .*n001, [^:]* would be updated .*n002, [^:]* would be skipped`)
	said = c.foldout("drive", "--dry-run", "-f", c.writePools(strings.Replace(pool(""), "foldout-jobs", "default", 1)))
	c.expect(said, `n007, [^:]* skipped: its Job cannot be created: .*forbidden`)
	said = c.foldout("drive", "--dry-run", "-f", c.writePools(pool("action: {reboots: true, program: [echo, $(FOLDOUT_ADDRESS)]}")))
	c.expect(said, `n007, [^:]* skipped: \$\(FOLDOUT_ADDRESS\) would be empty`)
	for target, want := range map[string]string{"v1.34.3+k3s1": "updated", "6; halt": "skipped: .* not a plain word", "-x": "skipped: .* not a plain word"} {
		pools := strings.Replace(pool("action: {reboots: true, program: [echo, $(FOLDOUT_TARGET)]}"), "6.10", target, 1)
		c.expect(c.foldout("drive", "--dry-run", "-f", c.writePools(pools)), `n007, [^:]* would be `+want)
	}
	c.kubectl("get", "pod", "pet", "scratch", "plain")
	c.check(limits{})
}

func TestADryRunNamesSlipsAndSkipsADeadNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(1, nil)
	dead := c.get(0)
	dead.Status.Conditions[0].Status = corev1.ConditionUnknown
	_, err := core.Nodes().UpdateStatus(c.Context(), dead, metav1.UpdateOptions{})
	c.must(err)
	file := pool("action: {reboots: true, program: [no-such-program]}") + "\n---\n{kind: Budget, name: zones, deployment: wrokers, per: zoen, maxGroupsDown: 1}\n"
	said := c.foldout("drive", "--dry-run", "-f", c.writePools(file))
	for _, want := range []string{"skipped: it is not Ready", "names wrokers, which is no pool", "label zoen, which no node has", "would not start.*no-such-program"} {
		c.expect(said, want)
	}
}

func TestADrainWaitsForVolumesAndIsGivenBackWhenAsked(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(1, nil)
	c.create(attachment, pod("a-critical", 0, owned, "priorityClassName: system-cluster-critical"), pod("plain", 0, owned, ""))
	c.drive(pool(""))
	c.why(c.node(0), "Draining, waiting: volume pv-1 is still attached")
	var gone []string
	for _, change := range c.history.inOrder() {
		if change.pod != nil && change.gone {
			gone = append(gone, change.pod.Name)
		}
	}
	if !slices.Equal(gone, []string{"plain", "a-critical"}) {
		t.Errorf("the pods left in the order %v", gone)
	}
	c.foldout("hold", c.node(0), "--note", "mine")
	c.kubectl("delete", "volumeattachment", c.name)
	c.why(c.node(0), "it was drained, but the checkpoint said to give the machine back")
	if n := c.get(0); down(n) || len(n.Annotations) > 0 || n.Status.NodeInfo.KernelVersion != "6.9" {
		t.Errorf("it was not given back as it was found: %v", marksOf(n))
	}
	c.expectNoJobs()
}

func TestADrainThatCannotEndIsGivenUp(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(1, nil)
	// The first pod may go, but its replacement has nowhere to start.
	c.runApps(2, apps(1, 2, 1)...)
	c.drive(pool("drain: {timeout: 2s}"))
	c.why(c.node(0), `its drain was given up after 2s: pod c\d+/app0-\S+ is under disruption budget c\d+/app0, which allows no eviction now`)
	c.foldout("pause", "workers")
	c.untilUnmarked(0)
	c.check(limits{down: 1, downInZone: 1, unfinished: []string{c.node(0)}})
}

func TestAFailedNodeStaysCordonedUntilAPersonOrARollbackMendsIt(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(2, nil)
	c.kubelets.afflict(0, jobFails)
	c.kubelets.afflict(1, unhealthy)
	c.drive(pool("lastGood: 6.9\nstrategy: {maxUnavailable: 4}\nverify: {timeout: 8s, " + strings.Replace(updateJob, "update", "verify", 1) + "}"))
	c.why(c.node(0), `failed.* last word on it: "its action ended with exit status 3 in Job foldout-jobs/\S+: the disk is full`)
	c.why(c.node(1), `failed.* last word on it: "its health check ended with exit status 3 .*the disk is full`)
	c.kubelets.afflict(0, 0)
	c.kubelets.afflict(1, 0)
	c.kubectl("uncordon", c.node(0))
	c.until("the mended node updated", func() bool { return c.history.updated() == 1 })
	if !c.get(1).Spec.Unschedulable {
		t.Error("the unhealthy node was uncordoned")
	}
	c.foldout("rollback", "workers")
	c.until("both back as they were", func() bool {
		return c.history.countNodes(func(n *corev1.Node) bool {
			return n.Status.NodeInfo.KernelVersion == "6.9" && !down(n) && len(marksOf(n)) == 3
		}) == 2
	})
	c.expectNoJobs()
}

func TestAProgramIsNeverRunTwice(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(2, nil)
	// The second node's program declines. The first one's stays until its driver is gone.
	const script = `case $1 in *1) echo not today; exit 75 ;; esac; echo "$1 $FOLDOUT_TARGET" >>"$0/runs"; while kill -0 $PPID; do sleep 0.1; done`
	pools := pool(fmt.Sprintf("action: {reboots: true, program: [sh, -c, %q, %q, $(FOLDOUT_NODE)]}\nverify: {program: [cat, %q]}", script, c.dir, c.dir+"/well"))
	runs := func() string {
		text, _ := os.ReadFile(filepath.Join(c.dir, "runs"))
		return string(text)
	}
	kill := c.drive(pools)
	c.until("the program running", func() bool { return runs() != "" })
	kill()
	c.drive(pools)
	c.why(c.node(0), "Verifying, waiting: it has not rebooted")
	c.kubelets.reboot(c.node(0), "6.10", 0)
	c.why(c.node(0), "Verifying, waiting: its health check ended with exit status 1")
	c.must(os.WriteFile(filepath.Join(c.dir, "well"), nil, 0o600))
	c.why(c.node(1), "its action ended with exit status 75: not today")
	c.foldout("pause", "workers")
	if c.untilUnmarked(1); runs() != c.node(0)+" 6.10\n" || c.history.updated() != 1 {
		t.Errorf("%d nodes are updated, by the runs %q", c.history.updated(), runs())
	}
	c.check(limits{down: 1, downInZone: 1, unfinished: []string{c.node(1)}})
}

func TestBorrowingADrainedNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(4, func(i int, n *corev1.Node) { n.Spec.Unschedulable = i == 2 })
	c.runApps(6, append(apps(1, 6, 1), pod("pet", 3, "", ""), attachment)...)
	pools := strings.Replace(pool("strategy: {maxUnavailable: 2}"), "target: 6.10\n", "", 1)
	kill := c.drive(pools)
	c.why(c.node(3), "pool workers names no target")

	// A borrower who gives up during the drain leaves nothing behind.
	said, err := c.try("borrow", c.node(0), "--drain", "--id", "hasty", "--wait", "2s")
	if c.expect(said, "waits for `foldout drive` to drain "+c.node(0)+".*Gave up"); err == nil {
		t.Error("it was handed over with a volume attached")
	}
	c.untilUnmarked(0)
	c.kubectl("delete", "volumeattachment", c.name)

	c.foldout("borrow", c.node(0), "--drain", "--id", "disk")
	kill()
	kill = c.drive(pools)
	if left := count(c.history, c.history.pods, func(p *corev1.Pod) bool { return p.Spec.NodeName == c.node(0) }); left > 0 || !c.get(0).Spec.Unschedulable {
		t.Errorf("it was handed over with %d pods, and %v", left, marksOf(c.get(0)))
	}
	if said, err := c.try("borrow", c.node(1), "--drain", "--dry-run"); err == nil {
		t.Errorf("the loan does not count against the pool: %s", said)
	}
	c.foldout("return", "disk")
	c.untilUnmarked(0)

	c.foldout("borrow", c.node(2), "--drain", "--", "true")
	c.untilUnmarked(2)

	said, err = c.try("borrow", c.node(3), "--drain", "--", "true")
	if c.expect(said, `could not be drained: pod c\d+/pet has no controller`); err == nil {
		t.Error("a node was handed over with its pod")
	}
	c.check(limits{down: 2, downInZone: 2})

	if _, err := c.try("borrow", c.node(1), "--drain", "--", "false"); err == nil {
		t.Error("the program's failure was lost")
	}
	c.why(c.node(1), "returned it as failed. It stays cordoned")
	kill()
}

// This follows docs/guides/nodes.md, with the example's own file.
func TestTheExampleRollsANodeAndUninstalls(t *testing.T) {
	c := newCluster(t)
	c.addNodes(4, func(i int, n *corev1.Node) { othersMarks(i, n); n.Spec.Unschedulable = i == 3 })
	c.kubelets.afflict(1, jobFails)
	c.kubectl("label", "node", c.node(0), c.node(1), c.node(2), "foldout.dev/pool=workers")
	pools, err := os.ReadFile(example + "/pools.yaml")
	c.must(err)
	kill := c.drive(string(pools))
	c.why("workers", "foldout promote workers")
	c.foldout("promote", "workers")
	c.why(c.node(1), `last word on it: "its action ended .*the disk is full. It stays cordoned`)
	c.why("workers", "[Hh]alt")
	if first, last := c.get(0), c.get(2); down(first) || first.Annotations["foldout.dev/runs"] != "reboot-1" || !strings.Contains(fmt.Sprint(marksOf(last)), "foldout.dev/outdated") {
		t.Errorf("want the first node done and the last one tainted: %v, %v", marksOf(first), marksOf(last))
	}
	kill()
	c.create(`{apiVersion: v1, kind: Pod, metadata: {name: driver, labels: {app.kubernetes.io/name: foldout}},
  spec: {nodeName: $C-n000, containers: [{name: drive, image: none, args: [drive, -f, pools.yaml]}]}}`)
	said, err := c.try("drive", "--uninstall", "--confirm")
	if c.expect(said, "/driver is still driving"); err == nil || c.get(0).Annotations["foldout.dev/runs"] == "" {
		t.Error("a running driver was left to update a node again")
	}
	c.kubectl("delete", "pod", "driver")
	said, err = c.try("drive", "--uninstall")
	if c.expect(said, c.node(1)+" is left as it was: it is at step Failed"); err == nil || !c.get(1).Spec.Unschedulable {
		t.Error("a failed node was uncordoned without a word")
	}
	c.foldout("drive", "--uninstall", "--confirm")
	c.expectNoJobs()
	if found := examine(c.history.inOrder(), c.history.begun, limits{down: 2, downInZone: 2}); found.reboots != 1 {
		t.Errorf("%d reboots", found.reboots)
	}
	for i := range 4 {
		want := new(corev1.Node)
		want.Labels, want.Annotations, want.Spec.Unschedulable = map[string]string{}, map[string]string{}, i == 3
		othersMarks(i, want)
		got := slices.DeleteFunc(marksOf(c.get(i)), func(mark string) bool {
			return strings.HasPrefix(mark, "label ") && !strings.Contains(mark, "balancers")
		})
		if !slices.Equal(got, marksOf(want)) {
			t.Errorf("%s is left with %v, want %v", c.node(i), got, marksOf(want))
		}
	}
}
