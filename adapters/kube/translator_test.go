package kube_test

import (
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

// watch returns a function that applies one change and checks its events.
func watch(t *testing.T) func(kube.Change, kube.Object, ...string) {
	translator := kube.NewTranslator(nil)
	return func(change kube.Change, o kube.Object, want ...string) {
		t.Helper()
		got, err := translator.Apply(change, o)
		if err != nil {
			t.Fatal(err)
		}
		expectAll(t, got, want...)
		for _, e := range got {
			*e.Header() = events.Meta{Kind: "changed by the caller"}
		}
	}
}

func TestWatchFollowsNodesBetweenPools(t *testing.T) {
	node := func(version string) kube.Object {
		return object(t, "v1", "Node", `'metadata':{'name':'n','resourceVersion':'`+version+`','labels':{'worker':'','gpu':''}},
			'status':{'conditions':[{'type':'Ready','status':'True','lastHeartbeatTime':`+at("10:0"+version)+`}]}`)
	}
	step := watch(t)
	step(kube.Added, node("1"), `'pool':null,'version':1`)
	step(kube.Modified, node("2"))
	step(kube.Added, pool(t, "worker", "worker"), `'name':'worker','shadow':true`, `'pool':'worker','version':null`)
	step(kube.Added, pool(t, "gpu", "gpu"), `'name':'gpu'`, `'pool':'gpu'`)
	step(kube.Modified, pool(t, "gpu", "tpu"), `'pool':'worker'`)
	step(kube.Deleted, pool(t, "worker", "worker"), `'name':'worker','gone':true`, `'pool':null`)
	step(kube.Deleted, node("3"), `'gone':true,'version':3`)
}

func TestWatchLinksMachinesToLateSets(t *testing.T) {
	step := watch(t)
	step(kube.Added, object(t, beta2, "Machine", `'metadata':{'name':'m',`+ownedBy("MachineSet", "s")+`}`), `'deployment':null`)
	step(kube.Added, object(t, beta2, "MachineSet", `'metadata':{'name':'s',`+ownedBy("MachineDeployment", "d")+`},'status':{'replicas':9}`),
		`'name':'s','missing':null`, `'name':'m','deployment':'d','set':'s'`)
}

func TestWatchRemembersThatAMachineWasReady(t *testing.T) {
	machine := func(uid, ready string) kube.Object {
		return object(t, beta2, "Machine", `'metadata':{'name':'m','uid':'`+uid+`'},'status':{`+conds("Ready "+ready+" 10:00", "Available False 10:00")+`}`)
	}
	step := watch(t)
	step(kube.Added, machine("a", "False"), `'creating':true`)
	step(kube.Modified, machine("a", "True"), `'ready':true`)
	step(kube.Modified, machine("a", "False"), `'ready':null,'creating':null`)
	step(kube.Modified, machine("b", "False"), `'uid':'b','creating':true`)
}
