package kube_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube"
)

func TestDumpFindsWhatIsAbsent(t *testing.T) {
	deployment := func(version, replicas string) kube.Object {
		return object(t, beta2, "MachineDeployment", `'metadata':{'name':'d','resourceVersion':'`+version+`'},'spec':{'template':{'spec':{'version':'v1'}}},'status':{'replicas':`+replicas+`}`)
	}
	set := func(replicas string) kube.Object {
		return object(t, beta2, "MachineSet", `'metadata':{'name':'s','resourceVersion':'5',`+ownedBy("MachineDeployment", "d")+`},'spec':{'replicas':4},'status':{'replicas':`+replicas+`}`)
	}
	machine := func() kube.Object {
		return object(t, beta2, "Machine", `'metadata':{'name':'m','labels':{'cluster.x-k8s.io/deployment-name':'d'},`+ownedBy("MachineSet", "s")+`},'status':{'nodeRef':{'name':'n'}}`)
	}
	const d, whole, member = `'name':'d'`, `'name':'s','intended':4,'missing':null`, `'name':'m','set':'s','deployment':'d'`
	tests := []struct {
		name    string
		objects []kube.Object
		want    []string
		warning string
	}{
		{"complete, in any order", []kube.Object{machine(), set("1"), deployment("9", "1")}, []string{d, whole, member}, ""},
		{"the set's count lags", []kube.Object{deployment("9", "0"), set("0"), machine()}, []string{d, whole, member}, ""},
		{"the deployment's count lags", []kube.Object{deployment("3", "2"), set("1"), machine()}, []string{d, whole, member}, ""},
		{"machines", []kube.Object{deployment("9", "3"), set("3"), machine()}, []string{d, `'name':'s','missing':2`, member}, "holds 1 of its machines"},
		{"all sets", []kube.Object{deployment("9", "3")}, []string{d, `'deployment':'d','missing':3`}, "account for 0"},
		{"one set", []kube.Object{deployment("9", "3"), set("1"), machine()}, []string{d, whole, `'deployment':'d','missing':2`, member}, "account for 1"},
		{"a machine's set", []kube.Object{deployment("9", "1"), machine()}, []string{d, `'name':'s','missing':1`, member}, "MachineSet s, which the input lacks"},
		{"the deployment", []kube.Object{machine()}, []string{member}, "MachineDeployment d, which the input lacks"},
		{"a set without a deployment", []kube.Object{object(t, beta2, "MachineSet", `'metadata':{'name':'s'}`), machine()}, []string{`'set':null,'deployment':null`}, ""},
		{"a node", []kube.Object{deployment("9", "1"), set("1"), machine(), object(t, "v1", "Node", `'metadata':{'name':'other'}`)},
			[]string{d, whole, member, `'name':'other'`, `'name':'n','gone':true`}, "all count as vanished"},
		{"two copies", []kube.Object{deployment("9", "0"), deployment("3", "0")}, []string{`'version':9`}, ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, warnings := dump(t, tt.objects...)
			expectAll(t, got, tt.want...)
			if !strings.Contains(warnings, tt.warning) || tt.warning == "" && warnings != "" {
				t.Errorf("warnings are %q, want %q", warnings, tt.warning)
			}
		})
	}
}

func TestDumpLimits(t *testing.T) {
	class := object(t, beta2, "ClusterClass", `'metadata':{'name':'k'},'spec':{'workers':{'machineDeployments':[`+strings.Repeat("{},", 10_000)+`{}]}}`)
	if err := kube.NewDump(nil).Add(class); err == nil || !strings.Contains(err.Error(), "over 10000 workers") {
		t.Errorf("got %v", err)
	}
	d := kube.NewDump(nil)
	for n := 1; n <= 257; n++ {
		if err := d.Add(pool(t, strconv.Itoa(n), "role")); (err != nil) != (n == 257) {
			t.Fatalf("pool %d gives %v", n, err)
		}
	}
}

func TestTopologyTakesDefaultsFromItsClass(t *testing.T) {
	cluster := func() kube.Object {
		return object(t, beta2, "Cluster", `'metadata':{'name':'c'},'spec':{'topology':{'classRef':{'name':'k'},'version':'v2','workers':{'machineDeployments':[
			{'name':'a','class':'small','replicas':2},
			{'name':'b','class':'small','rollout':{'strategy':{'type':'OnDelete'}},'healthCheck':{'enabled':false}}]}}}`)
	}
	class := object(t, beta1, "ClusterClass", `'metadata':{'name':'k'},'spec':{'workers':{'machineDeployments':[
		{'class':'small','strategy':{'rollingUpdate':{'maxSurge':4}},'machineHealthCheck':{'maxUnhealthy':1}}]}}`)
	got, _ := dump(t, cluster(), class)
	expectAll(t, got, `'name':'c'`,
		`'name':'c-a','replicas':2,'strategy':{'maxSurge':4},'template':{'version':'v2','class':'small'}`,
		`'name':'c-a','deployment':'c-a','maxUnhealthy':1`,
		`'name':'c-b','strategy':{'type':'OnDelete','after':['c-a'],'gatedFields':['version']}`)

	got, _ = dump(t, cluster(), object(t, beta2, "MachineDeployment", `'metadata':{'name':'c-a-x7'},'spec':{'clusterName':'c','template':{'spec':{'version':'v2'}}}`))
	expectAll(t, got, `'name':'c'`, `'name':'c-a-x7'`)
}
