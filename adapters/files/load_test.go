package files_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/events"
)

const (
	spec     = "kind: Deployment\nname: web\nreplicas: 3\ntemplate: {version: 1.10, disk: {gb: 080}}\nstrategy:\n  maxSurge: 10%\n"
	specJSON = `{"kind": "Deployment", "name": "web", "replicas": 3,` + "\n" + `"template": {"version": 1.10, "disk": {"gb": "080"}}, "strategy": {"maxSurge": "10%"}}`
	manifest = `apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: ${NAME}-md
  labels: {team: ${TEAM}}
spec:
  replicas: ${COUNT}
  template: {spec: {version: "${VERSION:-${FALLBACK}}", failureDomain: ${ZONE:=""}}}
`
	node = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}}`
)

func env(pairs ...string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		for pair := range slices.Chunk(pairs, 2) {
			if pair[0] == name {
				return pair[1], true
			}
		}
		return "", false
	}
}

func load(text string, pairs ...string) (*files.Input, error) {
	return files.Load([]string{"-"}, files.Options{Stdin: strings.NewReader(text), LookupEnv: env(pairs...)})
}

func mustLoad(t *testing.T, text string, pairs ...string) *files.Input {
	t.Helper()
	in, err := load(text, pairs...)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestTimesAsOtherProgramsWriteThem(t *testing.T) {
	for _, text := range []string{"2026-01-31T14:05:00Z", "2026-01-31 14:05:00Z", "2026-01-31T15:05:00+0100", "2026-01-31 15:05:00.000+01:00"} {
		in := mustLoad(t, `{"kind": "Machine", "name": "m", "created": "`+text+`"}`)
		if got := in.Events[0].(*events.Machine).Created.String(); got != "2026-01-31T14:05:00Z" {
			t.Errorf("%s was read as %s", text, got)
		}
	}
	if _, err := load(`{"kind": "Machine", "name": "m", "created": "2026-01-31 14:05:00"}`); err == nil {
		t.Error("a time with no zone was guessed at")
	}
}

func zip(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // a buffer cannot fail
	_ = w.Close()
	return out.String()
}

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func show(all ...events.Event) string {
	text, _ := json.Marshal(all)
	return string(text)
}

func subjects(all []events.Event) string {
	var names []string
	for _, e := range all {
		names = append(names, events.KindOf(e)+":"+e.About())
	}
	return strings.Join(names, " ")
}

func folder(t *testing.T, contents map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range contents {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestEveryFormGivesTheSameSpec(t *testing.T) {
	want := []events.Event{&events.Deployment{
		Meta: events.Meta{Kind: "Deployment"}, Name: "web", Replicas: new(3),
		Template: events.Template{"version": "1.10", "disk.gb": "080"}, Strategy: events.Strategy{MaxSurge: "10%"},
	}}
	for name, text := range map[string]string{
		"YAML":              spec,
		"no final newline":  strings.TrimSpace(spec),
		"markers":           "%YAML 1.2\n--- # first\n" + spec + "...\n---\n# nothing\n---",
		"CRLF":              strings.ReplaceAll("---\n"+spec+"---\n", "\n", "\r\n"),
		"CR":                strings.ReplaceAll("---\n"+spec+"---\n", "\n", "\r"),
		"byte-order marks":  "\ufeff" + spec + "\ufeff---\n" + spec,
		"UTF-16LE":          utf16(spec, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE, no mark": utf16(specJSON, unicode.BigEndian, unicode.IgnoreBOM),
		"gzip":              zip("\ufeff" + specJSON),
		"JSON":              specJSON,
		"JSON array":        "[\n\t" + specJSON + "\n]",
		"JSON lines":        specJSON + "\r\n\r\n" + specJSON + "\n",
		"JSON documents":    specJSON + "\n---\n" + specJSON,
		"flow":              `{kind: Deployment, name: web, replicas: 3, template: {version: 1.10, disk.gb: 080}, strategy: {maxSurge: 10%}}`,
		"merge key":         "- &a " + strings.ReplaceAll(specJSON, "\n", " ") + "\n- {<<: *a, name: web}\n",
		"variable":          strings.Replace(spec, "1.10", "${V:-1.10}", 1),
	} {
		t.Run(name, func(t *testing.T) {
			in := mustLoad(t, text)
			if !reflect.DeepEqual(in.Events, want) || in.Warnings != nil || in.Observed || !slices.Equal(in.Scope, []string{"web"}) {
				t.Errorf("got %s in %+v", show(in.Events...), in)
			}
		})
	}
}

func TestErrorsNameTheLineAndCause(t *testing.T) {
	const capi = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: MachineDeployment\nmetadata:\n"
	tests := []struct{ text, want string }{
		{spec + "  maxSurg: 1\n", `:7: "maxSurg" is not a known field; did you mean "maxSurge"?`},
		{"kind: Thaw\n---\n" + spec + "  stages:\n  - machines: 1\n  - machines: 0\n", ":11: Deployment: strategy.stages[1].machines must be at least 1"},
		{spec + "minReady: 30\n", ":7: minReady: 30 is not a duration"},
		{spec + "paused: maybe\n", `:7: paused must be true or false, not the text "maybe"`},
		{spec + "name: other\n", `:7: the key "name" is given twice; it is also on line 2`},
		{spec + "v: 2\n", ":7: Deployment: v is 2"},
		{spec + "---\n" + spec + "paused: true\n", ":8: Deployment web is given twice, with different content; it is also at standard input:1"},
		{"kind: Deploymnt\n", `:1: kind "Deploymnt" is not a kind of event; did you mean "Deployment"?`},
		{"name: web\n", ":1: this has no kind"},
		{"kind: Thaw\n---\na: b\n\tc: d\n", ":4: invalid YAML: this line is indented with a tab"},
		{"```yaml\nkind: Thaw\n```\n", ":1: invalid YAML: this is a Markdown code fence"},
		{"kind: Gate\nname:\u00a0a\nopen: true\n", ":2: invalid YAML: this line has a no-break space"},
		{"{kind: Thaw}\n{kind: Freeze}\n", "invalid YAML"},
		{"kind: Thaw\n# caf\xe9\n", ":2: this is not UTF-8"},
		{`{"kind": "Thaw"}` + "\n" + `{"kind": "Scale", "deployment": "w", "replicas": "3"}`, `:2: replicas must be a whole number, not the text "3"`},
		{"{\"kind\": \"Gate\",\n\"name\": \"a\",\n\"name\": \"b\"}", `:3: the key "name" is given twice`},
		{"{\"kind\": \"Thaw\"}\n{\"kind\": \"Thaw\",\n}", ":3: invalid JSON"},
		{"{\"items\": [\n" + node + ",\n", ":2: invalid JSON: unexpected end"},
		{"{\"items\": [\n" + node + "\n" + node + "]}", ":3: invalid JSON"},
		{"[" + node + ",\n" + strings.Replace(node, `"n1"`, "\n7", 1) + "]", ":3: metadata.name must be text, not a JSON number"},
		{`{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineSet",` + "\n" + `"spec": {"replicas": 1.5}}`, ":2: spec.replicas must be a whole number, not a JSON number 1.5"},
		{`{"apiVersion": "v1", "kind": "Node", "metadata": {` + "\n" + `"creationTimestamp": "noon"}}`, ":2: metadata.creationTimestamp: "},
		{`{"apiVersion": "v1", "kind": "Node", "metadata": {"labels": {"a\u001b": []}}}`, `:1: "metadata.labels.a\x1b" must be text, not a JSON array`},
		{capi + "  name: w\nspec: {replicas: many}\n", `:5: spec.replicas must be a whole number, not the text "many"`},
		{capi + "  name: {{ .name }}\n", ":4: this is an unrendered template"},
		{capi + "  name: '{{ .name }}'\n", ":4: this is an unrendered template"},
		{capi + "  name: w\n{{- if .x }}\n", ":5: this is an unrendered template"},
		{manifest, ":4: set 3 variables in the environment: COUNT, FALLBACK, NAME"},
		{capi + "  name: w\n${EXTRA}\nspec: {}\n", ":5: set 1 variable in the environment: EXTRA"},
		{capi + "  name: ${}\n", `:4: "${}" is not a variable`},
		{`{"type": "ADDED", "object": ` + node + `}`, "foldout audit"},
		{"", "there is nothing to act on. Give foldout specs"},
		{"apiVersion: apps/v1\nkind: Deployment\n", "nothing to act on: skipped 1 object that foldout does not read (Deployment.apps)"},
		{zip(spec)[:40], "is cut off"},
		{strings.Repeat("a", 257) + "ustar\x0000", "unpack it"},
	}
	for _, tt := range tests {
		if _, err := load(tt.text); err == nil || !strings.HasPrefix(err.Error(), "standard input") || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%q:\n got %v\nwant %s", tt.text, err, tt.want)
		}
	}
}

