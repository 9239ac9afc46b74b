package live_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/kube/live"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A fleet is a running daemon.
type fleet struct {
	*testing.T
	daemon.Source
	client *client.Client
}

func startFleet(t *testing.T) *fleet {
	d, err := daemon.Start(t.Context(), daemon.Config{Data: t.TempDir(), Listen: "127.0.0.1:0", Answer: query.Serve})
	must(t, err)
	t.Cleanup(func() { must(t, d.Wait()) })
	f := &fleet{T: t}
	f.Source, _ = d.Source("default")
	f.client, err = client.Connect(d.URL(), "default")
	must(t, err)
	t.Cleanup(f.client.Close)
	return f
}

func (f *fleet) publish(batch ...events.Event) {
	_, err := f.client.Publish(f.Context(), batch...)
	must(f.T, err)
}

func (f *fleet) holds(condition func(*state.State) bool) (held bool) {
	f.Live(func(s *state.State) { held = condition(s) })
	return held
}

func (f *fleet) until(what string, condition func(*state.State) bool) {
	f.Helper()
	if !eventually(func() bool { return f.holds(condition) }) {
		f.Fatalf("never saw %s", what)
	}
}

func (f *fleet) shadow(config live.Config, handBack bool) *run {
	return startWatch(f.T, config, func(ctx context.Context, w *live.Watch) error {
		return w.Shadow(ctx, f.client, live.ShadowOptions{Fleet: "default", HandBack: handBack})
	})
}

// A text is a buffer that may be read while it is written.
type text struct {
	mu sync.Mutex
	b  strings.Builder
}

func (x *text) Write(p []byte) (int, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.b.Write(p)
}

func (x *text) String() string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.b.String()
}

func (x *text) await(t *testing.T, part string) {
	t.Helper()
	if !eventually(func() bool { return strings.Contains(x.String(), part) }) {
		t.Fatalf("never saw %q", part)
	}
}

// A run is a watch in the background.
type run struct {
	log    text
	cancel func()
	wait   func() error
}

func startWatch(t *testing.T, config live.Config, body func(context.Context, *live.Watch) error) *run {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	r := &run{cancel: cancel, wait: sync.OnceValue(func() error { return <-ended })}
	config.Log = slog.New(slog.NewTextHandler(&r.log, nil))
	w, err := live.Open(config)
	must(t, err)
	w.ProbeEvery(250 * time.Millisecond)
	go func() { ended <- body(ctx, w) }()
	t.Cleanup(func() {
		if err := r.stop(); t.Failed() {
			t.Logf("the watch ended with %v:\n%s", err, &r.log)
		}
	})
	return r
}

func (r *run) stop() error {
	r.cancel()
	return r.wait()
}

func record(t *testing.T, config live.Config) (*run, *text) {
	out := new(text)
	r := startWatch(t, config, func(ctx context.Context, w *live.Watch) error { return w.Record(ctx, out) })
	out.await(t, "initial-events-end")
	return r, out
}

func save(t *testing.T, recording *text) string {
	path := filepath.Join(t.TempDir(), "recording.jsonl")
	must(t, os.WriteFile(path, []byte(recording.String()), 0o600))
	return path
}

func imported(t *testing.T, path string) *journal.Journal {
	j, err := journal.Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, j.Close()) })
	importer, err := analysis.NewImporter(j)
	must(t, err)
	for moment, err := range files.ReadRecording([]string{path}, files.RecordingOptions{}) {
		must(t, err)
		_, err = importer.Add(moment.At, moment.File, moment.Line, moment.Events)
		must(t, err)
	}
	return j
}

// findings returns an audit, less what depends on how fast the recording was played.
func findings(t *testing.T, j *journal.Journal) string {
	report, err := analysis.Audit(t.Context(), j, analysis.AuditOptions{})
	must(t, err)
	var b strings.Builder
	for _, d := range report.Deployments {
		fmt.Fprintf(&b, "%s: peak %d, lowest %d, created %d, deleted %d, updated %d, sets %d, shadow %t\n",
			d.Name, d.PeakMachines, d.LowestAvailable, d.MachinesCreated, d.MachinesDeleted, d.MachinesUpdated, d.SetsCreated, d.Shadow)
	}
	for _, breach := range report.Breaches {
		fmt.Fprintf(&b, "breach of %s by %s: %d against %d\n", breach.Kind, breach.Machine, breach.Count, breach.Limit)
	}
	for _, set := range report.Sets {
		fmt.Fprintf(&b, "set %s: %s %v\n", set.Set, set.Reason, set.Diff)
	}
	return b.String()
}

func lastState(t *testing.T, j *journal.Journal) *state.State {
	_, last := j.Bounds()
	s, err := j.StateAfter(last)
	must(t, err)
	return s
}
