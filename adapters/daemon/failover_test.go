package daemon_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// until polls a condition that no request to a daemon can wait for.
func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); <-time.After(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

// A logbook is a daemon's log.
type logbook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logbook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logbook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *logbook) says(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), text)
}

func (r *rig) leads(fleets ...string) (n int) {
	for _, name := range fleets {
		if r.Vitals(r.t.Context(), name).Leading {
			n++
		}
	}
	return n
}

func (r *rig) lease() *stream.Lease {
	streams, err := stream.Open(connect(r.t, r.URL(), "default").Conn(), "default")
	must(r.t, err)
	return streams.Lease(1, false)
}

func (r *rig) engineTime() events.Instant {
	records := r.records()
	return records[len(records)-1].Now
}

func TestStandbyFollowsAndAnswers(t *testing.T) {
	t.Parallel()
	url, _ := startServer(t)
	leader := start(t, daemon.Config{NATS: url})
	standby := start(t, daemon.Config{NATS: url})
	leader.publish(deployment(2, "v1"))
	until(t, "the standby level with the leader", func() bool { return reflect.DeepEqual(standby.records(), leader.records()) })
	if leader.leads("default") != 1 || standby.leads("default") != 0 {
		t.Error("the lease moved for no reason")
	}

	// Both answer every claim, and neither before it has seen the freeze.
	seq, err := leader.client.Publish(t.Context(), &events.Freeze{})
	must(t, err)
	nc := leader.client.Conn()
	answers, err := nc.SubscribeSync(nc.NewInbox())
	must(t, err)
	claim := fmt.Appendf(nil, `{"command": %q, "seq": %d}`, leader.decisions(events.CreateMachine)[0].ID, seq)
	must(t, nc.PublishRequest("foldout.default.claim", answers.Subject, claim))
	for range 2 {
		answer, err := answers.NextMsg(time.Minute)
		if must(t, err); !bytes.Contains(answer.Data, []byte(events.ClaimFrozen)) {
			t.Errorf("got %s", answer.Data)
		}
	}
}

func TestEveryEngineAnswersWithWhatWasAcknowledged(t *testing.T) {
	t.Parallel()
	url, _ := startServer(t)
	r := start(t, daemon.Config{NATS: url, Answer: answerThrough})
	start(t, daemon.Config{NATS: url, Answer: answerThrough})
	for range 40 {
		seq, err := r.client.Publish(t.Context(), &events.Machine{Name: "m"})
		must(t, err)
		var got strings.Builder
		if err := daemon.Ask(t.Context(), r.client.Conn(), "default", nil, &got); err != nil || got.String() != fmt.Sprint(seq) {
			t.Fatalf("after message %d the answer saw %s, %v", seq, &got, err)
		}
	}
}

func answerThrough(_ context.Context, src daemon.Source, _ []byte, w io.Writer) error {
	var through uint64
	src.Live(func(s *state.State) { through = s.Position().Through })
	_, err := fmt.Fprint(w, through)
	return err
}

func TestShutdownFreesTheLeaseAndIdleRestartWritesNothing(t *testing.T) {
	t.Parallel()
	url, _ := startServer(t)
	config := daemon.Config{NATS: url, Data: t.TempDir()}
	r := start(t, config)
	r.publish(deployment(2, "v1"))
	lease, before := r.lease(), r.records()
	held, _, err := lease.Read(t.Context())
	must(t, errors.Join(err, r.stop()))
	left, revision, err := lease.Read(t.Context())
	if held.Run == "" || left.Run != "" || err != nil {
		t.Fatalf("the lease went from %+v to %+v, %v", held, left, err)
	}

	// This is how a daemon that was killed leaves its lease.
	_, err = lease.Write(t.Context(), held, revision)
	must(t, err)
	if r = start(t, config); r.leads("default") != 1 {
		t.Error("a restarted daemon waits for its own lease")
	}
	must(t, r.ask())
	must(t, r.stop())
	src, release, err := daemon.OpenData(t.Context(), config.Data, "default")
	must(t, err)
	if after := recordsOf(t, src); len(after) != len(before) {
		t.Errorf("a restart took the records from %d to %d", len(before), len(after))
	}
	must(t, release())
}

