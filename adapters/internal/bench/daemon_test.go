package bench

import (
	"context"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/events"
)

// A stack is a daemon, and on the same server the streams of a fleet named
// "bare" that has no engine.
type stack struct {
	client *client.Client
	js     jetstream.JetStream
	bare   *stream.Fleet
}

func newStack(b *testing.B) *stack {
	ctx, stop := context.WithCancel(context.Background())
	d, err := daemon.Start(ctx, daemon.Config{
		Data: b.TempDir(), Listen: "127.0.0.1:0",
		Answer: func(context.Context, daemon.Source, []byte, io.Writer) error { return nil },
	})
	must(b, err)
	b.Cleanup(func() { stop(); must(b, d.Wait()) })
	s := new(stack)
	s.client, err = client.Connect(d.URL(), "default")
	must(b, err)
	b.Cleanup(s.client.Close)
	s.js, err = jetstream.New(s.client.Conn(), jetstream.WithPublishAsyncMaxPending(1<<20))
	must(b, err)
	s.bare, err = stream.Open(s.client.Conn(), "bare")
	must(b, err)
	must(b, s.bare.SetUp(ctx, 1))
	return s
}

// journaled returns once the journal holds all that was published.
func (s *stack) journaled(b *testing.B) {
	<-s.js.PublishAsyncComplete()
	must(b, daemon.Ask(b.Context(), s.client.Conn(), "default", nil, io.Discard))
}

func (s *stack) publish(b *testing.B, batch ...events.Event) {
	_, err := s.client.Publish(b.Context(), batch...)
	must(b, err)
}

// BenchmarkThroughput sends node reports on a deployment of 10,000 with a health
// check, in batches of 100, through the daemon and then through a bare reader.
func BenchmarkThroughput(b *testing.B) {
	const machines, batches, rounds = 10_000, 1000, 5
	s, deployment := newStack(b), spec("workers", machines, 0)
	fleet := []events.Event{&events.Set{Name: "first", Deployment: "workers", Template: deployment.Template}}
	for i := range machines {
		fleet = append(fleet, &events.Machine{Name: fmt.Sprint("m-", i), Deployment: "workers", Set: "first", Ready: true})
	}
	s.publish(b, append(fleet, deployment, healthCheck("workers"))...)
	s.journaled(b)
	reader, err := s.bare.Events.Read(b.Context(), 1)
	must(b, err)
	defer reader.Close()

	messages := make([][]byte, batches)
	for i := range messages {
		batch := make([]events.Event, 100)
		for j := range batch {
			batch[j] = nodeReport(fmt.Sprint("m-", (i*100+j)%machines))
		}
		messages[i], err = events.Msgpack.Encode(batch...)
		must(b, err)
	}
	send := func(fleet string) {
		for _, data := range messages {
			_, err := s.js.PublishAsync("foldout."+fleet+".events.observed", data)
			must(b, err)
		}
	}
	for b.Loop() {
		var served, baseline time.Duration
		for range rounds {
			served += timed(func() { send("default"); s.journaled(b) })
			baseline += timed(func() {
				send("bare")
				for range messages {
					m, err := reader.Next(b.Context())
					must(b, err)
					_, err = events.Decode(m.Data)
					must(b, err)
				}
			})
		}
		b.ReportMetric(rounds*batches*100/served.Seconds(), "events/s")
		b.ReportMetric(rounds*batches*100/baseline.Seconds(), "events/s-baseline")
		b.ReportMetric(100*ratio(baseline, served), "%-of-baseline")
	}
}

// relay passes each message of the bare fleet through its other two streams.
func (s *stack) relay(ctx context.Context) error {
	reader, err := s.bare.Events.Read(ctx, 1)
	if err != nil {
		return err
	}
	defer reader.Close()
	for err == nil {
		var m events.Message
		if m, err = reader.Next(ctx); err == nil {
			err = s.bare.Commit(ctx, m.Seq, m.Data)
		}
		if err == nil {
			command, _ := events.Msgpack.Marshal(&events.Command{V: 1, Number: m.Seq, Kind: events.CreateMachine, Machine: "m"})
			_, err = s.js.Publish(ctx, "foldout.bare.commands.default.CreateMachine", command)
		}
	}
	return err
}

// BenchmarkLatency times a Scale event until its CreateMachine reaches a
// subscriber, turn about with the bare relay.
func BenchmarkLatency(b *testing.B) {
	const sample = 3000
	s := newStack(b)
	s.publish(b, spec("workers", 0, 0), healthCheck("workers"))
	bare, err := client.New(s.client.Conn(), "bare")
	must(b, err)
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	arrived, failed := make(chan time.Time, 1), make(chan error, 3)
	go func() { failed <- s.relay(ctx) }()
	clients := []*client.Client{s.client, bare}
	for _, c := range clients {
		go func() {
			failed <- c.Subscribe(ctx, events.DefaultExecutor, func(_ context.Context, command *events.Command) error {
				if command.Kind == events.CreateMachine {
					arrived <- time.Now()
				}
				return nil
			})
		}()
	}
	replicas := 0
	for b.Loop() {
		var times [2][]time.Duration
		for range sample {
			replicas++
			for i, c := range clients {
				began := time.Now()
				_, err := c.Publish(ctx, &events.Scale{Deployment: "workers", Replicas: &replicas})
				must(b, err)
				select {
				case at := <-arrived:
					times[i] = append(times[i], at.Sub(began))
				case err := <-failed:
					b.Fatal(err)
				}
			}
		}
		slices.Sort(times[0])
		slices.Sort(times[1])
		for name, i := range map[string]int{"median": sample / 2, "p99": sample * 99 / 100} {
			b.ReportMetric(times[0][i].Seconds()*1000, "ms-"+name)
			b.ReportMetric(ratio(times[0][i], times[1][i]), "x-baseline-"+name)
		}
	}
}
