//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
)

// newLendingFleet has the machines m0 to m8, of which three may be down.
func newLendingFleet(t *testing.T) *liveFleet {
	f := newLiveFleet(t)
	f.serve(t.TempDir())
	for i := range 9 {
		f.publish(&events.Machine{Name: fmt.Sprint("m", i), Ready: true})
	}
	f.publish(&events.BudgetSpec{Name: "three", MaxDown: "3"})
	return f
}

func (f *liveFleet) why(name string) string {
	stdout, stderr, _ := program(f.t, "", "why", name, "--nats", f.url)
	return stdout + stderr
}

func (f *liveFleet) awaitRequest(id string, want events.RequestState) {
	f.t.Helper()
	f.await(fmt.Sprintf("request %s is %s", id, want), func() bool { return f.stateOf(id) == want })
}

func (f *liveFleet) stateOf(id string) events.RequestState {
	st, err := f.client.Ask(f.t.Context(), client.Question{ID: id})
	if err != nil {
		return ""
	}
	return st.State
}

func (p fleetProcess) interrupt() (code int) {
	orFatal(p.t, p.cmd.Process.Signal(os.Interrupt))
	_ = p.cmd.Wait() // the code says how it ended
	return p.cmd.ProcessState.ExitCode()
}

func TestAnInterruptedBorrowCancelsAWaitButKeepsALoan(t *testing.T) {
	t.Parallel()
	f := newLendingFleet(t)
	running := f.start("borrow", "m0", "--id", "running", "--", "sh", "-c", "touch begun; exec sleep 600")
	f.await("the program has begun", func() bool { _, err := os.Stat(filepath.Join(f.dir, "begun")); return err == nil })
	waiting := f.start("borrow", "m0", "--id", "waiting", "--", "touch", "wrong")
	f.awaitRequest("waiting", events.RequestWaiting)

	if code := waiting.interrupt(); code == 0 || f.stateOf("waiting") != events.RequestCancelled {
		t.Errorf("the one that waited exited with %d: %s", code, f.why("waiting"))
	}
	if code := running.interrupt(); code == 0 || f.stateOf("running") != events.RequestGranted {
		t.Errorf("the one that ran exited with %d: %s", code, f.why("running"))
	}
	if _, err := os.Stat(filepath.Join(f.dir, "wrong")); err == nil {
		t.Error("a program ran without a grant")
	}
}

func TestARequestForThreeIsGrantedWhileSinglesKeepArriving(t *testing.T) {
	t.Parallel()
	f := newLendingFleet(t)
	single := func(i int) string { return fmt.Sprint("single-", i) }
	ask := func(i int) { f.publish(&events.Request{ID: single(i), Machines: []string{fmt.Sprint("m", i%6)}}) }
	for i := range 3 {
		ask(i)
	}
	large := f.start("borrow", "m6", "m7", "m8", "--id", "large")
	f.awaitRequest("large", events.RequestWaiting)
	// A new single is always waiting when an old one returns.
	for i := range 3 {
		ask(i + 3)
		f.publish(&events.Return{ID: single(i)})
	}
	f.awaitRequest("large", events.RequestGranted)
	orFatal(t, large.cmd.Wait())
	succeed(t, "", "return", "large", "--nats", f.url)
	f.awaitRequest(single(5), events.RequestGranted)
}

func TestCurlBorrowsAsDocumented(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	f, dir := newLiveFleet(t), t.TempDir()
	orFatal(t, os.WriteFile(filepath.Join(dir, "token"), []byte("a-token-for-borrowers\n"), 0o600))
	orFatal(t, os.WriteFile(filepath.Join(dir, "flash-bios.sh"), []byte("#!/bin/sh\nfoldout why r7-1\n"), 0o700))
	url, _ := listening(t, "serve", "--data", t.TempDir(), "--nats", f.url, "--http-borrow-token-file", filepath.Join(dir, "token"))
	f.publish(&events.Machine{Name: "r7-1", Ready: true})

	script := regexp.MustCompile("(?s)```sh\n(api=.*?)```").FindStringSubmatch(readDoc(t, "docs/guides/sharing.md"))[1]
	shell := exec.Command("sh", "-c", strings.ReplaceAll(script, "http://127.0.0.1:8080", url))
	shell.Dir, shell.Env = dir, append(os.Environ(), "NATS_URL="+f.url, "TOKEN=a-token-for-borrowers", "no_proxy=127.0.0.1")
	if output, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(output), "borrowed") {
		t.Errorf("%v; the machine should be borrowed while the program runs:\n%s", err, output)
	}
	f.awaitRequest("bios-r7", events.RequestReturned)
}

func TestASecondRunWaitsForTheProgramOfOneThatWasKilled(t *testing.T) {
	t.Parallel()
	f := newLendingFleet(t)
	log, finish := hostLog(filepath.Join(f.dir, "hosts.log")), f.block("m0")
	first := f.start("borrow", "m0", "--id", "bios", "--", "sh", "-c",
		`exec >>hosts.log 2>&1; echo down m0 first; while [ -e m0.wait ]; do sleep 0.05; done; echo up m0 first`)
	f.await("the program has begun", func() bool { return len(log.lines()) > 0 })
	first.kill()

	again := func(flags ...string) fleetProcess {
		return f.start("borrow", append(flags, "m0", "--id", "bios", "--", "sh", "-c", "echo down m0 second >>hosts.log")...)
	}
	noWait, second := again("--wait", "0s"), again()
	if err := noWait.cmd.Wait(); noWait.cmd.ProcessState.ExitCode() != 3 || f.stateOf("bios") != events.RequestGranted {
		t.Errorf("a run that would not wait ended with %v: %s", err, f.why("bios"))
	}
	finish()
	orFatal(t, second.cmd.Wait())
	if log.judge(t, func(map[string]string) string { return "" }); len(log.lines()) != 3 {
		t.Errorf("the programs wrote %q", log.lines())
	}
}
