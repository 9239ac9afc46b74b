//go:build unix

package nodes_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/kube/internal/kubetest"
)

// These tests run the foldout program, under the rights of examples/kubernetes/nodes alone, against a real
// API server, scheduler and controller manager. Only the kubelets are simulated, and they run no container.

const (
	driverUser = "system:serviceaccount:foldout:foldout"
	example    = "../../../../examples/kubernetes/nodes"
)

var (
	plane      = &kubetest.Server{Users: []kubetest.User{{Name: driverUser}}}
	core       *typed.CoreV1Client
	startPlane = sync.OnceValue(func() error {
		if err := plane.Start("--disable-admission-plugins=ServiceAccount", "--allow-privileged", "--enable-priority-and-fairness=false"); err != nil {
			return err
		}
		config, err := clientcmd.BuildConfigFromFlags("", plane.Path("admin.yaml"))
		if err != nil {
			return err
		}
		config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
		if core, err = typed.NewForConfig(config); err != nil {
			return err
		}
		if output, err := exec.Command("go", "build", "-o", plane.Path("foldout"), "../../../../cmd/foldout").CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		// The simulated kubelets send no heartbeats: they say when they are not Ready.
		return errors.Join(plane.Kubectl("", "apply", "-k", example),
			plane.StartControllers("--controllers=deployment,replicaset,daemonset,job,disruption,garbagecollector,nodelifecycle", "--node-monitor-grace-period=2h"))
	})
)

func TestMain(m *testing.M) {
	defer plane.Stop()
	m.Run()
}

// A cluster is one test's share of the control plane: its nodes, its namespace and its fleet all bear its name.
type cluster struct {
	testing.TB
	name, dir, kubeconfig string
	kubelets              *kubelets
	history               *history
	stopEngine            func()
}

var clusters atomic.Int64

func newCluster(t testing.TB) *cluster {
	kubetest.Need(t, "kube-scheduler", "kube-controller-manager")
	c := &cluster{TB: t, name: fmt.Sprint("c", clusters.Add(1)), dir: t.TempDir(), history: new(history)}
	c.must(startPlane())
	c.kubeconfig = plane.Kubeconfig(t, driverUser, plane.Address)
	_, err := core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.name}}, metav1.CreateOptions{})
	c.must(err)
	c.kubelets = newKubelets(c)
	c.follow()
	t.Cleanup(func() {
		c.kubectl("delete", "deployments,daemonsets,replicasets,pdb", "--all", "--wait=false")
		c.must(core.Pods(c.name).DeleteCollection(context.Background(), *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
		c.must(core.Nodes().DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "cluster=" + c.name}))
	})
	return c
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) until(what string, holds func() bool) {
	c.Helper()
	if !kubetest.Eventually(holds) {
		c.Fatalf("never saw %s", what)
	}
}

func (c *cluster) kubectl(args ...string) {
	c.Helper()
	plane.MustKubectl(c, "", append([]string{"-n", c.name}, args...)...)
}

// create puts the cluster's name in place of each $C.
func (c *cluster) create(manifests ...string) {
	c.Helper()
	text := strings.ReplaceAll(strings.Join(manifests, "\n---\n"), "$C", c.name)
	plane.MustKubectl(c, "---\n"+text, "-n", c.name, "create", "--validate=false", "-f", "-")
}

func (c *cluster) node(i int) string { return fmt.Sprintf("%s-n%03d", c.name, i) }

func (c *cluster) get(i int) *corev1.Node {
	c.Helper()
	n, err := core.Nodes().Get(c.Context(), c.node(i), metav1.GetOptions{})
	c.must(err)
	return n
}

