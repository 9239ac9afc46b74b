package daemon_test

import (
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/stream"
	"github.com/foldout-dev/foldout/events"
)

// BenchmarkThroughput sends batches of 100 reports on 10,000 machines through a
// daemon, and then through a reader that only decodes them, on the same server.
func BenchmarkThroughput(b *testing.B) {
	ctx, stop := context.WithCancel(b.Context())
	d, err := daemon.Start(ctx, daemon.Config{Data: b.TempDir(), Listen: "127.0.0.1:0",
		Answer: func(context.Context, daemon.Source, []byte, io.Writer) error { return nil }})
	must(b, err)
	defer func() { stop(); must(b, d.Wait()) }()
	c, err := client.Connect(d.URL(), "default")
	must(b, err)
	defer c.Close()
	js, err := jetstream.New(c.Conn(), jetstream.WithPublishAsyncMaxPending(1<<20))
	must(b, err)
	bare, err := stream.Open(c.Conn(), "bare")
	must(b, err)
	must(b, bare.SetUp(ctx, 1))
	reader, err := bare.Events.Read(ctx, 1)
	must(b, err)
	defer reader.Close()

	messages := reports(b, 1000)
	publish := func(fleet string) {
		for _, data := range messages {
			_, err := js.PublishAsync("foldout."+fleet+".events.observed", data)
			must(b, err)
		}
	}
	var served, baseline time.Duration
	for b.Loop() {
		began := time.Now()
		publish("default")
		<-js.PublishAsyncComplete()
		must(b, daemon.Ask(ctx, c.Conn(), "default", nil, io.Discard))
		served += time.Since(began)

		began = time.Now()
		publish("bare")
		for range messages {
			m, err := reader.Next(ctx)
			must(b, err)
			_, err = events.Decode(m.Data)
			must(b, err)
		}
		baseline += time.Since(began)
	}
	b.ReportMetric(float64(baseline)/float64(served), "of-bare-rate")
}

func reports(b *testing.B, count int) [][]byte {
	messages := make([][]byte, count)
	for i := range messages {
		batch := make([]events.Event, 100)
		for j := range batch {
			batch[j] = &events.Machine{
				Name: fmt.Sprint("m-", (i*100+j)%10_000), Zone: "a", Ready: true,
				Conditions: []events.Condition{{Type: "DiskPressure", Status: events.False}},
			}
		}
		var err error
		messages[i], err = events.Msgpack.Encode(batch...)
		must(b, err)
	}
	return messages
}
