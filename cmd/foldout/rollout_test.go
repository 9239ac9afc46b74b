package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
)

func awaitDeployment(t *testing.T, data string, holds func(projections.DeploymentStatus) bool) {
	t.Helper()
	var last string
	if !eventually(func() bool {
		last = succeed(t, "", "status", "--data", data, "-o", "json")
		status := jsonValues[projections.Status](t, last)[0]
		return len(status.Deployments) == 1 && holds(status.Deployments[0])
	}) {
		t.Fatalf("the deployment never got there:\n%s", last)
	}
}

func settledOn(set string) func(projections.DeploymentStatus) bool {
	return func(d projections.DeploymentStatus) bool {
		return d.State == projections.Settled && d.CurrentSet == set
	}
}

func TestRolloutSurvivesKillsAndALostJournal(t *testing.T) {
	t.Parallel()
	const replicas = 12
	data := t.TempDir()
	url, kill := serveOn(t, data, "127.0.0.1:0")
	inBackground(t, "work", "--simulate", "--nats", url, "--ready-after", "250ms", "--delete-after", "50ms")
	apply := func(version string) {
		spec := fmt.Sprintf("{kind: Deployment, name: web, replicas: %d, template: {version: %s}}", replicas, version)
		succeed(t, "---\n"+spec, "apply", "-f", "-", "--data", data)
	}
	apply("v1")
	awaitDeployment(t, data, settledOn("web-1"))
	apply("v2")

	for i, loseJournal := range []bool{false, true} {
		awaitDeployment(t, data, func(d projections.DeploymentStatus) bool { return d.CurrentSet == "web-2" && d.Current > 3*i+1 })
		kill()
		if loseJournal {
			if err := os.RemoveAll(daemon.JournalDir(data, "default")); err != nil {
				t.Fatal(err)
			}
		}
		_, kill = serveOn(t, data, strings.TrimPrefix(url, "nats://"))
	}
	awaitDeployment(t, data, settledOn("web-2"))

	var decided, relayed []string
	for _, line := range jsonValues[projections.Line](t, succeed(t, "", "log", "--data", data, "-o", "json")) {
		if line.Kind.IsCommand() {
			decided = append(decided, line.ID)
		}
	}
	kinds, seen := map[events.DecisionKind]int{}, map[string]bool{}
	for _, c := range jsonValues[events.Command](t, succeed(t, "", "commands", "--follow=false", "--data", data, "-o", "json")) {
		relayed = append(relayed, c.ID)
		kinds[c.Kind]++
		if key := string(c.Kind) + " " + c.Set + " " + c.Machine; seen[key] {
			t.Errorf("%s was issued twice", key)
		} else {
			seen[key] = true
		}
	}
	if !slices.Equal(decided, relayed) {
		t.Errorf("decided %v\nrelayed %v", decided, relayed)
	}
	if kinds[events.CreateMachine] != 2*replicas || kinds[events.DeleteMachine] != replicas {
		t.Errorf("commands = %v, want %d creations and %d deletions", kinds, 2*replicas, replicas)
	}
	succeed(t, "", "verify", "--data", data)
}

func TestTakeOverOfARealRollout(t *testing.T) {
	t.Parallel()
	dump, data := sharedFile(t, "samples/recordings/b-percentages/mid.yaml"), t.TempDir()
	_, kill := serveOn(t, data, "127.0.0.1:0")
	succeed(t, "", "apply", "-f", dump, "--data", data)
	if commands := succeed(t, "", "commands", "--follow=false", "--data", data); commands != "" {
		t.Fatalf("a shadowed dump led to commands:\n%s", commands)
	}
	succeed(t, "", "apply", "--take-over", "-f", dump, "--data", data)
	inBackground(t, "work", "--simulate", "--data", data, "--ready-after", "100ms", "--delete-after", "50ms")
	awaitDeployment(t, data, settledOn("percentages-md-m2jtn"))
	if why := succeed(t, "", "why", "percentages-md-spwt5-vwc82", "--data", data); !strings.Contains(why, "was deleted at") || !strings.Contains(why, "floor of 8") {
		t.Errorf("why says:\n%s", why)
	}
	if _, stderr, code := program(t, "", "apply", "-f", dump, "--data", data); code != exitFailure || !strings.Contains(stderr, "is in charge") {
		t.Errorf("applying the old dump again exited with %d: %s", code, stderr)
	}
	kill()

	// Count from the reports, not from the engine's own counters.
	src, closeData, err := daemon.OpenData(t.Context(), data, "default")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = closeData() }()
	s, deletions := state.New(), 0
	for entry, err := range src.Journal.Entries(src.Journal.Bounds()) {
		if err == nil {
			_, err = s.Fold(entry.Record, entry.Run)
		}
		if err != nil {
			t.Fatal(err)
		}
		machines, serving := 0, 0
		for _, m := range s.Machines() {
			if h := m.Reported(); m.Deployment != "" && !h.Gone {
				machines++
				if h.Ready && !h.Deleting && !m.Doing(events.DeleteMachine) {
					serving++
				}
			}
		}
		took := slices.ContainsFunc(entry.Record.Decisions, func(d events.Decision) bool { return d.Kind == events.DeleteMachine })
		if took {
			deletions++
		}
		if machines > 13 || took && serving < 8 {
			t.Errorf("after record %d there are %d machines and %d serve", entry.Record.Number, machines, serving)
		}
	}
	if deletions == 0 {
		t.Error("no record deleted a machine")
	}
}

