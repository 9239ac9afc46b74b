package query_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/incident"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A frozenReading is what release 1 made of one history.
type frozenReading struct {
	// Snapshots holds the SHA-256 of the encoded state after each record.
	Snapshots []string `json:"snapshots"`
	Answers   []struct {
		Request query.Request   `json:"request"`
		Answer  json.RawMessage `json:"answer"`
	} `json:"answers"`
}

// TestHistoryOfRules1KeepsItsMeaning holds every later release to what release 1
// wrote in testdata/rules1. When it fails the code is wrong, never the data.
func TestHistoryOfRules1KeepsItsMeaning(t *testing.T) {
	const histories = 33
	paths, err := filepath.Glob("testdata/rules1/*.incident")
	if err != nil || len(paths) != histories {
		t.Fatalf("found %d of %d histories: %v", len(paths), histories, err)
	}
	for _, path := range paths {
		stem := strings.TrimSuffix(path, ".incident")
		t.Run(filepath.Base(stem), func(t *testing.T) {
			t.Parallel()
			f, err := incident.Open(t.Context(), path)
			must(t, err)
			defer f.Close()
			src, want := f.Source(), readFrozen(t, stem+".json.gz")

			wantSnapshots(t, src.Journal, want.Snapshots)
			for _, frozen := range want.Answers {
				var today bytes.Buffer
				must(t, query.Answer(t.Context(), src, frozen.Request, &today))
				if change := firstChange("", decode(t, frozen.Answer), decode(t, today.Bytes())); change != "" {
					t.Errorf("%s %s at %v: %s", frozen.Request.Verb, frozen.Request.Name, frozen.Request.At, change)
				}
			}
			if v, err := analysis.Verify(t.Context(), src.Journal); err != nil || !v.OK || v.Records != len(want.Snapshots) {
				t.Errorf("verify gives %+v, %v", v, err)
			}
		})
	}
}

// wantSnapshots folds the history twice: straight through, and restored from its
// snapshot before every record, as after a restart.
func wantSnapshots(t *testing.T, j *journal.Journal, want []string) {
	if first, last := j.Bounds(); first != 1 || last != uint64(len(want)) {
		t.Fatalf("the history has records %d to %d, and there are %d snapshots", first, last, len(want))
	}
	straight, restored := state.New(), state.New()
	for entry, err := range j.Entries(j.Bounds()) {
		must(t, err)
		fold := func(how string, s *state.State) []byte {
			_, err := s.Fold(entry.Record, entry.Run)
			must(t, err)
			snapshot, err := s.Snapshot().Encode()
			must(t, err)
			if n := entry.Record.Number; fmt.Sprintf("%x", sha256.Sum256(snapshot)) != want[n-1] {
				t.Fatalf("folded %s, the state after record %d is not the one that release 1 had", how, n)
			}
			return snapshot
		}
		fold("from the start", straight)
		restored, err = state.Restore(fold("from the snapshot before it", restored))
		must(t, err)
	}
}

// corrected holds the sentences of release 1 that were false, with what may stand in their place.
var corrected = map[string]string{
	// In shadow mode the verb is refused.
	"`foldout promote a` continues the rollout.": "Only foldout's advice waits for that. The controller in charge does not.",
}

// firstChange says where today's JSON departs from the frozen one, or returns "".
// An object may have gained fields. A list must keep its length and order.
func firstChange(path string, frozen, today any) string {
	switch was := frozen.(type) {
	case map[string]any:
		if is, ok := today.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(was)) {
				if _, kept := is[key]; !kept {
					return fmt.Sprintf("%s.%s is gone", path, key)
				}
				if change := firstChange(path+"."+key, was[key], is[key]); change != "" {
					return change
				}
			}
			return ""
		}
	case []any:
		if is, ok := today.([]any); ok && len(is) == len(was) {
			for i := range was {
				if change := firstChange(fmt.Sprintf("%s[%d]", path, i), was[i], is[i]); change != "" {
					return change
				}
			}
			return ""
		}
	default:
		if sentence, ok := frozen.(string); frozen == today || ok && today != "" && corrected[sentence] == today {
			return ""
		}
	}
	return fmt.Sprintf("%s was\n\t%v\nand is now\n\t%v", path, frozen, today)
}

func TestOnlyNewFieldsAreNoChange(t *testing.T) {
	frozen := decode(t, []byte(`{"a": [{"b": 1}], "c": null}`))
	for today, changed := range map[string]bool{
		`{"a": [{"b": 1, "new": 2}], "c": null, "new": 3}`: false,
		`{"a": [{"b": 2}], "c": null}`:                     true,
		`{"a": [{"b": "1"}], "c": null}`:                   true,
		`{"a": [{"b": 1}, {"b": 1}], "c": null}`:           true,
		`{"a": [{"b": 1}], "c": {}}`:                       true,
		`{"a": [{"b": 1}]}`:                                true,
	} {
		if change := firstChange("", frozen, decode(t, []byte(today))); (change != "") != changed {
			t.Errorf("%s gives %q", today, change)
		}
	}
}

func readFrozen(t *testing.T, path string) (reading frozenReading) {
	packed, err := os.ReadFile(path)
	must(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	must(t, json.NewDecoder(unpacked).Decode(&reading))
	return reading
}

func decode(t *testing.T, text []byte) (value any) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	must(t, d.Decode(&value))
	return value
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}
