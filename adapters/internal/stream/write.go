package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/events"
)

var (
	// ErrConflict means another engine wrote that place in the stream first.
	ErrConflict = errors.New("another engine wrote first")
	// ErrFull means the server has no room for a write.
	ErrFull = errors.New("JetStream has no room: free its disk, or raise its storage limit or the stream's")
)

// Commit stores a record's bytes under its number, unless that is taken. After
// any error the record may or may not be stored: only the stream can tell.
//
// Callers keep one record in flight, since a refusal does not stop the messages
// behind it. No message ID is sent, since a cluster would acknowledge a
// different record under the same ID as a duplicate.
func (f *Fleet) Commit(ctx context.Context, number uint64, stored []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s := f.Decisions
	if _, err := s.js.Publish(ctx, s.subject, stored, jetstream.WithExpectLastSequence(number-1)); err != nil {
		return fmt.Errorf("committing record %d: %w", number, classifyWrite(err))
	}
	return nil
}

// Heartbeat stores an event that changes nothing, and returns its number.
func (f *Fleet) Heartbeat(ctx context.Context) (uint64, error) {
	data, err := events.Msgpack.Encode(&events.Heartbeat{})
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ack, err := f.js.Publish(ctx, f.Events.subject+string(events.ClassObserved), data)
	if err != nil {
		return 0, fmt.Errorf("storing an event: %w", classifyWrite(err))
	}
	return ack.Sequence, nil
}

// classifyWrite also explains silence, which is how a server answers once a write to its disk has failed.
func classifyWrite(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("NATS did not acknowledge it; if its disk has been full, make room and restart that server: %w", err)
	}
	return classify(err)
}

// Relay sends the commands of a committed record whose numbers are above after,
// and returns a function that waits until they are stored. They can all be in
// flight at once, because every engine has the same bytes for each number.
func (f *Fleet) Relay(r *events.Record, after uint64) (wait func(context.Context) error) {
	s := f.Commands
	var acks []jetstream.PubAckFuture
	for i, cmd := range r.Commands {
		previous := r.CommandsBefore + uint64(i)
		if previous < after {
			continue
		}
		ack, err := s.js.PublishAsync(s.subject+cmd.Executor+"."+string(cmd.Kind), cmd.Data, jetstream.WithExpectLastSequence(previous))
		if err != nil {
			return func(context.Context) error { return relayError(r, err) }
		}
		acks = append(acks, ack)
	}
	return func(ctx context.Context) error {
		for _, ack := range acks {
			if err := await(ctx, ack); err != nil {
				return relayError(r, err)
			}
		}
		return nil
	}
}

func await(ctx context.Context, ack jetstream.PubAckFuture) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	select {
	case <-ack.Ok():
		return nil
	case err := <-ack.Err():
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func relayError(r *events.Record, err error) error {
	return fmt.Errorf("relaying the commands of record %d: %w", r.Number, classifyWrite(err))
}
