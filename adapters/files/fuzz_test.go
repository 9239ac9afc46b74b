package files_test

import (
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/events"
)

// checkLoad holds Load to its promise: valid events, or an error that names the file.
func checkLoad(t *testing.T, text string) {
	in, err := load(text, "NAME", "a", "COUNT", "2", "VERSION", "v1")
	if err != nil {
		if !strings.HasPrefix(err.Error(), "standard input") {
			t.Fatalf("the error names no file: %v", err)
		}
		return
	}
	for _, e := range in.Events {
		if err := events.Validate(e); err != nil {
			t.Fatalf("%s: %v", show(e), err)
		}
	}
}

func FuzzSpecs(f *testing.F) {
	f.Add(spec + "  stages: [{machines: 1, soak: 5m}]\n")
	f.Add("[" + specJSON + `, {"kind": "Hold", "machine": "m", "by": "me", "until": "2026-03-01T10:00:00Z"}]`)
	f.Add("- &a {kind: Pool, name: ${NAME:0:1}}\n- {<<: *a, name: b}\n---\nkind: HealthCheck\nname: h\nnodeConditions: [{type: Ready, status: False, timeout: 1m}]\n")
	f.Fuzz(checkLoad)
}

func FuzzKubernetes(f *testing.F) {
	f.Add(manifest)
	f.Add(`{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Machine","metadata":{"name":"m","resourceVersion":"7",` +
		`"labels":{"cluster.x-k8s.io/deployment-name":"web"},"ownerReferences":[{"kind":"MachineSet","name":"web-1","controller":true}]},` +
		`"status":{"conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2026-03-01T10:02:00Z"}],"nodeRef":{"name":"m"}}}]}`)
	f.Add("kind: List\nitems:\n- " + node + "\n- {apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfigPool, metadata: {name: p}, spec: {maxUnavailable: 5%, nodeSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}}}\n")
	f.Add("{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: c}, spec: {topology: {version: v1, workers: {machineDeployments: [{name: a, machineHealthCheck: {unhealthyRange: '[1-2]'}}]}}}}")
	f.Fuzz(checkLoad)
}

func FuzzRecording(f *testing.F) {
	f.Add(watchLine("Node", "n", 1, 5, true) + watchLine("Machine", "m", 2, 3, false))
	f.Fuzz(func(t *testing.T, text string) {
		var last events.Time
		for m, err := range files.ReadRecording([]string{"-"}, files.RecordingOptions{Stdin: strings.NewReader(text)}) {
			if err == nil && (m.At < last || m.Line < 1 || len(m.Events) == 0) {
				t.Fatalf("after %v came %+v", last, m)
			}
			last = m.At
		}
	})
}
