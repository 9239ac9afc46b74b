package sim_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each mistake is an edit to a copy of one rule, and what the checker must say of it.
var mistakes = []struct{ name, file, right, wrong, finding string }{
	{"deleting machines are not counted", "create.go", "b.Machines >= b.Ceiling()", "b.Machines-b.Leaving >= b.Ceiling()", "ceiling:"},
	{"the floor is off by one", "take.go", "p.budget.Serving-1 >= p.budget.Floor()", "p.budget.Serving >= p.budget.Floor()", "floor:"},
	{"new machines count before they serve", "take.go", "p.budget.Old-1+p.budget.CurrentServing+", "p.budget.Old-1+p.budget.Current+", "broken template:"},
	{"failed nodes hold no slot", "pool.go", "p.slots.Room() <= 0", "p.slots.Room()+p.slots.Failed <= 0", "slots:"},
	{"a timeout frees the budget", "lifecycle.go", "case op.Outcome == events.FailedNoEffect:", "case op.Outcome == events.FailedNoEffect || op.Overdue:", "settlement:"},
	{"a soak is cut short", "stages.go", "!p.passed(r.Soaking.Add(stage.Soak))", "!p.passed(r.Soaking.Add(stage.Soak / 2))", "stage:"},
	{"windows ignore summer time", "windows.go", "ahead = o.Ahead", "_ = o.Ahead", "window:"},
	{"the next zone does not wait", "gates.go", "quiet && p.members.Taking == 0", "quiet || p.members.Taking > 0", "zone:"},
}

// TestCheckerCatchesMistakes builds the simulator against rules that are wrong on purpose.
func TestCheckerCatchesMistakes(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the engine once for each")
	}
	for _, m := range mistakes {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			run := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay(t, m.file, m.right, m.wrong), "-run", "TestFaults", ".")
			out, err := run.CombinedOutput()
			if err == nil || !strings.Contains(string(out), ": "+m.finding) {
				t.Errorf("want a finding of %q, and got:\n%s", m.finding, out)
			}
		})
	}
}

// overlay returns a file that has the go command compile an edited copy of one of the engine's files.
func overlay(t *testing.T, file, right, wrong string) string {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	original, err := filepath.Abs(filepath.Join("..", file))
	check(err)
	source, err := os.ReadFile(original)
	check(err)
	if n := strings.Count(string(source), right); n != 1 {
		t.Fatalf("%s holds %q %d times: bring the mistake up to date", file, right, n)
	}
	edited, list := filepath.Join(t.TempDir(), file), filepath.Join(t.TempDir(), "overlay.json")
	check(os.WriteFile(edited, []byte(strings.Replace(string(source), right, wrong, 1)), 0o600))
	data, err := json.Marshal(map[string]map[string]string{"Replace": {original: edited}})
	check(err)
	check(os.WriteFile(list, data, 0o600))
	return list
}
