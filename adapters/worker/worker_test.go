//go:build unix

package worker_test

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/adapters/worker"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// A rig is a daemon, and a folder that scripts run in.
type rig struct {
	*testing.T
	daemon *daemon.Daemon
	client *client.Client
	dir    string
}

func start(t *testing.T, initial ...events.Event) *rig {
	t.Parallel()
	return startAlone(t, initial...)
}

func startAlone(t *testing.T, initial ...events.Event) *rig {
	r := &rig{T: t, dir: t.TempDir()}
	var err error
	r.daemon, err = daemon.Start(t.Context(), daemon.Config{Data: t.TempDir(), Listen: "127.0.0.1:0", Answer: query.Serve})
	r.must(err)
	t.Cleanup(func() { r.must(r.daemon.Wait()) })
	r.client, err = client.Connect(r.daemon.URL(), "default")
	r.must(err)
	t.Cleanup(r.client.Close)
	r.publish(initial...)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// publish returns once the engine has decided on the events.
func (r *rig) publish(batch ...events.Event) {
	_, err := r.client.Publish(r.Context(), batch...)
	r.must(err)
	_, err = r.client.Inspect(r.Context(), "", "")
	r.must(err)
}

// work runs a script as the program. Each run first adds a line to the file "runs".
func (r *rig) work(config worker.Config, script string) (stop func()) {
	config.Program = "sh"
	config.Args = []string{"-c", `cd "$0"; echo "$FOLDOUT_KIND $FOLDOUT_MACHINE $FOLDOUT_ID" >> runs; ` + script, r.dir}
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan error)
	go func() { ended <- worker.Run(ctx, r.client, config) }()
	stop = sync.OnceFunc(func() { cancel(); r.must(<-ended) })
	r.Cleanup(stop)
	return stop
}

func (r *rig) lines(name string) []string {
	data, _ := os.ReadFile(filepath.Join(r.dir, name)) // absent until a script writes it
	return slices.Collect(strings.Lines(string(data)))
}

func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for tick, deadline := time.Tick(5*time.Millisecond), time.After(time.Minute); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			r.Fatalf("never saw %s; the runs were %q, and the log is\n%s", what, r.lines("runs"), r.log())
		}
	}
}

func (r *rig) until(what string, holds func(*state.State) bool) {
	r.Helper()
	src, _ := r.daemon.Source("default")
	r.await(what, func() (held bool) {
		src.Live(func(s *state.State) { held = holds(s) })
		return held
	})
}

func (r *rig) log() string {
	src, _ := r.daemon.Source("default")
	var answer strings.Builder
	r.must(query.Answer(context.Background(), projections.Source{Journal: src.Journal, Live: src.Live}, query.Request{Verb: "log", Filter: projections.Filter{All: true}}, &answer))
	return answer.String()
}

func web(replicas int, version string) *events.Deployment {
	return &events.Deployment{Name: "web", Replicas: &replicas, Template: events.Template{"version": version}}
}

func settledOn(version string) func(*state.State) bool {
	return func(s *state.State) bool {
		d := s.Deployment("web")
		b := s.Budget(d)
		return d.Sets.Get(d.Current).Template["version"] == version && b.CurrentServing == b.Replicas && b.Machines == b.Replicas
	}
}

func TestExitZeroCarriesWholeRollouts(t *testing.T) {
	r := start(t, web(3, "v1"))
	r.work(worker.Config{Concurrency: 2}, "")
	r.work(worker.Config{Concurrency: 2}, "")
	r.until("v1", settledOn("v1"))
	r.publish(web(3, "v2"))
	r.until("v2", settledOn("v2"))
	inPlace := web(3, "v3")
	inPlace.Strategy = events.Strategy{InPlace: []string{"version"}, MaxUnavailable: "1", MaxSurge: "0"}
	r.publish(inPlace)
	r.until("v3", settledOn("v3"))

	runs := map[string]int{}
	for _, line := range r.lines("runs") {
		runs[strings.Fields(line)[0]]++
	}
	if want := map[string]int{"CreateMachine": 6, "DeleteMachine": 3, "UpdateMachine": 3}; !maps.Equal(runs, want) {
		t.Fatalf("ran %v, want %v", runs, want)
	}
}

