package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// A javascriptFleet is a daemon, with the scripts of examples/javascript as its only publisher and subscribers.
type javascriptFleet struct {
	*testing.T
	url, dir string
}

func newJavaScriptFleet(t *testing.T) *javascriptFleet {
	t.Parallel()
	if _, err := os.Stat(filepath.Join(repoRoot(t), "examples/javascript/node_modules")); err != nil && os.Getenv("CI") == "" {
		t.Skip("run npm ci in examples/javascript first")
	}
	url, _ := serveOn(t, t.TempDir(), "127.0.0.1:0")
	return &javascriptFleet{t, url, t.TempDir()}
}

func (f *javascriptFleet) node(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("node", append([]string{filepath.Join(repoRoot(f), "examples/javascript", script)}, args...)...)
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), "NATS_URL="+f.url)
	return cmd
}

func (f *javascriptFleet) publish(class, text string) (string, error) {
	cmd := f.node("publish.js", class)
	cmd.Stdin = strings.NewReader(text)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (f *javascriptFleet) specify(replicas, version string) {
	spec := `{"kind": "Deployment", "name": "web", "encoding": "json", "replicas": ` + replicas + `, "template": {"version": "` + version + `"}, "strategy": {"maxSurge": 0}}`
	if output, err := f.publish("spec", spec); err != nil {
		f.Fatalf("%v: %s", err, output)
	}
}

// subscribe starts a subscriber whose program notes each command in the file "ran", and then runs job.
func (f *javascriptFleet) subscribe(name, job string) (kill func()) {
	output, err := os.Create(filepath.Join(f.dir, name))
	orFatal(f.T, err)
	cmd := f.node("subscribe.js", "--ack-wait", "1", "--retry", "0.1", "--", "sh", "-c", "cat >>ran; "+job)
	cmd.Stdout, cmd.Stderr = output, output
	orFatal(f.T, cmd.Start())
	kill = func() { _, _, _ = cmd.Process.Kill(), cmd.Wait(), output.Close() }
	f.Cleanup(func() {
		if kill(); f.Failed() {
			f.Logf("%s:\n%s", name, f.read(name))
		}
	})
	f.await(name, "waiting for the commands", 1)
	return kill
}

func (f *javascriptFleet) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.dir, name)) // it is empty until it is written
	return string(text)
}

func (f *javascriptFleet) await(name, text string, times int) {
	if f.Helper(); !eventually(func() bool { return strings.Count(f.read(name), text) >= times }) {
		f.Fatalf("%s never had %q %d times", name, text, times)
	}
}

func (f *javascriptFleet) foldout(args ...string) string {
	return succeed(f, "", append(args, "--nats", f.url)...)
}

func (f *javascriptFleet) wantRun(want ...events.DecisionKind) {
	var got []events.DecisionKind
	for _, c := range jsonValues[events.Command](f, f.read("ran")) {
		got = append(got, c.Kind)
	}
	if f.Helper(); !slices.Equal(got, want) {
		f.Fatalf("the program was run for %v, want %v", got, want)
	}
}

func (f *javascriptFleet) awaitFinish() {
	f.foldout("status", "web", "--wait", "--timeout", waitLimit.String())
}

func TestJavaScriptPublisherHearsTheVerdict(t *testing.T) {
	f := newJavaScriptFleet(t)
	output, err := f.publish("observed", `[{"kind": "Machine", "name": "a", "ready": true, "source": "js", "version": 2}, {"kind": "Machine", "name": "a", "source": "js", "version": 1}]`)
	if err != nil || !strings.Contains(output, "event 1 was skipped") || strings.Contains(output, "event 0") {
		t.Errorf("a late report gives %v: %s", err, output)
	}
	output, err = f.publish("operator", `[{"kind": "Freeze"}, {"kind": "Pause", "deployment": "wbe"}]`)
	if err == nil || !regexp.MustCompile(`event 1 was rejected.*wbe`).MatchString(output) {
		t.Errorf("a misspelt name gives %v: %s", err, output)
	}
}

func TestJavaScriptSubscriberKeepsALongJob(t *testing.T) {
	f := newJavaScriptFleet(t)
	// The job outlasts the time for an acknowledgement, while another subscriber stands idle.
	f.subscribe("first", "sleep 2.5")
	f.subscribe("second", "sleep 2.5")
	f.specify("1", "v1")
	f.awaitFinish()
	f.wantRun(events.CreateMachine)
}

func TestJavaScriptSubscriberObeysAFreezeAndAWithdrawal(t *testing.T) {
	f := newJavaScriptFleet(t)
	f.specify("1", "v1")
	f.foldout("freeze")
	kill := f.subscribe("frozen", "")
	f.await("frozen", "Frozen CreateMachine", 3)
	f.wantRun()
	if claims := jsonValues[projections.Line](t, f.foldout("log", "--kind", "Skip", "-o", "json")); len(claims) != 1 {
		t.Errorf("%d claims were stored during the freeze, want 1", len(claims))
	}
	f.foldout("thaw")
	f.awaitFinish()
	f.wantRun(events.CreateMachine)
	kill()

	// A deletion is ordered while no subscriber runs, and the pause takes it back.
	f.specify("1", "v2")
	f.foldout("pause", "web")
	f.subscribe("late", "")
	f.await("late", "Withdrawn DeleteMachine", 1)
	if !eventually(func() bool {
		return strings.Contains(f.foldout("log", "--kind", "Settle", "-o", "json"), `"outcome":"Withdrawn"`)
	}) {
		t.Fatal("the withdrawal was never confirmed")
	}
	f.wantRun(events.CreateMachine)
	f.foldout("resume", "web")
	f.awaitFinish()
	f.wantRun(events.CreateMachine, events.DeleteMachine, events.CreateMachine)
}

func TestLockFilesNameNoRegistry(t *testing.T) {
	for _, path := range []string{"adapters/web/package-lock.json", "examples/javascript/package-lock.json"} {
		if strings.Contains(readDoc(t, path), `"resolved"`) {
			t.Errorf("%s says where its packages came from", path)
		}
	}
}
