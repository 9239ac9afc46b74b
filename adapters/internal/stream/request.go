package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/internal/wait"
)

// untilKnown repeats try, briefly, while it fails with unknown. In a cluster,
// word of a new subject or object takes a moment to reach every server.
func untilKnown(ctx context.Context, unknown error, try func() error) error {
	for began := time.Now(); ; {
		if err := try(); !errors.Is(err, unknown) || time.Since(began) > requestTimeout || !wait.For(ctx, 20*time.Millisecond) {
			return err
		}
	}
}

// call makes a JetStream request that nats.go has no method for. An empty reply is a plain yes.
func (f *Fleet) call(ctx context.Context, subject string, request []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, chunkTimeout)
	defer cancel()
	// A request that found nobody was not delivered, so it is safe to repeat.
	var msg *nats.Msg
	err := untilKnown(ctx, nats.ErrNoResponders, func() (err error) {
		msg, err = f.js.Conn().RequestWithContext(ctx, subject, request)
		return err
	})
	if err != nil || len(msg.Data) == 0 {
		return err
	}
	var outcome struct {
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(msg.Data, &outcome); err != nil {
		return fmt.Errorf("the server answered %.200q", msg.Data)
	}
	if outcome.Error != nil {
		return classify(outcome.Error)
	}
	if reply == nil {
		return nil
	}
	return json.Unmarshal(msg.Data, reply)
}

// Refusals that nats.go has no name for.
const (
	accountFull     jetstream.ErrorCode = 10002
	serverFull      jetstream.ErrorCode = 10023
	tooManyReaders  jetstream.ErrorCode = 10026
	tooManyStreams  jetstream.ErrorCode = 10027
	invalidStream   jetstream.ErrorCode = 10052
	sizeRequired    jetstream.ErrorCode = 10113
	sizeTooLarge    jetstream.ErrorCode = 10122
	storageFull     jetstream.ErrorCode = 10047
	storeFailed     jetstream.ErrorCode = 10077
	rivalIsUnderWay jetstream.ErrorCode = 10164 // its message is still being replicated
)

// classify names the refusals that callers act on.
func classify(err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok {
		return err
	}
	switch refusal.ErrorCode {
	case jetstream.JSErrCodeStreamWrongLastSequence, rivalIsUnderWay:
		return ErrConflict
	case accountFull, serverFull, storageFull, storeFailed:
		return fmt.Errorf("%w (%s)", ErrFull, refusal.Description)
	case tooManyStreams:
		return unfit("the account may have no more streams, and each fleet needs five: raise its max_streams")
	case tooManyReaders:
		return fmt.Errorf("the stream may have no more consumers: raise the account's max_consumers: %w", err)
	case sizeRequired:
		return unfit("the account sets max_bytes_required: give each stream a size with --max-bytes")
	case invalidStream, sizeTooLarge:
		return unfit("the NATS server refuses the stream's settings: %s", refusal.Description)
	}
	return err
}
