package daemon_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/events"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got error %v, want one with %q", err, text)
		}
	}
}

// A rig is a running daemon with a client of its default fleet.
type rig struct {
	*daemon.Daemon
	t      *testing.T
	client *client.Client
	stop   func() error
}

// tryStart fills in a folder, a free port and an Answer that echoes.
func tryStart(t *testing.T, config daemon.Config) (*rig, error) {
	t.Helper()
	if config.Data == "" {
		config.Data = t.TempDir()
	}
	if config.Answer == nil {
		config.Answer = func(_ context.Context, _ daemon.Source, request []byte, w io.Writer) error {
			_, err := w.Write(request)
			return err
		}
	}
	config.Listen = "127.0.0.1:0"
	ctx, cancel := context.WithCancel(context.Background())
	d, err := daemon.Start(ctx, config)
	if err != nil {
		cancel()
		return nil, err
	}
	c := connect(t, d.URL(), "default")
	r := &rig{d, t, c, func() error { c.Close(); cancel(); return d.Wait() }}
	t.Cleanup(func() { _ = r.stop() })
	return r, nil
}

func start(t *testing.T, config daemon.Config) *rig {
	t.Helper()
	r, err := tryStart(t, config)
	must(t, err)
	return r
}

func connect(t *testing.T, url, fleet string) *client.Client {
	t.Helper()
	c, err := client.Connect(url, fleet)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

// startServer returns the URL of a NATS server that outlives daemons.
func startServer(t *testing.T) (string, jetstream.JetStream) {
	t.Helper()
	server, err := stream.StartServer(stream.ServerConfig{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	must(t, err)
	t.Cleanup(server.Close)
	js, err := jetstream.New(connect(t, server.URL(), "default").Conn())
	must(t, err)
	return server.URL(), js
}

func deployment(replicas int, version string) *events.Deployment {
	return &events.Deployment{Name: "web", Replicas: &replicas, Template: events.Template{"version": version}}
}

// publish returns once the engine has planned after the events.
func (r *rig) publish(batch ...events.Event) {
	r.t.Helper()
	_, err := r.client.Publish(r.t.Context(), batch...)
	must(r.t, err)
	must(r.t, r.ask())
}

func (r *rig) ask() error {
	return daemon.Ask(r.t.Context(), r.client.Conn(), "default", nil, io.Discard)
}

func (r *rig) records() []*events.Record {
	r.t.Helper()
	src, _ := r.Source("default")
	return recordsOf(r.t, src)
}

func recordsOf(t *testing.T, src daemon.Source) (records []*events.Record) {
	t.Helper()
	for e, err := range src.Journal.Entries(src.Journal.Bounds()) {
		must(t, err)
		records = append(records, e.Record)
	}
	return records
}

func (r *rig) decisions(kind events.DecisionKind) (found []events.Decision) {
	r.t.Helper()
	for _, record := range r.records() {
		for _, d := range record.Decisions {
			if d.Kind == kind {
				found = append(found, d)
			}
		}
	}
	return found
}

// eventually asks the daemon, which takes a round trip, until ok holds.
func (r *rig) eventually(what string, ok func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ok(); {
		if err := r.ask(); time.Now().After(deadline) {
			r.t.Fatalf("never saw %s (last error: %v)", what, err)
		}
	}
}

// wantRelayed checks that the command stream holds exactly the recorded commands, in order.
func (r *rig) wantRelayed() {
	r.t.Helper()
	var want []events.Outgoing
	for _, record := range r.records() {
		want = append(want, record.Commands...)
	}
	streams, err := stream.Open(r.client.Conn(), "default")
	must(r.t, err)
	r.eventually("all commands relayed", func() bool {
		last, err := streams.Commands.Last(r.t.Context())
		return err == nil && last == uint64(len(want))
	})
	for i, cmd := range want {
		got, err := streams.Commands.Get(r.t.Context(), uint64(i+1))
		if err != nil || !bytes.Equal(got.Data, cmd.Data) {
			r.t.Fatalf("command %d is not the recorded one: %v", i+1, err)
		}
	}
}

// A cloud plays the machines. It outlives workers and daemons.
type cloud struct {
	versions map[string]string
	created  int
	peak     int
}

func newCloud() *cloud { return &cloud{versions: map[string]string{}} }

func (k *cloud) runs(replicas int, version string) func() bool {
	return func() bool {
		on := 0
		for _, v := range k.versions {
			if v == version {
				on++
			}
		}
		return on == replicas && len(k.versions) == replicas
	}
}

// work carries out commands until done holds.
func (k *cloud) work(t *testing.T, c *client.Client, done func() bool) {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	must(t, c.Subscribe(ctx, events.DefaultExecutor, func(ctx context.Context, cmd *events.Command) error {
		err := k.handle(ctx, c, cmd)
		if err == nil && done() {
			stop()
		}
		return err
	}))
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.Fatalf("stuck with machines %v", k.versions)
	}
}

func (k *cloud) handle(ctx context.Context, c *client.Client, cmd *events.Command) error {
	claim, err := c.Claim(ctx, cmd)
	switch {
	case err != nil || claim == events.ClaimSettled:
		return err
	case claim == events.ClaimWithdrawn:
		return c.Report(ctx, cmd, events.Withdrawn, "")
	case cmd.Kind == events.CreateMachine:
		k.versions[cmd.Machine] = cmd.Template["version"]
		k.created, k.peak = k.created+1, max(k.peak, len(k.versions))
		_, err = c.Publish(ctx, &events.Machine{Name: cmd.Machine, Ready: true})
	case cmd.Kind == events.DeleteMachine:
		delete(k.versions, cmd.Machine)
		_, err = c.Publish(ctx, &events.Machine{Name: cmd.Machine, Gone: true})
	}
	return err
}

// A fakeClock moves only when told.
type fakeClock struct {
	mu      sync.Mutex
	wall    time.Time
	elapsed time.Duration
	alarms  []alarm
}

type alarm struct {
	at   time.Duration
	ring chan time.Time
}

func newClock() *fakeClock { return &fakeClock{wall: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)} }

func (c *fakeClock) Wall() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wall
}

func (c *fakeClock) Elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.elapsed
}

func (c *fakeClock) At(elapsed time.Duration) <-chan time.Time {
	ring := make(chan time.Time)
	c.mu.Lock()
	c.alarms = append(c.alarms, alarm{elapsed, ring})
	c.mu.Unlock()
	c.move(0, 0)
	return ring
}

func (c *fakeClock) move(wall, elapsed time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wall, c.elapsed = c.wall.Add(wall), c.elapsed+elapsed
	c.alarms = slices.DeleteFunc(c.alarms, func(a alarm) bool {
		if a.at <= c.elapsed {
			close(a.ring)
		}
		return a.at <= c.elapsed
	})
}
