package kube_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

func drivenSpec(t *testing.T, annotation string) *events.Deployment {
	t.Helper()
	o := kube.New(beta2, "MachineDeployment")
	quoted, _ := json.Marshal(annotation)
	text := `{"metadata": {"name": "d", "namespace": "prod", "annotations": {"foldout.dev/drive": ` + string(quoted) + `}},
		"spec": {"template": {"spec": {"version": "v1"}}, "rollout": {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 3}}}}}`
	if err := json.Unmarshal([]byte(text), o); err != nil {
		t.Fatal(err)
	}
	translator := kube.NewTranslator(nil)
	translator.Drive(kube.Driving{Executor: "capi"})
	got, err := translator.Apply(kube.Added, o)
	if err != nil || len(got) != 1 || events.Validate(got[0]) != nil {
		t.Fatalf("got %v, %v", got, err)
	}
	return got[0].(*events.Deployment)
}

func TestAnnotationAddsToTheDeploymentsOwnStrategy(t *testing.T) {
	for _, annotation := range []string{
		"gates: [slo]\nafter: [cp, other/db]\n", "gates:\r\n- slo # a comment\r\nafter: [cp, other/db]\r\n", `{"gates": ["slo"], "after": ["cp", "other/db"]}`,
	} {
		d := drivenSpec(t, annotation)
		s := d.Strategy
		if d.Shadow || d.Frozen || d.CreatedBy == "" || s.MaxSurge != "3" || !slices.Equal(s.Gates, []string{"slo"}) || !slices.Equal(s.After, []string{"prod/cp", "other/db"}) {
			t.Errorf("%q gives %+v", annotation, d)
		}
	}
	if d := drivenSpec(t, "false"); !d.Shadow || d.CreatedBy != "" {
		t.Errorf(`"false" gives %+v`, d)
	}
}

// The policy refuses Cluster API for every value but "false", so foldout must be in charge for just those.
func TestWrongAnnotationFreezesAndNamesTheMistake(t *testing.T) {
	for annotation, cause := range map[string]string{
		"":                            `must be "true", "false" or a strategy`,
		"False":                       `it is "False"`,
		"gate: [slo]":                 "gate",
		"gates: [a]\ngates: [b]":      `"gates" already set`,
		"gates: [slo":                 "line 1",
		"gates: [a]\n---\ngates: [b]": "more than one",
		"maxSurge: 2":                 "own spec",
		"after: [d]":                  "itself",
		"inPlace: [version]":          "strategy.inPlace",
		"failureStop: {maxFailures: 1, rollback: true}": "strategy.failureStop.rollback",
	} {
		if d := drivenSpec(t, annotation); d.Shadow || !d.Frozen || !strings.Contains(d.FrozenFor, cause) {
			t.Errorf("%q: frozen is %v for %q, want %q", annotation, d.Frozen, d.FrozenFor, cause)
		}
	}
}

// drive returns a function that applies one change to a driving translator and checks its events.
func drive(t *testing.T) func(kube.Change, kube.Object, ...string) {
	translator := kube.NewTranslator(nil)
	translator.Drive(kube.Driving{Executor: "capi"})
	return func(change kube.Change, o kube.Object, want ...string) {
		t.Helper()
		got, err := translator.Apply(change, o)
		if err != nil {
			t.Fatal(err)
		}
		expectAll(t, got, want...)
	}
}

func TestMachineIsNotJudgedByAnotherClustersNodeOfTheSameName(t *testing.T) {
	machine := func(cluster, zone string) kube.Object {
		return object(t, beta2, "Machine", `'metadata':{'name':'`+cluster+`1'},
			'spec':{'clusterName':'`+cluster+`','failureDomain':'`+zone+`','providerID':'vm://`+cluster+`'},'status':{'nodeRef':{'name':'n'}}`)
	}
	nodeOfB := func() kube.Object {
		return object(t, "v1", "Node", `'metadata':{'name':'n'},'spec':{'providerID':'vm://b'}`)
	}
	step := drive(t)
	step(kube.Added, machine("a", "x"), `'node':'n'`)
	step(kube.Added, machine("b", "x"), `'node':'n in b'`)
	step(kube.Added, nodeOfB(), `'name':'a1','node':'n in a'`, `'name':'b1','node':'n'`, `'name':'n'`)
	// It must not inherit the loss of that node either.
	step(kube.Deleted, nodeOfB(), `'name':'n','gone':true`)
	step(kube.Modified, machine("a", "y"), `'node':'n in a'`)
	step(kube.Deleted, machine("b", "x"), `'gone':true`)
	step(kube.Modified, machine("a", "z"), `'node':'n'`)
}

func TestPausedSetFreezesItsDrivenDeployment(t *testing.T) {
	set := func(annotations string) kube.Object {
		return object(t, beta2, "MachineSet", `'metadata':{'name':'s','annotations':{`+annotations+`},`+ownedBy("MachineDeployment", "d")+`}`)
	}
	step := drive(t)
	step(kube.Added, object(t, beta2, "MachineDeployment", `'metadata':{'name':'d','annotations':{'foldout.dev/drive':'true'}},'spec':{'template':{'spec':{'version':'v1'}}}`), `'frozen':null`)
	step(kube.Added, set(""), `'name':'s'`)
	step(kube.Modified, set(`'cluster.x-k8s.io/paused':''`), `'name':'d','frozenFor':'its MachineSet s has the annotation cluster.x-k8s.io/paused','frozen':true`)
	step(kube.Modified, set(""), `'name':'d','frozen':null`)
}

func TestKeyInAnotherCaseOptsNothingIn(t *testing.T) {
	drive(t)(kube.Added, object(t, beta2, "MachineDeployment", `'metadata':{'name':'d','annotations':{'foldout.dev/Drive':'true'}},'spec':{'template':{'spec':{'version':'v1'}}}`),
		`'shadow':true,'createdBy':null`)
}
