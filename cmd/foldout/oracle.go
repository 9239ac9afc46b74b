package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/incident"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/engine/state"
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

// A history is one that this process has open, with the part of it that is in view.
type history struct {
	projections.Source
	scope incident.Scope
	close func() error
}

func (h *history) answer(ctx context.Context, req query.Request, w io.Writer) error {
	req, err := req.Within(h.scope)
	if err != nil {
		return err
	}
	return query.Answer(ctx, h.Source, req, w)
}

// withOracle runs a reading verb's body against a daemon, a data folder that
// none holds, an incident file or a recording.
func (t *target) withOracle(cmd *cobra.Command, body func(context.Context, oracle) error) error {
	if t.remote() {
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			return despiteHalt(ctx, daemonOracle(c, t.fleet), body)
		})
	}
	h, err := t.open(cmd)
	if err != nil {
		return err
	}
	return errors.Join(body(cmd.Context(), h.answer), h.close())
}

// despiteHalt lets body use a halted fleet's answers, and then fails with the halt.
func despiteHalt(ctx context.Context, o oracle, body func(context.Context, oracle) error) error {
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

// open returns the history itself. A daemon's is copied as it stands.
func (t *target) open(cmd *cobra.Command) (*history, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	switch paths := t.paths(); {
	case t.remote():
		return t.copyFromDaemon(cmd)
	case len(paths) == 0:
		return t.openFolder(cmd.Context())
	case len(paths) > 1 && slices.ContainsFunc(paths, incident.Is):
		return nil, usagef("an incident file is read by itself, so give -f once")
	case incident.Is(paths[0]) || len(paths) == 1 && isOtherFile(paths[0]):
		return openIncident(cmd.Context(), paths[0])
	default:
		return openRecording(cmd, paths)
	}
}

// isOtherFile reports whether path is a file that cannot be a recording, being
// neither JSON nor gzipped. It may be an incident file whose start is damaged.
func isOtherFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || files.IsRecording(path) {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var first [1]byte
	_, err = f.Read(first[:])
	return err != nil || !bytes.ContainsAny(first[:], "{ \n\x1f")
}

func (t *target) openFolder(ctx context.Context) (*history, error) {
	// OpenData mends a damaged journal from the streams, which would hide what verify is to find.
	if t.asFound {
		if j, err := journal.OpenReadOnly(daemon.JournalDir(t.data, t.fleet)); err == nil {
			return &history{Source: projections.Source{Journal: j}, close: j.Close}, nil
		}
	}
	src, closeData, err := daemon.OpenData(ctx, t.data, t.fleet)
	if err != nil {
		return nil, err
	}
	return &history{Source: projections.Source{Journal: src.Journal, Live: src.Live}, close: closeData}, nil
}

func openIncident(ctx context.Context, path string) (*history, error) {
	f, err := incident.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return &history{f.Source(), f.Scope, f.Close}, nil
}

func openRecording(cmd *cobra.Command, paths []string) (*history, error) {
	j, err := journal.OpenMemory()
	if err != nil {
		return nil, err
	}
	if _, err := importRecording(cmd, paths, j); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return &history{Source: projections.Source{Journal: j}, close: j.Close}, nil
}

func (t *target) copyFromDaemon(cmd *cobra.Command) (*history, error) {
	f, err := os.CreateTemp("", "foldout-*.incident")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	err = t.withOracle(cmd, func(ctx context.Context, o oracle) error { return o(ctx, query.Request{Verb: "export"}, f) })
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	return openIncident(cmd.Context(), f.Name())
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

// state returns a copy of the fleet's present state.
func (o oracle) state(ctx context.Context) (*state.State, error) {
	snapshot, err := ask[[]byte](ctx, o, query.Request{Verb: "snapshot"})
	if err != nil {
		return nil, err
	}
	return state.Restore(*snapshot)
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
		req.At += at.rest()
		answer, err = ask[T](ctx, o, req)
		return err
	})
	if answer == nil || err != nil && !errors.Is(err, daemon.ErrStale) {
		return nil, err
	}
	return answer, errors.Join(show(cmd, f, answer, forPeople), err)
}

// A stretch is the flags that pick a part of a history.
type stretch struct {
	deployment   string
	since, until *typedTime
}

func stretchFlags(cmd *cobra.Command) *stretch {
	s := &stretch{since: timeFlag(cmd, "since", "only from this time"), until: timeFlag(cmd, "until", "only up to this time")}
	cmd.Flags().StringVar(&s.deployment, "deployment", "", "only the deployment or pool `NAME`")
	return s
}

func (s *stretch) filter(ctx context.Context, o oracle) (f projections.Filter, err error) {
	f.Deployment = s.deployment
	if f.Since, err = o.when(ctx, *s.since); err == nil {
		f.Until, err = o.when(ctx, *s.until)
		f.Until += s.until.rest()
	}
	return f, err
}
