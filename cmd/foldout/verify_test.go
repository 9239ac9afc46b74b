package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/incident"
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/journal"
)

// olderHistory fills a data folder with a sound history of older rules, whose
// waits gave a reason that today's rules do not. It returns the ID of such a wait.
func olderHistory(t *testing.T, data string) (wait string) {
	from, err := incident.Open(t.Context(), filepath.Join(repoRoot(t), "adapters/query/testdata/rules1/seed-754.incident"))
	orFatal(t, err)
	defer from.Close()
	to, err := journal.Open(daemon.JournalDir(data, "default"))
	orFatal(t, err)
	defer to.Close()
	for entry, err := range from.Source().Journal.Entries(from.Source().Journal.Bounds()) {
		orFatal(t, err)
		r := entry.Record
		r.Rules, r.Previous = min(r.Rules, engine.Rules-1), to.LastHash()
		if i := slices.IndexFunc(r.Decisions, func(d events.Decision) bool { return d.Kind == events.Wait }); i >= 0 {
			r.Decisions[i].Reason.Code, wait = events.NoTarget, r.Decisions[i].ID
		}
		stored, err := events.Msgpack.Marshal(r)
		orFatal(t, err)
		orFatal(t, to.Append(stored, r, entry.Run, nil))
	}
	return wait
}

func TestDifferencesFromOlderRulesAreShownAndAreNoFinding(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	wait := olderHistory(t, data)

	v := jsonValues[analysis.Verification](t, succeed(t, "", "verify", "--data", data, "-o", "json"))[0]
	if !v.OK || len(v.Mismatches) > 0 || v.Older.Records != v.Records || v.Older.Differing <= len(v.Older.Differences) {
		t.Errorf("verify gives %+v with %+v", v, v.Older)
	}
	if r := jsonValues[analysis.Replay](t, succeed(t, "", "replay", wait, "--data", data, "-o", "json"))[0]; r.Agrees || !r.OlderRules {
		t.Errorf("replay gives %+v", r)
	}
	for _, c := range []struct{ args, want []string }{
		{[]string{"verify"}, []string{"today's decide differently", "no fault", "Verified"}},
		{[]string{"replay", wait}, []string{"Today's rules disagree", "no fault"}},
	} {
		text := succeed(t, "", append(c.args, "--data", data)...)
		for _, want := range c.want {
			if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
				t.Errorf("%s should say %q:\n%s", c.args[0], want, text)
			}
		}
	}
}
