package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
)

// A receipt says what came of the events in a request.
type receipt struct {
	// Stored counts them from the first. A stored event may yet be rejected or skipped.
	Stored   int         `json:"stored"`
	Rejected []objection `json:"rejected"`
	Skipped  []objection `json:"skipped"`
	Error    string      `json:"error,omitempty"`
}

// An objection says why the event at Index, counted from 0, was not applied.
type objection struct {
	Index    int         `json:"index"`
	Code     events.Code `json:"code"`
	Text     string      `json:"text"`
	Decision string      `json:"decision,omitempty"`
}

func servePublish(w http.ResponseWriter, r *http.Request, f Fleet) {
	if f.Client == nil {
		refuse(w, http.StatusForbidden, "this server only reads; publish to the one that `foldout serve --http` runs")
		return
	}
	// No form can send this type, which keeps out browsers too old to say where a request comes from.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		refuse(w, http.StatusUnsupportedMediaType, "send events with the header Content-Type: application/json")
		return
	}
	body, err := io.ReadAll(r.Body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		refuse(w, http.StatusRequestEntityTooLarge, "the body is over %d bytes long: send fewer events at a time", tooLarge.Limit)
		return
	}
	var decoded []events.Decoded
	if err == nil {
		decoded, err = events.Decode(body)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, "the body must be an event in JSON, or an array of them: %v", err)
		return
	}
	result := &receipt{Rejected: []objection{}, Skipped: []objection{}}
	status := result.publish(r.Context(), f, decoded)
	reply(w, status, result)
}

// publish returns the status to answer with.
func (rc *receipt) publish(ctx context.Context, f Fleet, decoded []events.Decoded) int {
	batch := rc.validate(decoded)
	if len(rc.Rejected) > 0 {
		rc.Error = "nothing was stored, since not every event is valid"
		return http.StatusBadRequest
	}
	stored, err := rc.store(ctx, f, batch)
	if err != nil {
		rc.Error = err.Error()
		return http.StatusServiceUnavailable
	}
	if err := rc.collect(ctx, f, stored); err != nil {
		rc.Error = "stored, but the engine's verdict is unknown: " + err.Error()
		return http.StatusAccepted
	}
	if len(rc.Rejected) > 0 {
		rc.Error = fmt.Sprintf("the engine rejected %d of %d", len(rc.Rejected), len(batch))
		return http.StatusUnprocessableEntity
	}
	return http.StatusOK
}

func (rc *receipt) validate(decoded []events.Decoded) (batch []events.Event) {
	for i, item := range decoded {
		if item.Err == nil {
			if class := events.ClassOf(item.Event); class != events.ClassObserved && class != events.ClassResult {
				item.Event.Header().By = cmp.Or(item.Event.Header().By, "http")
			}
			item.Err = cmp.Or(events.Validate(item.Event), checkTimeZones(item.Event))
		}
		if item.Err != nil {
			rc.Rejected = append(rc.Rejected, objection{Index: i, Code: events.Invalid, Text: item.Err.Error()})
			continue
		}
		batch = append(batch, item.Event)
	}
	return batch
}

// checkTimeZones is no part of events.Validate, since the answer depends on this host's database.
func checkTimeZones(event events.Event) error {
	var windows []events.Window
	switch spec := event.(type) {
	case *events.Deployment:
		windows = spec.Strategy.Windows
	case *events.Pool:
		windows = spec.Strategy.Windows
	}
	for i, w := range windows {
		if _, err := time.LoadLocation(w.TimeZone); err != nil {
			return fmt.Errorf("strategy.windows[%d].timeZone %q is not a time zone such as Europe/Berlin", i, w.TimeZone)
		}
	}
	return nil
}

// A storedMessage holds the batch's events from offset on.
type storedMessage struct {
	seq    uint64
	offset int
}

// store publishes a message at a time, to learn the sequence number of each:
// other publishers' messages lie among them.
func (rc *receipt) store(ctx context.Context, f Fleet, batch []events.Event) ([]storedMessage, error) {
	messages, err := events.Pack(batch)
	if err != nil {
		return nil, err
	}
	var stored []storedMessage
	for _, m := range messages {
		held, err := events.Decode(m.Data)
		if err != nil {
			return nil, err
		}
		seq, err := f.Client.Publish(ctx, batch[rc.Stored:][:len(held)]...)
		if err != nil {
			return nil, err
		}
		stored = append(stored, storedMessage{seq, rc.Stored})
		rc.Stored += len(held)
	}
	return stored, nil
}

// collect waits for the engine, and notes its objections to the stored messages.
func (rc *receipt) collect(ctx context.Context, f Fleet, stored []storedMessage) error {
	for _, m := range stored {
		verdict, err := query.Ask[receipt](ctx, f.Ask, query.Request{Verb: "verdict", Through: m.seq})
		if err != nil {
			return err
		}
		inBatch := func(objections []objection) []objection {
			for i := range objections {
				objections[i].Index += m.offset
			}
			return objections
		}
		rc.Rejected, rc.Skipped = append(rc.Rejected, inBatch(verdict.Rejected)...), append(rc.Skipped, inBatch(verdict.Skipped)...)
	}
	return nil
}
