//go:build unix

package live_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/worker"
	"github.com/foldout-dev/foldout/engine/state"
)

// The example is tested here because this is where the API server is.
func TestTheDrainExample(t *testing.T) {
	const example = "../../../examples/kubectl-drain/"
	s, f := server(t), startFleet(t)
	p := s.player(t, "drain")
	p.put(aNode, "worker-1", 0)
	p.put(aNode, "worker-2", 0)
	// No controller manages this pod, so kubectl refuses to drain worker-1.
	p.put(`{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "drain", "name": "default"}}`)
	p.put(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "drain", "name": "pet"},
		"spec": {"nodeName": "worker-1", "containers": [{"name": "c", "image": "none"}]}}`)
	in, err := files.Load([]string{example + "pool.yaml"}, files.Options{})
	must(t, err)
	f.publish(in.Events...)

	t.Setenv("KUBECONFIG", s.path("admin.yaml"))
	t.Setenv("KUBECACHEDIR", s.path("cache"))
	t.Setenv("PATH", filepath.Dir(s.programs["kubectl"])+":"+os.Getenv("PATH"))
	const cordoned = `test "$(kubectl get node "$FOLDOUT_NODE" -o jsonpath={.spec.unschedulable})" = true`
	var working sync.WaitGroup
	t.Cleanup(working.Wait)
	working.Go(func() {
		if err := worker.Run(t.Context(), f.client, worker.Config{Program: example + "drain.sh", Args: []string{"sh", "-c", cordoned}, Executor: "drain"}); err != nil {
			t.Error(err)
		}
	})

	f.until("worker-1 passed over and worker-2 updated", func(s *state.State) bool {
		refused := s.Machine("worker-1")
		return refused != nil && refused.Troubles().Failures > 0 && s.Machine("worker-2").Node.Running == "kernel-6.12"
	})
	s.mustKubectl(t, "", "delete", "pod", "-n", "drain", "pet", "--force", "--wait=false")
	if err := s.kubectl("", "wait", "--for=jsonpath={.spec.unschedulable}=true", "--timeout=0", "node/worker-2"); err == nil {
		t.Error("worker-2 was left cordoned")
	}
}