func TestTheCommandArrivesAsText(t *testing.T) {
	const awkward = `$(touch made); "a b" 'c'`
	spec := web(1, "v1")
	spec.Template["disk.gb"], spec.Template["nul"] = awkward, "a\x00b"
	r := start(t, spec)
	r.work(worker.Config{}, `cat > input; printf %s "$FOLDOUT_TEMPLATE_DISK_GB" > variable`)
	r.until("v1", settledOn("v1"))
	var cmd events.Command
	r.must(json.Unmarshal([]byte(r.lines("input")[0]), &cmd))
	if !maps.Equal(cmd.Template, spec.Template) || r.lines("variable")[0] != awkward {
		t.Fatalf("the program got %v and %q", cmd.Template, r.lines("variable"))
	}
}

func TestTheProgramGetsNoSecrets(t *testing.T) {
	for _, name := range []string{"NATS_PASSWORD", "NATS_TOKEN", "FOLDOUT_HTTP_TOKEN", "FOLDOUT_HTTP_READ_TOKEN", "FOLDOUT_HTTP_BORROW_TOKEN"} {
		t.Setenv(name, "foldouts-own-secret")
	}
	r := startAlone(t, web(1, "v1"))
	r.work(worker.Config{}, `env > environment`)
	r.until("v1", settledOn("v1"))
	if got := strings.Join(r.lines("environment"), " "); strings.Contains(got, "foldouts-own-secret") || !strings.Contains(got, "FOLDOUT_MACHINE=") {
		t.Error("the program got a secret, or no environment")
	}
}

func TestAPoolUpdateKeepsTheRestOfTheNode(t *testing.T) {
	r := start(t, &events.Pool{Name: "p", Target: "new"}, &events.Node{
		Name: "n", Pool: "p", Running: "old", Zone: "z", Labels: map[string]string{"rack": "7"},
		Conditions: []events.Condition{{Type: "Ready", Status: events.True}},
	})
	r.work(worker.Config{}, `test "$FOLDOUT_POOL $FOLDOUT_NODE $FOLDOUT_TARGET" = "p n new"`)
	r.until("the update", func(s *state.State) bool { return s.Slots(s.Deployment("p")).Ready == 1 })
	view, err := r.client.Inspect(t.Context(), "n", "")
	r.must(err)
	if n := view.Node; n.Zone != "z" || n.Labels["rack"] != "7" || len(n.Conditions) != 1 {
		t.Fatalf("the node is now %+v", n)
	}
}

func TestAProgramsOwnReportReplacesTheDefault(t *testing.T) {
	r := start(t, web(1, "v1"))
	r.work(worker.Config{}, `echo '{"kind": "Machine", "name": "'$FOLDOUT_MACHINE'", "message": "booting"}' > "$FOLDOUT_EVENTS"`)
	r.until("a machine that is seen and not ready", func(s *state.State) bool {
		m := s.Machines()[0]
		return m.Op == nil && !m.Ready() && m.Message() == "booting"
	})
}

func TestFailuresShowTheProgramsOwnWords(t *testing.T) {
	for script, outcome := range map[string]string{"exit 75": "FailedNoEffect", "exit 1": "Failed"} {
		t.Run(outcome, func(t *testing.T) {
			r := start(t, web(1, "v1"))
			r.work(worker.Config{}, `test $FOLDOUT_KIND = DeleteMachine && exit; seq 100000; echo "quota exceeded" >&2; `+script)
			r.until("a back-off", func(s *state.State) bool { return s.Deployment("web").Backoff.Failures > 0 })
			if log := r.log(); !strings.Contains(log, `"outcome":"`+outcome+`"`) || !strings.Contains(log, "quota exceeded") {
				t.Fatalf("the log is\n%s", log)
			}
		})
	}
}

func unknown(message string) func(*state.State) bool {
	return func(s *state.State) bool {
		op := s.Machines()[0].Op
		return op != nil && op.Outcome == events.OutcomeUnknown && strings.Contains(op.Message, message)
	}
}

