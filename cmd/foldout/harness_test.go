package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/daemon"
)

// program runs foldout to its end, and returns its output and exit code.
func program(t testing.TB, stdin string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errOut bytes.Buffer
	cmd := exec.Command("foldout", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// succeed is program for a run that must exit with 0.
func succeed(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	stdout, stderr, code := program(t, stdin, args...)
	if code != 0 {
		t.Fatalf("foldout %v exited with %d:\n%s%s", args, code, stdout, stderr)
	}
	return stdout
}

// inBackground starts foldout, and returns a function that kills it with SIGKILL.
func inBackground(t testing.TB, args ...string) (kill func()) {
	t.Helper()
	var output bytes.Buffer
	cmd := exec.Command("foldout", args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(func() {
		if kill(); t.Failed() {
			t.Logf("foldout %v:\n%s", args, &output)
		}
	})
	return kill
}

// serveOn starts a daemon and waits until it answers.
func serveOn(t testing.TB, data, listen string) (url string, kill func()) {
	t.Helper()
	kill = inBackground(t, "serve", "--data", data, "--listen", listen)
	if !eventually(func() (running bool) { url, running = daemon.Running(data); return running }) {
		t.Fatal("the daemon did not start")
	}
	return url, kill
}

// jsonValues decodes a run of JSON values.
func jsonValues[T any](t testing.TB, text string) []T {
	t.Helper()
	var values []T
	for d := json.NewDecoder(strings.NewReader(text)); d.More(); {
		var value T
		if err := d.Decode(&value); err != nil {
			t.Fatal(err)
		}
		values = append(values, value)
	}
	return values
}

// sharedFile returns a path in the shared material beside the repository, or skips the test.
func sharedFile(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(filepath.Dir(repoRoot(t)), "shared", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the shared material is absent: %v", err)
	}
	return path
}
