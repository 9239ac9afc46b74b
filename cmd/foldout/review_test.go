package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatGetPrintsDiffersInNothingForEveryExample(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob(filepath.Join(repoRoot(t), "examples", "*"))
	orFatal(t, err)
	found := 0
	for _, folder := range folders {
		var paths []string
		// In the order that they are meant to be applied.
		for _, pattern := range []string{"machines.yaml", "now.yaml", "next.yaml", "fleet.yaml", "gpu.yaml", "pool.yaml", "web.yaml"} {
			matches, _ := filepath.Glob(filepath.Join(folder, pattern))
			paths = append(paths, matches...)
		}
		if found += len(paths); len(paths) == 0 {
			continue
		}
		t.Run(filepath.Base(folder), func(t *testing.T) {
			url, _ := serveOn(t, t.TempDir(), "127.0.0.1:0")
			for _, path := range paths {
				succeed(t, "", "apply", "-f", path, "--nats", url)
				if diff := succeed(t, "", "diff", "-f", path, "--nats", url); diff != "" {
					t.Errorf("%s differs from itself:\n%s", path, diff)
				}
				live := succeed(t, "", "get", "--nats", url)
				if live == "" && filepath.Base(path) == "machines.yaml" {
					continue
				}
				if diff := succeed(t, live, "diff", "-f", "-", "--nats", url); diff != "" {
					t.Errorf("after %s, get gives\n%s\nwhich differs:\n%s", path, live, diff)
				}
				if succeed(t, live, "apply", "-f", "-", "--nats", url); succeed(t, "", "get", "--nats", url) != live {
					t.Errorf("after %s, applying what get gave changed it", path)
				}
			}
		})
	}
	if found < 10 {
		t.Errorf("only %d examples were found", found)
	}
}

func TestAWaitOutlastsItsEngineAndFailsOnASignal(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	url, kill := serveOn(t, data, "127.0.0.1:0")
	succeed(t, "{kind: Deployment, name: web, replicas: 1, template: {version: v1}}", "apply", "-f", "-", "--nats", url)
	wait := func() *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "foldout", "status", "web", "--wait", "--timeout", waitLimit.String(), "--nats", url)
		progress, err := cmd.StderrPipe()
		orFatal(t, err)
		orFatal(t, cmd.Start())
		if line, _ := bufio.NewReader(progress).ReadString('\n'); !strings.Contains(line, "web: 0/1 up to date") {
			t.Fatalf("the wait begins with %q", line)
		}
		return cmd
	}
	interrupted, undisturbed := wait(), wait()
	orFatal(t, interrupted.Process.Signal(os.Interrupt))
	if err := interrupted.Wait(); interrupted.ProcessState.ExitCode() != exitFailure {
		t.Errorf("an interrupted wait ends with %v", err)
	}
	kill()
	serveOn(t, data, strings.TrimPrefix(url, "nats://"))
	inBackground(t, "work", "--simulate", "--ready-after", "10ms", "--nats", url)
	if err := undisturbed.Wait(); err != nil {
		t.Errorf("the wait ends with %v", err)
	}
}

func TestACellCannotBecomeAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "\ufeff=1": "'\ufeff=1", "＝1": "'＝1",
		"\t=1": `\t=1`, "a\r\n=1": `a\r\n=1`, "a;=1;-2": "a;'=1;'-2", `a;"=1`: `a;'"=1`, "rack=a-1,row=2": "rack=a-1,row=2", "": "",
	} {
		if got := asCell(text); got != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
	}
}
