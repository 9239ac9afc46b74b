package main

import (
	"bytes"
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/events"
)

func orFatal(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// exampleConfig reads a file of examples/nats. Each role's password is "secret-" and its name.
func exampleConfig(t *testing.T, name string) *server.Options {
	for _, role := range []string{"engine", "publisher", "worker", "operator", "reader", "borrower", "route"} {
		t.Setenv(strings.ToUpper(role)+"_PASSWORD", "secret-"+role)
	}
	t.Setenv("NATS_LISTEN", "127.0.0.1:4222")
	t.Setenv("NATS_STORE", `'`+t.TempDir()+`'`)
	opts, err := server.ProcessConfigFile(filepath.Join(repoRoot(t), "examples", "nats", name))
	orFatal(t, err)
	return opts
}

// runNATS starts a server on a free loopback port, and returns its host and port.
func runNATS(t *testing.T, opts *server.Options) string { return startNATS(t, opts).Addr().String() }

func startNATS(t *testing.T, opts *server.Options) *server.Server {
	opts.Host, opts.Port, opts.NoSigs = "127.0.0.1", server.RANDOM_PORT, true
	ns, err := server.NewServer(opts)
	orFatal(t, err)
	ns.Start()
	t.Cleanup(func() { ns.Shutdown(); ns.WaitForShutdown() })
	if !ns.ReadyForConnections(waitLimit) {
		t.Fatal("the NATS server did not start")
	}
	return ns
}

// serveWith starts a daemon with further flags, and returns its data folder once it answers.
func serveWith(t *testing.T, flags ...string) string {
	data := t.TempDir()
	inBackground(t, append([]string{"serve", "--data", data}, flags...)...)
	if !eventually(func() bool { _, running := daemon.Running(data); return running }) {
		t.Fatal("the daemon did not start")
	}
	return data
}

type guarded struct {
	t       *testing.T
	address string
}

func startGuarded(t *testing.T) guarded {
	g := guarded{t, runNATS(t, exampleConfig(t, "server.conf"))}
	serveWith(t, "--nats", g.url("engine"))
	return g
}

func (g guarded) url(role string) string {
	return "nats://" + role + ":secret-" + role + "@" + g.address
}

func (g guarded) run(role, stdin string, args ...string) string {
	g.t.Helper()
	return succeed(g.t, stdin, append(args, "--nats", g.url(role))...)
}

func (g guarded) connect(role string) *client.Client {
	c, err := client.Connect(g.url(role), "default", nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	orFatal(g.t, err)
	g.t.Cleanup(c.Close)
	return c
}

// refused reports whether the server denies a role an action.
func (g guarded) refused(role string, act func(*nats.Conn) error) bool {
	nc := g.connect(role).Conn()
	orFatal(g.t, errors.Join(act(nc), nc.Flush()))
	return errors.Is(nc.LastError(), nats.ErrPermissionViolation)
}

func TestEachRoleCanDoItsJob(t *testing.T) {
	g := startGuarded(t)
	inBackground(t, "work", "--simulate", "--concurrency", "2", "--ready-after", "10ms", "--nats", g.url("worker"))
	g.run("operator", "{kind: Deployment, name: web, replicas: 3, template: {version: v1}}", "apply", "-f", "-")
	if !eventually(func() bool { return strings.Contains(g.run("reader", "", "why", "web"), "web is settled") }) {
		t.Fatal("the worker did not bring the machines up")
	}
	g.run("publisher", `{"kind": "Machine", "name": "bastion", "ready": true}`, "publish", "-f", "-")
	g.run("borrower", "", "borrow", "bastion", "--id", "psu")
	g.run("borrower", "", "return", "psu")
	g.run("operator", "", "borrow", "bastion", "--id", "bios")
	g.run("operator", "", "pause", "web")
	g.run("reader", "", "verify")
	if got := g.run("worker", "", "commands", "--follow=false"); strings.Count(got, "CreateMachine") != 3 {
		t.Errorf("the worker sees these commands:\n%s", got)
	}
	if _, err := g.connect("worker").Inspect(t.Context(), "web-1-1", ""); err != nil {
		t.Error(err)
	}

	for _, role := range []string{"publisher", "worker", "operator"} {
		c := g.connect(role)
		seq, err := c.Publish(t.Context(), &events.Machine{Name: "bastion", Ready: true}, &events.Label{Machine: "nobody", Remove: []string{"rack"}})
		orFatal(t, err)
		if v, err := c.Verdict(t.Context(), seq); err != nil || len(v.Rejected) != 1 || v.Rejected[0].Index != 1 || len(v.Skipped) != 0 {
			t.Errorf("the %s's verdict is %+v, %v", role, v, err)
		}
		// No objection would read as a yes.
		for _, unknown := range []uint64{0, seq + 1000} {
			if v, err := c.Verdict(t.Context(), unknown); err == nil {
				t.Errorf("message %d has the verdict %+v", unknown, v)
			}
		}
	}

	js, err := jetstream.New(g.connect("engine").Conn())
	orFatal(t, err)
	acknowledged := func() bool {
		c, err := js.Consumer(t.Context(), "FOLDOUT_default_COMMANDS", events.DefaultExecutor)
		return err == nil && c.CachedInfo().AckFloor.Stream == 4
	}
	if !eventually(acknowledged) {
		t.Error("the worker's acknowledgements did not arrive")
	}

	// An answer this long needs the reader's receipts.
	for range 4 {
		_, err := js.Publish(t.Context(), "foldout.default.events.observed", append([]byte{0xdc, 0x03, 0xe8}, make([]byte, 1000)...))
		orFatal(t, err)
	}
	if got := g.run("reader", "", "log", "--kind", "Reject", "-o", "json"); len(got) <= 1<<20 {
		t.Errorf("the long answer has only %d bytes", len(got))
	}
	g.run("engine", "", "backup", filepath.Join(t.TempDir(), "backup"))
	if got := g.run("operator", "", "trim", "--before", "now"); !strings.HasPrefix(got, "Dropped") {
		t.Errorf("trim said %s", got)
	}
}

func TestForbiddenActionsAreRefused(t *testing.T) {
	g := startGuarded(t)
	mayPublish := map[string][]string{
		"foldout.default.events.observed": {"publisher", "worker", "operator"},
		"foldout.default.events.result":   {"worker"},
		"foldout.default.events.spec":     {"operator"},
		"foldout.default.events.operator": {"operator"},
		"foldout.default.events.request":  {"borrower", "operator"},
		"foldout.default.grant":           {"borrower", "operator"},
		"foldout.default.query":           {"publisher", "worker", "operator", "reader"},
		"foldout.default.claim":           {"worker"},
		"foldout.default.trim":            {"operator"},

		"$JS.API.CONSUMER.MSG.NEXT.FOLDOUT_default_COMMANDS.default": {"worker"},

		"foldout.default.decisions":                                nil,
		"foldout.default.commands.default.DeleteMachine":           nil,
		"$KV.FOLDOUT_default_LEASE.leader":                         nil,
		"$O.FOLDOUT_default_SNAPSHOTS.M.x":                         nil,
		"$JS.API.CONSUMER.DELETE.FOLDOUT_default_COMMANDS.default": nil,
		"$JS.API.CONSUMER.CREATE.FOLDOUT_default_EVENTS.x":         nil,
		"_INBOX.x": nil,
	}
	for _, action := range []string{"PURGE", "DELETE", "UPDATE", "MSG.DELETE", "SNAPSHOT"} {
		for _, name := range []string{"EVENTS", "DECISIONS", "COMMANDS"} {
			mayPublish["$JS.API.STREAM."+action+".FOLDOUT_default_"+name] = nil
		}
	}
	for _, role := range []string{"publisher", "worker", "operator", "reader", "borrower"} {
		for subject, allowed := range mayPublish {
			refused := g.refused(role, func(nc *nats.Conn) error { return nc.Publish(subject, nil) })
			if refused == slices.Contains(allowed, role) {
				t.Errorf("%s publishing on %s: refused is %v", role, subject, refused)
			}
		}
		for _, subject := range []string{"foldout.default.query", "foldout.default.claim", "foldout.default.commands.>"} {
			if !g.refused(role, func(nc *nats.Conn) error { _, err := nc.SubscribeSync(subject); return err }) {
				t.Errorf("%s may subscribe to %s", role, subject)
			}
		}
	}
	if _, err := client.Connect("nats://"+g.address, "default"); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("connecting as nobody: got %v", err)
	}
}

func TestRolesCannotReachOthersThroughReplies(t *testing.T) {
	g := startGuarded(t)
	var inboxes []*nats.Subscription
	for _, role := range []string{"publisher", "worker", "reader"} {
		nc := g.connect(role).Conn()
		all, err := nc.SubscribeSync("_INBOX.>")
		orFatal(t, errors.Join(err, nc.Flush()))
		inboxes = append(inboxes, all)
	}
	// The stream's acknowledgement must not be stored as a record.
	publisher := g.connect("publisher").Conn()
	report := []byte(`{"kind": "Machine", "name": "m"}`)
	orFatal(t, errors.Join(publisher.PublishRequest("foldout.default.events.observed", "foldout.default.decisions", report), publisher.Flush()))
	g.run("operator", "", "freeze")
	g.run("operator", "", "verify")

	for _, all := range inboxes {
		if n, _, err := all.Pending(); n > 0 || err != nil {
			t.Errorf("another role's inbox showed %d messages, %v", n, err)
		}
	}
}

// startGuardedCluster runs three servers from the example, and returns one of them.
func startGuardedCluster(t *testing.T) (g guarded) {
	// The first server has nobody to call yet, and learns of the others when they call it.
	nobody, err := net.Listen("tcp", "127.0.0.1:0")
	orFatal(t, err)
	t.Cleanup(func() { nobody.Close() })
	t.Setenv("NATS_ROUTE_LISTEN", "127.0.0.1:6222")
	t.Setenv("NATS_ROUTE_1", "nats://route:secret-route@"+nobody.Addr().String())
	t.Setenv("NATS_ROUTE_2", "nats://route:secret-route@"+nobody.Addr().String())
	var servers []*server.Server
	for _, name := range []string{"one", "two", "three"} {
		t.Setenv("NATS_NAME", name)
		opts := exampleConfig(t, "cluster.conf")
		if opts.Cluster.Port = server.RANDOM_PORT; !opts.SyncAlways {
			t.Error("the example does not sync each write")
		}
		ns := startNATS(t, opts)
		servers = append(servers, ns)
		t.Setenv("NATS_ROUTE_1", "nats://route:secret-route@"+ns.ClusterAddr().String())
	}
	formed := func(ns *server.Server) bool { return len(ns.JetStreamClusterPeers()) == 3 }
	if !eventually(func() bool { return slices.ContainsFunc(servers, formed) }) {
		t.Fatal("the cluster did not form")
	}
	return guarded{t, servers[0].Addr().String()}
}

func TestTrimmedBackupRestoresToACluster(t *testing.T) {
	g := startGuardedCluster(t)
	g.run("engine", "", "restore", filepath.Join(repoRoot(t), "adapters/daemon/testdata/format1/backup"), "--replicas", "3")
	serveWith(t, "--nats", g.url("engine"), "--replicas", "3")
	inBackground(t, "work", "--simulate", "--confirm", "--concurrency", "2", "--ready-after", "10ms", "--delete-after", "10ms", "--nats", g.url("worker"))
	if !eventually(func() bool { return strings.Contains(g.run("reader", "", "why", "web"), "web is settled") }) {
		t.Fatal("the rollout in the backup was not finished")
	}
	if got := g.run("operator", "", "trim", "--before", "now"); !strings.HasPrefix(got, "Dropped") {
		t.Errorf("trim said %s", got)
	}
	backup, data := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	g.run("engine", "", "backup", backup)
	succeed(t, "", "restore", backup, "--data", data)
	if got := succeed(t, "", "why", "web", "--data", data); !strings.Contains(got, "web is settled") {
		t.Errorf("the cluster's backup says %s", got)
	}
}

// inProcess runs a verb here, so that it can be interrupted on any system.
func inProcess(ctx context.Context, args ...string) (output string, code int) {
	var out bytes.Buffer
	code = run(ctx, args, strings.NewReader(""), &out, &out)
	return out.String(), code
}
