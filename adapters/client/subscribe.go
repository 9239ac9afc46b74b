package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/events"
)

const (
	// ackWait is how long the command of a dead worker waits for another.
	ackWait = 10 * time.Second
	// A failed command returns after firstRetry, and then ever more slowly.
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
)

// Subscribe hands the commands of one executor to handle, one at a time, until
// ctx ends, and then returns nil. All subscribers of an executor share one
// durable position, and each command goes to one of them: to work in parallel,
// call Subscribe from several goroutines or processes.
//
// If handle returns nil the command is finished with. If it returns an error,
// or the process dies, the command is delivered again later under the same ID.
// Handle may take as long as it needs.
func (c *Client) Subscribe(ctx context.Context, executor string, handle func(context.Context, *events.Command) error) error {
	if err := events.CheckToken(executor); err != nil {
		return fmt.Errorf("the executor's name %w", err)
	}
	consumer, err := c.durable(ctx, executor)
	if err != nil {
		return c.unlessDone(ctx, err)
	}
	keepAlive := consumer.CachedInfo().Config.AckWait / 4
	for ctx.Err() == nil {
		msg, err := pull(ctx, consumer)
		if err != nil {
			return c.unlessDone(ctx, fmt.Errorf("the subscription of executor %q ended: %w", executor, err))
		}
		cmd, err := events.DecodeCommand(msg.Data())
		if err != nil {
			return errors.Join(err, msg.Nak())
		}
		stop := keepReserved(msg, keepAlive)
		err = func() error {
			defer stop()
			return handle(ctx, cmd)
		}()
		acknowledge(ctx, msg, err)
	}
	return nil
}

// durable finds or makes the executor's consumer. One that exists keeps the
// settings an operator has given it.
func (c *Client) durable(ctx context.Context, executor string) (jetstream.Consumer, error) {
	consumer, err := c.js.Consumer(ctx, c.commandStream(), executor)
	if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return consumer, err
	}
	return c.js.CreateOrUpdateConsumer(ctx, c.commandStream(), jetstream.ConsumerConfig{
		Durable:       executor,
		FilterSubject: c.subject("commands", executor, "*"),
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       ackWait,
		MaxAckPending: -1, // commands that await a retry must not block the others
	})
}

// pull waits for one command, through restarts of the server. It asks for each
// anew: one fetched ahead would wait here while other workers stand idle, and
// the iterator of nats.go can stall for 30 s when its batch is a single message.
func pull(ctx context.Context, consumer jetstream.Consumer) (jetstream.Msg, error) {
	// A deadline would be taken for the pull's expiry, which must outlast two heartbeats.
	untimed, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	for {
		msg, err := consumer.Next(jetstream.FetchContext(untimed), jetstream.FetchHeartbeat(time.Second))
		if errors.Is(err, nats.ErrTimeout) {
			continue
		}
		if !isAny(err, nats.ErrNoResponders, jetstream.ErrNoHeartbeat, jetstream.ErrServerShutdown, jetstream.ErrConsumerLeadershipChanged) {
			return msg, err
		}
		if _, err := consumer.Info(untimed); isAny(err, jetstream.ErrConsumerNotFound, jetstream.ErrStreamNotFound) {
			return nil, err
		}
		select {
		case <-time.After(firstRetry):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// keepReserved tells the server, until stopped, that msg is being worked on.
func keepReserved(msg jetstream.Msg, every time.Duration) (stop func()) {
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(every); ; {
			select {
			case <-tick:
				_ = msg.InProgress() // if lost, the command is delivered again
			case <-done:
				return
			}
		}
	}()
	return func() { close(done) }
}

// acknowledge tells the server how the handler ended. If that word is lost the
// command is delivered again, which handlers must bear anyway.
func acknowledge(ctx context.Context, msg jetstream.Msg, failure error) {
	switch {
	case failure == nil:
		_ = msg.Ack()
	case ctx.Err() != nil:
		_ = msg.Nak()
	default:
		delay := lastRetry
		if meta, err := msg.Metadata(); err == nil {
			delay = min(firstRetry<<min(meta.NumDelivered-1, 10), lastRetry)
		}
		_ = msg.NakWithDelay(delay)
	}
}

// Follow shows handle the commands of all executors in order, starting with
// number fromNumber, or with the oldest if that is 0. It takes no command from
// a worker and remembers no position. It returns handle's first error, or nil
// when ctx ends.
func (c *Client) Follow(ctx context.Context, fromNumber uint64, handle func(context.Context, *events.Command) error) error {
	stream, err := c.js.Stream(ctx, c.commandStream())
	if err != nil {
		return c.unlessDone(ctx, err)
	}
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:   max(fromNumber, 1),
	})
	if err != nil {
		return c.unlessDone(ctx, err)
	}
	messages, err := consumer.Messages()
	if err != nil {
		return c.unlessDone(ctx, err)
	}
	defer messages.Stop()
	for next := fromNumber; ctx.Err() == nil; {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return c.unlessDone(ctx, err)
		}
		cmd, err := events.DecodeCommand(msg.Data())
		switch {
		case err != nil:
			return err
		case cmd.Number < next: // some servers start at their end when asked to start beyond it
			continue
		case cmd.Number > next && next > 0:
			return fmt.Errorf("commands %d to %d are no longer in stream %s", next, cmd.Number-1, c.commandStream())
		}
		if err := handle(ctx, cmd); err != nil {
			return err
		}
		next = cmd.Number + 1
	}
	return nil
}

// unlessDone drops an error that only says the caller has stopped listening.
func (c *Client) unlessDone(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return c.explain(err)
	}
}
