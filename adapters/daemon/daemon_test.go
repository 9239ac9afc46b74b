package daemon_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

func TestRollout(t *testing.T) {
	r, machines := start(t, daemon.Config{}), newCloud()
	for _, version := range []string{"v1", "v2"} {
		r.publish(deployment(5, version))
		machines.work(t, r.client, machines.runs(5, version))
	}
	must(t, r.ask())
	if machines.created != 10 || machines.peak != 6 {
		t.Errorf("created %d machines, %d at once", machines.created, machines.peak)
	}
	r.wantRelayed()
	must(t, r.stop())
}

func TestHostileMessagesAreRejected(t *testing.T) {
	config := daemon.Config{Data: t.TempDir()}
	r := start(t, config)
	js, err := jetstream.New(r.client.Conn())
	must(t, err)
	const observed = "foldout.default.events.observed"
	hostile := []*nats.Msg{
		{Subject: observed, Data: []byte{0x81, 0xa1, 'x', 0xdd, 0xff, 0xff, 0xff, 0xff}},
		{Subject: observed, Data: []byte("junk")},
		{Subject: observed, Header: nats.Header{"Status": {"409"}}},
		{Subject: observed, Data: []byte(`{"kind": "Thaw"}`)},
		{Subject: "foldout.default.events.what.\xff." + strings.Repeat("x", 3000), Data: []byte(`{"kind": "Thaw"}`)},
		{Subject: observed, Data: bytes.Repeat([]byte{0x91}, 1<<20)},
	}
	for _, msg := range hostile {
		_, err := js.PublishMsg(t.Context(), msg)
		must(t, err)
		must(t, r.ask())
		// Each start fetches the last message again.
		must(t, r.stop())
		r = start(t, config)
		js, err = jetstream.New(r.client.Conn())
		must(t, err)
	}
	r.publish(deployment(1, "v1"))
	if rejected, created := len(r.decisions(events.Reject)), len(r.decisions(events.CreateMachine)); rejected != len(hostile) || created != 1 {
		t.Fatalf("%d of %d messages were rejected, and %d machines ordered after them", rejected, len(hostile), created)
	}
}

func TestFullestRecordsFit(t *testing.T) {
	r := start(t, daemon.Config{})
	js, err := jetstream.New(r.client.Conn())
	must(t, err)
	const messages = 20
	tinyFaults := append([]byte{0xdc, 0x03, 0xe8}, make([]byte, events.MaxBatch)...)
	for range messages {
		_, err := js.PublishAsync("foldout.default.events.observed", tinyFaults)
		must(t, err)
	}
	<-js.PublishAsyncComplete()
	big := deployment(100, strings.Repeat("v", 60<<10))
	r.publish(big)
	r.eventually("every machine ordered", func() bool { return len(r.decisions(events.CreateMachine)) == 100 })
	if rejected := len(r.decisions(events.Reject)); rejected < messages {
		t.Fatalf("only %d rejections", rejected)
	}
	r.wantRelayed()
}

func TestBacklogIsFoldedBeforePlanning(t *testing.T) {
	url, _ := startServer(t)
	config := daemon.Config{Data: t.TempDir(), NATS: url}
	must(t, start(t, config).stop())
	c := connect(t, url, "default")
	for replicas := 600; replicas > 0; replicas-- {
		_, err := c.Publish(t.Context(), deployment(replicas, "v1"))
		must(t, err)
	}
	r := start(t, config)
	must(t, r.ask())
	if created := len(r.decisions(events.CreateMachine)); created != 1 || !r.records()[0].Backlog {
		t.Fatalf("%d machines were ordered for a deployment of 1", created)
	}
}

func TestTimersFollowEngineTime(t *testing.T) {
	clock := newClock()
	config := daemon.Config{Data: t.TempDir(), Clock: clock}
	r := start(t, config)
	must(t, r.ask())
	if len(r.records()) != 0 {
		t.Fatal("an idle fleet wrote a record")
	}
	spec := deployment(1, "v1")
	spec.MinReady = 90 * events.Second
	r.publish(spec)
	r.publish(&events.Machine{Name: r.decisions(events.CreateMachine)[0].Machine, Ready: true})
	began := r.records()[0]
	if began.Now != events.Instant(began.Wall) {
		t.Fatalf("engine time starts at %d, wall time at %d", began.Now, began.Wall)
	}
	elapsed := func() events.Duration {
		all := r.records()
		return all[len(all)-1].Now.Sub(began.Now)
	}

	clock.move(24*time.Hour, time.Minute)
	r.eventually("a checkpoint after a minute", func() bool { return elapsed() == events.Minute })
	must(t, r.stop())
	clock.move(-48*time.Hour, time.Hour)
	r = start(t, config)
	r.publish(&events.Gate{Name: "any", Open: true})
	if elapsed() != events.Minute || len(r.decisions(events.MarkAvailable)) != 0 {
		t.Fatalf("jumps and downtime moved engine time to %v", elapsed())
	}
	clock.move(0, 31*time.Second)
	r.eventually("the machine become available", func() bool { return len(r.decisions(events.MarkAvailable)) == 1 })
}

func TestClaims(t *testing.T) {
	r := start(t, daemon.Config{})
	r.publish(deployment(1, "v1"))
	order := r.decisions(events.CreateMachine)[0]
	for _, step := range []struct {
		event events.Event
		want  events.Claim
	}{
		{&events.Freeze{}, events.ClaimFrozen},
		{&events.Thaw{}, events.ClaimGranted},
		{&events.Machine{Name: order.Machine, Ready: true}, events.ClaimSettled},
	} {
		_, err := r.client.Publish(t.Context(), step.event)
		must(t, err)
		if got, err := r.client.Claim(t.Context(), &events.Command{ID: order.ID, Kind: order.Kind}); got != step.want {
			t.Errorf("after %s: got %q, %v, want %s", events.KindOf(step.event), got, err, step.want)
		}
	}
}

func TestAsk(t *testing.T) {
	r := start(t, daemon.Config{Answer: func(_ context.Context, src daemon.Source, request []byte, w io.Writer) (err error) {
		switch string(request) {
		case "fail":
			return errors.New("no such machine")
		case "panic":
			src.Live(func(*state.State) { panic("oops") })
		}
		var through uint64
		src.Live(func(s *state.State) { through = s.Position().Through })
		_, err = fmt.Fprint(w, through)
		return err
	}})
	ask := func(fleet, request string) (string, error) {
		var out strings.Builder
		err := daemon.Ask(t.Context(), r.client.Conn(), fleet, []byte(request), &out)
		return out.String(), err
	}
	_, err := ask("default", "fail")
	wantError(t, err, "no such machine")
	_, err = ask("default", "panic")
	wantError(t, err, "oops")
	if _, err := ask("other", ""); !errors.Is(err, client.ErrNoEngine) {
		t.Errorf("another fleet: got %v", err)
	}
	for range 50 {
		seq, err := r.client.Publish(t.Context(), &events.Machine{Name: "m"})
		must(t, err)
		if got, err := ask("default", ""); got != fmt.Sprint(seq) {
			t.Fatalf("after message %d the answer saw %s, %v", seq, got, err)
		}
	}
}
