package live_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube/live"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const (
	complete = "the inventory is complete"

	// Each of these takes a namespace and a name.
	aCluster    = `{"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster", "metadata": {"namespace": %q, "name": %q}}`
	aDeployment = `{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineDeployment", "metadata": {"namespace": %q, "name": %q},
		"spec": {"replicas": 0, "template": {"spec": {"version": "v1.34.0"}}}}`
	aMachine = `{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "metadata": {"namespace": %q, "name": %q,
		"labels": {"cluster.x-k8s.io/deployment-name": "web", "cluster.x-k8s.io/set-name": "web-1"}}}`
	// aNode takes a name and the minute of its last heartbeat.
	aNode = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q},
		"status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": "2026-01-01T00:%02d:00Z"}]}}`
)

// has checks that exactly the machines marked true are known, and that no inventory is open.
func has(machines map[string]bool) func(*state.State) bool {
	return func(s *state.State) bool {
		for name, wanted := range machines {
			if (s.Machine(name) != nil) != wanted {
				return false
			}
		}
		return len(s.Fleet().Inventories) == 0
	}
}

func TestAWatchCutTwiceGivesTheSameAuditAsAnImport(t *testing.T) {
	const path = "../../../examples/incident/trace.jsonl.gz"
	s, f := server(t), startFleet(t)
	steps := readSteps(t, path)
	namespace := steps[0].Object.GetNamespace()
	p, cable := s.player(t, namespace), s.cable(t)
	p.put(aNode, "before", 0) // an imported history begins with its first object
	config := live.Config{Kubeconfig: s.Kubeconfig(t, watcher, cable.address), Namespace: namespace}
	shadow := f.shadow(config, false)
	shadow.log.await(t, complete)
	recorder, recording := record(t, config)

	// catchUp waits until both watches have seen a node that is added after all else.
	catchUp := func(name string) {
		p.put(aNode, name, 0)
		f.until(name, has(map[string]bool{name: true}))
		recording.await(t, name)
	}
	// The second cut hides the breach, which comes two thirds of the way in.
	n := len(steps) / 10
	p.play(steps[:2*n]...)
	cable.cut(func() { p.play(steps[2*n : 3*n]...) })
	catchUp("after-the-first-cut")
	p.play(steps[3*n : 6*n]...)
	cable.cut(func() { p.play(steps[6*n : 7*n]...) })
	p.play(steps[7*n:]...)
	catchUp("after-the-second-cut")
	must(t, shadow.stop())
	must(t, recorder.stop())

	want := findings(t, imported(t, path))
	t.Log(want)
	if !strings.Contains(want, "breach of floor") || strings.Count(shadow.log.String(), "resuming") < 2 {
		t.Fatal("the recording shows no breach, or the watch was not cut")
	}
	if got := findings(t, f.Journal); got != want {
		t.Errorf("the watch gave\n%s", got)
	}
	if got := findings(t, imported(t, save(t, recording))); got != want {
		t.Errorf("the watch's own recording gave\n%s", got)
	}
	if f.holds(func(s *state.State) bool { return s.Position().Commands > 0 || s.Fleet().Rejected > 0 }) {
		t.Error("the watch caused a command or a rejection")
	}
}

func TestMissedDeletionsAreNoticed(t *testing.T) {
	const ns = "missed"
	s, f := server(t), startFleet(t)
	p, cable := s.player(t, ns), s.cable(t)
	p.put(aCluster, ns, "old-api")
	p.put(aDeployment, ns, "web")
	p.put(aDeployment, ns, "doomed")
	p.put(aMachine, ns, "a")
	p.put(aMachine, ns, "b")
	p.put(aNode, "node-1", 0)
	f.publish(&events.Machine{Name: ns + "/from-a-dump", Deployment: ns + "/web", Set: ns + "/web-1"}, &events.Machine{Name: "unrelated"})

	config := live.Config{Kubeconfig: s.Kubeconfig(t, watcher, cable.address), Namespace: ns}
	shadow := f.shadow(config, false)
	_, recording := record(t, config)
	f.until("the first listing", has(map[string]bool{ns + "/a": true, "node-1": true, ns + "/from-a-dump": false, "unrelated": true}))
	if !f.holds(func(s *state.State) bool { return s.Cluster(ns+"/old-api") != nil }) {
		t.Error("a kind in its older version was not read")
	}

	cable.cut(func() {
		p.remove(aMachine, ns, "a")
		p.remove(aNode, "node-1", 0)
		p.put(aNode, "node-2", 0)
		p.compact()
	})
	f.until("the second listing", has(map[string]bool{ns + "/a": false, ns + "/b": true, "node-1": false, "node-2": true}))
	recording.await(t, "node-2")
	if got := recording.String(); strings.Count(got, `"DELETED"`) != 2 || !strings.Contains(got, `"ERROR"`) {
		t.Errorf("the recording should show a gap and two deletions:\n%s", got)
	}
	shadow.log.await(t, "relist=true")

	must(t, shadow.stop())
	p.remove(aMachine, ns, "b")
	p.remove(aDeployment, ns, "doomed")
	f.shadow(config, false)
	f.until("a new watch's listing", has(map[string]bool{ns + "/b": false, "node-2": true, "unrelated": true}))
	if f.holds(func(s *state.State) bool { return s.Deployment(ns+"/doomed") != nil }) {
		t.Error("a deployment outlived the listing that omits it")
	}
}

func TestNodesFromASecondClusterWithoutHeartbeats(t *testing.T) {
	const ns = "second"
	s := server(t)
	p, management := s.player(t, ns), s.cable(t)
	p.put(aNode, "beating", 0)
	_, recording := record(t, live.Config{
		Kubeconfig: s.Kubeconfig(t, watcher, management.address), NodeKubeconfig: s.Kubeconfig(t, watcher, s.Address), Namespace: ns,
	})
	management.cut(func() {
		p.put(aNode, "beating", 1)
		p.put(aNode, "beating", 2)
		p.put(aNode, "last", 0)
		recording.await(t, `"last"`)
	})
	if got := recording.String(); strings.Count(got, `"beating"`) != 1 {
		t.Errorf("heartbeats were recorded:\n%s", got)
	}
}

func TestWhatFoldoutIsInChargeOfIsNotOverwritten(t *testing.T) {
	const ns = "charge"
	s, f := server(t), startFleet(t)
	p := s.player(t, ns)
	p.put(aDeployment, ns, "web")
	ours := &events.Deployment{Name: ns + "/web", Replicas: new(0), Template: events.Template{"version": "ours"}}
	shadowed := func(s *state.State) bool { return s.Deployment(ours.Name).Spec.Shadow }
	refused := func(r *run) {
		t.Helper()
		if err := r.wait(); err == nil || !strings.Contains(err.Error(), "in charge of charge/web") || f.holds(shadowed) {
			t.Fatalf("the watch ended with %v", err)
		}
	}
	config := live.Config{Kubeconfig: s.Kubeconfig(t, watcher, s.Address), Namespace: ns}
	f.publish(ours)
	refused(f.shadow(config, false))

	handedBack := f.shadow(config, true)
	handedBack.log.await(t, "handing back")
	f.until("shadow mode", shadowed)

	f.publish(ours) // a take-over while the watch runs
	p.put(aMachine, ns, "late")
	refused(handedBack)
}

func TestNodesAreNotTakenOutOfAPoolThatFoldoutRuns(t *testing.T) {
	const ns = "members"
	s, f := server(t), startFleet(t)
	s.player(t, ns).put(aNode, "member", 0)
	f.publish(&events.Node{Name: "member", Pool: "edge", Running: "v1"}, &events.Pool{Name: "edge", Target: "v1"})
	err := f.shadow(live.Config{Kubeconfig: s.Kubeconfig(t, watcher, s.Address), Namespace: ns}, false).wait()
	if err == nil || !strings.Contains(err.Error(), "in charge of edge") || !f.holds(func(s *state.State) bool { return s.Machine("member").Pool() == "edge" }) {
		t.Fatalf("the watch ended with %v", err)
	}
}

func TestARejectedObjectLeavesNoInventoryOpen(t *testing.T) {
	const ns = "rejected"
	s, f := server(t), startFleet(t)
	s.player(t, ns).put(aNode, "clash", 0)
	f.publish(&events.Machine{Name: "clash", Node: "another"})
	f.shadow(live.Config{Kubeconfig: s.Kubeconfig(t, watcher, s.Address), Namespace: ns}, false).log.await(t, "the inventory is incomplete")
	f.until("no open inventory", has(nil))
}

func TestAUserWithoutRightsIsToldSo(t *testing.T) {
	s := server(t)
	r := startWatch(t, live.Config{Kubeconfig: s.Kubeconfig(t, nobody, s.Address)}, func(ctx context.Context, w *live.Watch) error {
		return w.Record(ctx, io.Discard)
	})
	if err := r.wait(); err == nil || !strings.Contains(err.Error(), "rbac.yaml") {
		t.Fatalf("the watch ended with %v", err)
	}
}

func TestAnUnusableKubeconfigIsNamed(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	must(t, os.WriteFile(empty, nil, 0o600))
	for _, path := range []string{empty, empty + ".absent"} {
		if _, err := live.Open(live.Config{Kubeconfig: path}); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s gave %v", path, err)
		}
	}
}
