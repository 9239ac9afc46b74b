// Package fleetlock owns the FleetLock protocol, by which Fedora CoreOS agents
// and plain scripts ask for leave to reboot.
//
// It keeps no state. A group is a pool, and a slot is the engine's open
// UpdateMachine command, so any number of handlers may serve one fleet.
package fleetlock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
)

const (
	maxBodyBytes   = 16 << 10
	requestTimeout = 20 * time.Second
)

var groupPattern = regexp.MustCompile(`^[a-zA-Z0-9.-]+$`)

// New returns a handler for POST /v1/pre-reboot and POST /v1/steady-state.
func New(c *client.Client, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/v1/pre-reboot", endpoint{c, log, (*member).lock})
	mux.Handle("/v1/steady-state", endpoint{c, log, (*member).unlock})
	return mux
}

// A refusal is the protocol's error. Clients count its kinds, so there are few.
type refusal struct {
	status int
	Kind   string `json:"kind"`
	Value  string `json:"value"`
}

func (r *refusal) Error() string { return r.Value }

func refuse(status int, kind, format string, args ...any) error {
	return &refusal{status, kind, fmt.Sprintf(format, args...)}
}

type endpoint struct {
	client  *client.Client
	log     *slog.Logger
	operate func(*member, context.Context) error
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := e.serve(w, r)
	if err == nil {
		return
	}
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		e.log.Warn("a FleetLock request failed", "path", r.URL.Path, "error", err)
		refused = &refusal{http.StatusServiceUnavailable, "engine_unavailable", err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refused.status)
	_ = json.NewEncoder(w).Encode(refused) // fails only if the client has gone
}

func (e endpoint) serve(w http.ResponseWriter, r *http.Request) error {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return refuse(http.StatusMethodNotAllowed, "invalid_request", "the method must be POST")
	}
	if r.Header.Get("Fleet-Lock-Protocol") != "true" {
		return refuse(http.StatusBadRequest, "invalid_request", "the header fleet-lock-protocol: true is missing")
	}
	id, group, err := readParams(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		return refuse(http.StatusBadRequest, "invalid_request", "%v", err)
	}
	// A client that hangs up must not leave its request half made.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), requestTimeout)
	defer cancel()
	return e.operate(&member{client: e.client, log: e.log, id: id, group: group}, ctx)
}

func readParams(body io.Reader) (id, group string, err error) {
	var request struct {
		Params struct {
			ID    string `json:"id"`
			Group string `json:"group"`
		} `json:"client_params"`
	}
	data, err := io.ReadAll(body)
	if err != nil {
		return "", "", fmt.Errorf("the body, which may be %d bytes long, cannot be read: %w", maxBodyBytes, err)
	}
	if err := json.Unmarshal(data, &request); err != nil {
		return "", "", fmt.Errorf(`the body must be JSON such as {"client_params": {"id": "node-1", "group": "default"}}: %w`, err)
	}
	id, group = request.Params.ID, request.Params.Group
	if fault, ok := errors.AsType[*events.FieldError](events.Validate(&events.Node{Name: id})); ok {
		return "", "", errors.New("client_params.id " + fault.Problem)
	}
	if len(group) > events.MaxNameBytes || !groupPattern.MatchString(group) {
		return "", "", fmt.Errorf("client_params.group must be 1 to %d letters, digits, dots or hyphens", events.MaxNameBytes)
	}
	return id, group, nil
}
