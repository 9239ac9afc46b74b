package sim_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each mistake is an edit to a copy of one rule, and what the checker must say of it.
var mistakes = []struct{ name, file, right, wrong, finding string }{
	{"deleting machines are not counted", "propose/create.go", "b.Machines >= b.Ceiling()", "b.Machines-b.Leaving >= b.Ceiling()", ": ceiling:"},
	{"the floor is off by one", "admit/floor.go", "serving-1 < floor", "serving < floor", "outside floor:"},
	{"new machines count before they serve", "admit/floor.go", "b.Old-1+b.CurrentServing+", "b.Old-1+b.Current+", ": broken template:"},
	{"failed nodes hold no slot", "../../events/reason.go", "s.Limit - s.Unavailable - s.Failed", "s.Limit - s.Unavailable", ": slots:"},
	{"a timeout frees the budget", "settle/settle.go", "case op.Outcome == events.FailedNoEffect:", "case op.Outcome == events.FailedNoEffect || op.Overdue:", ": settlement:"},
	{"a soak is cut short", "gate/stages.go", "!r.Passed(progress.Soaking.Add(stage.Soak))", "!r.Passed(progress.Soaking.Add(stage.Soak / 2))", "outside stage:"},
	{"windows ignore summer time", "gate/windows.go", "ahead = o.Ahead", "_ = o.Ahead", "outside window:"},
	{"the next zone does not wait", "gate/gates.go", "r.Members.Taking == 0", "r.Members.Taking == 0 || r.Members.Taking > 0", ": zone:"},
	{"the cap forgets hosts that have not come back", "admit/fleet.go", "used += f.Unreturned", "used += 0", "outside fleet cap:"},
	{"a claim that no engine answered is granted", "intake/intake.go", "case unattended:", "case unattended && false:", "outside answer:"},
	{"a claim ignores the pool", "propose/claim.go", "giveBack(v.State, m, &t, &all)", "giveBack(v.State, m, &t, &all); all.Pool = nil", "outside grant: pool:"},
	{"a worker that wakes late is believed", "intake/lateness.go", `case command == "" ||`, `case command != "-" ||`, "outside stale report:"},
	{"repairs in flight are not limited", "admit/floor.go", "count >= limit", "count > limit", "outside repair:"},
	{"a closed gate is ignored", "gate/signals.go", "(name); g.Closed != nil", "(name); g.Closed != nil && false", "outside gate:"},
	{"a gate lapses late", "gate/signals.go", "PassedOnCalendar(g.Until)", "PassedOnCalendar(g.Until.Add(events.Hour))", "outside gate:"},
	{"a soak outlasts a gap in a gate's renewals", "gate/signals.go", "case g.Opened <= since:", "case g.Opened <= since || since > 0:", "outside gated soak:"},
	{"a halt is ignored", "gate/gates.go", `halt != nil && halt.Return == ""`, `halt != nil && halt.Return == "-"`, "outside halt:"},
	{"serving machines are rescued", "propose/rescue.go", "&set.By[state.Down],", "&set.By[state.Serving],", "outside reason:"},
	{"a quorum may be half", "admit/shared.go", "(g.Members-1)/2", "g.Members/2", "budget:"},
	{"a budget forgets faults", "admit/shared.go", "used := g.Down", "used := g.Taken", "budget:"},
	{"nothing is kept for the first in line", "admit/shared.go", "reserved = b.Reserved > 0 &&", "reserved = b.Reserved < 0 &&", "starvation:"},
	{"one attempt too many is made", "health/attempts.go", "a.Count >= h.MaxAttempts", "a.Count > h.MaxAttempts", "outside attempts:"},
	{"InPlace lets a check replace a host", "admit/admit.go", "t.Deletes && l.Deployment.keepsMachines():", "t.Deletes && false:", "outside in place:"},
	{"an exclusion counts no failure", "propose/exclude.go", "if group == nil ||", "if group == nil || m != nil ||", "outside casualties:"},
	{"a checkpoint asks no limit", "propose/checkpoint.go", "admit.Admit(t, all),", "", "outside checkpoint:"},
}

// TestCheckerCatchesMistakes builds the simulator against rules that are wrong on purpose.
func TestCheckerCatchesMistakes(t *testing.T) {
	for _, m := range mistakes {
		withMistake(t, m.name, m.file, m.right, m.wrong, func(t *testing.T, edited string) {
			out, err := testWith(t, edited, "-run", "TestFaults", ".", "-finding", m.finding, "-faults", "1", "-seeds", "5000")
			if err == nil || !strings.Contains(out, m.finding) {
				t.Errorf("want a finding of %q, and got:\n%s", m.finding, out)
			}
		})
	}
}

// withMistake runs a subtest, and gives it the overlay that puts a mistake into the rules.
func withMistake(t *testing.T, name, file, right, wrong string, test func(t *testing.T, edited string)) {
	if testing.Short() {
		t.Skip("it compiles the engine once for each")
	}
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, overlay(t, file, right, wrong))
	})
}

// testWith runs go test on the engine as an overlay has edited it.
func testWith(t *testing.T, overlay string, args ...string) (string, error) {
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"test", "-vet=off", "-overlay", overlay}, args...)...).CombinedOutput()
	return string(out), err
}

// overlay returns a file that has the go command compile an edited copy of one of the engine's files.
func overlay(t *testing.T, file, right, wrong string) string {
	original, err := filepath.Abs(filepath.Join("..", "internal", file))
	stopOn(t, err)
	source, err := os.ReadFile(original)
	stopOn(t, err)
	if n := strings.Count(string(source), right); n != 1 {
		t.Fatalf("%s holds %q %d times: bring the mistake up to date", file, right, n)
	}
	return overlayOf(t, map[string]string{original: strings.Replace(string(source), right, wrong, 1)})
}

// overlayOf returns a file that has the go command compile these sources in place of the files at their paths.
func overlayOf(t *testing.T, sources map[string]string) string {
	folder, copies := t.TempDir(), map[string]string{}
	for path, source := range sources {
		copies[path] = filepath.Join(folder, fmt.Sprint(len(copies), filepath.Base(path)))
		stopOn(t, os.WriteFile(copies[path], []byte(source), 0o600))
	}
	data, err := json.Marshal(map[string]map[string]string{"Replace": copies})
	stopOn(t, err)
	list := filepath.Join(folder, "overlay.json")
	stopOn(t, os.WriteFile(list, data, 0o600))
	return list
}