// app is a Deployment with a disruption budget. Placement is more of its pods' spec.
func app(name string, replicas, maxUnavailable int, placement string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {nodeSelector: {cluster: $C}, containers: [{name: app, image: none, resources: {requests: {cpu: 100m}}}], %[4]s}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: %[1]s}
spec: {maxUnavailable: %[3]d, selector: {matchLabels: {app: %[1]s}}}`, name, replicas, maxUnavailable, placement)
}

// runApps starts some apps, and waits until all their pods are ready and their budgets know it.
func (c *cluster) runApps(pods int, apps ...string) {
	c.Helper()
	c.create(apps...)
	c.until("the pods running", func() bool { return c.history.readyPods() >= pods })
	c.until("the budgets counted", func() bool {
		for _, b := range c.budgets() {
			if b.Status.ExpectedPods == 0 || b.Status.CurrentHealthy < b.Status.ExpectedPods {
				return false
			}
		}
		return true
	})
}

const updateJob = `job: {metadata: {namespace: foldout-jobs}, spec: {template: {spec: {containers: [{name: update, image: none}]}}}}`

// pool is the spec of one that takes all the nodes to kernel 6.10, with some more fields.
func pool(more string) string {
	if !strings.Contains(more, "action:") {
		more += "\naction: {reboots: true, " + updateJob + "}"
	}
	return "kind: Pool\nname: workers\nselector: {matchLabels: {cluster: $C}}\nruns: kernel\ntarget: 6.10\n" + more
}

func (c *cluster) writePools(text string) (path string) {
	path = filepath.Join(c.dir, "pools.yaml")
	c.must(os.WriteFile(path, []byte(strings.ReplaceAll(text, "$C", c.name)), 0o600))
	return path
}

func (c *cluster) command(verb string, args ...string) *exec.Cmd {
	words := []string{verb, "--data", filepath.Join(c.dir, "data"), "--fleet", c.name}
	if verb == "drive" {
		words = append(words, "--kubeconfig", c.kubeconfig)
	}
	return exec.Command(plane.Path("foldout"), append(words, args...)...)
}

// try runs a verb, and returns its output on one line.
func (c *cluster) try(verb string, args ...string) (string, error) {
	output, err := c.command(verb, args...).CombinedOutput()
	return strings.Join(strings.Fields(string(output)), " "), err
}

func (c *cluster) foldout(verb string, args ...string) string {
	c.Helper()
	output, err := c.try(verb, args...)
	if err != nil {
		c.Fatalf("foldout %s %v: %v: %s", verb, args, err, output)
	}
	return output
}

func (c *cluster) expect(output, pattern string) {
	c.Helper()
	if !regexp.MustCompile(pattern).MatchString(output) {
		c.Errorf("want %s in: %s", pattern, output)
	}
}

// why waits until that verb's answer matches a pattern.
func (c *cluster) why(name, pattern string) {
	c.Helper()
	said, pace := "", time.Tick(250*time.Millisecond)
	if !kubetest.Eventually(func() bool {
		<-pace
		said, _ = c.try("why", name)
		return regexp.MustCompile(pattern).MatchString(said)
	}) {
		c.Fatalf("why %s never matched %s: %s", name, pattern, said)
	}
	c.Log(said)
}

// start runs a verb until the test ends, or until it is killed with SIGKILL.
func (c *cluster) start(verb string, args ...string) (kill func()) {
	var output bytes.Buffer
	cmd := c.command(verb, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	c.must(cmd.Start())
	kill = sync.OnceFunc(func() {
		if _, _ = cmd.Process.Kill(), cmd.Wait(); cmd.ProcessState.Exited() {
			c.Errorf("foldout %s ended by itself:\n%s", verb, &output)
		} else if c.Failed() {
			c.Logf("foldout %s:\n%s", verb, output.Bytes()[max(output.Len()-8000, 0):])
		}
	})
	c.Cleanup(kill)
	return kill
}

// serve starts the engine. A killed driver's commands come back after a second, not the usual ten.
func (c *cluster) serve() {
	c.stopEngine = c.start("serve", "--listen", "127.0.0.1:0")
	var url string
	c.until("the engine", func() (running bool) {
		if url, running = daemon.Running(filepath.Join(c.dir, "data")); running {
			_, err := c.try("status")
			running = err == nil
		}
		return running
	})
	conn, err := nats.Connect(url)
	c.must(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	c.must(err)
	_, err = js.CreateOrUpdateConsumer(c.Context(), "FOLDOUT_"+c.name+"_COMMANDS", jetstream.ConsumerConfig{
		Durable: "kubernetes-nodes", FilterSubject: "foldout." + c.name + ".commands.kubernetes-nodes.*", AckWait: time.Second, MaxAckPending: -1,
	})
	c.must(err)
}

// drive starts a driver, and the engine if need be. The first one opens the history to the checker.
func (c *cluster) drive(pools string) (kill func()) {
	if c.stopEngine == nil {
		c.serve()
		c.begin()
	}
	return c.start("drive", "-f", c.writePools(pools))
}
