package files_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/events"
)

// shared returns the files that match a pattern in the folder of real samples beside the repository.
func shared(t *testing.T, pattern string) []string {
	t.Helper()
	root := filepath.Join("..", "..", "..", "shared")
	if _, err := os.Stat(root); err != nil {
		t.Skip("there is no ../shared beside the repository")
	}
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

func loadShared(t *testing.T, pattern string) *files.Input {
	t.Helper()
	in, err := files.Load(shared(t, pattern), files.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestSamplesLoadOrSayWhatToDo(t *testing.T) {
	lookup := env("CLUSTER_NAME", "c", "NAMESPACE", "ns", "KUBERNETES_VERSION", "v1.34.0", "WORKER_MACHINE_COUNT", "3")
	for pattern, want := range map[string]string{
		"cluster-api/01*":         "CONTROL_PLANE_MACHINE_COUNT, so this KubeadmControlPlane was skipped skipped 8",
		"cluster-api/02*":         "Cluster:ns/c Deployment:ns/c-md-0 [",
		"cluster-api/03*":         "Deployment:ns/c-wmd HealthCheck:ns/c-mhc",
		"cluster-api/04*":         "CTLPLANE_KUBEADM_EXTRA_CONFIG, so this KubeadmControlPlane was skipped skipped 6",
		"cluster-api/05*":         "add those files too",
		"cluster-api/06*":         "Deployment:default/c-md-0 Deployment:default/c-mp-0 [",
		"cluster-api/07*":         "a ClusterClass needs the Cluster that uses it",
		"cluster-api/08*":         "render it first",
		"cluster-api/09*":         "nothing is planned for it; use: kubectl get",
		"cluster-api/10*":         "which the input lacks; for a plan, use: kubectl get",
		"openshift/insights-*":    "add: oc get machineconfigpools",
		"openshift/must-gather-*": "add: oc get nodes",
	} {
		in, err := files.Load(shared(t, "samples/"+pattern), files.Options{LookupEnv: lookup})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %v", subjects(in.Events), in.Warnings)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", pattern, got, want)
		}
	}
}

func TestRealDumpsAreWhole(t *testing.T) {
	for _, path := range shared(t, "samples/recordings/*/*.yaml") {
		in, err := files.Load([]string{path}, files.Options{})
		if err != nil || in.Warnings != nil {
			t.Fatalf("%s: %v %+v", path, err, in)
		}
		for _, e := range in.Events {
			m, ok := e.(*events.Machine)
			if ok && !strings.Contains(path, "health") && !m.Deleting && !m.Ready && !m.Creating {
				t.Errorf("%s: %s has never been ready, yet is not being created", path, m.Name)
			}
		}
	}
}

func TestFormsOfOneDumpAgree(t *testing.T) {
	want := loadShared(t, "samples/recordings/a-*/final.yaml").Events
	for _, form := range []string{"json", "v1beta1.json", "v1beta1.yaml"} {
		if got := loadShared(t, "samples/recordings/a-*/final."+form).Events; !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", form, show(got...), show(want...))
		}
	}
}

// poolCounts are the counters that OpenShift keeps for a pool.
type poolCounts struct{ Machines, Updated, Ready, Unavailable, Degraded int }

func countPools(all []events.Event) map[string]poolCounts {
	targets, counts := map[string]string{}, map[string]poolCounts{}
	one := map[bool]int{true: 1}
	for _, e := range all {
		if p, ok := e.(*events.Pool); ok {
			targets[p.Name], counts[p.Name] = p.Target, poolCounts{}
		}
		n, ok := e.(*events.Node)
		if !ok || n.Pool == "" || n.Running == "" {
			continue
		}
		ready := !n.Cordoned && !n.Unfit
		for _, c := range n.Conditions {
			ready = ready && (c.Type != "Ready" || c.Status == events.True)
		}
		done := n.Running == n.Desired && n.State == events.NodeDone
		degraded := n.State == events.NodeDegraded || n.State == events.NodeUnreconcilable
		updated, failing := done && n.Desired == targets[n.Pool], degraded && n.Running != n.Desired
		c := counts[n.Pool]
		counts[n.Pool] = poolCounts{c.Machines + 1, c.Updated + one[updated], c.Ready + one[updated && ready], c.Unavailable + one[!ready || !done && !failing], c.Degraded + one[degraded]}
	}
	return counts
}

func TestStuckDrainHasItsRecordedCounters(t *testing.T) {
	want := map[string]poolCounts{"master": {3, 3, 3, 0, 0}, "worker": {59, 23, 22, 13, 7}}
	if got := countPools(loadShared(t, "samples/openshift/stuck-drain-*").Events); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

type conformanceCase struct {
	ID      string
	Objects json.RawMessage
	Want    struct {
		Machines map[string]string
		Pools    map[string]poolCounts
	}
}

func TestConformanceCasesTranslate(t *testing.T) {
	for _, path := range shared(t, "conformance/cases/*.gz") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		r, err := gzip.NewReader(strings.NewReader(string(text)))
		if err != nil {
			t.Fatal(err)
		}
		for d := json.NewDecoder(r); d.More(); {
			var c conformanceCase
			if err := d.Decode(&c); err != nil {
				t.Fatal(err)
			}
			c.check(t, mustLoad(t, string(c.Objects)).Events)
		}
	}
}

func (c conformanceCase) check(t *testing.T, all []events.Event) {
	counts := countPools(all)
	for name, want := range c.Want.Pools {
		if counts[name] != want {
			t.Errorf("%s: pool %s has %+v, want %+v", c.ID, name, counts[name], want)
		}
	}
	for _, event := range all {
		switch e := event.(type) {
		case *events.Set:
			if e.Missing > 0 {
				t.Errorf("%s: %s is taken for incomplete", c.ID, e.Name)
			}
		case *events.Machine:
			_, name := events.SplitName(e.Name)
			want, judged := c.Want.Machines[name]
			if judged && (e.Deleting != (want == "leaving") || *e.Available != strings.HasSuffix(want, "serving") || e.Set == "") {
				t.Errorf("%s: got %s, want %s", c.ID, show(e), want)
			}
		}
	}
}

func TestRecordingsAgreeWithTheirFacts(t *testing.T) {
	for _, path := range shared(t, "samples/recordings/*/*.jsonl.gz") {
		var facts struct {
			Deployments map[string]recordingFacts
		}
		text, err := os.ReadFile(filepath.Join(filepath.Dir(path), "facts.json"))
		if err != nil || json.Unmarshal(text, &facts) != nil || len(facts.Deployments) != 1 {
			t.Fatalf("%s has no facts: %v", path, err)
		}
		for _, want := range facts.Deployments {
			if got := countMachines(t, path); got != want {
				t.Errorf("%s: got %+v, want %+v", path, got, want)
			}
		}
	}
}

type recordingFacts struct{ PeakMachinesIncludingDeleting, MachinesCreated, MachinesDeleted int }

func countMachines(t *testing.T, path string) (f recordingFacts) {
	seen := map[string]bool{}
	for moment, err := range files.ReadRecording([]string{path}, files.RecordingOptions{Warn: func(w string) { t.Error(w) }}) {
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range moment.Events {
			if m, ok := e.(*events.Machine); ok && m.Deployment != "" {
				if seen[m.Name] = true; m.Gone {
					f.MachinesDeleted++
				}
			}
		}
		f.MachinesCreated = len(seen)
		f.PeakMachinesIncludingDeleting = max(f.PeakMachinesIncludingDeleting, f.MachinesCreated-f.MachinesDeleted)
	}
	return f
}
