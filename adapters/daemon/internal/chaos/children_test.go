//go:build unix

package chaos

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
)

const childVariable = "FOLDOUT_CHAOS_CHILD"

// orders say what a child process is to be.
type orders struct {
	Role      role
	Name, Dir string
	// Peers are a server's routes, or the servers of an engine or worker.
	Peers []string
	// Advertise is set for a server. It leads nowhere, so that no route bypasses the proxies.
	Advertise string
	// Worker is set for a program, to the process ID of the worker that runs it.
	Worker int
}

type role string

const (
	serverRole  role = "server"
	engineRole  role = "engine"
	workerRole  role = "worker"
	programRole role = "program"
)

// TestMain turns this program into a child, if it was started as one.
func TestMain(m *testing.M) {
	if text := os.Getenv(childVariable); text == "" {
		m.Run()
	} else if err := runChild(text); err != nil {
		log.Fatal(err)
	}
}

func runChild(text string) error {
	var o orders
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		return err
	}
	d := &disk{log: os.Stdout}
	out := slog.New(slog.NewJSONHandler(d, nil))
	switch o.Role {
	case serverRole:
		return runServer(o, out, d)
	case engineRole:
		return runEngine(o, out, d)
	case workerRole:
		return runWorker(o, out)
	default:
		return runProgram(hostFolder(o.Dir), o.Worker)
	}
}

// runServer has the durability and ping settings of examples/nats.
func runServer(o orders, out *slog.Logger, disk *disk) error {
	ns, err := server.NewServer(&server.Options{
		ServerName: o.Name, Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
		JetStream: true, StoreDir: o.Dir, SyncAlways: true, PingInterval: 2 * time.Second, MaxPingsOut: 3,
		Routes: server.RoutesFromStr(strings.Join(o.Peers, ",")),
		Cluster: server.ClusterOpts{
			Name: "chaos", Host: "127.0.0.1", Port: server.RANDOM_PORT, Advertise: o.Advertise, NoAdvertise: true,
			PingInterval: 2 * time.Second, MaxPingsOut: 3,
		},
	})
	if err != nil {
		return err
	}
	ns.ConfigureLogger()
	ns.Start()
	if !ns.ReadyForConnections(time.Minute) {
		return errors.New("the server did not start")
	}
	out.Info("listening", "clients", ns.Addr().String(), "routes", ns.ClusterAddr().String())
	go func() {
		for !ns.JetStreamIsCurrent() || len(ns.JetStreamClusterPeers()) < size {
			<-time.After(100 * time.Millisecond)
		}
		out.Info("formed") // by the cluster's leader alone
	}()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); { // ends with the test, if that dies first
		disk.obey(lines.Text())
	}
	return nil
}

// runEngine is foldout serve with a wall clock that its standard input can move.
func runEngine(o orders, out *slog.Logger, disk *disk) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	clock := &skewedClock{start: time.Now()}
	go func() {
		defer stop()
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			disk.obey(lines.Text())
			if skew, err := time.ParseDuration(lines.Text()); err == nil {
				clock.skew.Store(int64(skew))
			}
		}
	}()
	d, err := daemon.Start(ctx, daemon.Config{Data: o.Dir, NATS: strings.Join(o.Peers, ","), Replicas: 3, Log: out, Answer: query.Serve, Clock: clock})
	if err != nil {
		return err
	}
	go func() {
		for was := false; ; <-time.After(250 * time.Millisecond) {
			if ready := d.Vitals(ctx, fleet).Ready; ready != was {
				out.Info("vitals", "ready", ready)
				was = ready
			}
		}
	}()
	return d.Wait()
}

type skewedClock struct {
	start time.Time
	skew  atomic.Int64
}

func (c *skewedClock) Wall() time.Time        { return time.Now().Add(time.Duration(c.skew.Load())) }
func (c *skewedClock) Elapsed() time.Duration { return time.Since(c.start) }

func (c *skewedClock) At(elapsed time.Duration) <-chan time.Time {
	return time.After(elapsed - c.Elapsed())
}
