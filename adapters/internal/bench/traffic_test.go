//go:build linux

package bench

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
)

// traffic holds messages of a fleet's events, decisions and commands.
type traffic [3][][]byte

var bareSubjects = [3]string{"foldout.bare.events.observed", "foldout.bare.decisions", "foldout.bare.commands.default.CreateMachine"}

func streamsOf(f *stream.Fleet) [3]*stream.Stream {
	return [3]*stream.Stream{f.Events, f.Decisions, f.Commands}
}

// markStreams returns a function that reads what the default fleet has stored since.
func markStreams(b *testing.B, nc *nats.Conn) func() traffic {
	fleet, err := stream.Open(nc, "default")
	must(b, err)
	var marks [3]uint64
	for i, s := range streamsOf(fleet) {
		marks[i], err = s.Last(b.Context())
		must(b, err)
	}
	return func() (t traffic) {
		for i, s := range streamsOf(fleet) {
			last, err := s.Last(b.Context())
			must(b, err)
			reader, err := s.Read(b.Context(), marks[i]+1)
			must(b, err)
			for range last - marks[i] {
				m, err := reader.Next(b.Context())
				must(b, err)
				t[i] = append(t[i], m.Data)
			}
			reader.Close()
		}
		return t
	}
}

func (t traffic) count() int { return len(t[0]) + len(t[1]) + len(t[2]) }

// move times publishing and consuming the messages. No message waits for
// another, as they do in a rollout, so this is the best that JetStream can do.
func (t traffic) move(b *testing.B, url string) time.Duration {
	nc, err := nats.Connect(url)
	must(b, err)
	defer nc.Close()
	bare, err := stream.Open(nc, "bare")
	must(b, err)
	must(b, bare.SetUp(b.Context(), 1))
	return timed(func() {
		group, ctx := errgroup.WithContext(b.Context())
		for i, s := range streamsOf(bare) {
			group.Go(func() error { return publishAll(nc, bareSubjects[i], t[i]) })
			group.Go(func() error { return consume(ctx, s, len(t[i])) })
		}
		must(b, group.Wait())
	})
}

func publishAll(nc *nats.Conn, subject string, messages [][]byte) error {
	// A stream drops input once 128 MiB are queued, and a message may have one.
	js, err := jetstream.New(nc, jetstream.WithPublishAsyncMaxPending(100))
	for i := 0; i < len(messages) && err == nil; i++ {
		_, err = js.PublishAsync(subject, messages[i], jetstream.WithStallWait(time.Minute))
	}
	return err
}

func consume(ctx context.Context, s *stream.Stream, messages int) error {
	reader, err := s.Read(ctx, 1)
	if err != nil {
		return err
	}
	defer reader.Close()
	for i := 0; i < messages && err == nil; i++ {
		_, err = reader.Next(ctx)
	}
	return err
}
