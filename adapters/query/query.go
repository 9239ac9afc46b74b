// Package query owns the questions that can be put to a fleet's history, and
// their answers in JSON. One function answers them all, so a running daemon, a
// data folder and a file give the same answer.
package query

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/timeline"
)

// A Request is one question.
type Request struct {
	Verb string `json:"verb"`
	// Name is that of a machine, deployment, pool or health check, or a decision's ID.
	Name string      `json:"name,omitempty"`
	At   events.Time `json:"at,omitempty"`
	// Filter is for verbs that cover a stretch of history.
	Filter projections.Filter `json:"filter,omitzero"`
	// After and Through are for "receipt", and Through alone for "verdict".
	After   uint64 `json:"after,omitempty"`
	Through uint64 `json:"through,omitempty"`
	// Timeline is for "timeline".
	Timeline timeline.Query `json:"timeline,omitzero"`
	// Map is for "map".
	Map projections.MapQuery `json:"map,omitzero"`
	// Stall is for "audit", and Set for "whatif".
	Stall events.Duration `json:"stall,omitempty"`
	Set   []string        `json:"set,omitempty"`
	// Selector is for "select" and "machines".
	Selector *events.Selector `json:"selector,omitempty"`
	// Names is for "endings".
	Names []string `json:"names,omitempty"`
	// Format is for "snapshot": the newest that the asker reads, and 1 if absent.
	Format int `json:"format,omitempty"`
	// Brief spares "status" and "why" the forecast of finish times.
	Brief bool `json:"brief,omitempty"`
}

// A verbHandler writes the answer to one verb.
type verbHandler func(ctx context.Context, src projections.Source, req Request, out encoder) error

// verbHandlers holds every verb. Other files add theirs.
var verbHandlers = map[string]verbHandler{
	"status": answerStatus,
	"why":    answerWhy,
	"machines": func(_ context.Context, src projections.Source, req Request, out encoder) error {
		return out.send(src.Machines(req.Name, req.Selector, req.At))
	},
	"endings": func(_ context.Context, src projections.Source, req Request, out encoder) error {
		return out.send(src.Endings(req.Names))
	},
	"log": func(_ context.Context, src projections.Source, req Request, out encoder) error {
		for line, err := range src.Log(req.Filter) {
			if err := out.send(line, err); err != nil {
				return err
			}
		}
		return nil
	},
	"replay": func(_ context.Context, src projections.Source, req Request, out encoder) error {
		return out.send(analysis.ReplayDecision(src, req.Name))
	},
	"verify": func(ctx context.Context, src projections.Source, _ Request, out encoder) error {
		cores := runtime.GOMAXPROCS(0)
		if src.Running() {
			cores-- // for the engine
		}
		return out.send(analysis.VerifyOnCores(ctx, src.Journal, cores))
	},
	"receipt": func(_ context.Context, src projections.Source, req Request, out encoder) error {
		return out.send(src.Receipt(req.After, req.Through))
	},
	"resolve": func(_ context.Context, src projections.Source, req Request, out encoder) error {
		return out.send(src.Resolve(req.Name))
	},
	"select": func(_ context.Context, src projections.Source, req Request, out encoder) error {
		return out.send(src.Select(req.Selector))
	},
	"snapshot": func(_ context.Context, src projections.Source, req Request, out encoder) error {
		return out.send(src.SnapshotAs(max(req.Format, 1)))
	},
}

// Answer writes the answer to a request: one JSON value, one a line for "log",
// or an incident file for "export".
func Answer(ctx context.Context, src projections.Source, req Request, w io.Writer) error {
	answer, known := verbHandlers[req.Verb]
	if !known {
		return fmt.Errorf("this release cannot answer %q", req.Verb)
	}
	out := encoder{json.NewEncoder(w), w}
	out.SetEscapeHTML(false)
	return answer(ctx, src, req, out)
}

type encoder struct {
	*json.Encoder
	raw io.Writer // for an answer that is not JSON
}

func (e encoder) send(answer any, err error) error {
	if err != nil {
		return err
	}
	return e.Encode(answer)
}

// Serve answers for a running daemon. It is a daemon.Answer.
func Serve(ctx context.Context, src daemon.Source, request []byte, w io.Writer) error {
	var req Request
	if err := json.Unmarshal(request, &req); err != nil {
		return fmt.Errorf(`a query is JSON such as {"verb": "status"}: %w`, err)
	}
	return answerInTurn(ctx, live(src), req, w)
}

// live returns the history of a fleet whose engine is running.
func live(src daemon.Source) projections.Source {
	return projections.Source{Journal: src.Journal, Live: src.Live, Now: events.TimeOf(time.Now())}
}
