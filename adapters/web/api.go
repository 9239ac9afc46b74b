package web

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/timeline"
	"github.com/foldout-dev/foldout/projections/words"
)

// searchResults is how many matches a search gives.
const searchResults = 12

// questions turn each verb's parameters into a request.
var questions = map[string]func(*params) query.Request{
	"status": func(p *params) query.Request {
		return query.Request{Name: p.text("name"), At: p.time("at")}
	},
	"why": func(p *params) query.Request {
		return query.Request{Name: p.required("name"), At: p.time("at")}
	},
	"overview": func(p *params) query.Request {
		return query.Request{At: p.time("at")}
	},
	"map": func(p *params) query.Request {
		q := projections.MapQuery{By: p.text("by")}
		if group := p.text("group"); p.values.Has("group") {
			q.Group = &group
		}
		return query.Request{Name: p.text("deployment"), At: p.time("at"), Map: q}
	},
	"member": func(p *params) query.Request {
		return query.Request{Name: p.required("name")}
	},
	"search": func(p *params) query.Request {
		return query.Request{Name: p.required("text"), Filter: projections.Filter{Last: searchResults}}
	},
	"log": func(p *params) query.Request {
		return query.Request{Filter: projections.Filter{
			Machine: p.text("machine"), Deployment: p.text("deployment"), Kinds: p.kinds("kind"), All: p.flag("all"), Actions: p.flag("actions"),
			Since: p.time("since"), Until: p.time("until"), AfterRecord: uint64(p.count("afterRecord")), Last: p.count("last"),
		}}
	},
	"timeline": func(p *params) query.Request {
		q := timeline.Query{
			Deployment: p.text("deployment"), Since: p.time("since"), Until: p.time("until"),
			Match: p.text("match"), Skip: p.count("skip"), Take: p.count("take"), Lanes: p.count("lanes"), Early: p.flag("early"),
		}
		p.fail(q.Check())
		return query.Request{Timeline: q}
	},
}

type fleetHandler func(http.ResponseWriter, *http.Request, Fleet)

// serveFleets also says whether the caller may publish, so that the page offers only what will be let in.
func (site Site) serveFleets(g *guard) http.HandlerFunc {
	type listing struct {
		Fleets []string `json:"fleets"`
		Steer  bool     `json:"steer"`
		// Locked means that another token would steer.
		Locked bool `json:"locked,omitempty"`
	}
	return func(w http.ResponseWriter, r *http.Request) {
		publishes, allowed := site.Fleets[0].Client != nil, !g.restricted() || hasToken(r, g.token)
		reply(w, http.StatusOK, listing{site.names(), publishes && allowed, publishes && !allowed && g.token != ""})
	}
}

func (site Site) names() []string {
	names := make([]string, len(site.Fleets))
	for i, f := range site.Fleets {
		names[i] = f.Name
	}
	return names
}

func (site Site) inFleet(next fleetHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, f := range site.Fleets {
			if f.Name != r.PathValue("fleet") {
				continue
			}
			switch vitals := site.vitals(r.Context(), f.Name); {
			case vitals.Ready:
				next(w, r, f)
			case vitals.Trouble != "":
				refuse(w, http.StatusServiceUnavailable, "fleet %s cannot decide at present: %s", f.Name, vitals.Trouble)
			default:
				refuse(w, http.StatusServiceUnavailable, "fleet %s has halted or is catching up; the daemon's log says which, and why", f.Name)
			}
			return
		}
		refuse(w, http.StatusNotFound, "there is no fleet %q here, only %s", words.Excerpt(r.PathValue("fleet"), 64), words.List(site.names(), 0))
	}
}

func answering(verb string, parse func(*params) query.Request) fleetHandler {
	return func(w http.ResponseWriter, r *http.Request, f Fleet) {
		p := newParams(r.URL.RawQuery)
		req := parse(p)
		if err := p.finish(); err != nil {
			refuse(w, http.StatusBadRequest, "%v", err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if req.Verb = verb; verb == "log" {
			w.Header().Set("Content-Type", "application/x-ndjson")
		}
		// A halted fleet answers first and then says so, which must be in time for the status.
		body := &startedWriter{Writer: w}
		held := bufio.NewWriterSize(body, 256<<10)
		switch err := f.Ask(r.Context(), req, held); {
		case err == nil:
			_ = held.Flush() // the client has gone
		case body.started:
			panic(http.ErrAbortHandler) // a broken connection cannot pass for a whole answer
		case errors.Is(err, daemon.ErrBusy):
			refuseForNow(w, err.Error())
		case unreachable(err):
			refuse(w, http.StatusServiceUnavailable, "%v", err)
		default:
			refuse(w, http.StatusUnprocessableEntity, "%v", err)
		}
	}
}

func unreachable(err error) bool {
	for _, cause := range []error{client.ErrNoEngine, daemon.ErrStale, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoServers, nats.ErrConnectionClosed, nats.ErrReconnectBufExceeded} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}

// A startedWriter notes whether it is too late to send an error.
type startedWriter struct {
	io.Writer
	started bool
}

func (w *startedWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	w.started = true
	return w.Writer.Write(p)
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	reply(w, status, map[string]string{"error": fmt.Sprintf(format, args...)})
}
