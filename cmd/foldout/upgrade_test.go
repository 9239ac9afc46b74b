package main

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
)

// today is this release, which TestMain has put on PATH.
const today = binary("foldout")

// TestUpgradeFromRelease1 runs release 1 and this release as real processes.
func TestUpgradeFromRelease1(t *testing.T) {
	t.Parallel()
	release1 := buildRelease1(t)
	for name, test := range map[string]func(*testing.T, binary){
		"a rollout goes on":                testRolloutGoesOn,
		"a wedged folder serves again":     testWedgedFolderServesAgain,
		"an old standby halts":             testOldStandbyHalts,
		"an old daemon refuses newer data": testOldDaemonRefusesUpgradedData,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, release1)
		})
	}
}

func webSpec(version string) string {
	return "---\n{kind: Deployment, name: web, replicas: 6, template: {version: " + version + "}, strategy: {maxSurge: 2, maxUnavailable: 1}}\n"
}

// act is a worker's program, and its argument a folder. It notes each command in
// the file "work", and then waits for as long as there is a file "stall".
const act = `
echo "$FOLDOUT_ID $FOLDOUT_KIND $FOLDOUT_MACHINE" >> "$0/work"
while [ -e "$0/stall" ]; do sleep 0.05; done`

func testRolloutGoesOn(t *testing.T, release1 binary) {
	data, workDir := t.TempDir(), t.TempDir()
	stall := filepath.Join(workDir, "stall")
	oldDaemon, url := release1.serve(t, data, "--listen", "127.0.0.1:0")
	old := func(stdin string, args ...string) string {
		t.Helper()
		return release1.succeed(t, stdin, append(args, "--nats", url)...)
	}
	await := func(what string, holds func(projections.Status) bool) {
		t.Helper()
		var last string
		if !eventually(func() bool {
			last = old("", "status", "-o", "json")
			return holds(jsonValues[projections.Status](t, last)[0])
		}) {
			t.Fatalf("it never came to be that %s:\n%s", what, last)
		}
	}
	awaitSettled := func(set string, machines int) {
		t.Helper()
		await(fmt.Sprint("web is settled with ", machines, " on ", set), func(s projections.Status) bool {
			return slices.ContainsFunc(s.Deployments, func(d projections.DeploymentStatus) bool { return settledOn(set)(d) && d.Serving == machines })
		})
	}

	// The worker takes two commands at a time. It is left with two started, and a third that it has not claimed.
	release1.start(t, "work", "--nats", url, "--concurrency", "2", "--exec", "sh", "--", "-c", act, workDir)
	old(webSpec("v1"), "apply", "-f", "-")
	awaitSettled("web-1", 6)
	orFatal(t, os.WriteFile(stall, nil, 0o600))
	old(webSpec("v2"), "apply", "-f", "-")
	await("two of three commands are started", func(s projections.Status) bool { return s.OpenCommands == 3 && len(workDone(t, workDir)) == 6+2 })
	questions := questionsOnThePast(jsonValues[projections.Line](t, old("", "log", "--all", "-o", "json")))
	var answers []string
	for _, question := range questions {
		answers = append(answers, old("", question...))
	}
	oldDaemon.stop(os.Kill)

	today.serve(t, data, "--listen", strings.TrimPrefix(url, "nats://"))
	for i, question := range questions {
		// Release 1's verbs drop the fields that later releases have added.
		if got := old("", question...); !reflect.DeepEqual(jsonValues[any](t, got), jsonValues[any](t, answers[i])) {
			t.Errorf("%v gave\n%s\nand after the upgrade gives\n%s", question, answers[i], got)
		}
	}
	today.succeed(t, "", "verify", "--data", data)

	// An operator steers the rest of the rollout with release 1's verbs.
	old("", "pause", "web", "--by", "ana")
	machine := oldMachineWithNoCommand(t, old("", "log", "--kind", "DeleteMachine"))
	old("", "hold", machine, "--by", "ben")
	orFatal(t, os.Remove(stall))
	await("no command is open", func(s projections.Status) bool { return s.OpenCommands == 0 })
	if why := old("", "why", "web"); !strings.Contains(why, "paused by ana") {
		t.Errorf("why says:\n%s", why)
	}
	old("", "resume", "web")
	await("only the held machine is old", func(s projections.Status) bool { return s.Deployments[0].Old == 1 && s.OpenCommands == 0 })
	old("", "release", machine)
	awaitSettled("web-2", 6)
	wantEachMachineTouchedOnce(t, workDone(t, workDir))

	old("", "scale", "web", "7")
	awaitSettled("web-2", 7)
	old("", "log")
	old("", "verify")
	old("", "audit")
	v := jsonValues[analysis.Verification](t, today.succeed(t, "", "verify", "--data", data, "-o", "json"))[0]
	if v.Older == nil || v.Older.Records == v.Records {
		t.Errorf("the history should have records of both releases' rules: %+v with %+v", v, v.Older)
	}

	// These two fetch the daemon's state, and run release 1's rules on it.
	if forecast := old(webSpec("v3"), "apply", "--dry-run", "-f", "-"); !strings.Contains(forecast, "web finishes") {
		t.Errorf("the dry run says:\n%s", forecast)
	}
	old(webSpec("v3")+"---\n{kind: Deployment, name: db, replicas: 2, template: {version: v1}}", "apply", "-f", "-")
	awaitSettled("web-3", 6)
	awaitSettled("db-1", 2)
}