func TestOnlyVariablesThatMatterAreLookedUp(t *testing.T) {
	text := manifest + "---\napiVersion: v1\nkind: Secret\nstringData:\n  password: ${PASSWORD}\n${BLOCK}\n"
	asked := map[string]bool{}
	in, err := files.Load([]string{"-"}, files.Options{Stdin: strings.NewReader(text), LookupEnv: func(name string) (string, bool) {
		asked[name] = true
		return env("NAME", "a", "COUNT", "4", "VERSION", "1.30")(name)
	}})
	if err != nil {
		t.Fatal(err)
	}
	d := in.Events[0].(*events.Deployment)
	if d.Name != "a-md" || *d.Replicas != 4 || !reflect.DeepEqual(d.Template, events.Template{"version": "v1.30"}) || d.Shadow {
		t.Errorf("got %s", show(d))
	}
	if asked["PASSWORD"] || asked["BLOCK"] || asked["TEAM"] {
		t.Errorf("looked up %v", asked)
	}
}

func TestVariableForms(t *testing.T) {
	for expression, want := range map[string]string{
		"${A}": "v1", "${ A }": "v1", "${A#v}": "1", "${B=x}": "x", "${B:=x}": "x", "${B:-${A}}": "v1",
		"$${A}": "${A}", "$A": "$A", "'${B:-a, b: c}'": "a, b: c", "a${A}b${A}": "av1bv1",
	} {
		in := mustLoad(t, "kind: Deployment\nname: w\ntemplate: {x: "+expression+"}", "A", "v1")
		if got := in.Events[0].(*events.Deployment).Template["x"]; got != want {
			t.Errorf("%s gives %q, want %q", expression, got, want)
		}
	}
	if in := mustLoad(t, spec+"${MORE}\nfrozen: true\n", "MORE", "executor: ssh"); in.Events[0].(*events.Deployment).Executor != "ssh" {
		t.Errorf("a block variable gives %s", show(in.Events...))
	}
}

