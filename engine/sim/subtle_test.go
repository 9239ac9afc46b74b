package sim_test

import (
	"strings"
	"testing"
)

// These mistakes break no limit that a checker could watch: they are unfair, or
// too careful, or wrong only at an edge. So a written scenario must catch each.
var subtleMistakes = []struct{ name, file, right, wrong, scenario string }{
	{"after ignores a halt", "gate/gates.go", "r.D.Halt != nil || r.Incomplete() != nil", "r.Incomplete() != nil", "a rollout that was rolled back still holds back those after it"},
	{"the cap serves the most recent", "../lines.go", "cmp.Compare(c.lastTake, other.lastTake)", "cmp.Compare(other.lastTake, c.lastTake)", "the fleet's cap goes to the rollout that was served longest ago"},
	{"a ready node is rescued past the limit", "admit/slots.go", "t.NodeReady && s.Unavailable > s.Limit", "false", "a node that still takes work is not rescued while the pool is over its limit"},
	{"half of a zone is a partition", "admit/repair.go", "2*c.Silent > c.ZoneSize", "2*c.Silent >= c.ZoneSize", "exactly half of a zone may be silent"},
	{"a pool leaves its zone early", "gate/gates.go", "r.Slots.Aimed == r.Slots.Updated && ", "", "a pool stays in its zone until all that it took has taken"},
	{"the deadline ignores fresh progress", "gate/halt.go", " && r.Progress() <= progress.Best", "", "progress at the last moment stops the deadline"},
	{"progress does not restart the deadline", "gate/halt.go", " && r.Progress() <= was.Best", "", "the deadline runs from the last progress"},
	{"repairs are never forgiven", "health/verdict.go", "Forgives: true", "Forgives: false", "repairs are forgiven after an hour of health"},
}

func TestScenariosCatchSubtleMistakes(t *testing.T) {
	for _, m := range subtleMistakes {
		withMistake(t, m.name, m.file, m.right, m.wrong, func(t *testing.T, edited string) {
			out, _ := testWith(t, edited, "-run", "TestScripts", "..") // It is meant to fail.
			if failure := "/" + strings.ReplaceAll(m.scenario, " ", "_") + " ("; !strings.Contains(out, failure) {
				t.Errorf("want %q to fail, and got:\n%s", m.scenario, out)
			}
		})
	}
}
