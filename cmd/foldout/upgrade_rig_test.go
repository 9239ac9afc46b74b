package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/daemon"
)

const release1Commit = "0c24df6"

// A binary is the path of one release's program.
type binary string

// buildRelease1 builds release 1 from this clone's history, or skips the test.
func buildRelease1(t *testing.T) binary {
	if testing.Short() {
		t.Skip("building release 1 is too slow for -short")
	}
	if runtime.GOOS == "windows" {
		t.Skip("the workers of this test are shell scripts")
	}
	run := func(dir, name string, args ...string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir = dir
		return cmd.CombinedOutput()
	}
	if output, err := run(repoRoot(t), "git", "cat-file", "-e", release1Commit+"^{commit}"); err != nil {
		t.Skipf("release 1, commit %s, is not in this clone: %v %s", release1Commit, err, output)
	}
	source := t.TempDir()
	archive, program := filepath.Join(source, "source.tar"), filepath.Join(source, "foldout-1")
	for _, step := range [][]string{
		{repoRoot(t), "git", "archive", "--output", archive, release1Commit},
		{source, "tar", "-xf", archive},
		{source, "go", "build", "-buildvcs=false", "-o", program, "./cmd/foldout"},
	} {
		if output, err := run(step[0], step[1], step[2:]...); err != nil {
			t.Fatalf("%v: %v\n%s", step[1:], err, output)
		}
	}
	return binary(program)
}

// run runs the program to its end, and returns its output and exit code. One
// that goes on for too long, like a daemon that should have refused, is killed.
func (b binary) run(t *testing.T, stdin string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(ctx, string(b), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// succeed is run for a verb that must exit with 0.
func (b binary) succeed(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	stdout, stderr, code := b.run(t, stdin, args...)
	if code != 0 {
		t.Fatalf("%s %v exited with %d:\n%s%s", filepath.Base(string(b)), args, code, stdout, stderr)
	}
	return stdout
}

// A process is a program that runs until it ends by itself, is signalled, or the test ends.
type process struct {
	cmd     *exec.Cmd
	logFile string
	ended   chan struct{}
}

func (b binary) start(t *testing.T, args ...string) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	orFatal(t, err)
	defer log.Close()
	p := &process{cmd: exec.Command(string(b), args...), logFile: log.Name(), ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	orFatal(t, p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // the outcome is in ProcessState
	}()
	t.Cleanup(func() {
		if p.stop(os.Kill); t.Failed() {
			t.Logf("%s %v:\n%s", filepath.Base(string(b)), args, p.output(t))
		}
	})
	return p
}

// serve starts a daemon on a data folder, and waits until it answers at the returned URL.
func (b binary) serve(t *testing.T, data string, flags ...string) (p *process, url string) {
	t.Helper()
	p = b.start(t, append([]string{"serve", "--data", data}, flags...)...)
	if !eventually(func() (running bool) { url, running = daemon.Running(data); return running || p.hasEnded() }) || p.hasEnded() {
		t.Fatal("the daemon did not start")
	}
	return p, url
}

func (p *process) stop(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	<-p.ended
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) output(t *testing.T) string {
	text, err := os.ReadFile(p.logFile)
	orFatal(t, err)
	return string(text)
}
