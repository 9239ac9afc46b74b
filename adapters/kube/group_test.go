package kube_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

const (
	controlPlanes = "controlplane.cluster.x-k8s.io/v1beta1"
	openShift     = "machine.openshift.io/v1beta1"
)

func controlPlane(t *testing.T, infrastructure, more string) kube.Object {
	return object(t, controlPlanes, "KubeadmControlPlane", `'metadata':{'name':'cp','ownerReferences':[{'kind':'Cluster','name':'c'}]},
		'spec':{'replicas':3,'version':'v2','machineTemplate':{'infrastructureRef':{'kind':'T','name':'`+infrastructure+`'}}`+more)
}

func member(t *testing.T, ownerKind, created, version string, conditions ...string) kube.Object {
	return object(t, beta1, "Machine", `'metadata':{'name':'m`+created+`','creationTimestamp':`+at(created)+`,`+ownedBy(ownerKind, "cp")+`},
		'spec':{'version':'`+version+`'},'status':{`+conds(conditions...)+`}`)
}

// templates returns the template that each machine is found to be on, in order.
func templates(all []events.Event) string {
	sets, found := map[string]string{}, []string{}
	for _, event := range all {
		switch e := event.(type) {
		case *events.Set:
			sets[e.Name] = strings.Join(strings.Fields(e.Template["version"]+" "+e.Template["infrastructureRef"]+" "+e.Template["upToDate"]), " ")
		case *events.Machine:
			found = append(found, sets[e.Set])
		}
	}
	return strings.Join(found, ", ")
}

func TestSetsAreInferredFromMachines(t *testing.T) {
	const kcp = "KubeadmControlPlane"
	machinePool := object(t, beta2, "MachinePool", `'metadata':{'name':'cp'},'spec':{'template':{'spec':{'version':'v1.3'}}}`)
	for want, objects := range map[string][]kube.Object{
		"v1 T/a, v2 T/a false, v2 T/a": {controlPlane(t, "a", "}"), member(t, kcp, "10:00", "v1"), member(t, kcp, "10:01", "v2", "UpToDate False 11:00"), member(t, kcp, "10:02", "v2", "UpToDate True 11:00")},
		"v2 T/a false, v2 T/a":         {controlPlane(t, "a", "},'status':{'replicas':2,'updatedReplicas':1}"), member(t, kcp, "10:00", "v2"), member(t, kcp, "10:01", "v2")},
		"v1.3, v1.3, v1.30.1":          {machinePool, member(t, "MachinePool", "10:00", "v1.3.2-eks-1"), member(t, "MachinePool", "10:01", ""), member(t, "MachinePool", "10:02", "v1.30.1")},
		"":                             {member(t, kcp, "10:00", "v2")},
	} {
		if all, _ := dump(t, objects...); templates(all) != want {
			t.Errorf("got %q, want %q", templates(all), want)
		}
	}
}