func TestEngineTimeGoesOnFromTheLastRecordAcrossTakeovers(t *testing.T) {
	t.Parallel()
	url, _ := startServer(t)
	clockA, clockB := newClock(), newClock()
	clockB.move(-72*time.Hour, 500*time.Hour)
	configB := daemon.Config{NATS: url, Clock: clockB, Data: t.TempDir()}
	b := start(t, configB)
	lease := b.lease()
	holderB, _, err := lease.Read(t.Context())
	must(t, errors.Join(err, b.stop()))

	// A leads idly for an hour, and then loses the lease to B.
	a := start(t, daemon.Config{NATS: url, Clock: clockA})
	a.publish(&events.Gate{Name: "any"})
	began := a.engineTime()
	clockA.move(time.Hour, time.Hour)
	until(t, "the lease taken", func() bool {
		_, revision, err := lease.Read(t.Context())
		if err == nil {
			_, err = lease.Write(t.Context(), holderB, revision)
		}
		return err == nil
	})
	until(t, "A standing by", func() bool { v := a.Vitals(t.Context(), "default"); return v.Ready && !v.Leading })
	b = start(t, configB)
	b.publish(&events.Gate{Name: "any", Open: true})
	clockB.move(0, time.Second)
	b.publish(&events.Gate{Name: "any"})
	until(t, "B level", func() bool { return len(b.records()) == 3 })
	second := b.engineTime()
	must(t, b.stop())

	a.publish(&events.Gate{Name: "any", Open: true})
	if second.Sub(began) > events.Second || a.engineTime() != second {
		t.Errorf("engine time moved by %v under B, and then by %v under A", second.Sub(began), a.engineTime().Sub(second))
	}
}

func TestFleetsSpreadOverDaemons(t *testing.T) {
	t.Parallel()
	url, _ := startServer(t)
	fleets := []string{"default", "b", "c", "d"}
	first := start(t, daemon.Config{NATS: url, Fleets: fleets})
	if n := first.leads(fleets...); n != 4 {
		t.Fatalf("a lone daemon leads %d of 4 fleets", n)
	}
	second := start(t, daemon.Config{NATS: url, Fleets: fleets})
	until(t, "two fleets each", func() bool { return first.leads(fleets...) == 2 && second.leads(fleets...) == 2 })
	must(t, first.stop())
	until(t, "all fleets with the survivor", func() bool { return second.leads(fleets...) == 4 })
}

func TestHaltedFleetAnswersFromItsJournal(t *testing.T) {
	t.Parallel()
	config := daemon.Config{Data: t.TempDir(), Fleets: []string{"default", "other"}, Answer: answerThrough}
	r := start(t, config)
	r.publish(deployment(1, "v1"))
	js, err := jetstream.New(r.client.Conn())
	must(t, err)
	purge(t, js, "DECISIONS", 0)
	until(t, "the idle fleet halt", func() bool { return r.Vitals(t.Context(), "default").Halted })
	var answer strings.Builder
	err = daemon.Ask(t.Context(), r.client.Conn(), "default", nil, &answer)
	wantError(t, err, `fleet "default" has halted`, "not by foldout trim", "backup")
	if !errors.Is(err, daemon.ErrStale) || answer.String() != "1" {
		t.Errorf("got %q, %v", &answer, err)
	}
	wantError(t, r.stop(), "has halted")

	src, release, err := daemon.OpenData(t.Context(), config.Data, "default")
	must(t, err)
	if records, err := recordsOf(t, src), release(); len(records) == 0 || !errors.Is(err, daemon.ErrStale) {
		t.Errorf("the data folder gave %d records, and then %v", len(records), err)
	}
}

func TestHaltedEngineGivesWayToASoundOne(t *testing.T) {
	t.Parallel()
	elsewhere, _ := startServer(t)
	config := daemon.Config{Data: t.TempDir(), NATS: elsewhere, Fleets: []string{"default", "other"}}
	r := start(t, config)
	r.publish(deployment(1, "v1"))
	must(t, r.stop())

	config.NATS, _ = startServer(t)
	sound, halted := start(t, daemon.Config{NATS: config.NATS}), start(t, config)
	if !halted.Vitals(t.Context(), "default").Halted {
		t.Fatal("another server's journal was accepted")
	}
	inARow := 0
	until(t, "only sound answers", func() bool {
		if inARow++; sound.ask() != nil {
			inARow = 0
		}
		return inARow == 30
	})
	must(t, sound.stop())
	until(t, "the halt said again", func() bool {
		return errors.Is(daemon.Ask(t.Context(), halted.client.Conn(), "default", nil, io.Discard), daemon.ErrStale)
	})
}