// questionsOnThePast returns verbs whose answers must not change, however the history goes on.
func questionsOnThePast(log []projections.Line) [][]string {
	end := log[len(log)-1]
	questions := [][]string{{"log", "--all", "--until", end.At.String()}}
	for _, line := range []projections.Line{log[len(log)/2], end} {
		questions = append(questions, []string{"status", "--at", line.At.String()}, []string{"why", "web", "--at", line.At.String()})
	}
	for _, line := range log[len(log)/2:] {
		if line.Kind == events.CreateMachine || line.Kind == events.DeleteMachine {
			questions = append(questions, []string{"why", line.ID}, []string{"why", line.Machine, "--at", end.At.String()})
		}
	}
	for i := range questions {
		questions[i] = append(questions[i], "-o", "json")
	}
	return questions
}

func oldMachineWithNoCommand(t *testing.T, deletions string) string {
	for _, machine := range []string{"web-1-1", "web-1-2"} {
		if !strings.Contains(deletions, machine) {
			return machine
		}
	}
	t.Fatalf("more than one machine was ordered deleted:\n%s", deletions)
	return ""
}

// work is one run of the worker's program.
type work struct{ command, kind, machine string }

func workDone(t *testing.T, dir string) (done []work) {
	text, err := os.ReadFile(filepath.Join(dir, "work"))
	orFatal(t, err)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) == 3 {
			done = append(done, work{fields[0], fields[1], fields[2]})
		}
	}
	return done
}

// wantEachMachineTouchedOnce checks that the upgrade added no work. One command
// may run twice, but no machine may get a second.
func wantEachMachineTouchedOnce(t *testing.T, done []work) {
	distinct, counts := map[work]bool{}, map[string]int{}
	for _, w := range done {
		if !distinct[w] {
			distinct[w] = true
			counts[w.kind+" "+w.machine[:len("web-1")]]++
		}
	}
	if want := map[string]int{"CreateMachine web-1": 6, "CreateMachine web-2": 6, "DeleteMachine web-1": 6}; !reflect.DeepEqual(counts, want) {
		t.Errorf("the worker ran %v, want %v", counts, want)
	}
}

func testOldStandbyHalts(t *testing.T, release1 binary) {
	url := "nats://" + runNATS(t, &server.Options{JetStream: true, StoreDir: t.TempDir()})
	oldLeader, _ := release1.serve(t, t.TempDir(), "--nats", url)
	release1.succeed(t, webSpec("v1"), "apply", "-f", "-", "--nats", url)
	oldLeader.stop(os.Interrupt)

	leader, _ := today.serve(t, t.TempDir(), "--nats", url)
	if !eventually(func() bool { return strings.Contains(leader.output(t), "msg=leading") }) {
		t.Fatal("this release's daemon never led")
	}
	// The standby halts at its start if the leader has written a record by then, and otherwise on this one.
	standby := release1.start(t, "serve", "--data", t.TempDir(), "--nats", url)
	if !eventually(func() bool { return standby.hasEnded() || strings.Contains(standby.output(t), "standing by") }) {
		t.Fatal("release 1's daemon neither stood by nor halted")
	}
	// A verb would also ask for the verdict, and the standby might be the one to answer as it halts.
	c, err := client.Connect(url, "default")
	orFatal(t, err)
	defer c.Close()
	_, err = c.Publish(t.Context(), &events.Scale{Deployment: "web", Replicas: new(7)})
	orFatal(t, err)
	if !eventually(standby.hasEnded) {
		t.Fatal("release 1's standby goes on after a newer record")
	}
	wantHaltForUpgrade(t, standby.output(t), standby.cmd.ProcessState.ExitCode())

	today.succeed(t, "", "scale", "web", "8", "--nats", url)
	today.succeed(t, "", "verify", "--nats", url)
}

func testOldDaemonRefusesUpgradedData(t *testing.T, release1 binary) {
	data := t.TempDir()
	for i, b := range []binary{release1, today} {
		p, _ := b.serve(t, data, "--listen", "127.0.0.1:0")
		b.succeed(t, webSpec(fmt.Sprint("v", i+1)), "apply", "-f", "-", "--data", data)
		p.stop(os.Interrupt)
	}
	log := today.succeed(t, "", "log", "--all", "--data", data, "-o", "json")

	stdout, stderr, code := release1.run(t, "", "serve", "--data", data, "--listen", "127.0.0.1:0")
	wantHaltForUpgrade(t, stdout+stderr, code)

	if after := today.succeed(t, "", "log", "--all", "--data", data, "-o", "json"); after != log {
		t.Errorf("the log was\n%s\nand after release 1's attempt is\n%s", log, after)
	}
	today.serve(t, data, "--listen", "127.0.0.1:0")
	today.succeed(t, "", "scale", "web", "7", "--data", data)
	today.succeed(t, "", "verify", "--data", data)
}

func wantHaltForUpgrade(t *testing.T, output string, code int) {
	t.Helper()
	if code != exitFailure || !strings.Contains(output, "has halted") || !strings.Contains(output, "upgrade foldout") {
		t.Errorf("release 1 should halt and say to upgrade, but exited with %d:\n%s", code, output)
	}
}
