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
		"":                       `must be "true", "false" or a strategy`,
		"False":                  `it is "False"`,
		"gate: [slo]":            "gate",
		"gates: [a]\ngates: [b]": `"gates" already set`,
		"gates: [slo":            "line 1",
		"maxSurge: 2":            "own spec",
		"after: [d]":             "itself",
		"inPlace: [version]":     "strategy.inPlace",
		"failureStop: {maxFailures: 1, rollback: true}": "strategy.failureStop.rollback",
	} {
		if d := drivenSpec(t, annotation); d.Shadow || !d.Frozen || !strings.Contains(d.FrozenFor, cause) {
			t.Errorf("%q: frozen is %v for %q, want %q", annotation, d.Frozen, d.FrozenFor, cause)
		}
	}
}