func TestFullStreamIsSaidAndOutlasted(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"DECISIONS", "COMMANDS"} {
		url, js := startServer(t)
		var log logbook
		r := start(t, daemon.Config{NATS: url, Log: log.logger()})
		limit := func(bytes int64) {
			s, err := js.Stream(t.Context(), "FOLDOUT_default_"+name)
			must(t, err)
			config := s.CachedInfo().Config
			config.MaxBytes = bytes
			_, err = js.UpdateStream(t.Context(), config)
			must(t, err)
		}
		limit(1000)
		_, err := r.client.Publish(t.Context(), deployment(20, "v1"))
		must(t, err)
		until(t, "advice on the full stream", func() bool { return log.says("raise its storage limit") })
		limit(-1)
		r.eventually("each machine ordered once", func() bool { return len(r.decisions(events.CreateMachine)) == 20 })
		r.wantRelayed()
	}
}

func TestJumpsOfTheWallClockSetOffNoRepairs(t *testing.T) {
	t.Parallel()
	clock := newClock()
	r := start(t, daemon.Config{Clock: clock})
	r.publish(deployment(3, "v1"), &events.HealthCheck{
		Name: "health", Deployment: "web",
		NodeConditions: []events.Symptom{{Type: "Ready", Status: events.False, Timeout: new(5 * events.Minute)}},
	})
	for _, d := range r.decisions(events.CreateMachine) {
		r.publish(&events.Machine{Name: d.Machine, Ready: true}, &events.Node{Name: d.Machine, Conditions: []events.Condition{{Type: "Ready", Status: events.False}}})
	}
	unhealthy := func() bool {
		return slices.ContainsFunc(r.decisions(events.Judge), func(d events.Decision) bool { return d.Verdict == events.Unhealthy })
	}
	for _, jump := range []time.Duration{1000 * time.Hour, -2000 * time.Hour} {
		clock.move(jump, time.Second)
		if r.publish(&events.Gate{Name: "any", Open: jump > 0}); unhealthy() {
			t.Fatalf("a jump of %v made a machine unhealthy", jump)
		}
	}
	clock.move(0, 5*time.Minute)
	r.eventually("a verdict once the time has really passed", unhealthy)
}

func TestReplicasNeedACluster(t *testing.T) {
	t.Parallel()
	url, _ := startServer(t)
	_, err := tryStart(t, daemon.Config{NATS: url, Replicas: 3})
	wantError(t, err, "need a NATS cluster")
}

func TestFullServerRefusesEventsAndLosesNone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	serve := func(port int, room int64) *server.Server {
		ns, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: port, NoSigs: true, JetStream: true, StoreDir: dir, JetStreamMaxStore: room, JetStreamMaxMemory: 1 << 20})
		must(t, err)
		ns.Start()
		t.Cleanup(func() { ns.Shutdown(); ns.WaitForShutdown() })
		until(t, "the server ready", func() bool { return ns.ReadyForConnections(time.Second) })
		return ns
	}
	small := serve(server.RANDOM_PORT, 256<<10)
	port := small.Addr().(*net.TCPAddr).Port
	var log logbook
	r := start(t, daemon.Config{NATS: small.ClientURL(), Log: log.logger()})
	var acknowledged uint64
	until(t, "an event refused", func() bool {
		seq, err := r.client.Publish(t.Context(), &events.Machine{Name: "m", Message: strings.Repeat("x", 4000)})
		acknowledged = max(acknowledged, seq)
		return err != nil
	})
	until(t, "advice on the full server", func() bool { return log.says("raise its storage limit") })

	small.Shutdown()
	small.WaitForShutdown()
	r.client = connect(t, serve(port, 1<<30).ClientURL(), "default")
	seq, err := r.client.Publish(t.Context(), deployment(1, "v1"))
	if must(t, err); seq != acknowledged+1 {
		t.Errorf("message %d follows %d", seq, acknowledged)
	}
	r.eventually("a machine ordered", func() bool { return len(r.decisions(events.CreateMachine)) == 1 })
	r.wantVerified()
}
