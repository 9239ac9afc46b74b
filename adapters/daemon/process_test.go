package daemon_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/engine/state"
)

const serveVariable = "FOLDOUT_TEST_SERVE"

// TestMain turns this program into a daemon that a test can kill.
func TestMain(m *testing.M) {
	dir := os.Getenv(serveVariable)
	if dir == "" {
		m.Run()
		return
	}
	d, err := daemon.Start(context.Background(), daemon.Config{Data: dir, Listen: "127.0.0.1:0"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.URL())
	_, _ = io.Copy(io.Discard, os.Stdin) // ends with the test, if that dies first
}

func TestKilledDaemonLosesNothing(t *testing.T) {
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), serveVariable+"="+dir), os.Stderr
	_, err := child.StdinPipe()
	must(t, err)
	out, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	url, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	c, machines := connect(t, strings.TrimSpace(url), "default"), newCloud()
	_, err = c.Publish(t.Context(), deployment(4, "v1"))
	must(t, err)
	machines.work(t, c, machines.runs(4, "v1"))
	_, err = c.Publish(t.Context(), deployment(4, "v2"))
	must(t, err)
	_, before := daemon.Running(dir)
	must(t, child.Process.Kill())
	_ = child.Wait() // it reports the kill
	if _, after := daemon.Running(dir); !before || after {
		t.Fatalf("running before the kill: %v; after it: %v", before, after)
	}

	src, release, err := daemon.OpenData(t.Context(), dir, "default")
	must(t, err)
	src.Live(func(s *state.State) {
		if n := len(s.Machines()); n < 4 {
			t.Errorf("the data folder knows %d machines", n)
		}
	})
	must(t, release())

	r := start(t, daemon.Config{Data: dir})
	machines.work(t, r.client, machines.runs(4, "v2"))
	must(t, r.ask())
	if machines.created != 8 {
		t.Errorf("created %d machines", machines.created)
	}
	r.wantRelayed()
}
