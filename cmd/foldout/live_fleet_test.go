//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// A liveFleet is a NATS server that outlives its daemons, so that events can be
// stored while no engine leads. Daemons and workers are the real program.
type liveFleet struct {
	t *testing.T
	// dir holds the files that the workers' program reads and writes.
	dir    string
	url    string
	client *client.Client
	js     jetstream.JetStream
}

func newLiveFleet(t *testing.T) *liveFleet {
	f := &liveFleet{t: t, dir: t.TempDir(), url: "nats://" + runNATS(t, &server.Options{JetStream: true, StoreDir: t.TempDir()})}
	var err error
	f.client, err = client.Connect(f.url, "default")
	orFatal(t, err)
	t.Cleanup(f.client.Close)
	f.js, err = jetstream.New(f.client.Conn())
	orFatal(t, err)
	return f
}

func (f *liveFleet) await(what string, holds func() bool) {
	f.t.Helper()
	if !eventually(holds) {
		f.t.Fatalf("gave up waiting until %s", what)
	}
}

// A fleetProcess is a daemon or a worker.
type fleetProcess struct {
	t   *testing.T
	cmd *exec.Cmd
}

func (f *liveFleet) start(verb string, args ...string) fleetProcess {
	var output strings.Builder
	p := fleetProcess{f.t, exec.Command("foldout", append([]string{verb, "--nats", f.url}, args...)...)}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Dir = &output, &output, f.dir
	// A worker that is killed leaves its temporary files behind.
	p.cmd.Env = append(os.Environ(), "TMPDIR="+f.dir)
	orFatal(f.t, p.cmd.Start())
	f.t.Cleanup(func() {
		if p.kill(); f.t.Failed() {
			text := output.String()
			f.t.Logf("foldout %s ended its log with:\n%s", verb, text[max(len(text)-2000, 0):])
		}
	})
	return p
}

func (p fleetProcess) kill()   { _, _ = p.cmd.Process.Kill(), p.cmd.Wait() } // these fail only if it has ended already
func (p fleetProcess) freeze() { orFatal(p.t, p.cmd.Process.Signal(syscall.SIGSTOP)) }
func (p fleetProcess) wake()   { orFatal(p.t, p.cmd.Process.Signal(syscall.SIGCONT)) }

// serve starts a daemon, and waits until it leads or stands by.
func (f *liveFleet) serve(data string) fleetProcess {
	f.t.Helper()
	p := f.start("serve", "--data", data)
	f.await("the daemon has started", func() bool { _, running := daemon.Running(data); return running })
	return p
}

// recordingProgram writes down each run. It does not end while the machine has
// a ".wait" file, and it ends with status 75 if the machine has a ".decline" file.
const recordingProgram = `
echo "$FOLDOUT_ID" >> runs
while [ -e "$FOLDOUT_MACHINE.wait" ]; do sleep 0.05; done
if [ -e "$FOLDOUT_MACHINE.decline" ]; then exit 75; fi`

// work starts a worker that takes one command at a time.
func (f *liveFleet) work() fleetProcess {
	return f.start("work", "--concurrency", "1", "--exec", "sh", "--", "-c", recordingProgram)
}

// block keeps the program from ending on a machine until the returned function is called.
func (f *liveFleet) block(machine string) (unblock func()) {
	path := filepath.Join(f.dir, machine+".wait")
	orFatal(f.t, os.WriteFile(path, nil, 0o600))
	return func() { orFatal(f.t, os.Remove(path)) }
}

// decline makes the program say, for a machine, that it failed and changed nothing.
func (f *liveFleet) decline(machine string) {
	orFatal(f.t, os.WriteFile(filepath.Join(f.dir, machine+".decline"), nil, 0o600))
}

// ran reports whether the program has begun a command, by its own account.
func (f *liveFleet) ran(c *events.Command) bool {
	runs, err := os.ReadFile(filepath.Join(f.dir, "runs"))
	if !os.IsNotExist(err) {
		orFatal(f.t, err)
	}
	return slices.Contains(strings.Fields(string(runs)), c.ID)
}

// publish returns once the events are stored, whether or not an engine leads.
func (f *liveFleet) publish(batch ...events.Event) (seq uint64) {
	f.t.Helper()
	seq, err := f.client.Publish(f.t.Context(), batch...)
	orFatal(f.t, err)
	return seq
}

// storedAfter returns the events of the messages after number seq.
func (f *liveFleet) storedAfter(seq uint64) (stored []events.Event) {
	stream, err := f.js.Stream(f.t.Context(), "FOLDOUT_default_EVENTS")
	orFatal(f.t, err)
	for seq++; seq <= stream.CachedInfo().State.LastSeq; seq++ {
		message, err := stream.GetMsg(f.t.Context(), seq)
		orFatal(f.t, err)
		batch, err := events.Decode(message.Data)
		orFatal(f.t, err)
		for _, item := range batch {
			stored = append(stored, item.Event)
		}
	}
	return stored
}

// followCommands shows see each command, from the first, until it has seen enough.
func (f *liveFleet) followCommands(see func(*events.Command) (enough bool)) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), waitLimit)
	defer cancel()
	enough := false
	orFatal(f.t, f.client.Follow(ctx, 0, func(_ context.Context, c *events.Command) error {
		if enough = see(c); enough {
			cancel()
		}
		return nil
	}))
	if !enough {
		f.t.Fatal("gave up waiting for a command")
	}
}

// status reflects every event that is stored, or the moment at if that is not zero.
func (f *liveFleet) status(deployment string, at events.Time) projections.DeploymentStatus {
	f.t.Helper()
	request := query.Request{Verb: "status", Name: deployment, At: at}
	status, err := query.Ask[projections.Status](f.t.Context(), query.Remote(f.client.Conn(), "default"), request)
	orFatal(f.t, err)
	return status.Deployments[0]
}

// decisions returns the log, narrowed by flags. It reflects every event that is stored.
func (f *liveFleet) decisions(flags ...string) []projections.Line {
	f.t.Helper()
	return jsonValues[projections.Line](f.t, succeed(f.t, "", append([]string{"log", "--nats", f.url, "-o", "json"}, flags...)...))
}

func rollingSpec(name string, replicas int, surge, unavailable events.Amount, version string) *events.Deployment {
	return &events.Deployment{
		Name: name, Replicas: &replicas, Template: events.Template{"version": version},
		Strategy: events.Strategy{MaxSurge: surge, MaxUnavailable: unavailable},
	}
}

// bringUp applies a first spec, and reports its machines ready as monitoring
// would. A worker that starts later finds their creations settled.
func (f *liveFleet) bringUp(spec *events.Deployment) {
	f.t.Helper()
	f.publish(spec)
	var reports []events.Event
	f.followCommands(func(c *events.Command) bool {
		if c.Kind == events.CreateMachine {
			reports = append(reports, &events.Machine{Name: c.Machine, Ready: true})
		}
		return len(reports) == *spec.Replicas
	})
	f.publish(reports...)
	f.await("the first machines serve", func() bool {
		d := f.status(spec.Name, 0)
		return d.State == projections.Settled && d.Serving == *spec.Replicas
	})
}

// awaitCommands returns the first n commands of a kind, and of a set.
func (f *liveFleet) awaitCommands(n int, kind events.DecisionKind, set string) (found []*events.Command) {
	f.t.Helper()
	f.followCommands(func(c *events.Command) bool {
		if c.Kind == kind && c.Set == set {
			found = append(found, c)
		}
		return len(found) == n
	})
	return found
}
