package web

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

const (
	fullToken = "full-0123456789abcdef"
	readToken = "read-0123456789abcdef"
	fleetPath = "/v1/fleets/default/"
)

// A caller is an HTTP client of one server.
type caller struct {
	t      *testing.T
	url    string
	client *http.Client
	header []string // names and values
	method string   // GET, or POST if there is a body, unless this says otherwise
}

func listenFor(t *testing.T, config Config) (*Server, caller) {
	config.Address = "127.0.0.1:0"
	server, err := Listen(config)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	c := caller{t: t, url: server.URL(), client: &http.Client{Transport: new(http.Transport)}, header: []string{"Content-Type", "application/json"}}
	t.Cleanup(c.client.CloseIdleConnections)
	return server, c.bearing(config.Token)
}

// serveDaemon serves the fleets "default" and "other" of a real daemon.
func serveDaemon(t *testing.T, config Config) (caller, *daemon.Daemon) {
	server, c := listenFor(t, config)
	ctx, stop := context.WithCancel(context.Background())
	fleets := []string{"default", "other"}
	d, err := daemon.Start(ctx, daemon.Config{Data: t.TempDir(), Listen: "127.0.0.1:0", Fleets: fleets, Answer: query.Serve, Decided: server.Decided})
	t.Cleanup(func() {
		stop()
		if d != nil {
			_ = d.Wait() // some tests halt a fleet
		}
	})
	must(t, err)
	site := Site{Daemon: d}
	for _, name := range fleets {
		publisher, err := client.New(d.Conn(), name)
		must(t, err)
		site.Fleets = append(site.Fleets, Fleet{Name: name, Client: publisher, Ask: func(ctx context.Context, req query.Request, w io.Writer) error {
			request, err := json.Marshal(req)
			if err != nil {
				return err
			}
			return daemon.Ask(ctx, d.Conn(), name, request, w)
		}})
	}
	server.Mount(site)
	return c, d
}

func (r *rig) source() projections.Source { return projections.Source{Journal: r.journal} }

func serveHistory(t *testing.T, r *rig) caller {
	server, c := listenFor(t, Config{})
	server.Mount(Site{Fleets: []Fleet{{Name: "default", Ask: func(ctx context.Context, req query.Request, w io.Writer) error {
		return query.Answer(ctx, r.source(), req, w)
	}}}})
	return c
}

func (c caller) with(name, value string) caller {
	c.header = append(c.header[:len(c.header):len(c.header)], name, value)
	return c
}

func (c caller) bearing(token string) caller { return c.with("Authorization", "Bearer "+token) }

// call gets a path or, given a body, posts to it.
func (c caller) call(path, body string) (int, string) {
	c.t.Helper()
	method := cmp.Or(c.method, http.MethodGet)
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	must(c.t, err)
	for i := 0; i < len(c.header); i += 2 {
		req.Header.Set(c.header[i], c.header[i+1])
	}
	req.Host = req.Header.Get("Host")
	response, err := c.client.Do(req)
	must(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(c.t, err)
	return response.StatusCode, string(answer)
}

// expect requires a status, and an answer that holds each of wants.
func (c caller) expect(path, body string, status int, wants ...string) string {
	c.t.Helper()
	got, answer := c.call(path, body)
	if got != status {
		c.t.Fatalf("%s: status %d, want %d: %s", path, got, status, answer)
	}
	for _, want := range wants {
		if !strings.Contains(answer, want) {
			c.t.Errorf("%s: the answer lacks %q: %s", path, want, answer)
		}
	}
	return answer
}

func (c caller) publish(events string) {
	c.t.Helper()
	c.expect(fleetPath+"events", events, http.StatusOK)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	again, expired := time.Tick(20*time.Millisecond), time.After(time.Minute)
	for !holds() {
		select {
		case <-again:
		case <-expired:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// serveAsRunning serves a history as its engine would, some time after the last record. The page
// offers its controls, which must not be used.
func serveAsRunning(t *testing.T, r *rig, later events.Duration) caller {
	server, c := listenFor(t, Config{})
	var turn sync.Mutex
	src := projections.Source{Journal: r.journal, Now: r.now.Add(later), Live: func(read func(*state.State)) {
		turn.Lock()
		defer turn.Unlock()
		read(r.state)
	}}
	server.Mount(Site{Fleets: []Fleet{{Name: "default", Client: new(client.Client), Ask: func(ctx context.Context, req query.Request, w io.Writer) error {
		return query.Answer(ctx, src, req, w)
	}}}})
	return c
}
