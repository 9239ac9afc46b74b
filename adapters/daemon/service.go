package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/foldout-dev/foldout/adapters/daemon/internal/transfer"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const (
	// catchUpWait is how long a request waits for the engine to reach its events.
	catchUpWait = 10 * time.Second
	// Requests beyond these numbers wait their turn.
	maxClaims  = 1024
	maxQueries = 64
	// queueGroup makes one daemon answer where several serve a fleet.
	queueGroup = "foldout"
)

var errBehind = fmt.Errorf("the engine has not caught up with its events after %s: try again, or see the daemon's log", catchUpWait)

// A service answers one fleet's claims and queries.
type service struct {
	*replica
	nc     *nats.Conn
	answer Answer
	// serving ends, with the cause that askers are told, on a halt or shutdown.
	serving context.Context
	refuse  context.CancelCauseFunc

	subs []*nats.Subscription
	// handlers is read-locked by each request under way, and locked for good by stop.
	handlers sync.RWMutex
}

func newService(r *replica, nc *nats.Conn, answer Answer) *service {
	s := &service{replica: r, nc: nc, answer: answer}
	s.serving, s.refuse = context.WithCancelCause(context.Background())
	return s
}

func (s *service) start() error {
	if len(s.subs) == 0 {
		if err := errors.Join(s.listen(claimSubject(s.name), maxClaims, s.serveClaim), s.listen(querySubject(s.name), maxQueries, s.serveQuery)); err != nil {
			return err
		}
	}
	return s.nc.Flush()
}

func (s *service) listen(subject string, limit int64, serve func(*nats.Msg) error) error {
	slots := semaphore.NewWeighted(limit)
	sub, err := s.nc.QueueSubscribe(subject, queueGroup, func(request *nats.Msg) {
		if !safeReply(request.Reply) || slots.Acquire(context.Background(), 1) != nil {
			return
		}
		go func() {
			defer slots.Release(1)
			if !s.handlers.TryRLock() {
				return
			}
			defer s.handlers.RUnlock()
			if err := serve(request); err != nil {
				s.log.Debug("an answer was not sent", "subject", subject, "error", err)
			}
		}()
	})
	if err == nil {
		s.subs = append(s.subs, sub)
	}
	return err
}

// safeReply keeps an asker from borrowing the daemon's right to write to the streams.
func safeReply(subject string) bool {
	return subject != "" && !strings.HasPrefix(subject, "foldout.") && !strings.HasPrefix(subject, "$")
}

// stop ends the requests under way and waits for them.
func (s *service) stop() {
	for _, sub := range s.subs {
		_ = sub.Unsubscribe() // fails only if the connection is gone
	}
	s.refuse(errors.New("the daemon is shutting down"))
	s.handlers.Lock()
	_ = s.nc.FlushTimeout(time.Second) // so that askers hear why, if they still can
}

// awaitPlanned waits until a committed record has planned after message seq.
func (s *service) awaitPlanned(ctx context.Context, seq uint64) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, catchUpWait, errBehind)
	defer cancel()
	return s.planned.await(ctx, seq)
}

func (s *service) serveClaim(request *nats.Msg) error {
	var reply struct {
		Claim events.Claim `json:"claim,omitempty"`
		Error string       `json:"error,omitempty"`
	}
	var err error
	if reply.Claim, err = s.claim(request.Data); err != nil {
		reply.Error = err.Error()
	}
	data, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	return request.Respond(data)
}

func (s *service) claim(data []byte) (claim events.Claim, err error) {
	var request struct {
		Command string `json:"command"`
		Seq     uint64 `json:"seq"`
	}
	if json.Unmarshal(data, &request) != nil || request.Command == "" || request.Seq == 0 {
		return "", errors.New(`a claim is {"command": ID, "seq": N}, where N acknowledged the command's Started result`)
	}
	if err := s.awaitPlanned(s.serving, request.Seq); err != nil {
		return "", err
	}
	s.live(func(now *state.State) { claim = now.Claim(request.Command) })
	return claim, nil
}

func (s *service) serveQuery(request *nats.Msg) error {
	return transfer.Send(s.serving, s.nc, request.Reply, func(ctx context.Context, w io.Writer) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				s.log.Error("a query panicked", "cause", cause, "stack", string(debug.Stack()))
				err = fmt.Errorf("the daemon failed on this query: %v", cause)
			}
		}()
		if s.answer == nil {
			return errors.New("this daemon answers no queries")
		}
		last, err := s.streams.Events.Last(ctx)
		if err == nil {
			err = s.awaitPlanned(ctx, last)
		}
		if err != nil {
			return err
		}
		return s.answer(ctx, s.source(), request.Data, w)
	})
}
