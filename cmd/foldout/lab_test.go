package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/projections/analysis"
)

// The lab is a recording of the real Cluster API with two dozen deployments, and an incident file of the same hours.

func TestAuditOfTheLabClaimsOnlyWhatItKnows(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"lab.incident", "lab.jsonl.gz"} {
		stdout, _, _ := program(t, "", "audit", "-f", sharedFile(t, "faults/inputs/"+name), "-o", "json")
		report := jsonValues[analysis.Report](t, stdout)[0]
		breached := map[string]bool{}
		for _, b := range report.Breaches {
			breached[b.Deployment] = breached[b.Deployment] || b.Kind == "ceiling"
		}
		for _, d := range report.Deployments {
			if above := d.PeakMachines > *d.Ceiling; above != breached[d.Name] {
				t.Errorf("%s: %s peaked at %d under a ceiling of %d, and its breach is %v", name, d.Name, d.PeakMachines, *d.Ceiling, breached[d.Name])
			}
		}
		for _, r := range report.HeldBack {
			if r.Deployment == "g7" {
				t.Errorf("%s: %s", name, r.Text)
			}
		}
		if len(report.Breaches) != 6 || strings.Contains(stdout, "by hand") {
			t.Errorf("%s: it found %d breaches, or claims a deletion by hand", name, len(report.Breaches))
		}
	}
}

func TestWhyInTheLabSaysWhatWouldHelp(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "lab")
	succeed(t, "", "import", "-f", sharedFile(t, "faults/inputs/lab.jsonl.gz"), "--data", data)
	const drain = "Pod lab/p: cannot evict pod as it would violate the pod's disruption budget. The disruption budget p needs 1"
	for _, c := range []struct{ name, at, want, unwanted string }{
		{"b1", "07:11:37", "spec.paused", "foldout resume"},
		{"d1", "07:10:30", "foldout would now repair d1-bnqzn-bl6ss", "nothing more to order"},
		{"g5", "07:14:50", drain, "DrainingNode"},
		{"g5-75vlt-9r6xk", "07:14:50", drain, "DrainingNode"},
		{"g2", "2026-12-26 08:00", "History ends at", "future"},
	} {
		answer := strings.Join(strings.Fields(succeed(t, "", "why", c.name, "--at", c.at, "--data", data)), " ")
		// On a machine whose clock is behind the recording's, a time after its end is in the future.
		if c.name == "g2" && strings.Contains(answer, "has not come yet") {
			continue
		}
		if !strings.Contains(answer, c.want) || strings.Contains(answer, c.unwanted) {
			t.Errorf("why %s at %s:\n%s", c.name, c.at, answer)
		}
	}
}