func TestAWatchedMachineKeepsTheTemplateItWasMadeFrom(t *testing.T) {
	const kcp = "KubeadmControlPlane"
	translator := kube.NewTranslator(nil)
	step := func(change kube.Change, o kube.Object, want string) []events.Event {
		t.Helper()
		out, err := translator.Apply(change, o)
		if got := templates(translator.Known()); err != nil || got != want {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
		return out
	}
	step(kube.Added, member(t, kcp, "10:00", "v2", "UpToDate True 10:00"), "")
	expectAll(t, step(kube.Added, controlPlane(t, "a", "}"), "v2 T/a"), `'name':'cp','shadow':true,'cluster':'c'`, `'quorum':true,'deployment':'cp'`, `'deployment':'cp'`, `'deployment':'cp'`)
	step(kube.Modified, controlPlane(t, "b", "}"), "v2 T/a")
	step(kube.Modified, member(t, kcp, "10:00", "v2", "UpToDate False 11:00"), "v2 T/a")
	step(kube.Added, member(t, kcp, "11:01", "v2"), "v2 T/a, v2 T/b")
	expectAll(t, step(kube.Deleted, member(t, kcp, "10:00", "v2"), "v2 T/b"), `'name':'m10:00','gone':true`, `'created':`+at("10:00")+`,'gone':true`)
}

func TestGroupsAndTheirLimits(t *testing.T) {
	m := func(created string) kube.Object { return member(t, "KubeadmControlPlane", created, "v2") }
	got, warnings := dump(t, controlPlane(t, "a", ",'rolloutStrategy':{'rollingUpdate':{'maxSurge':0}},'kubeadmConfigSpec':{'clusterConfiguration':{'etcd':{'external':{}}}}},'status':{'replicas':3}"), m("10:00"))
	expectAll(t, got, `'strategy':{'maxSurge':0,'deleteOrder':'Oldest'},'maxRepairs':1`, `'quorum':null,'maxDown':1`, `'missing':null`, `'missing':2`, `'deployment':'cp'`)
	if !strings.Contains(warnings, "holds 1 of its machines") {
		t.Errorf("warnings are %q", warnings)
	}
	got, _ = dump(t, controlPlane(t, "a", ",'rolloutAfter':"+at("11:00")+"}"), m("10:00"), m("12:00"))
	if len(got) != 6 || got[4].(*events.Machine).Set == got[5].(*events.Machine).Set {
		t.Error("machines from before and after a rolloutAfter share a set")
	}
}

func TestOpenShiftMachinesAndFailures(t *testing.T) {
	for _, tt := range []struct{ apiVersion, kind, object, want string }{
		{openShift, "Machine", `'metadata':{'name':'m','labels':{'machine.openshift.io/zone':'z'}},'status':{'phase':'Running','nodeRef':{'name':'n'}}`, `'ready':true,'node':'n','zone':'z','marks':{}`},
		{openShift, "Machine", `'metadata':{'name':'m','annotations':{'machine.openshift.io/delete-machine':'true'}},'status':{'phase':'Provisioned'}`, `'creating':true,'marks':{'delete':true}`},
		{openShift, "Machine", `'metadata':{'name':'m'},'status':{'phase':'Failed','errorMessage':'no quota'}`, `'creating':null,'marks':{'repair':true},'message':'it has failed: no quota'`},
		{openShift, "MachineSet", `'metadata':{'name':'s'},'spec':{'replicas':0,'deletePolicy':'Newest','minReadySeconds':5}`, `'replicas':0,'minReady':'5s','shadow':true`},
		{openShift, "MachineHealthCheck", `'metadata':{'name':'h','annotations':{'machine.openshift.io/remediation-strategy':'external-baremetal'}},'spec':{'maxUnhealthy':'40%'}`, `'repair':'Command','maxUnhealthy':'40%','shadow':true`},
		{beta1, "Machine", `'metadata':{'name':'m'},'status':{'failureMessage':'lost','phase':'Running','nodeRef':{'name':'n'}}`, `'ready':null,'available':false,'marks':{'repair':true}`},
		{beta2, "Machine", `'metadata':{'name':'m'},'status':{'deprecated':{'v1beta1':{'failureReason':'Old'}}}`, `'marks':{}`},
		{beta1, "Machine", `'metadata':{'name':'m'},'status':{'nodeRef':{'name':'n'},` + conds("Ready True 10:00", "EtcdMemberHealthy False 11:00") + `}`, `'ready':null`},
	} {
		got, _ := dump(t, object(t, tt.apiVersion, tt.kind, tt.object))
		expectAll(t, got, tt.want)
	}
}

func TestTheArbitersBudget(t *testing.T) {
	objects := func(masters string) []kube.Object {
		return []kube.Object{
			pool(t, "arbiter", "arbiter"),
			object(t, pools, "MachineConfigPool", `'metadata':{'name':'master'},'spec':{'nodeSelector':{'matchLabels':{'master':''}}},'status':{'machineCount':`+masters+`}`),
			object(t, "v1", "Node", `'metadata':{'name':'a','labels':{'arbiter':''}}`), object(t, "v1", "Node", `'metadata':{'name':'m','labels':{'master':''}}`),
			object(t, "v1", "Node", `'metadata':{'name':'other'}`), object(t, openShift, "Machine", `'metadata':{'name':'host'},'status':{'nodeRef':{'name':'m'}}`),
		}
	}
	got, _ := dump(t, objects("1")...)
	expect(t, got[2], `'machines':['a','host'],'maxDown':1`)
	got, _ = dump(t, objects("2")...)
	expect(t, got[2], `'maxDown':0`)
}

func TestTheOrderOfATopologysUpgrade(t *testing.T) {
	marked := func(annotation string) string {
		return `,'metadata':{'annotations':{'topology.cluster.x-k8s.io/` + annotation + `':''}}`
	}
	all, _ := dump(t,
		object(t, beta2, "ClusterClass", `'metadata':{'name':'k'},'spec':{'workers':{'machineDeployments':[{'minReadySeconds':60}]}}`),
		object(t, beta2, "Cluster", `'metadata':{'name':'c','annotations':{'topology.cluster.x-k8s.io/upgrade-concurrency':'2'}},
			'spec':{'topology':{'classRef':{'name':'k'},'version':'v2','controlPlane':{'replicas':3},'workers':{'machinePools':[{'name':'a'}],'machineDeployments':[
			{'name':'a','minReadySeconds':0},{'name':'b'`+marked("defer-upgrade")+`},{'name':'c'},{'name':'d'},{'name':'e'`+marked("hold-upgrade-sequence")+`},{'name':'f'}]}}}`))
	var got []string
	for _, event := range all {
		if d, ok := event.(*events.Deployment); ok {
			got = append(got, fmt.Sprint(d.Name, d.Strategy.After, d.Strategy.Gates, d.MinReady/events.Second == 60))
		}
	}
	want := `c-control-plane[] [] false
c-a[c-control-plane] [] false
c-b[] [c-b:upgrade] true
c-c[c-control-plane] [] true
c-d[c-a] [] true
c-e[] [c-e:upgrade] true
c-f[] [c-f:upgrade] true
c-a:machine-pool[c-control-plane] [] false`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
}
