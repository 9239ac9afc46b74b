package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/incident"
	"github.com/foldout-dev/foldout/events"
)

var update = flag.Bool("update", false, "write the schema anew from the types")

// The examples have a copy of their own, since they are also shipped without the source.
const examplesCopy = "examples/foldout.schema.json"

func TestSchemaFollowsTheTypes(t *testing.T) {
	want := generate(t)
	for _, path := range []string{"cmd/foldout/internal/schema/foldout.schema.json", examplesCopy} {
		if *update {
			must(t, os.WriteFile(path, want, 0o644))
			JSON = want
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v): run go test ./cmd/foldout/internal/schema -update", path, err)
		}
	}
}

// checker returns a function that holds YAML or JSON text to the schema, by another library than the one that made it.
func checker(t *testing.T) func(text string) error {
	document, err := validator.UnmarshalJSON(bytes.NewReader(JSON))
	must(t, err)
	compiler := validator.NewCompiler()
	must(t, compiler.AddResource("foldout.schema.json", document))
	schema, err := compiler.Compile("foldout.schema.json")
	must(t, err)
	return func(text string) error {
		for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
			var value any
			if err := documents.Decode(&value); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			asJSON, err := json.Marshal(value)
			must(t, err)
			value, err = validator.UnmarshalJSON(bytes.NewReader(asJSON))
			must(t, err)
			if err := schema.Validate(value); err != nil {
				return err
			}
		}
	}
}

func TestExamplesNameTheSchemaAndKeepToIt(t *testing.T) {
	check, found := checker(t), 0
	paths, err := filepath.Glob(filepath.Join(root, "examples", "*", "*.y*ml"))
	must(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		if !bytes.Contains(text, []byte("kind: ")) || bytes.Contains(text, []byte("apiVersion: ")) {
			continue
		}
		found++
		// An editor looks for the comment in each document.
		for i, document := range strings.Split(string(text), "\n---\n") {
			named := regexp.MustCompile(`(?m)^# yaml-language-server: \$schema=(.*)$`).FindStringSubmatch(document)
			if named == nil || filepath.Join(filepath.Dir(path), named[1]) != filepath.Join(root, examplesCopy) {
				t.Errorf("document %d of %s does not name %s", i+1, path, examplesCopy)
			}
		}
		if err := check(string(text)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		// What Go writes must pass too.
		in, err := files.Load([]string{path}, files.Options{})
		must(t, err)
		written, err := events.JSON.Encode(in.Events...)
		if err = errors.Join(err, check(string(written))); err != nil {
			t.Errorf("%s, as JSON: %v", path, err)
		}
	}
	if found < 10 {
		t.Errorf("only %d examples were found", found)
	}
}

func TestSchemaAndLoaderAgree(t *testing.T) {
	check := checker(t)
	const web = "kind: Deployment, name: web, template: {disk: {gb: 80}}, "
	for text, valid := range map[string]bool{
		"{" + web + "minReady: 1h30m, rolloutAfter: '2026-01-31T14:05:00Z'}":                      true,
		"{" + web + "replicaRange: {max: 5}, minReady: 0}":                                        true,
		"{" + web + "strategy: {maxSurge: 25%, failureStop: {maxFailures: 5%}}}":                  true,
		"{" + web + "strategy: {type: InPlace, stages: [{selector: {matchLabels: {rack: a}}}]}}":  true,
		"{" + web + "strategy: {windows: [{start: '22:00', end: '24:00'}]}}":                      true,
		"[{kind: Gate, name: g}, {kind: Freeze}, {kind: Fleet}, {kind: Pool, name: p}]":           true,
		"[{kind: HealthCheck, name: h}, {kind: Budget, name: b, gone: true}]":                     true,
		"[{kind: Set, name: s, deployment: d}, {kind: Heartbeat, source: s}]":                     true,
		"[{kind: InventoryBegin, source: s, id: i}, {kind: InventoryComplete, source: s, id: i}]": true,
		"{" + web + "replica: 3}":                    false,
		"{" + web + "replicas: -1}":                  false,
		"{" + web + "replicas: three}":               false,
		"{" + web + "minReady: 30}":                  false,
		"{" + web + "minReady: 1 day}":               false,
		"{" + web + "strategy: {maxUnavaliable: 1}}": false,
		"{" + web + "strategy: {maxSurge: half}}":    false,
		"{" + web + "strategy: {type: Rolling}}":     false,
		"{" + web + "strategy: {windows: [{days: [Monday], start: '22:00', end: '06:00'}]}}": false,
		"{" + web + "strategy: {windows: [{start: '25:00', end: '06:00'}]}}":                 false,
		"{kind: HealthCheck, name: h, nodeConditions: [{type: Ready, status: Unknown}]}":     false,
		"{kind: Result, command: c, outcome: Abandoned}":                                     false,
		"{kind: Scale, deployment: web}":                                                     false,
		"{kind: Deployment, template: {v: 1}}":                                               false,
		"[{kind: Deploymnet, name: web}]":                                                    false,
		"{name: web}":                                                                        false,
	} {
		_, loadErr := files.Load([]string{"-"}, files.Options{Stdin: strings.NewReader(text)})
		if err := check(text); (err == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("%s should be valid: %v\nthe schema says: %v\nthe loader says: %v", text, valid, err, loadErr)
		}
	}
}

func TestRecordedEventsAndCommandsKeepToTheSchema(t *testing.T) {
	check, commands := checker(t), 0
	f, err := incident.Open(t.Context(), filepath.Join(root, "adapters/incident/testdata/format1.incident"))
	must(t, err)
	defer f.Close()
	j := f.Source().Journal
	for entry, err := range j.Entries(j.Bounds()) {
		must(t, err)
		for _, m := range entry.Run {
			batch, _ := events.Decode(m.Data)
			for _, item := range batch {
				if item.Err == nil && events.Validate(item.Event) == nil {
					text, err := events.JSON.Encode(item.Event)
					must(t, errors.Join(err, check(string(text))))
				}
			}
		}
		for _, out := range entry.Record.Commands {
			command, err := events.DecodeCommand(out.Data)
			must(t, err)
			text, err := json.Marshal(command)
			must(t, errors.Join(err, check(string(text))))
			commands++
		}
	}
	if commands == 0 {
		t.Error("the history has no commands")
	}
}
