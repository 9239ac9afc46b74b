package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// withOracle runs a reading verb's body against a daemon, a data folder that
// none holds, an incident file or a recording.
func (t *target) withOracle(cmd *cobra.Command, body func(context.Context, query.Oracle) error) error {
	if t.remote() {
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			return despiteHalt(ctx, query.Remote(c.Conn(), t.fleet), body)
		})
	}
	h, err := t.open(cmd)
	if err != nil {
		return err
	}
	return errors.Join(body(cmd.Context(), h.answer), h.close())
}

// despiteHalt lets body use a halted fleet's answers, and then fails with the halt.
func despiteHalt(ctx context.Context, o query.Oracle, body func(context.Context, query.Oracle) error) error {
	var halt error
	err := body(ctx, func(ctx context.Context, req query.Request, w io.Writer) error {
		err := o(ctx, req, w)
		if errors.Is(err, daemon.ErrStale) {
			halt, err = err, nil
		}
		return err
	})
	return cmp.Or(err, halt)
}

// askEach puts a question that has many answers, and hands each over as it comes.
func askEach[T any](ctx context.Context, o query.Oracle, req query.Request, handle func(*T) error) error {
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.CloseWithError(o(ctx, req, w))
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

// stateOf returns a copy of the fleet's present state.
func stateOf(ctx context.Context, o query.Oracle) (*state.State, error) {
	snapshot, err := query.Ask[[]byte](ctx, o, query.Request{Verb: "snapshot", Format: events.RecordVersion})
	if err != nil {
		return nil, err
	}
	return state.Restore(*snapshot)
}

// answerVerb is the body of a verb that asks one question and shows the answer.
func answerVerb[T any](cmd *cobra.Command, t *target, f *format, req query.Request, at typedTime, forPeople func(*screen, *T)) (answer *T, err error) {
	err = t.withOracle(cmd, func(ctx context.Context, o query.Oracle) error {
		if req.At, err = at.in(ctx, o); err != nil {
			return err
		}
		req.At += at.rest()
		answer, err = query.Ask[T](ctx, o, req)
		return err
	})
	if answer == nil || err != nil && !errors.Is(err, daemon.ErrStale) {
		return nil, err
	}
	return answer, errors.Join(show(cmd, f, answer, forPeople), err)
}

const pollEvery = 500 * time.Millisecond

// poll runs look once or, if repeat is set, until ctx ends.
func poll(ctx context.Context, repeat bool, look func() error) error {
	for {
		if err := look(); !repeat || err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollEvery):
		}
	}
}
