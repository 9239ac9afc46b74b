package query

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/daemon"
)

// An Oracle answers questions about one fleet, wherever its history is.
type Oracle func(ctx context.Context, req Request, w io.Writer) error

// Remote returns the Oracle that asks a fleet's daemon.
func Remote(nc *nats.Conn, fleet string) Oracle {
	return func(ctx context.Context, req Request, w io.Writer) error {
		request, err := json.Marshal(req)
		if err != nil {
			return err
		}
		return daemon.Ask(ctx, nc, fleet, request, w)
	}
}

// Ask puts one question and decodes its one answer.
func Ask[T any](ctx context.Context, o Oracle, req Request) (*T, error) {
	var reply bytes.Buffer
	if err := o(ctx, req, &reply); err != nil {
		return nil, err
	}
	answer := new(T)
	return answer, json.Unmarshal(reply.Bytes(), answer)
}