func TestVerifyFindsAlteredRecords(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	succeed(t, "", "demo", "--data", data)
	succeed(t, "", "verify", "--data", data)
	honest, err := journal.OpenReadOnly(daemon.JournalDir(data, "default"))
	if err != nil {
		t.Fatal(err)
	}
	defer honest.Close()

	for name, alter := range map[string]func(*journal.Entry, *events.Decision){
		"another machine": func(_ *journal.Entry, d *events.Decision) { d.Machine = "workers-1-5" },
		"other numbers":   func(_ *journal.Entry, d *events.Decision) { d.Reason.Budget.Serving++ },
		"another command": func(e *journal.Entry, _ *events.Decision) { e.Record.Commands[0].Executor = "other" },
		"another event":   func(e *journal.Entry, _ *events.Decision) { e.Run[0].At++ },
	} {
		t.Run(name, func(t *testing.T) {
			forged := t.TempDir()
			record := forge(t, honest, daemon.JournalDir(forged, "default"), alter)
			stdout, stderr, code := program(t, "", "verify", "--data", forged)
			if code != exitFinding || !strings.Contains(stdout, fmt.Sprintf("Record %d ", record)) {
				t.Errorf("verify exited with %d, and should name record %d:\n%s%s", code, record, stdout, stderr)
			}
		})
	}
}

// forge copies a journal with its first deletion altered, and returns that record's number.
func forge(t *testing.T, from *journal.Journal, dir string, alter func(*journal.Entry, *events.Decision)) (altered uint64) {
	t.Helper()
	to, err := journal.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer to.Close()
	for entry, err := range from.Entries(from.Bounds()) {
		if err != nil {
			t.Fatal(err)
		}
		i := slices.IndexFunc(entry.Record.Decisions, func(d events.Decision) bool { return d.Kind == events.DeleteMachine })
		if i >= 0 && altered == 0 {
			alter(&entry, &entry.Record.Decisions[i])
			altered = entry.Record.Number
			if entry.Stored, err = events.Msgpack.Marshal(entry.Record); err != nil {
				t.Fatal(err)
			}
		}
		if err := to.Append(entry.Stored, entry.Record, entry.Run, nil); err != nil {
			t.Fatal(err)
		}
	}
	return altered
}

func TestStatusOfManyDeploymentsFitsAScreen(t *testing.T) {
	t.Parallel()
	url, _ := serveOn(t, t.TempDir(), "127.0.0.1:0")
	var input strings.Builder
	for i := range 50 {
		fmt.Fprintf(&input, `{"kind": "Deployment", "name": "d%d", "template": {"version": "v1"}} {"kind": "Gate", "name": "g%[1]d"}`+"\n", i)
	}
	succeed(t, input.String(), "publish", "--nats", url, "-f", "-")
	brief, whole := succeed(t, "", "status", "--nats", url), succeed(t, "", "status", "--nats", url, "--all")
	if strings.Count(brief, "\n") > 40 || !strings.Contains(brief, "add --all") || !strings.Contains(brief, "47 more closed gates") {
		t.Errorf("status is:\n%s", brief)
	}
	if strings.Count(whole, "up to date") != 50 || strings.Count(whole, "is closed") != 50 {
		t.Errorf("status --all is:\n%s", whole)
	}
}