func TestUnclearEndingsKeepTheBudget(t *testing.T) {
	for script, message := range map[string]string{
		`kill -9 $$`: "signal: killed",
		`echo '{"kind": "Machine", "nam": "a"}' > "$FOLDOUT_EVENTS"`: `did you mean "name"`,
		`echo '{"kind": "Freeze"}' > "$FOLDOUT_EVENTS"`:              "only a Machine, a Node or a Label",
	} {
		t.Run(message, func(t *testing.T) {
			r := start(t, web(1, "v1"))
			r.work(worker.Config{}, script)
			r.until(message, unknown(message))
		})
	}
}

func TestATimeoutKillsTheWholeGroup(t *testing.T) {
	r := start(t, web(1, "v1"))
	pipe := filepath.Join(r.dir, "pipe")
	r.must(syscall.Mkfifo(pipe, 0o600))
	r.work(worker.Config{Timeout: time.Second}, `(trap "" TERM; exec sleep 3600 > pipe) & wait`)
	// Reading ends only when the child, which ignores SIGTERM, is dead.
	child, err := os.Open(pipe)
	r.must(err)
	defer child.Close()
	_, err = io.ReadAll(child)
	r.must(err)
	r.until("the timeout", unknown("timed out after 1s"))
}

func TestAStoppedWorkersCommandComesAgain(t *testing.T) {
	r := start(t, web(1, "v1"))
	stop := r.work(worker.Config{}, "exec sleep 3600")
	r.await("a run", func() bool { return len(r.lines("runs")) == 1 })
	stop()
	r.work(worker.Config{}, "")
	r.until("v1", settledOn("v1"))
	if runs := r.lines("runs"); len(runs) != 2 || runs[0] != runs[1] {
		t.Fatalf("the runs were %q", runs)
	}
}

func TestABacklogIsNotRunIfSettledWithdrawnOrFrozen(t *testing.T) {
	r := start(t, web(1, "v1"))
	var first string
	r.until("a command", func(s *state.State) bool { first = s.Machines()[0].Name; return true })
	r.publish(&events.Machine{Name: first, Ready: true}) // settles its creation
	r.publish(web(1, "v2"))
	r.publish(web(1, "v1")) // withdraws the creation on v2
	r.publish(web(2, "v1"))
	r.publish(&events.Freeze{})

	r.work(worker.Config{}, "")
	r.await("a refused claim", func() bool { return strings.Contains(r.log(), "may not start during a freeze") })
	if runs := r.lines("runs"); len(runs) > 0 {
		t.Fatalf("ran %q", runs)
	}
	r.publish(&events.Thaw{})
	r.until("v1", settledOn("v1"))
	if runs := r.lines("runs"); len(runs) != 1 || strings.Contains(runs[0], first) {
		t.Fatalf("ran %q, want only the second machine's creation", runs)
	}
}

func TestCommandsForOneMachineNeverOverlap(t *testing.T) {
	r := start(t, web(1, "v1"))
	gate := filepath.Join(r.dir, "gate")
	r.must(syscall.Mkfifo(gate, 0o600))
	r.work(worker.Config{Concurrency: 3}, `
		mkdir "busy-$FOLDOUT_MACHINE" || echo "$FOLDOUT_KIND" >> overlaps
		test "$FOLDOUT_KIND $FOLDOUT_DEPLOYMENT" = "CreateMachine web" && cat gate
		rmdir "busy-$FOLDOUT_MACHINE"`)
	opened, err := os.OpenFile(gate, os.O_WRONLY, 0)
	r.must(err)
	// The machine is seen, and no longer wanted, while its creation still runs.
	r.publish(&events.Machine{Name: strings.Fields(r.lines("runs")[0])[1], Ready: true}, web(0, "v1"))
	r.publish(&events.Deployment{Name: "later", Template: events.Template{"version": "v1"}})
	r.until("a later command done", func(s *state.State) bool { return s.Budget(s.Deployment("later")).Serving == 1 })
	r.must(opened.Close())
	r.until("the deletion", settledOn("v1"))
	if overlaps := r.lines("overlaps"); len(overlaps) > 0 {
		t.Fatalf("%q ran during the creation", overlaps)
	}
}
