package main

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/adapters/worker"
)

// TestMain lets the test binary be the example, when the worker runs it.
func TestMain(m *testing.M) {
	if os.Getenv("FOLDOUT_ID") != "" {
		main()
		return
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil && !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

// startFleet runs a daemon, a worker and the probe until the test ends.
func startFleet(t *testing.T, dir registry) *client.Client {
	d, err := daemon.Start(t.Context(), daemon.Config{Data: t.TempDir(), Listen: "127.0.0.1:0", Answer: query.Serve})
	must(t, err)
	c, err := client.Connect(d.URL(), "default")
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	var running sync.WaitGroup
	var workErr, probeErr error
	running.Go(func() {
		workErr = worker.Run(t.Context(), c, worker.Config{Program: self, Args: []string{"act", string(dir)}, Concurrency: 4})
	})
	running.Go(func() { probeErr = probe(t.Context(), dir, d.URL(), io.Discard) })
	t.Cleanup(func() {
		c.Close()
		running.Wait()
		servers, err := dir.list()
		for _, s := range servers {
			err = errors.Join(err, s.quit())
		}
		must(t, errors.Join(err, d.Wait()))
		if t.Failed() {
			t.Logf("the worker ended with %v, and the probe with %v", workErr, probeErr)
		}
	})
	return c
}

func TestRollsAndRepairsSixServersAboveTheFloor(t *testing.T) {
	const replicas, floor = 6, 5
	dir := registry(t.TempDir())
	c := startFleet(t, dir)
	apply := func(version string) {
		in, err := files.Load([]string{"../../../examples/processes/web.yaml"}, files.Options{LookupEnv: func(string) (string, bool) { return version, true }})
		must(t, err)
		_, err = c.Publish(t.Context(), in.Events...)
		must(t, err)
	}
	// settle is the prober: it counts the servers without pause until only the right ones are left.
	settle := func(version string, least int, without string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; {
			now, err := takeCensus(dir)
			must(t, err)
			counts, answering := now.versions()
			if _, remains := now[without]; counts[version] == replicas && len(now) == replicas && !remains {
				return
			}
			if answering < least || time.Now().After(deadline) {
				t.Fatalf("on the way to %s, with a floor of %d, the servers are %v", version, least, now)
			}
		}
	}

	apply("v1")
	settle("v1", 0, "")
	apply("v2")
	settle("v2", floor, "")

	servers, err := dir.list()
	must(t, err)
	victim, err := os.FindProcess(servers[0].PID)
	must(t, err)
	must(t, victim.Kill())
	settle("v2", floor, servers[0].Name)
}
