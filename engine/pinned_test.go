package engine_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

var story = flag.Bool("story", false, "print the records behind each pin, to compare them with those of another commit")

const pinnedVariants = 20

// A scenario is the inputs of a script, without its transcript and its want lines.
type scenario struct {
	name  string
	lines []string
}

func writtenScenarios(t *testing.T) (all []scenario) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, body := range strings.Split(strings.ReplaceAll(string(text), "\r", ""), "\n== ")[1:] {
			lines := strings.Split(body, "\n")
			all = append(all, scenario{lines[0], slices.DeleteFunc(lines[1:], func(line string) bool {
				return line == "" || line[0] == '#' || strings.HasPrefix(line, indent) || strings.HasPrefix(line, "want ")
			})})
		}
	}
	return all
}

// TestPinnedScriptsKeepTheirRecords holds the rules to the promise in their version: the same
// inputs give the same bytes. A transcript shows only part of a decision and nothing of the state.
// So each scenario also has a digest of its records and snapshots, and one of its disturbed variants.
//
// With -update it pins the scenarios that are new or have other inputs. It never alters a
// pin, since that takes a new version of the rules, which has a file of its own.
func TestPinnedScriptsKeepTheirRecords(t *testing.T) {
	path := fmt.Sprintf("testdata/pinned/rules%d.txt", engine.Rules)
	text, err := os.ReadFile(path)
	if err != nil && !*update {
		t.Fatal(err)
	}
	pinned := map[string]string{}
	for line := range strings.Lines(string(text)) {
		inputs, _, _ := strings.Cut(line, " ")
		pinned[inputs] = strings.TrimSpace(line)
	}
	scenarios := slices.Concat(writtenScenarios(t), largeScenarios())
	inputs, pins := make([]string, len(scenarios)), make([]string, len(scenarios))
	// This stands outside the subtests, so that an update keeps the pins of those that -run leaves out.
	for i, sc := range scenarios {
		inputs[i] = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, sc)))
		pins[i] = pinned[inputs[i]]
	}
	t.Run("all", func(t *testing.T) {
		for i, sc := range scenarios {
			t.Run(sc.name, func(t *testing.T) {
				t.Parallel()
				switch got := fmt.Sprintln(inputs[i], digests(t, sc), sc.name); {
				case pins[i] == "" && *update:
					pins[i] = strings.TrimSpace(got)
				case pins[i] == "":
					t.Error("it has no pin yet: run with -update")
				case pins[i] != strings.TrimSpace(got):
					t.Errorf("the same inputs now give other records or snapshots; docs/reference/simulator.md says what to do\ngot  %swant %s", got, pins[i])
				}
			})
		}
	})
	if *update {
		pins = slices.DeleteFunc(pins, func(pin string) bool { return pin == "" })
		if err := os.WriteFile(path, []byte(strings.Join(pins, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// digests returns that of a scenario as it is written, and that of its disturbed variants.
func digests(t *testing.T, sc scenario) string {
	plain, disturbed := sha256.New(), sha256.New()
	s := newScript(t)
	s.onRecord, s.follower, s.digest = nil, nil, plain
	for _, line := range sc.lines {
		s.doAll(line)
		s.endLine()
	}
	plain.Write(s.snapshot(s.state))
	variants := pinnedVariants
	if s.state.Size() > 30 {
		variants = 2 // Large fleets are slow.
	}
	for variant := range variants {
		d := newDisturber(t, sc, variant)
		d.follower, d.digest = nil, disturbed
		d.run()
		disturbed.Write(d.snapshot(d.state))
	}
	return fmt.Sprintf("%.4x %.4x", plain.Sum(nil), disturbed.Sum(nil))
}

// addToDigest adds all that a step has given the engine's caller. Encoding the state takes
// longer than a step, so that is added only now and then.
func (r *rig) addToDigest(digest hash.Hash, record *events.Record, mentions []state.Mention) {
	digest.Write(r.marshal(record))
	for _, m := range mentions {
		fmt.Fprintln(digest, m.Event.Seq, m.Event.Index, m.Machine, m.Deployment, m.Request)
	}
	if record.Number%4 == 0 {
		digest.Write(r.snapshot(r.state))
	}
	if *story {
		text, err := events.JSON.Marshal(record.Decisions)
		r.check(err)
		fmt.Printf("record %d: %s\n%+v\n", record.Number, text, mentions)
	}
}
