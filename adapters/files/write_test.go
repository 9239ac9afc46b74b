package files_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/events"
)

func TestWrittenSpecsAreReadBackUnchanged(t *testing.T) {
	pieces := []string{
		"${HOME}", "$${A}", "${", "${A:-${B}}", "$", "{", "}", "{{ x }}", "1.10", "010", "no", "True", "null", "~", "22:00", "2026-01-31", "0x1F", "1e3",
		"<<", "---", "- ", ": ", " #", `"`, "'", `\`, " ", "\n", "\t", "\x1b", "\u0085", "\u2028", "\ufeff", "é", "*a", "&a", "!x", "%", "[", ",", "a", "resourceVersion: 1",
	}
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := func() (s string) {
			for range 1 + random.IntN(4) {
				s += pieces[random.IntN(len(pieces))]
			}
			return s
		}
		spec := &events.Deployment{
			Meta: events.Meta{Kind: "Deployment"}, Name: "web", Template: events.Template{"script": text(), "disks[0].gb": text()},
			Strategy: events.Strategy{MaxSurge: "25%", FailureStop: &events.FailureStop{MaxFailureShare: "5%"}}, MinReady: events.Minute,
		}
		// Load refuses a line on which a key opens a variable and its value closes it.
		key := text()
		_, rest, opens := strings.Cut(key, "${")
		if spec.Labels = map[string]string{key: text()}; events.Validate(spec) != nil || opens && strings.Count(rest, "{") >= strings.Count(rest, "}") {
			spec.Labels = nil
		}
		if events.Validate(spec) != nil {
			continue
		}
		for _, write := range []func(io.Writer, []events.Event) error{files.WriteYAML, files.WriteJSON} {
			var written bytes.Buffer
			if err := write(&written, []events.Event{spec}); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			in, err := files.Load([]string{"-"}, files.Options{Stdin: bytes.NewReader(written.Bytes())})
			if err != nil {
				t.Fatalf("seed %d: %v\n%s", seed, err, &written)
			}
			if !reflect.DeepEqual(in.Events, []events.Event{spec}) {
				t.Fatalf("seed %d: %#v was written as\n%s\nand read as %#v", seed, spec, &written, in.Events[0])
			}
		}
	}
}
