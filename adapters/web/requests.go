package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// Borrowing over HTTP: post a request, wait for its grant, and return it.

// longestWait keeps an answer within the time that any request is given.
const longestWait = events.Minute

// serveRequest stores a request, or with dryRun only tries it, and says how it stands.
func serveRequest(w http.ResponseWriter, r *http.Request, f Fleet) {
	p := newParams(r.URL.RawQuery)
	wait, dryRun := p.wait(), p.flag("dryRun")
	var request events.Request
	if !readBorrower(w, r, f, p, &request) {
		return
	}
	if request.By = cmp.Or(request.By, "http"); dryRun {
		askAbout(w, r, f, client.Question{DryRun: &request})
		return
	}
	if seq, ok := storeFromBorrower(w, r, f, &request); ok {
		askAbout(w, r, f, client.Question{ID: request.ID, Seq: seq, Wait: wait})
	}
}

func serveStanding(w http.ResponseWriter, r *http.Request, f Fleet) {
	p := newParams(r.URL.RawQuery)
	if wait := p.wait(); readBorrower(w, r, f, p, nil) {
		askAbout(w, r, f, client.Question{ID: r.PathValue("id"), Wait: wait})
	}
}

func serveReturn(w http.ResponseWriter, r *http.Request, f Fleet) {
	p := newParams(r.URL.RawQuery)
	ret := &events.Return{Meta: events.Meta{By: cmp.Or(p.text("by"), "http")}, ID: r.PathValue("id"), Failed: p.flag("failed"), IfWaiting: p.flag("ifWaiting")}
	if !readBorrower(w, r, f, p, nil) {
		return
	}
	seq, ok := storeFromBorrower(w, r, f, ret)
	if !ok {
		return
	}
	// Here it is a grant that is the conflict: the request was only to be cancelled.
	if st, ok := ask(w, r, f, client.Question{ID: ret.ID, Seq: seq}); ok && st.State == events.RequestGranted {
		reply(w, http.StatusConflict, st)
	} else if ok {
		reply(w, http.StatusOK, st)
	}
}

func (p *params) wait() events.Duration {
	wait, err := time.ParseDuration(cmp.Or(p.text("wait"), "0s"))
	if err != nil || wait < 0 || wait > longestWait.Std() {
		p.fail(errors.New("wait must be a duration such as 30s, and at most " + words.Span(longestWait)))
	}
	return events.Duration(wait)
}

// readBorrower checks the parameters, and reads the body into request unless that is nil.
func readBorrower(w http.ResponseWriter, r *http.Request, f Fleet, p *params, request *events.Request) bool {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	body := json.NewDecoder(r.Body)
	body.DisallowUnknownFields()
	switch err := p.finish(); {
	case f.Client == nil:
		refuse(w, http.StatusForbidden, "this server only reads; ask the one that `foldout serve --http` runs")
	case err != nil:
		refuse(w, http.StatusBadRequest, "%v", err)
	case request == nil && r.ContentLength != 0:
		refuse(w, http.StatusBadRequest, "this takes no body: give its options in the query, as in ?failed=true")
	case request == nil:
		return true
	case kind != "application/json":
		refuse(w, http.StatusUnsupportedMediaType, "send the request with the header Content-Type: application/json")
	default:
		if err = body.Decode(request); err == nil && cmp.Or(request.Kind, "Request") != "Request" {
			err = errors.New("its kind is not Request")
		}
		if err == nil {
			return true
		}
		refuse(w, http.StatusBadRequest, `the body must be a request such as {"id": "bios-r7", "machines": ["r7-1"]}: %v`, err)
	}
	return false
}

func storeFromBorrower(w http.ResponseWriter, r *http.Request, f Fleet, e events.Event) (seq uint64, ok bool) {
	if err := events.Validate(e); err != nil {
		refuse(w, http.StatusBadRequest, "%v", err)
		return 0, false
	}
	seq, err := f.Client.Publish(r.Context(), e)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, "it may not have been stored, so send it again: %v", err)
	}
	return seq, err == nil
}

func ask(w http.ResponseWriter, r *http.Request, f Fleet, q client.Question) (*client.Standing, bool) {
	st, err := f.Client.Ask(r.Context(), q)
	if errors.Is(err, client.ErrNoRequest) {
		refuse(w, http.StatusNotFound, "there is no request with the id %q", words.Excerpt(q.ID, 64))
	} else if err != nil {
		refuse(w, http.StatusServiceUnavailable, "%v", err)
	}
	return st, err == nil
}

// askAbout answers 200 for a grant alone, so that a script which only looks at the status cannot go ahead without one.
func askAbout(w http.ResponseWriter, r *http.Request, f Fleet, q client.Question) {
	st, ok := ask(w, r, f, q)
	switch {
	case !ok:
	case st.State == events.RequestGranted:
		reply(w, http.StatusOK, st)
	case st.State == events.RequestWaiting:
		reply(w, http.StatusLocked, st)
	case st.State == events.RequestRefused:
		reply(w, http.StatusUnprocessableEntity, st)
	default:
		reply(w, http.StatusGone, st)
	}
}
