package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A cramped daemon is one whose disk can be filled. That is done with its limit on
// the size of files, which takes no rights. Its log goes to a pipe, which has none.
type cramped struct {
	fleetProcess
	http string
	log  chan string
}

func startCramped(t *testing.T, flags ...string) cramped {
	c := cramped{fleetProcess: fleetProcess{t, exec.Command("foldout", append([]string{"serve", "--http", "127.0.0.1:0"}, flags...)...)}, log: make(chan string, 1)}
	pipe, err := c.cmd.StderrPipe()
	orFatal(t, err)
	orFatal(t, c.cmd.Start())
	t.Cleanup(c.kill)
	for lines := bufio.NewReader(pipe); c.http == ""; {
		line, err := lines.ReadString('\n')
		orFatal(t, err)
		c.http = regexp.MustCompile(`http://[0-9.:]+`).FindString(line)
	}
	go func() { rest, _ := io.ReadAll(pipe); c.log <- string(rest) }()
	return c
}

func (c cramped) limitFiles(bytes uint64) {
	orFatal(c.t, unix.Prlimit(c.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
}

func (c cramped) awaitReadiness(status int) (answer string) {
	c.t.Helper()
	if !eventually(func() (reached bool) {
		got, text := fetch(c.t, c.http+"/readyz", "", "")
		answer = text
		return got == status
	}) {
		c.t.Fatalf("/readyz never gave %d: %s", status, answer)
	}
	return answer
}

func TestAFullDiskShowsAndPassesAndAFreezeGetsThrough(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	c := startCramped(t, "--data", data, "--listen", "127.0.0.1:0")
	succeed(t, "{kind: Deployment, name: web, replicas: 1, template: {v: 1}}", "apply", "-f", "-", "--data", data)
	c.limitFiles(1)
	freeze := exec.Command("foldout", "freeze", "--note", "emergency", "--data", data)
	orFatal(t, freeze.Start())

	if answer := c.awaitReadiness(http.StatusServiceUnavailable); !strings.Contains(answer, "a write") {
		t.Errorf("/readyz gives no cause: %s", answer)
	}
	if _, metrics := fetch(t, c.http+"/metrics", "", ""); !strings.Contains(metrics, `foldout_fleet_failing{fleet="default"} 1`) {
		t.Error("the metrics show nothing")
	}
	if stdout, stderr, code := program(t, "", "status", "--data", data); code != exitFailure || !strings.Contains(stdout, "web") || !strings.Contains(stderr, "file too large") {
		t.Errorf("status exited with %d:\n%s%s", code, stdout, stderr)
	}

	c.limitFiles(unix.RLIM_INFINITY)
	c.awaitReadiness(http.StatusOK)
	orFatal(t, freeze.Wait())
	if status := succeed(t, "", "status", "--data", data); !strings.Contains(status, "emergency") {
		t.Errorf("the freeze is lost:\n%s", status)
	}
	succeed(t, "", "verify", "--data", data)
}

func TestADaemonWhoseJournalFindsNoRoomEndsWithAdviceAndLosesNothing(t *testing.T) {
	t.Parallel()
	f, data := newLiveFleet(t), t.TempDir()
	c := startCramped(t, "--data", data, "--nats", f.url)
	c.limitFiles(1)
	log, scaled := "", 0
	f.await("the daemon ends", func() bool {
		scaled++
		f.publish(rollingSpec("web", scaled, "1", "0", strings.Repeat("v", 60_000)))
		select {
		case log = <-c.log:
		default:
		}
		return log != ""
	})
	if !strings.Contains(log, "Check the disk") {
		t.Errorf("it ended with:\n%s", log[max(len(log)-4000, 0):])
	}
	f.serve(data)
	if got := f.status("web", 0).Replicas; got != scaled {
		t.Errorf("it knows of %d replicas, want %d", got, scaled)
	}
	succeed(t, "", "verify", "--nats", f.url)
}

func TestRootLeavesAnotherUsersFolderAlone(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it takes root")
	}
	t.Parallel()
	data, backup := t.TempDir(), filepath.Join(repoRoot(t), "adapters/daemon/testdata/format1/backup")
	succeed(t, "", "restore", backup, "--data", data)
	const service = 54321
	orFatal(t, exec.Command("chown", "-R", fmt.Sprint(service), data).Run())
	for _, args := range [][]string{{"status"}, {"trim", "--before", "now"}, {"restore", backup}, {"backup", t.TempDir()}, {"serve", "--listen", "127.0.0.1:0"}} {
		wantRefusal(t, "sudo -u", append(args, "--data", data)...)
	}
	if foreign, err := exec.Command("find", data, "!", "-uid", fmt.Sprint(service)).Output(); err != nil || len(foreign) > 0 {
		t.Errorf("root has left these: %s %v", foreign, err)
	}
}
