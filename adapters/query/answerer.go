package query

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/daemon"
)

// An Answerer answers questions about one fleet, wherever its history is.
type Answerer func(ctx context.Context, req Request, w io.Writer) error

// Oracle is the earlier name of Answerer.
type Oracle = Answerer

// Remote returns the Answerer that asks a fleet's daemon.
func Remote(nc *nats.Conn, fleet string) Answerer {
	return func(ctx context.Context, req Request, w io.Writer) error {
		request, err := json.Marshal(req)
		if err != nil {
			return err
		}
		return daemon.Ask(ctx, nc, fleet, request, w)
	}
}

// Ask puts one question and decodes its one answer.
func Ask[T any](ctx context.Context, answerer Answerer, req Request) (*T, error) {
	var reply bytes.Buffer
	if err := answerer(ctx, req, &reply); err != nil {
		return nil, err
	}
	answer := new(T)
	return answer, json.Unmarshal(reply.Bytes(), answer)
}
