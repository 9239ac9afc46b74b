package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
)

// withAnswerer runs a reading verb's body against a daemon, a data folder that
// none holds, an incident file or a recording.
func (t *target) withAnswerer(cmd *cobra.Command, body func(context.Context, query.Answerer) error) error {
	if t.remote() {
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			return ask.DespiteHalt(ctx, query.Remote(c.Conn(), t.fleet), body)
		})
	}
	h, err := t.open(cmd)
	if err != nil {
		return err
	}
	return errors.Join(body(cmd.Context(), h.Answer), h.Close())
}

// answerVerb is the body of a verb that asks one question and shows the answer.
func answerVerb[T any](cmd *cobra.Command, t *target, f *format, req query.Request, at typedTime, forPeople func(*screen, *T)) (answer *T, err error) {
	err = t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) error {
		if req.At, err = at.in(ctx, answerer); err != nil {
			return err
		}
		req.At += at.RestOfSecond()
		answer, err = query.Ask[T](ctx, answerer, req)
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
