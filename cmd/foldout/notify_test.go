package main

import (
	"encoding/json"
	"flag"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/events"
)

var webhookOutage = flag.Duration("webhook-outage", 0, "keep the webhook down for at least this long after the leader is killed")

const webhookSecret = "T0/B0/sesame"

type notice struct {
	ID, Kind, Deployment, Text, Check, Request string
	Machines                                   []string
}

// An inbox is a webhook. It notes every notice that it is offered, and answers with status.
type inbox struct {
	mu             sync.Mutex
	status         int
	offered, taken []notice
}

func (in *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var n notice
	body, _ := io.ReadAll(r.Body) // a body that is cut short is no JSON
	if json.Unmarshal(body, &n) != nil || r.Method != http.MethodPost || r.URL.Path != "/"+webhookSecret || r.Header.Get("Content-Type") != "application/json" {
		http.Error(w, "invalid_payload", http.StatusBadRequest)
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.offered = append(in.offered, n); in.status == http.StatusOK {
		in.taken = append(in.taken, n)
	}
	w.Header().Set("Location", "/")
	http.Error(w, r.URL.String(), in.status)
}

func (in *inbox) answer(status int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.status = status
}

func (in *inbox) seen() (offered, taken []notice) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.offered), slices.Clone(in.taken)
}

func (in *inbox) listen(t *testing.T, address string) *httptest.Server {
	listener, err := net.Listen("tcp", address)
	orFatal(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: in, ReadHeaderTimeout: waitLimit}}
	server.Start()
	t.Cleanup(server.Close)
	return server
}

// await returns the notices that were taken, once there are so many.
func (in *inbox) await(t *testing.T, count int) (taken []notice) {
	t.Helper()
	if !eventually(func() bool { _, taken = in.seen(); return len(taken) >= count }) {
		t.Fatalf("want %d notices, got %+v", count, taken)
	}
	return taken
}

// awaitSent waits until a daemon has had the answer to a notice. Stopped sooner, it would rightly repeat that.
func awaitSent(t *testing.T, daemon *process, n notice) {
	t.Helper()
	if !eventually(func() bool { return strings.Contains(daemon.output(t), "kind="+n.Kind+" id="+n.ID+"\n") }) {
		t.Fatalf("the daemon does not log %+v as sent", n)
	}
}

func TestAHaltOutlastsItsLeaderAndAWebhookThatIsDown(t *testing.T) {
	t.Parallel()
	f, in, address := newLiveFleet(t), &inbox{status: http.StatusOK}, freeAddress(t)
	webhook, dirs := in.listen(t, address), []string{t.TempDir(), t.TempDir()}
	serve := func(data string) *process {
		p, _ := binary("foldout").serve(t, data, "--nats", f.url, "--notify", webhook.URL+"/"+webhookSecret)
		return p
	}
	leader, standby := serve(dirs[0]), serve(dirs[1])
	spec := rollingSpec("web", 2, "1", "0", "v1")
	spec.Strategy.FailureStop = &events.FailureStop{MaxFailures: 1}
	f.bringUp(spec)
	in.await(t, 1)

	// The leader gets as far as offering the halt, which shows the id that it would have used.
	in.answer(http.StatusFound)
	spec.Template = events.Template{"version": "v2"}
	f.publish(spec)
	f.publish(&events.Result{Command: f.awaitCommands(1, events.CreateMachine, "web-2")[0].ID, Outcome: events.Failed, Message: "no such image"})
	f.await("the halt is offered", func() bool { offered, _ := in.seen(); return offered[len(offered)-1].Kind == "halt" })
	leader.stop(os.Kill)
	webhook.Close()
	down := time.Now()

	f.await("the standby has found the webhook down", func() bool { return strings.Contains(standby.output(t), "connection refused") })
	f.publish(&events.Freeze{})
	if state := f.status("web", 0).State; state != "Frozen" {
		t.Errorf("while the webhook is down, a freeze leaves the deployment %s", state)
	}
	time.Sleep(*webhookOutage - time.Since(down))
	in.answer(http.StatusOK)
	in.listen(t, address)
	awaitSent(t, standby, in.await(t, 2)[1])
	t.Logf("the halt came %s after the webhook went down", time.Since(down).Round(time.Second))

	// Whatever the first daemon would repeat comes before the news that it has.
	standby.stop(os.Interrupt)
	again := serve(dirs[0])
	f.publish(&events.Thaw{}, &events.Request{ID: "loan", Machines: []string{"web-1-1"}, Expected: events.Second}, rollingSpec("web", 2, "1", "2", "v2"))
	taken := in.await(t, 3)
	halt := f.decisions("--kind", "Halt")[0]
	if n := taken[1]; n.Kind != "halt" || n.ID != halt.ID || n.Deployment != "web" || !strings.HasPrefix(n.Text, "web is halted: 1 machine failed on web-2") || taken[2].Request != "loan" {
		t.Errorf("the halt is %s, and the webhook took %+v", halt.ID, taken)
	}
	offered, _ := in.seen()
	if slices.ContainsFunc(offered, func(n notice) bool { return n.Kind == "halt" && n.ID != halt.ID }) {
		t.Errorf("the halt went by several ids: %+v", offered)
	}
	for _, p := range []*process{leader, standby, again} {
		if log := p.output(t); strings.Contains(log, "sesame") || strings.Contains(log, address) {
			t.Errorf("a log shows the URL:\n%s", log)
		}
	}
}

func TestEachEpisodeIsToldOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	in, data, address := &inbox{status: http.StatusOK}, t.TempDir(), freeAddress(t)
	secret := secretFile(t, []byte("\ufeff"+in.listen(t, "127.0.0.1:0").URL+"/"+webhookSecret+"\r\n"))
	var daemon *process
	restart := func(flags ...string) {
		if daemon != nil {
			daemon.stop(os.Interrupt)
		}
		daemon, _ = binary("foldout").serve(t, data, append(flags, "--listen", address)...)
	}
	notifying := []string{"--notify-file", secret}
	f := &liveFleet{t: t, url: "nats://" + address}
	send := func(specs string) { succeed(t, specs, "publish", "-f", "-", "--nats", f.url) }
	told := 0
	want := func(kind, text string) notice {
		t.Helper()
		told++
		n := in.await(t, told)[told-1]
		if n.Kind != kind || !strings.Contains(n.Text, text) {
			t.Fatalf("want a notice of %s with %q, got %+v", kind, text, in.await(t, told))
		}
		awaitSent(t, daemon, n)
		return n
	}
	const pool = `{"kind": "Pool", "name": "metal", "target": "c1", "lastGood": "c1", "strategy": {"maxUnavailable": 3, "gates": ["g"], "stages": [{"machines": 1, "manual": true}]}}`
	node := func(name, config, ready string) string {
		return `{"kind": "Node", "name": "` + name + `", "pool": "metal", "running": "` + config + `", "conditions": [{"type": "Ready", "status": "` + ready + `"}]}` + "\n"
	}

	// Neither what came before the first start with a webhook is told, nor a pool that is found settled.
	restart()
	send(`{"kind": "Deployment", "name": "old", "replicas": 1, "template": {"v": "1"}}`)
	send(`{"kind": "Machine", "name": "old-1-1", "ready": true}`)
	restart(notifying...)
	send(node("a", "c1", "True") + node("b", "c1", "True") + node("c", "c1", "True") + pool)

	send(strings.Replace(pool, "c1", "c2", 1))
	send(node("a", "c2", "True"))
	want("approval", "`foldout promote metal` continues")
	send(`{"kind": "Pause", "deployment": "metal"}`)
	restart(append(notifying, "--notify-stall", "1s")...)
	send(`{"kind": "Resume", "deployment": "metal"}`)

	send(`{"kind": "Gate", "name": "g", "open": false, "note": "<!channel> & @all [see](http://x) \u202e"}` + `{"kind": "Promote", "deployment": "metal", "stage": 1}`)
	want("stall", "&lt;!channel&gt; &amp; @\u200ball [see]\u200b(http://x) \ufffd")
	restart(append(notifying, "--notify-stall", "1ms")...)
	f.await("the daemon leads", func() bool { return strings.Contains(daemon.output(t), "leading") })
	send(`{"kind": "Request", "id": "loan", "machines": ["a"], "expected": "1s"}`)
	want("overdue", "`foldout return loan`")
	restart(notifying...)

	send(`{"kind": "Return", "id": "loan"}` + strings.NewReplacer(`"target": "c1"`, `"target": "c2"`, `"strategy"`, `"commandTimeout": "1s", "strategy"`).Replace(pool) + `{"kind": "Gate", "name": "g", "open": true}`)
	if n := want("overdue", "The update of b has been open for 1s"); !slices.Equal(n.Machines, []string{"b", "c"}) || n.Deployment != "metal" {
		t.Errorf("two commands are overdue: %+v", n)
	}
	send(node("b", "c2", "True") + node("c", "c2", "True"))
	want("finish", "metal has finished its rollout to c2")

	send(`{"kind": "HealthCheck", "name": "check", "selector": {}, "repair": "Command", "maxUnhealthy": 1, "nodeConditions": [{"type": "Ready", "status": "False", "timeout": "0s"}]}`)
	for range 2 {
		send(node("a", "c2", "False") + node("b", "c2", "False"))
		want("repairBlocked", "check is blocked")
		send(node("c", "c2", "False"))
		send(node("a", "c2", "True") + node("b", "c2", "True") + node("c", "c2", "True"))
	}

	// A trim while nobody notifies leaves a gap, which is told in place of what it held.
	restart()
	send(`{"kind": "Freeze"}`)
	send(`{"kind": "Thaw"}`)
	succeed(t, "", "trim", "--before", "now", "--nats", f.url)
	restart(notifying...)
	want("gap", "were trimmed")

	daemon.stop(os.Interrupt)
	_, taken := in.seen()
	ids := map[string]bool{}
	for _, n := range taken {
		ids[n.ID] = true
	}
	if len(taken) != told || len(ids) != told {
		t.Errorf("%d episodes were told as %+v", told, taken)
	}
	orFatal(t, filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), "sesame") { // a folder reads as empty
			t.Errorf("%s holds the URL", path)
		}
		return err
	}))
}

func TestServeRefusesAWebhookThatCouldNotWork(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string][]string{
		"begins with http":     {"--notify", "hooks/" + webhookSecret},
		"there is no URL":      {"--notify", ""},
		"and not the URL":      {"--notify-file", "http://127.0.0.1/" + webhookSecret},
		"give one with":        {"--notify-stall", "1m"},
		"--notify-file: open ": {"--notify-file", filepath.Join(t.TempDir(), "absent")},
	} {
		_, stderr, code := program(t, "", append([]string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0"}, flags...)...)
		if code == 0 || !strings.Contains(stderr, want) || strings.Contains(stderr, "sesame") {
			t.Errorf("serve %v exited with %d: %s", flags, code, stderr)
		}
	}
}
