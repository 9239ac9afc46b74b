package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
)

// An oracle answers questions about a fleet, wherever its history is.
type oracle func(ctx context.Context, req query.Request, w io.Writer) error

func daemonOracle(c *client.Client, fleet string) oracle {
	return func(ctx context.Context, req query.Request, w io.Writer) error {
		request, err := json.Marshal(req)
		if err != nil {
			return err
		}
		return daemon.Ask(ctx, c.Conn(), fleet, request, w)
	}
}

func localOracle(src projections.Source) oracle {
	return func(ctx context.Context, req query.Request, w io.Writer) error {
		return query.Answer(ctx, src, req, w)
	}
}

// withOracle runs a reading verb's body against a daemon or, if none holds the
// data folder, against the folder itself.
func (t *target) withOracle(cmd *cobra.Command, body func(context.Context, oracle) error) error {
	if _, running := daemon.Running(t.data); t.data == "" || running {
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error { return body(ctx, daemonOracle(c, t.fleet)) })
	}
	if err := t.check(); err != nil {
		return err
	}
	// OpenData mends a damaged journal from the streams, which would hide what verify is to find.
	if t.asFound {
		if j, err := journal.OpenReadOnly(daemon.JournalDir(t.data, t.fleet)); err == nil {
			return errors.Join(body(cmd.Context(), localOracle(projections.Source{Journal: j})), j.Close())
		}
	}
	src, closeData, err := daemon.OpenData(cmd.Context(), t.data, t.fleet)
	if err != nil {
		return err
	}
	err = body(cmd.Context(), localOracle(projections.Source{Journal: src.Journal, Live: src.Live}))
	return errors.Join(err, closeData())
}

// ask puts one question and decodes its one answer.
func ask[T any](ctx context.Context, o oracle, req query.Request) (*T, error) {
	var reply bytes.Buffer
	if err := o(ctx, req, &reply); err != nil {
		return nil, err
	}
	answer := new(T)
	return answer, json.Unmarshal(reply.Bytes(), answer)
}

// askEach puts a question that has many answers, and hands each over as it comes.
func askEach[T any](ctx context.Context, o oracle, req query.Request, handle func(*T) error) error {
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

// when resolves a typed time against the present of the history asked.
func (o oracle) when(ctx context.Context, t typedTime) (events.Time, error) {
	if !t.relative() {
		return t.resolve(0), nil
	}
	status, err := ask[projections.Status](ctx, o, query.Request{Verb: "status"})
	if err != nil {
		return 0, err
	}
	return t.resolve(status.At), nil
}

// answerVerb is the body of a verb that asks one question and shows the answer.
func answerVerb[T any](cmd *cobra.Command, t *target, f *format, req query.Request, at typedTime, forPeople func(*screen, *T)) (answer *T, err error) {
	err = t.withOracle(cmd, func(ctx context.Context, o oracle) error {
		if req.At, err = o.when(ctx, at); err != nil {
			return err
		}
		answer, err = ask[T](ctx, o, req)
		return err
	})
	if err != nil {
		return nil, err
	}
	return answer, show(cmd, f, answer, forPeople)
}
