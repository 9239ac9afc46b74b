package transfer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

var errAbandoned = errors.New("the asker has gone")

// Send runs produce and carries its output and its error to the Receive that
// listens on reply. If that goes away, produce's context ends and its writes
// fail. The result says only whether the last frame could be sent.
func Send(ctx context.Context, nc *nats.Conn, reply string, produce func(context.Context, io.Writer) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s := &sender{ctx: ctx, abort: cancel, nc: nc, to: reply, inbox: nc.NewInbox(), room: make(chan struct{}, 1)}
	sub, err := nc.Subscribe(s.inbox, s.acknowledged)
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only if the connection is gone
	go s.ping()

	out := bufio.NewWriterSize(s, frameBytes)
	err = produce(ctx, out)
	if flushErr := out.Flush(); err == nil {
		err = flushErr
	}
	if err == nil {
		return s.send(endFrame, nil)
	}
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	text := []byte(err.Error())
	return s.send(errorFrame, text[:min(len(text), frameBytes)])
}

type sender struct {
	ctx       context.Context
	abort     context.CancelCauseFunc
	nc        *nats.Conn
	to, inbox string
	room      chan struct{}

	mu            sync.Mutex
	frames        uint64
	sent, written uint64 // data frames
	unanswered    int    // pings
}

// Write sends p as data frames, waiting for room in the window.
func (s *sender) Write(p []byte) (n int, err error) {
	for n < len(p) {
		if err := s.awaitRoom(); err != nil {
			return n, err
		}
		size := min(len(p)-n, frameBytes)
		if err := s.send(dataFrame, p[n:n+size]); err != nil {
			return n, err
		}
		n += size
	}
	return n, nil
}

func (s *sender) awaitRoom() error {
	for s.ctx.Err() == nil {
		s.mu.Lock()
		open := s.sent < s.written+window
		s.mu.Unlock()
		if open {
			return nil
		}
		select {
		case <-s.room:
		case <-s.ctx.Done():
		}
	}
	return context.Cause(s.ctx)
}

func (s *sender) send(kind string, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frames++
	if kind == dataFrame {
		s.sent++
	}
	header := nats.Header{frameHeader: {kind}, numberHeader: {strconv.FormatUint(s.frames, 10)}}
	return s.nc.PublishMsg(&nats.Msg{Subject: s.to, Reply: s.inbox, Header: header, Data: data})
}

func (s *sender) acknowledged(ack *nats.Msg) {
	written, err := strconv.ParseUint(string(ack.Data), 10, 64)
	if err != nil { // the server's word that nobody listens
		s.abort(errAbandoned)
		return
	}
	s.mu.Lock()
	s.written, s.unanswered = max(s.written, written), 0
	s.mu.Unlock()
	select {
	case s.room <- struct{}{}:
	default:
	}
}

func (s *sender) ping() {
	for tick := time.Tick(pingEvery); ; {
		select {
		case <-s.ctx.Done():
			return
		case <-tick:
		}
		s.mu.Lock()
		s.unanswered++
		gone := s.unanswered > int(silenceLimit/pingEvery)
		s.mu.Unlock()
		if gone || s.send(pingFrame, nil) != nil {
			s.abort(errAbandoned)
		}
	}
}
