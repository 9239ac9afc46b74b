package files_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/events"
)

func sizes(in *files.Input) map[string]string {
	all := map[string]string{}
	for _, e := range in.Events {
		if d, ok := e.(*events.Deployment); ok {
			all[d.Name] = fmt.Sprint(*d.Replicas, map[bool]string{true: " shadow"}[d.Shadow])
		}
	}
	return all
}

func TestSamplesGiveTheSizesWrittenInThem(t *testing.T) {
	set := []string{"CLUSTER_NAME", "c", "NAMESPACE", "ns", "KUBERNETES_VERSION", "v1.34.0", "WORKER_MACHINE_COUNT", "7", "CTLPLANE_KUBEADM_EXTRA_CONFIG", ""}
	five := env(append(set, "CONTROL_PLANE_MACHINE_COUNT", "5")...)
	for _, tt := range []struct {
		pattern string
		lookup  func(string) (string, bool)
		want    map[string]string
	}{
		{"01*", five, map[string]string{"c-control-plane": "5 shadow", "c-md-0": "7"}},
		{"02*", five, map[string]string{"ns/c": "5 shadow", "ns/c-md-0": "7"}},
		{"03*", five, map[string]string{"ns/c-kcp": "5 shadow", "ns/c-wmd": "7"}},
		{"03*", env(set...), map[string]string{"ns/c-kcp": "1 shadow", "ns/c-wmd": "7"}},
		{"04*", five, map[string]string{"ns/c:control-plane": "5 shadow", "ns/c": "7"}},
		{"06*", five, map[string]string{"default/c-control-plane": "5 shadow", "default/c-md-0": "7", "default/c-mp-0": "7 shadow"}},
	} {
		in, err := files.Load(shared(t, "samples/cluster-api/"+tt.pattern), files.Options{LookupEnv: tt.lookup, TakeOver: true})
		if err != nil {
			t.Fatal(err)
		}
		if got := sizes(in); !maps.Equal(got, tt.want) {
			t.Errorf("%s gives %v, want %v; %q", tt.pattern, got, tt.want, in.Warnings)
		}
	}
}

func TestAFaultInAnOptionalObjectIsAWarning(t *testing.T) {
	const (
		kcp      = "apiVersion: controlplane.cluster.x-k8s.io/v1beta1\nkind: KubeadmControlPlane\nmetadata: {name: cp}\n"
		poolJSON = `{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachinePool", "metadata": {"name": "mp"}, "spec": %s}`
		cluster  = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\n"
	)
	for text, want := range map[string]string{
		spec + "---\n" + kcp + "spec: {replicas: ${N}, version: v1}":   "set 1 variable in the environment: N, so this KubeadmControlPlane was skipped",
		spec + "---\n" + kcp + "spec: {replicas: many}":                ":11: spec.replicas must be a whole number",
		spec + "---\n" + kcp + "spec: {replicas: [":                    "invalid YAML",
		spec + "---\n" + kcp + "spec:\n  version: {{ .Values.v }}":     "render it first",
		spec + "---\n" + kcp + "spec: {replicas: 3}":                   "give the merged manifest",
		spec + "---\n" + strings.Replace(kcp, "cp}", "web}", 1):        "has its name",
		specJSON + fmt.Sprintf(poolJSON, `{"replicas": "3"}`):          "spec.replicas must be a whole number",
		specJSON + fmt.Sprintf(poolJSON, `{"clusterName": "${NAME}"}`): "NAME, so this MachinePool",

		spec + "---\n" + cluster + "metadata: {name: c}\nspec: {topology: {version: v1, controlPlane: {replicas: ${N}}}}":              "N, so spec.topology.controlPlane of this Cluster",
		spec + "---\n" + cluster + "metadata: {name: c}\nspec: {topology: {version: v1, workers: {machinePools: [{replicas: ${N}}]}}}": "machinePools of this Cluster",
		spec + "---\napiVersion: cluster.x-k8s.io/v1beta1\nkind: Machine\nmetadata: {name: m}\nspec: {version: ${V}}":                  "spec.version of this Machine",
	} {
		in := mustLoad(t, text)
		if got := sizes(in); len(got) != 1 || got["web"] != "3" || !strings.Contains(fmt.Sprint(in.Warnings), want) {
			t.Errorf("%s\ngives %v and %q, want %q", text, got, in.Warnings, want)
		}
	}
	if _, err := load(kcp + "spec: {replicas: ${N}}"); err == nil || !strings.Contains(err.Error(), "environment: N") {
		t.Errorf("an input with nothing else gives %v", err)
	}
}

func TestAMustGatherGivesItsMachineSets(t *testing.T) {
	root := t.TempDir()
	sets := filepath.Join(root, "namespaces", "openshift-machine-api", "machine.openshift.io", "machinesets")
	for _, err := range []error{
		os.MkdirAll(sets, 0o700), os.Mkdir(filepath.Join(root, "cluster-scoped-resources"), 0o700),
		os.WriteFile(filepath.Join(sets, "a.yaml"), []byte("{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, metadata: {name: a}, spec: {replicas: 2}}"), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if in, err := files.Load([]string{root}, files.Options{}); err != nil || sizes(in)["a"] != "2 shadow" {
		t.Errorf("got %+v, %v", in, err)
	}
}
