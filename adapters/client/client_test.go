package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/events"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a client of a fleet that has streams and no engine.
func start(t *testing.T) (*client.Client, *stream.Fleet) {
	t.Helper()
	server, err := stream.StartServer(stream.ServerConfig{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	must(t, err)
	t.Cleanup(server.Close)
	c, err := client.Connect(server.URL(), "f")
	must(t, err)
	t.Cleanup(c.Close)
	f, err := stream.Open(c.Conn(), "f")
	must(t, err)
	must(t, f.SetUp(t.Context(), 1))
	return c, f
}

// issue relays one command for each executor given.
func issue(t *testing.T, f *stream.Fleet, executors ...string) {
	t.Helper()
	var r events.Record
	for i, executor := range executors {
		data, err := events.Msgpack.Marshal(&events.Command{V: 1, ID: fmt.Sprint("c", i+1), Number: uint64(i + 1), Kind: events.CreateMachine})
		must(t, err)
		r.Commands = append(r.Commands, events.Outgoing{Executor: executor, Kind: events.CreateMachine, Data: data})
	}
	must(t, f.Relay(&r, 0)(t.Context()))
}

func TestPublishKeepsOrderAndSendsNothingInvalid(t *testing.T) {
	c, f := start(t)
	_, err := c.Publish(t.Context(), &events.Thaw{}, &events.Machine{})
	if _, ok := errors.AsType[*events.FieldError](err); !ok || !strings.Contains(err.Error(), "event 2 (Machine)") {
		t.Fatalf("got %v, want the place of the invalid event", err)
	}
	seq, err := c.Publish(t.Context(), &events.Machine{Name: "a"}, &events.Node{Name: "a"}, &events.Thaw{})
	must(t, err)
	last, err := f.Events.Get(t.Context(), seq)
	must(t, err)
	if seq != 2 || last.Class != events.ClassOperator {
		t.Fatalf("the last message is %d, of class %s", seq, last.Class)
	}
}

func TestReportKeepsTheTailOfLongOutput(t *testing.T) {
	c, f := start(t)
	cmd := &events.Command{ID: "c1", Kind: events.DeleteMachine}
	must(t, c.Report(t.Context(), cmd, events.Failed, strings.Repeat("é", events.MaxTextBytes)+"the end"))
	m, err := f.Events.Get(t.Context(), 1)
	must(t, err)
	decoded, err := events.Decode(m.Data)
	must(t, err)
	if text := decoded[0].Event.(*events.Result).Message; !strings.HasPrefix(text, "…é") || !strings.HasSuffix(text, "the end") {
		t.Fatalf("message is %.20q…", text)
	}
}

func TestAbsencesAreNamed(t *testing.T) {
	c, _ := start(t)
	_, err := c.Claim(t.Context(), &events.Command{ID: "c1", Kind: events.CreateMachine})
	if !errors.Is(err, client.ErrNoEngine) {
		t.Errorf("claim: got %v", err)
	}
	other, err := client.New(c.Conn(), "other")
	must(t, err)
	_, publishErr := other.Publish(t.Context(), &events.Thaw{})
	for _, err := range []error{publishErr, other.Subscribe(t.Context(), "x", nil), other.Follow(t.Context(), 0, nil)} {
		if !errors.Is(err, client.ErrNoFleet) {
			t.Errorf("got %v, want ErrNoFleet", err)
		}
	}
}

func TestNoServerIsNamedWithoutCredentials(t *testing.T) {
	server, err := stream.StartServer(stream.ServerConfig{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	must(t, err)
	address := strings.TrimPrefix(server.URL(), "nats://")
	server.Close()
	for url, want := range map[string]string{"nats://me:secret@" + address: address, "nats://me:secret@[": "malformed"} {
		_, err = client.Connect(url, "f")
		if err == nil || strings.Contains(err.Error(), "secret") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v", err)
		}
	}
}

func TestSubscribeRedeliversFailuresAndRemembersItsPlace(t *testing.T) {
	c, f := start(t)
	issue(t, f, "x", "y", "x", "x")
	var seen []string
	work := func(stopAfter int) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		must(t, c.Subscribe(ctx, "x", func(_ context.Context, cmd *events.Command) error {
			if seen = append(seen, cmd.ID); len(seen) == stopAfter {
				stop()
			}
			if len(seen) == 2 {
				return errors.New("not now")
			}
			return nil
		}))
	}
	work(1)
	work(4)
	if slices.Sort(seen); !slices.Equal(seen, []string{"c1", "c3", "c3", "c4"}) {
		t.Fatalf("saw %v", seen)
	}
}

func TestLongWorkKeepsItsCommandWhileOthersGoOn(t *testing.T) {
	c, f := start(t)
	js, err := jetstream.New(c.Conn())
	must(t, err)
	const ackWait = 600 * time.Millisecond
	consumer, err := js.CreateConsumer(t.Context(), f.Commands.Name(), jetstream.ConsumerConfig{Durable: "x", AckWait: ackWait})
	must(t, err)
	progress, err := c.Conn().SubscribeSync("$JS.ACK.>")
	must(t, err)
	issue(t, f, "x", "x")

	ctx, stop := context.WithCancel(t.Context())
	got := make(chan string, 10)
	var workers sync.WaitGroup
	for range 3 {
		workers.Go(func() {
			if err := c.Subscribe(ctx, "x", func(ctx context.Context, cmd *events.Command) error {
				got <- cmd.ID
				<-ctx.Done()
				return nil
			}); err != nil {
				t.Error(err)
			}
		})
	}
	for range 2 * 6 { // each worker signals four times in an ack wait
		_, err := progress.NextMsgWithContext(t.Context())
		must(t, err)
	}
	info, err := consumer.Info(t.Context())
	must(t, err)
	stop()
	workers.Wait()
	if first, second := <-got, <-got; first == second || len(got) > 0 || info.NumRedelivered > 0 {
		t.Fatalf("want each command at one worker; the consumer says %+v", info)
	}
}

func TestSubscribeOutlivesTheServer(t *testing.T) {
	config := stream.ServerConfig{Dir: t.TempDir(), Listen: "127.0.0.1:0"}
	server, err := stream.StartServer(config)
	must(t, err)
	defer func() { server.Close() }()
	c, err := client.Connect(server.URL(), "f")
	must(t, err)
	defer c.Close()
	f, err := stream.Open(c.Conn(), "f")
	must(t, errors.Join(err, f.SetUp(t.Context(), 1)))
	pulls, err := c.Conn().SubscribeSync("$JS.API.CONSUMER.MSG.NEXT.>")
	must(t, err)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error)
	go func() {
		ended <- c.Subscribe(ctx, "x", func(context.Context, *events.Command) error { stop(); return nil })
	}()
	_, err = pulls.NextMsgWithContext(ctx)
	must(t, err)
	config.Listen = strings.TrimPrefix(server.URL(), "nats://")
	server.Close()
	server, err = stream.StartServer(config)
	must(t, err)
	nc, err := server.Connect()
	must(t, err)
	defer nc.Close()
	f, err = stream.Open(nc, "f")
	must(t, err)
	issue(t, f, "x")
	must(t, <-ended)
}

func TestFollowSeesAllExecutors(t *testing.T) {
	c, f := start(t)
	issue(t, f, "x", "y", "z")
	var seen []uint64
	enough := errors.New("enough")
	err := c.Follow(t.Context(), 2, func(_ context.Context, cmd *events.Command) error {
		if seen = append(seen, cmd.Number); cmd.Number == 3 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || !slices.Equal(seen, []uint64{2, 3}) {
		t.Fatalf("saw %v, then %v", seen, err)
	}
}
