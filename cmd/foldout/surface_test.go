package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/foldout-dev/foldout/projections"
)

var acceptSurface = flag.Bool("accept-surface", false, "add new exported names, flags and JSON fields to testdata/surface.txt")

// TestSurfaceOnlyGrows holds the promise that a program written against a release
// keeps working. The file lists every exported Go name, every flag, every field
// that can appear in JSON, and where the verbs were seen to print each.
func TestSurfaceOnlyGrows(t *testing.T) {
	const file = "testdata/surface.txt"
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	var now surface
	now.addFlags()
	now.addOutputs(t)
	now = append(now, goSurface(t, repoRoot(t), promised)...)
	slices.Sort(now)
	now = slices.Compact(now)

	for _, line := range lacking(now, promised) {
		t.Errorf("breaking change: this is gone or altered: %s", line)
	}
	if *acceptSurface && !t.Failed() {
		if err := os.WriteFile(file, []byte(strings.Join(now, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range lacking(promised, now) {
		t.Errorf("new promise; if it is meant, run this test with -accept-surface: %s", line)
	}
}

// lacking returns the wanted lines that are not among the sorted ones.
func lacking(sorted, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(line string) bool {
		_, found := slices.BinarySearch(sorted, line)
		return found
	})
}

type surface []string

func (s *surface) add(format string, args ...any) { *s = append(*s, fmt.Sprintf(format, args...)) }

func (s *surface) addFlags() {
	rootCommand().PersistentFlags().VisitAll(func(f *pflag.Flag) { s.add("flag --%s %s %q", f.Name, f.Value.Type(), f.DefValue) })
	for _, verb := range rootCommand().Commands() {
		s.add("verb %s", verb.Name())
		verb.Flags().VisitAll(func(f *pflag.Flag) {
			s.add("flag %s --%s %s %q", verb.Name(), f.Name, f.Value.Type(), f.DefValue)
			if f.Shorthand != "" {
				s.add("flag %s -%s is --%s", verb.Name(), f.Shorthand, f.Name)
			}
		})
	}
}

// addOutputs runs the verbs on fixed input. Field tags alone would miss a verb
// that prints another type, or a type that changes how it is written.
func (s *surface) addOutputs(t *testing.T) {
	in := func(path string) string { return filepath.Join(repoRoot(t), path) }
	history, recording := in("adapters/incident/testdata/format1.incident"), in("examples/incident/trace.jsonl.gz")
	deletion := jsonValues[projections.Line](t, succeed(t, "", "log", "-f", history, "--kind", "DeleteMachine", "-o", "json"))[0]
	for _, args := range [][]string{
		{"status", "-f", history}, {"status", "-f", history, "--at", deletion.At.String()}, {"log", "--all", "-f", history},
		{"why", deletion.Machine, "-f", history}, {"replay", deletion.ID, "-f", history}, {"verify", "-f", history},
		{"audit", "-f", recording}, {"timeline", "-f", recording}, {"whatif", "--set", "strategy.maxSurge=3", "-f", recording},
		{"import", "-f", recording, "--data", t.TempDir()},
		{"plan", "--now", "2026-01-05", "-f", in("examples/cluster/now.yaml")}, {"plan", "--now", "2026-01-05", "-f", in("examples/bare-metal/machines.yaml"), "-f", in("examples/bare-metal/next.yaml")},
		{"plan", "--now", "2026-01-05", "-f", in("examples/bare-metal/machines.yaml"), "-f", in("cmd/foldout/testdata/shrink.yaml")},
		{"simulate", "-f", in("examples/cluster/now.yaml"), "--to", in("examples/cluster/next.yaml"), "--now", "2026-01-05"},
		{"version"}, {"machines", "-f", history}, {"diff", "--data", history, "-f", in("examples/cluster/next.yaml")},
	} {
		stdout, stderr, _ := program(t, "", append(args, "-o", "json")...)
		values := jsonValues[any](t, stdout)
		if len(values) == 0 {
			t.Errorf("foldout %v printed no JSON: %s", args, stderr)
		}
		for _, value := range values {
			s.addValue(args[0]+" ", value)
		}
	}
}

func (s *surface) addValue(path string, value any) {
	switch v := value.(type) {
	case nil:
	case map[string]any:
		for key, field := range v {
			if strings.HasSuffix(path, ".byDeployment") {
				key = "NAME"
			}
			s.addValue(path+"."+key, field)
		}
	case []any:
		for _, item := range v {
			s.addValue(path+"[]", item)
		}
	default:
		s.add("output %s %T", path, v)
	}
}
