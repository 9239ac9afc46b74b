package daemon

import (
	"bytes"
	"cmp"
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
	"github.com/foldout-dev/foldout/events"
)

const (
	// catchUpWait is how long a request waits for the engine to reach its events.
	catchUpWait = 10 * time.Second
	// Requests beyond these numbers wait their turn.
	maxClaims  = 1024
	maxQueries = 1024
	// queueGroup makes one daemon answer where several serve a fleet.
	queueGroup = "foldout"
)

var (
	errBehind       = fmt.Errorf("the engine has not caught up with its events after %s: try again, or see the daemon's log", catchUpWait)
	errShuttingDown = errors.New("the daemon is shutting down")
)

// A service answers one fleet's claims, borrowers, queries and requests to trim.
type service struct {
	*replica
	nc     *nats.Conn
	config Config
	// open ends on shutdown.
	open context.Context
	shut func()
	// serving ends, with the cause that askers are told, on a halt or shutdown.
	serving context.Context
	refuse  context.CancelCauseFunc

	subscribing sync.Mutex
	subs        []*nats.Subscription
	// handlers is read-locked by each request under way, and locked for good by stop.
	handlers sync.RWMutex
}

func newService(r *replica, nc *nats.Conn, config Config) *service {
	open, shut := context.WithCancelCause(context.Background())
	s := &service{replica: r, nc: nc, config: config, open: open, shut: func() { shut(errShuttingDown) }}
	s.serving, s.refuse = context.WithCancelCause(open)
	return s
}

func (s *service) start() error {
	s.subscribing.Lock()
	defer s.subscribing.Unlock()
	if len(s.subs) > 0 {
		return nil
	}
	err := errors.Join(
		// Every daemon answers a claim and the first answer counts, so one that is frozen holds up no worker.
		s.listen(claimSubject(s.name), "", maxClaims, s.serveClaim),
		s.listen(grantSubject(s.name), queueGroup, 2*events.MaxRequests, s.serveGrant),
		s.listen(querySubject(s.name), queueGroup, maxQueries, s.serveQuery),
		s.listen(verdictSubject(s.name), queueGroup, maxQueries, s.serveVerdict),
		s.listen(trimSubject(s.name), queueGroup, maxQueries, s.serveTrim),
		s.nc.Flush(),
	)
	if err != nil {
		s.unsubscribe()
	}
	return err
}

func (s *service) withdraw() {
	s.subscribing.Lock()
	defer s.subscribing.Unlock()
	s.unsubscribe()
}

func (s *service) unsubscribe() {
	for _, sub := range s.subs {
		_ = sub.Unsubscribe() // fails only if the connection is gone
	}
	s.subs = nil
}

func (s *service) listen(subject, queue string, limit int64, serve func(*nats.Msg) error) error {
	slots := semaphore.NewWeighted(limit)
	sub, err := s.nc.QueueSubscribe(subject, queue, func(request *nats.Msg) {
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

// stop waits for the requests that shut has ended.
func (s *service) stop() {
	s.withdraw()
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

func (s *service) serveQuery(request *nats.Msg) error {
	return transfer.Send(s.open, s.nc, request.Reply, func(ctx context.Context, w io.Writer) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				s.log.Error("a query panicked", "cause", cause, "stack", string(debug.Stack()))
				err = fmt.Errorf("the daemon failed on this query: %v", cause)
			}
		}()
		if s.config.Answer == nil {
			return errors.New("this daemon answers no queries")
		}
		trouble := s.health.trouble(lastingTrouble)
		if trouble == nil {
			err = s.catchUp()
			trouble = s.health.trouble(lastingTrouble)
		}
		halted := context.Cause(s.serving)
		stuck := asHalt(halted) != nil
		if halted == nil && trouble != nil {
			halted, stuck = fmt.Errorf("fleet %q cannot decide at present: %w", s.name, trouble), true
		}
		switch {
		case stuck && !s.health.stalled() && s.readable():
			if err := s.config.Answer(ctx, s.source(), request.Data, w); err != nil {
				return errors.Join(err, halted)
			}
			return fmt.Errorf("%w: %w", ErrStale, halted)
		case stuck || err != nil:
			return cmp.Or(halted, err)
		}
		return s.config.Answer(ctx, s.source(), request.Data, w)
	})
}

// catchUp waits until the state reflects every event acknowledged so far.
func (s *service) catchUp() error {
	last, err := s.streams.Events.Last(s.serving)
	if err != nil {
		return err
	}
	return s.awaitPlanned(s.serving, last)
}

func (s *service) serveTrim(request *nats.Msg) error {
	return transfer.Send(s.serving, s.nc, request.Reply, func(ctx context.Context, w io.Writer) error {
		var req TrimRequest
		fields := json.NewDecoder(bytes.NewReader(request.Data))
		fields.DisallowUnknownFields() // a misspelt dry run must not trim
		if fields.Decode(&req) != nil || req.Before == 0 {
			return errors.New(`a request to trim is {"before": TIME}, and may add "dryRun": true`)
		}
		if err := s.catchUp(); err != nil {
			return err
		}
		report, err := s.trim(ctx, req)
		if err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(report)
	})
}