func TestReportsKeepTheirText(t *testing.T) {
	const text = "echo ${HOME:-a b} {{ x }}"
	in := mustLoad(t, "kind: Freeze\nnote: "+text+"\n---\napiVersion: v1\nkind: Node\nmetadata:\n  name: n\n  resourceVersion: '1'\n  labels:\n    a: "+text+"\n")
	if in.Events[0].(*events.Node).Labels["a"] != text || in.Events[1].(*events.Freeze).Note != text {
		t.Errorf("got %s", show(in.Events...))
	}
}

func TestSecretsAreNeverRepeated(t *testing.T) {
	for _, secret := range []string{
		"apiVersion: v1\nkind: Secret\nmetadata: {name: hunter2}\ndata: hunter2: [\n",
		"items:\n- {apiVersion: v1, kind: Secret, spec: hunter2, metadata: hunter2}\n",
		"items:\n- {apiVersion: v1, kind: Secret, data: {a: *hunter2}}\n",
		`{"items": [{"apiVersion": "v1", "kind": "Secret", "metadata": "hunter2"}]}`,
		`{"items": [{"apiVersion": "v1", "kind": "Secret", "data": hunter2}]}`,
	} {
		_, err := load(secret)
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", secret, err)
		}
	}
}

func TestShadowAndOrder(t *testing.T) {
	text := "kind: Pause\ndeployment: z\n---\n" + node + "\n---\n" + manifest + "---\n" + spec
	for _, takeOver := range []bool{false, true} {
		in, err := files.Load([]string{"-"}, files.Options{Stdin: strings.NewReader(text), TakeOver: takeOver, LookupEnv: env("NAME", "a", "COUNT", "1", "VERSION", "1")})
		if err != nil {
			t.Fatal(err)
		}
		if got := subjects(in.Events); got != "Deployment:a-md Node:n1 Pause:z Deployment:web" {
			t.Fatalf("got %s", got)
		}
		if !in.Observed || in.Events[0].(*events.Deployment).Shadow == takeOver || in.Events[3].(*events.Deployment).Shadow || fmt.Sprint(in.Scope) != "[a-md web z]" {
			t.Errorf("take over %v: got %s in %+v", takeOver, show(in.Events...), in)
		}
	}
}

func TestFolders(t *testing.T) {
	const pool = "---\napiVersion: machineconfiguration.openshift.io/v1\nkind: MachineConfigPool\nmetadata: {name: worker}\n"
	tests := []struct {
		name          string
		contents      map[string]string
		want, skipped string
	}{
		{"repository", map[string]string{"a/b/web.YML": spec, "b.json.gz": zip(node), "README.md": "", "values.yaml": "a: b", ".git/x.yaml": "["},
			"Node:n1 Deployment:web", "values.yaml; 1 other file"},
		{"must-gather", map[string]string{
			"one/cluster-scoped-resources/core/nodes/n1.yaml":                                               node,
			"one/cluster-scoped-resources/machineconfiguration.openshift.io/machineconfigpools/worker.yaml": pool,
			"one/namespaces/x/core/secrets.yaml":                                                            "[",
			"one/nodes/n1/facts.json":                                                                       "[",
			"two/deeper/cluster-scoped-resources/core/nodes.yaml":                                           "apiVersion: v1\nitems:\n- metadata: {name: n1}\n- metadata: {name: n2}\nkind: NodeList\n",
		}, "Pool:worker Node:n1 Node:n2", "skipped 2 other files"},
		{"Insights", map[string]string{
			"config/node/a.json": `{"metadata": {"name": "n1"}}`, "config/node/logs/a.log": "", "config/version.json": "[",
			"config/machineconfigpools/master.json": `{"metadata": {"name": "worker"}}`,
		}, "Pool:worker Node:n1", "skipped 2 other files"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			in, err := files.Load([]string{folder(t, tt.contents)}, files.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if got := subjects(in.Events); got != tt.want || !strings.Contains(fmt.Sprint(in.Warnings), tt.skipped) {
				t.Errorf("got %s with %q", got, in.Warnings)
			}
		})
	}
}
