// Package send publishes an operator's events, and finds out what the engine made of them.
package send

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
)

// A Sender publishes to one fleet in one person's name.
type Sender struct {
	Client   *client.Client
	Answerer query.Answerer
	Warn     func(string)
	By       string
	// Confirm says that a drastic change is meant.
	Confirm bool
	// Before is the status ahead of sending, or nil if no engine is running.
	Before *projections.Status
	// Afterwards, if set, is shown the status once the events are judged.
	Afterwards func(*projections.Status)
}

// Prepare sets Before. With stops, for a verb that stops things, an engine that is slow or
// cannot answer is no obstacle: once stored, the event comes before any later claim.
func (s *Sender) Prepare(verb context.Context, stops bool) (err error) {
	ctx := verb
	if stops {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, 3*time.Second, errors.New("the engine is slow to answer"))
		defer cancel()
	}
	s.Before, err = ask.Status(ctx, s.Answerer)
	switch {
	case err == nil || errors.Is(err, client.ErrNoEngine):
	case stops && verb.Err() == nil:
		s.Warn(fmt.Sprintf("%v; sending it all the same", cmp.Or(context.Cause(ctx), err)))
	default:
		return err
	}
	return nil
}

// Sign puts By and Confirm on the specs and operators' events of a batch.
func (s *Sender) Sign(batch []events.Event) {
	for _, e := range batch {
		if class := events.ClassOf(e); class != events.ClassObserved && class != events.ClassResult {
			e.Header().By = cmp.Or(e.Header().By, s.By)
			e.Header().Confirm = e.Header().Confirm || s.Confirm
		}
	}
}

// Send publishes events. It returns the rejections and skips that the engine made of them,
// which are none if no engine is running.
func (s *Sender) Send(ctx context.Context, batch ...events.Event) (objections []projections.Line, _ error) {
	s.Sign(batch)
	through, err := s.Client.Publish(ctx, batch...)
	if err != nil {
		return nil, err
	}
	if s.Before == nil {
		s.Warn("stored, but no engine is running to judge it; `foldout log` will show a rejection, if there is one")
		return nil, nil
	}
	receipt, err := query.Ask[projections.Receipt](ctx, s.Answerer, query.Request{Verb: "receipt", After: s.Before.Events, Through: through})
	if err != nil {
		return nil, fmt.Errorf("stored, but the engine's verdict is unknown: %w", err)
	}
	if s.Afterwards != nil {
		status, err := ask.Status(ctx, s.Answerer)
		if err != nil {
			return nil, err
		}
		s.Afterwards(status)
	}
	// Other publishers' events lie among ours.
	type signature struct{ kind, source string }
	ours := map[signature]bool{}
	for _, e := range batch {
		ours[signature{events.KindOf(e), e.Header().Source}] = true
	}
	return slices.DeleteFunc(receipt.Objections, func(line projections.Line) bool {
		return !ours[signature{line.Reason.Name, line.Reason.By}]
	}), nil
}

// FullName returns the name that a deployment, pool or machine has in history,
// given one that may lack its namespace.
func (s *Sender) FullName(ctx context.Context, name string) (string, error) {
	if s.Before == nil {
		return name, nil
	}
	full, err := query.Ask[string](ctx, s.Answerer, query.Request{Verb: "resolve", Name: name})
	if err != nil {
		return "", err
	}
	return cmp.Or(*full, name), nil
}

// Try fails if the engine would reject any of the events, so that a change is
// sent whole or not at all.
func (s *Sender) Try(ctx context.Context, batch []events.Event) error {
	s.Sign(batch)
	fleet, err := ask.State(ctx, s.Answerer)
	if err != nil {
		return err
	}
	if err := analysis.Try(fleet, batch); err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	return nil
}
