package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

func freeAddress(t *testing.T) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	orFatal(t, err)
	orFatal(t, free.Close())
	return free.Addr().String()
}

// A gatedRollout updates six machines one at a time. The test is their worker, so the
// rollout moves only when the test finishes an update.
type gatedRollout struct {
	*liveFleet
	updated int
}

func (g *gatedRollout) why(name string) string {
	return strings.Join(strings.Fields(succeed(g.t, "", "why", name, "--nats", g.url)), " ")
}

func (g *gatedRollout) awaitWhy(text string) {
	g.t.Helper()
	var why string
	if !eventually(func() bool { why = g.why("web"); return strings.Contains(why, text) }) {
		g.t.Fatalf("why never said %q:\n%s", text, why)
	}
}

// goesOn waits for the next update, and starts it so that no closing can withdraw it.
func (g *gatedRollout) goesOn() (started *events.Command) {
	g.t.Helper()
	updates := 0
	g.followCommands(func(c *events.Command) bool {
		if c.Kind == events.WithdrawCommand {
			g.publish(&events.Result{Command: c.Withdraws, Outcome: events.Withdrawn})
		}
		if c.Kind == events.UpdateMachine {
			if updates++; updates > g.updated {
				g.updated, started = updates, c
				g.publish(&events.Result{Command: c.ID, Outcome: events.Started})
				return slices.ContainsFunc(g.decisions("--kind", "Start"), func(l projections.Line) bool { return l.Command == c.ID })
			}
		}
		return false
	})
	return started
}

// stops finishes an update once the gate has closed for some reason, and wants no other to follow.
func (g *gatedRollout) stops(update *events.Command, reason string) {
	g.t.Helper()
	g.awaitWhy(reason)
	g.publish(&events.Machine{Name: update.Machine, Set: update.Set, Ready: true})
	d := g.status("web", 0)
	if issued := len(g.decisions("--kind", "UpdateMachine")); issued != g.updated || d.Serving != d.Replicas || d.Waiting.Code != events.GateClosed {
		g.t.Fatalf("after %q, %d updates became %d, and it waits for %+v", reason, g.updated, issued, d.Waiting)
	}
}

func TestARolloutFollowsARealPrometheus(t *testing.T) {
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip("prometheus is not on the path")
	}
	t.Parallel()
	g := &gatedRollout{liveFleet: newLiveFleet(t)}
	var metrics atomic.Value
	metrics.Store("error_ratio 0.001\n")
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, metrics.Load()) }))
	t.Cleanup(service.Close)
	config, address := filepath.Join(g.dir, "prometheus.yml"), freeAddress(t)
	scrape := fmt.Sprintf("scrape_configs: [{job_name: web, scrape_interval: 200ms, static_configs: [{targets: [%q]}]}]", service.Listener.Addr())
	orFatal(t, os.WriteFile(config, []byte(scrape), 0o600))
	startPrometheus := func() *process {
		return binary("prometheus").start(t, "--config.file", config, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address)
	}
	startPoller := func() fleetProcess {
		return g.start("gate", "poll", "errors", "--prometheus", "http://"+address, "--query", "error_ratio", "--below", "0.01", "--every", "1s", "--for", "4s")
	}
	prometheus := startPrometheus()
	g.serve(t.TempDir())
	spec := rollingSpec("web", 6, "0", "1", "v1")
	spec.Strategy.InPlace, spec.Strategy.Gates = []string{"version"}, []string{"errors"}
	g.bringUp(spec)
	poller := startPoller()
	g.await("the gate is open on a reading", func() bool {
		stdout, _, _ := program(t, "", "why", "errors", "--nats", g.url)
		return strings.Contains(stdout, "Gate errors is open")
	})
	spec.Template = events.Template{"version": "v2"}
	g.publish(spec)
	update := g.goesOn()
	g.awaitWhy(`its poller read "0.001 is below 0.01" (error_ratio)`)

	metrics.Store("error_ratio 0.2\n")
	g.stops(update, "0.2 is not below 0.01")
	metrics.Store("error_ratio 0.002\n")
	update = g.goesOn()

	metrics.Store("renamed_ratio 0.002\n")
	g.stops(update, "the query gave an empty answer")
	metrics.Store("error_ratio 0.002\n")
	update = g.goesOn()

	prometheus.stop(os.Kill)
	g.stops(update, "no reading from Prometheus: connect: connection refused")
	startPrometheus()
	update = g.goesOn()

	poller.kill()
	g.stops(update, "since nobody renewed it")
	startPoller()
	update = g.goesOn()

	g.publish(&events.Machine{Name: update.Machine, Set: update.Set, Ready: true})
	if why := g.why("web"); !strings.Contains(why, "It should finish in") || !strings.Contains(why, "if gate errors") {
		t.Errorf("why gives no finish: %s", why)
	}
	update = g.goesOn()
	g.publish(&events.Machine{Name: update.Machine, Set: update.Set, Ready: true})
	if d := g.status("web", 0); d.State != projections.Settled || d.Finish != nil {
		t.Errorf("at the end: %+v", d)
	}
}

func TestAPollerStoresOnlyChangesAndRenewalsAndHeedsAPerson(t *testing.T) {
	t.Parallel()
	g := &gatedRollout{liveFleet: newLiveFleet(t)}
	g.serve(t.TempDir())
	orFatal(t, os.WriteFile(filepath.Join(g.dir, "readings"), nil, 0o600))
	readings := func() int {
		text, err := os.ReadFile(filepath.Join(g.dir, "readings"))
		orFatal(t, err)
		return len(text)
	}
	g.start("gate", "poll", "g", "--every", "500ms", "--for", "1h", "--", "sh", "-c", "echo >> readings; test ! -e bad")
	g.await("four readings are taken", func() bool { return readings() >= 4 })
	if stored := g.storedAfter(0); len(stored) != 1 {
		t.Errorf("good readings stored %d events", len(stored))
	}
	succeed(t, "", "gate", "close", "g", "--by", "ana", "--nats", g.url)
	orFatal(t, os.WriteFile(filepath.Join(g.dir, "bad"), nil, 0o600))
	g.await("the bad reading is stored", func() bool { return len(g.storedAfter(0)) == 3 })
	orFatal(t, os.Remove(filepath.Join(g.dir, "bad")))
	g.await("the good reading is stored", func() bool { return len(g.storedAfter(0)) == 4 })
	if why := g.why("g"); !strings.Contains(why, "Gate g is closed by ana") {
		t.Errorf("after a good reading: %s", why)
	}
}

func TestGateRefusesWhatCouldNotWork(t *testing.T) {
	t.Parallel()
	address := "http://" + freeAddress(t)
	for want, args := range map[string][]string{
		"never opens by itself":    {"close", "g", "--for", "1m"},
		"above 0s":                 {"open", "g", "--for", "0s"},
		"are for gate poll":        {"open", "g", "--below", "1"},
		"either --prometheus":      {"poll", "g"},
		"needs --below or --above": {"poll", "g", "--prometheus", address, "--query", "up"},
		"must be a URL":            {"poll", "g", "--prometheus", "prometheus:9090", "--query", "up", "--above", "0"},
		"no number is within":      {"poll", "g", "--above", "2", "--below", "1", "--", "true"},
		"three times --every":      {"poll", "g", "--for", "20s", "--", "true"},
		"not found":                {"poll", "g", "--", "no-such-program"},
		"does not expect":          {"poll", "g", "true"},
	} {
		if _, stderr, code := program(t, "", append([]string{"gate", "--data", t.TempDir()}, args...)...); code != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("gate %v exited with %d: %s", args, code, stderr)
		}
	}
}
