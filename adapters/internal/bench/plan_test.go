package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
)

// machineList returns a dump of one deployment, with machines as full as real ones.
func machineList(machines int, indent string) []byte {
	const (
		head     = `{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":%q,"metadata":{"creationTimestamp":"2026-03-01T10:00:00Z","generation":2,"name":%q,"namespace":"prod","resourceVersion":"4711","uid":"0b6f1c1e-6f5d-4c59-9d0e-3a1f5e7c2b90"`
		owner    = `,"ownerReferences":[{"apiVersion":"cluster.x-k8s.io/v1beta2","blockOwnerDeletion":true,"controller":true,"kind":%q,"name":%q}]`
		labels   = `,"labels":{"cluster.x-k8s.io/cluster-name":"main","cluster.x-k8s.io/deployment-name":"web","cluster.x-k8s.io/set-name":"web-1","machine-template-hash":"1234567"}`
		hardware = `{"bootstrap":{"dataSecretName":"join"},"clusterName":"main","infrastructureRef":{"apiGroup":"infrastructure.cluster.x-k8s.io","kind":"Metal","name":"big"},"version":"v1.34.0"}`
		sized    = `},"spec":{"replicas":%d,"template":{"spec":` + hardware + `}}}`
	)
	var conditions []string
	for name := range strings.FieldsSeq("Available Ready UpToDate BootstrapConfigReady InfrastructureReady NodeHealthy NodeReady") {
		conditions = append(conditions, fmt.Sprintf(`{"lastTransitionTime":"2026-03-01T10:02:00Z","message":"","observedGeneration":2,"reason":%q,"status":"True","type":%[1]q}`, name))
	}
	items := []string{
		fmt.Sprintf(head+sized, "MachineDeployment", "web", machines),
		fmt.Sprintf(head+owner+sized, "MachineSet", "web-1", "MachineDeployment", "web", machines),
	}
	for i := range machines {
		name := fmt.Sprintf("web-1-%05d", i)
		items = append(items, fmt.Sprintf(head+labels+owner+`},"spec":`+hardware+`,"status":{"conditions":[%s],"nodeRef":{"name":%q},"phase":"Running"}}`,
			"Machine", name, "MachineSet", "web-1", strings.Join(conditions, ","), name))
	}
	list := []byte(`{"apiVersion":"v1","items":[` + strings.Join(items, ",") + `],"kind":"List"}`)
	var indented bytes.Buffer
	if indent == "" || json.Indent(&indented, list, "", indent) != nil {
		return list
	}
	return indented.Bytes()
}

// BenchmarkPlan reports the time to load a dump, plan and print JSON, as a multiple of reading the same file into an any.
func BenchmarkPlan(b *testing.B) {
	for _, form := range []struct{ name, indent string }{{"kubectl", "    "}, {"compact", ""}} {
		b.Run(form.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "dump.json")
			if err := os.WriteFile(path, machineList(10_000, form.indent), 0o600); err != nil {
				b.Fatal(err)
			}
			plan := func() {
				in, err := files.Load([]string{path}, files.Options{TakeOver: true})
				must(b, err)
				plan, err := analysis.PlanFor(in.Events, events.TimeOf(time.Now()))
				if err != nil || plan.Deployments[0].Serving != 10_000 || json.NewEncoder(io.Discard).Encode(plan) != nil {
					b.Fatal("the dump was not planned in full: ", err)
				}
			}
			decode := func() {
				text, err := os.ReadFile(path)
				must(b, errors.Join(err, json.Unmarshal(text, new(any))))
			}
			for b.Loop() {
				const rounds = 10
				var planned, baseline time.Duration
				for range rounds {
					planned += timed(plan)
					baseline += timed(decode)
				}
				b.ReportMetric(planned.Seconds()*1000/rounds, "ms")
				b.ReportMetric(ratio(planned, baseline), "x-baseline")
			}
		})
	}
}
