//go:build unix

package nodes_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// In these tests something changes while a node is being worked on.

func (c *cluster) untilStep(i int, step string) {
	c.Helper()
	c.until("step "+step, func() bool { return strings.Contains(c.get(i).Annotations[work], `"step":"`+step+`"`) })
}

func (c *cluster) expectUntouched(i int) {
	c.Helper()
	if n := c.get(i); down(n) || n.Annotations[work] != "" || n.Status.NodeInfo.KernelVersion != "6.9" {
		c.Errorf("%s runs %s, with %v", n.Name, n.Status.NodeInfo.KernelVersion, marksOf(n))
	}
}

func TestANodeThatLeavesItsPoolIsGivenBackOrFinished(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(2, func(_ int, n *corev1.Node) { n.Labels["role"] = "worker" })
	c.create(attachment)
	down, boot := context.WithCancel(t.Context())
	defer boot()
	c.kubelets.beforeBoot = func(string) { <-down.Done() }
	c.drive(strings.Replace(pool("strategy: {maxUnavailable: 2}"), "{cluster: $C}", "{cluster: $C, role: worker}", 1))
	c.untilStep(0, "Draining")
	c.until("the other host down", func() bool { return strings.Contains(fmt.Sprint(c.get(1).Status.Conditions), "Unknown") })
	c.kubectl("label", "node", c.node(0), c.node(1), "role-")
	boot()
	c.untilUnmarked(0)
	c.untilUnmarked(1)
	c.expectUntouched(0)
	// Neither is said to be of the pool, or still being updated.
	c.why(c.node(0), `^\S+ (is|has been) serving`)
	c.why(c.node(1), `^\S+ (is|has been) serving`)
	c.expectNoJobs()
	c.kubectl("delete", "volumeattachment", c.name)
}

func TestANodeThatWaitsForItsTurnIsNotDrainedAfterAPause(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(1, nil)
	// The budget allows no eviction while the second pod has nowhere to start.
	c.create(app("app", 2, 1, "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: app}}}]}}"))
	c.until("a pod running", func() bool { return c.history.readyPods() == 1 })
	c.drive(pool(""))
	c.why(c.node(0), "waiting: pod .* allows no eviction now")
	c.foldout("pause", "workers")
	c.kubectl("delete", "pdb", "app")
	c.why(c.node(0), "it was left alone")
	if found := c.check(limits{unfinished: []string{c.node(0)}}); found.moves > 0 {
		t.Errorf("%d pods were evicted", found.moves)
	}
}

func TestAJobThatAKilledDriverNeverStartedNeedsANewCheckpoint(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(1, nil)
	// In this namespace the driver can create the Job, but not set it going.
	c.kubectl("create", "role", "jobs", "--verb=get,create,delete", "--resource=jobs")
	c.kubectl("create", "rolebinding", "jobs", "--role=jobs", "--user="+driverUser)
	pools := strings.Replace(pool(""), "foldout-jobs", "$C", 1)
	kill := c.drive(pools)
	c.untilStep(0, "Acting")
	kill()
	c.foldout("pause", "workers")
	c.kubectl("create", "role", "start", "--verb=patch", "--resource=jobs")
	c.kubectl("create", "rolebinding", "start", "--role=start", "--user="+driverUser)
	c.drive(pools)
	c.why(c.node(0), "its action was never started: .*checkpoint.*foldout include")
	c.untilUnmarked(0)
	c.expectUntouched(0)
	c.expectNoJobs()
	c.foldout("include", c.node(0))
	c.foldout("resume", "workers")
	c.until("the node updated", func() bool { return c.history.updated() == 1 })
}

func TestANodeThatIsReplacedWhileNoDriverRunsGetsNoSecondAction(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(1, nil)
	c.kubelets.afflict(0, keepsBootID)
	kill := c.drive(pool(""))
	c.untilStep(0, "Verifying")
	c.until("the host back", func() bool { return c.get(0).Status.NodeInfo.KernelVersion == "6.10" })
	kill()
	c.kubectl("delete", "node", c.node(0))
	c.addNodes(1, nil)
	c.drive(pool(""))
	c.why(c.node(0), "of pool workers, failed")
	c.expectUntouched(0)
	c.until("the Job gone with its node", func() bool { return !c.hasJobs() })
}

func TestAnEarlierJobIsAwaitedAndALostMarkLeavesNoJob(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addNodes(1, nil)
	c.kubelets.afflict(0, keepsBootID)
	c.create(pod("earlier", 0, "labels: {foldout.dev/job: earlier}", ""))
	c.drive(pool(""))
	c.why(c.node(0), "of an earlier Job, has yet to end")
	c.kubectl("delete", "pod", "earlier")
	c.untilStep(0, "Verifying")
	c.kubectl("annotate", "node", c.node(0), work+"-")
	c.until("the Job gone", func() bool { return !c.hasJobs() })
}
