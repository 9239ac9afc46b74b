package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/projections/analysis"
)

var rewriteWalkthrough = flag.Bool("rewrite-walkthrough", false, "put today's output in docs/guides/incidents.md")

func TestAuditAgreesWithTheFactsOfEveryRecording(t *testing.T) {
	t.Parallel()
	traces, err := filepath.Glob(filepath.Join(sharedFile(t, "samples/recordings"), "*", "trace*.jsonl.gz"))
	if err != nil || len(traces) < 7 {
		t.Fatalf("found %d recordings: %v", len(traces), err)
	}
	for _, trace := range traces {
		var facts struct {
			Deployments map[string]struct{ PeakMachinesIncludingDeleting, LowestAvailable, MachinesCreated, MachinesDeleted, SetsCreated int }
		}
		text, err := os.ReadFile(filepath.Join(filepath.Dir(trace), "facts.json"))
		if err == nil {
			err = json.Unmarshal(text, &facts)
		}
		if err != nil {
			t.Fatal(err)
		}
		stdout, _, code := program(t, "", "audit", "-f", trace, "-o", "json")
		report := jsonValues[analysis.Report](t, stdout)[0]
		d := report.Deployments[0]
		got := fmt.Sprint([]int{d.PeakMachines, d.LowestAvailable, d.MachinesCreated, d.MachinesDeleted, d.SetsCreated}, code)
		for _, b := range report.Breaches {
			got += fmt.Sprint(" ", b.Kind, " ", b.Machine, " ", b.Line, b.Count, b.Limit)
		}
		f, verdict := facts.Deployments[d.Name], "0"
		if strings.Contains(trace, "j-remediate-ready-nodes") {
			verdict = "3 floor remediate-ready-nodes-md-hfkrp-vdzgb 491 4 7"
		}
		if want := fmt.Sprint([]int{f.PeakMachinesIncludingDeleting, f.LowestAvailable, f.MachinesCreated, f.MachinesDeleted, f.SetsCreated}, " ", verdict); got != want {
			t.Errorf("%s: got %s, want %s", trace, got, want)
		}
	}
}

func TestTheWalkthroughShowsWhatTheProgramPrints(t *testing.T) {
	t.Parallel()
	const page = "docs/guides/incidents.md"
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(repoRoot(t), "examples", "incident"))); err != nil {
		t.Fatal(err)
	}
	written := readDoc(t, page)
	printed := regexp.MustCompile("(?s)```console\n.*?```").ReplaceAllStringFunc(written, func(block string) string {
		var session bytes.Buffer
		for line := range strings.Lines(block) {
			if args, ok := strings.CutPrefix(line, "$ foldout "); ok {
				session.WriteString(line)
				cmd := exec.Command("foldout", strings.Fields(args)...)
				cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &session, &session
				if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != exitFinding {
					t.Fatalf("%v:\n%s", err, &session)
				}
			}
		}
		return "```console\n" + session.String() + "```"
	})
	if *rewriteWalkthrough {
		if err := os.WriteFile(filepath.Join(repoRoot(t), page), []byte(printed), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	for line := range strings.Lines(printed) {
		if rest, ok := strings.CutPrefix(written, line); ok {
			written = rest
		} else {
			t.Fatalf("%s is out of date; run this test with -rewrite-walkthrough. It should go on:\n%s", page, line)
		}
	}
}

func TestMarkdownKeepsNamesAsText(t *testing.T) {
	var page bytes.Buffer
	const name = "<img src=x>|[a](b)`c`\n# d"
	printPostmortem(newScreen(&page), &analysis.Report{
		Deployments: []analysis.DeploymentAudit{{Name: name}},
		Breaches:    []analysis.Breach{{Text: name, Sighting: analysis.Sighting{File: name, Line: 1}}},
	})
	if got := strings.Count(page.String(), "&lt;img src=x&gt;\\|\\[a\\](b)\\`c\\`\\n# d"); got != 3 {
		t.Errorf("the name is escaped %d times of 3:\n%s", got, &page)
	}
}
