package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/events"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func startFleet(t *testing.T) (*Fleet, jetstream.JetStream) {
	t.Helper()
	server, err := StartServer(ServerConfig{Dir: t.TempDir()})
	must(t, err)
	t.Cleanup(server.Close)
	nc, err := server.Connect()
	must(t, err)
	t.Cleanup(nc.Close)
	f, err := Open(nc, "f")
	must(t, err)
	must(t, f.SetUp(t.Context(), 1))
	return f, f.Events.js
}

func publish(t *testing.T, js jetstream.JetStream, count, size int) {
	t.Helper()
	for range count {
		_, err := js.Publish(t.Context(), "foldout.f.events.spec", make([]byte, size))
		must(t, err)
	}
}

func read(t *testing.T, s *Stream) *Reader {
	t.Helper()
	r, err := s.Read(t.Context(), 1)
	must(t, err)
	t.Cleanup(r.Close)
	return r
}

func TestWhateverIsStoredCanBeRead(t *testing.T) {
	f, js := startFleet(t)
	sent := []*nats.Msg{
		{Subject: "foldout.f.events.spec", Header: nats.Header{"Status": {"409"}, "Description": {"Consumer Deleted"}}},
		{Subject: "foldout.f.events.spec", Header: nats.Header{"Status": {"100"}, "Description": {"Idle Heartbeat"}}},
		{Subject: "foldout.f.events.spec", Header: nats.Header{"Status": {"503"}}},
		{Subject: "foldout.f.events.a.*.b"},
		{Subject: "foldout.f.events." + strings.Repeat("x", 3000), Data: []byte("long")},
		{Subject: "foldout.f.events.observed", Data: bytes.Repeat([]byte{0xff}, maxPayload)},
	}
	r := read(t, f.Events)
	for i, msg := range sent {
		_, err := js.PublishMsg(t.Context(), msg)
		must(t, err)
		delivered, err := r.Next(t.Context())
		must(t, err)
		fetched, err := f.Events.Get(t.Context(), uint64(i+1))
		must(t, err)
		for _, got := range []events.Message{delivered, fetched} {
			if got.Seq != uint64(i+1) || got.At != fetched.At || "foldout.f.events."+string(got.Class) != msg.Subject || !bytes.Equal(got.Data, msg.Data) {
				t.Errorf("message %d came back as %d, class %.20q, with %d bytes", i+1, got.Seq, got.Class, len(got.Data))
			}
		}
	}
}

func TestReaderOutlastsFlowControlAndKeepsLimits(t *testing.T) {
	f, js := startFleet(t)
	const count, size = 120, 100 << 10 // several times the server's first window
	publish(t, js, count, size)
	r := read(t, f.Events)
	for taken := 0; taken < count; {
		run, err := r.Take(256, 250<<10)
		must(t, err)
		if len(run) > 2 {
			t.Fatalf("a run of %d messages exceeds the byte limit", len(run))
		}
		if taken += len(run); len(run) == 0 {
			<-r.Ready()
		} else if r.Head() != count {
			t.Fatalf("head is %d, want %d", r.Head(), count)
		}
	}
}

func TestMissingMessageIsDamage(t *testing.T) {
	f, js := startFleet(t)
	publish(t, js, 3, 1)
	s, err := js.Stream(t.Context(), f.Events.Name())
	must(t, err)
	must(t, s.DeleteMsg(t.Context(), 2))

	_, lastErr := f.Events.Last(t.Context())
	_, getErr := f.Events.Get(t.Context(), 2)
	var readErr error
	for r := read(t, f.Events); readErr == nil; {
		_, readErr = r.Next(t.Context())
	}
	for _, err := range []error{lastErr, getErr, readErr} {
		if !errors.Is(err, ErrDamaged) {
			t.Errorf("got %v, want damage", err)
		}
	}
}

func TestOnlyOneCommitWins(t *testing.T) {
	f, _ := startFleet(t)
	must(t, f.Commit(t.Context(), 1, []byte("first")))
	for _, number := range []uint64{1, 3} {
		if err := f.Commit(t.Context(), number, []byte("stale")); !errors.Is(err, ErrConflict) {
			t.Errorf("commit of record %d: got %v, want a conflict", number, err)
		}
	}
}

func TestRelayResumesAndNeverRepeats(t *testing.T) {
	f, _ := startFleet(t)
	r := &events.Record{Number: 1}
	for i := range 5 {
		r.Commands = append(r.Commands, events.Outgoing{Executor: "x", Kind: events.CreateMachine, Data: fmt.Append(nil, i+1)})
	}
	must(t, f.Relay(&events.Record{Commands: r.Commands[:2]}, 0)(t.Context()))
	must(t, f.Relay(r, 2)(t.Context()))
	if err := f.Relay(r, 0)(t.Context()); !errors.Is(err, ErrConflict) {
		t.Fatalf("second relay: got %v, want a conflict", err)
	}
	last, err := f.Commands.Last(t.Context())
	must(t, err)
	got, err := f.Commands.Get(t.Context(), last)
	must(t, err)
	if last != 5 || string(got.Data) != "5" || got.Class != "x.CreateMachine" {
		t.Fatalf("the stream ends in %+v", got)
	}
}

func TestUnsafeStreamIsRefusedWithTheFix(t *testing.T) {
	f, js := startFleet(t)
	must(t, f.SetUp(t.Context(), 1))
	config := f.Events.config(1)
	config.Discard, config.AllowRollup = jetstream.DiscardOld, true
	_, err := js.UpdateStream(t.Context(), config)
	must(t, err)
	wantError(t, f.SetUp(t.Context(), 1), "discard to new, allow_rollup_hdrs to false")
}

func TestServerVersions(t *testing.T) {
	for _, c := range []struct {
		version       string
		clustered, ok bool
	}{
		{"2.9.10", false, true}, {"2.9.10", true, false}, {"2.8.4", false, false},
		{"2.10.22", true, false}, {"2.10.23", true, true}, {"2.16.0-dev", true, true}, {"", false, false},
	} {
		if err := checkVersion(c.version, c.clustered); (err == nil) != c.ok {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestListenAddresses(t *testing.T) {
	for address, text := range map[string]string{"0.0.0.0:0": "loopback", "4222": "host and a port", "127.0.0.1:99999": "host and a port"} {
		_, err := ServerConfig{Listen: address}.options()
		wantError(t, err, text)
	}
	for _, access := range []Access{{Token: "t"}, {User: "u", Password: "p"}, {Open: true}} {
		_, err := ServerConfig{Listen: "0.0.0.0:0", Access: access}.options() // which binds nothing
		must(t, err)
	}
	_, err := ServerConfig{Listen: "0.0.0.0:0", Access: Access{User: "u"}}.options()
	wantError(t, err, "needs a password")
	first, err := StartServer(ServerConfig{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	must(t, err)
	defer first.Close()
	_, err = StartServer(ServerConfig{Dir: t.TempDir(), Listen: strings.TrimPrefix(first.URL(), "nats://")})
	wantError(t, err, "listening on port")
}

func TestReaderFailsWithItsConnection(t *testing.T) {
	f, js := startFleet(t)
	r := read(t, f.Events)
	js.Conn().Close()
	_, err := r.Next(context.Background())
	wantError(t, err, "connection to NATS was lost")
}
