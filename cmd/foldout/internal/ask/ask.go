// Package ask puts the questions to a fleet that take more than one call of query.Ask.
package ask

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// Each puts a question that has many answers, and hands each over as it comes.
func Each[T any](ctx context.Context, answerer query.Answerer, req query.Request, handle func(*T) error) error {
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.CloseWithError(answerer(ctx, req, w))
	}()
	defer func() { cancel(); r.Close(); <-done }()
	for answers := json.NewDecoder(r); ; {
		answer := new(T)
		if err := answers.Decode(answer); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := handle(answer); err != nil {
			return err
		}
	}
}

// State returns a copy of the fleet's present state.
func State(ctx context.Context, answerer query.Answerer) (*state.State, error) {
	snapshot, err := query.Ask[[]byte](ctx, answerer, query.Request{Verb: "snapshot", Format: events.RecordVersion})
	if err != nil {
		return nil, err
	}
	return state.Restore(*snapshot)
}

// DespiteHalt lets body use a halted fleet's answers, and then fails with the halt.
func DespiteHalt(ctx context.Context, answerer query.Answerer, body func(context.Context, query.Answerer) error) error {
	var halt error
	err := body(ctx, func(ctx context.Context, req query.Request, w io.Writer) error {
		err := answerer(ctx, req, w)
		if errors.Is(err, daemon.ErrStale) {
			halt, err = err, nil
		}
		return err
	})
	return cmp.Or(err, halt)
}

// Status returns the fleet's status in brief.
func Status(ctx context.Context, answerer query.Answerer) (*projections.Status, error) {
	return query.Ask[projections.Status](ctx, answerer, query.Request{Verb: "status", Brief: true})
}
