package sim_test

import (
	"strings"
	"testing"
)

// Each of these edits gives the rules a fault of release 1, which 100,000 random seeds had passed.
var restoredFaults = []struct{ name, file, right, wrong, fleet, promise string }{
	{"a pool ignores the floor", "admit/floor.go", "return working, b.Replicas - max(b.Unavailable, 1)", "return working, 0", "floor", "the floor of 2 holds"},
	{"a node that goes frees its slot", "settle/place.go", " || d.InPlace() || members.Owing <= d.Replicas-(members.Size()-members.Unproven)", "", "faults", "the pool's limit holds"},
	{"a claim that no engine answered starts", "intake/intake.go", "case unattended:", "case unattended && false:", "faults", "a claim that no engine answered has started nothing"},
}

func TestExplorerCatchesMistakesOfRelease1(t *testing.T) {
	for _, f := range restoredFaults {
		withMistake(t, f.name, f.file, f.right, f.wrong, func(t *testing.T, edited string) {
			out, err := testWith(t, edited, "-run", "TestExplore/"+f.fleet+"$", "..")
			// The script must fail on its own too, at the line that says what should have happened.
			if err == nil || !strings.Contains(out, "a promise is broken: "+f.promise) || !strings.Contains(out, ": want no decision") {
				t.Errorf("want a script that breaks %q, and got:\n%s", f.promise, out)
			}
		})
	}
}
