// Package transfer owns answers of any size and duration over core NATS.
//
// The sender publishes numbered frames to the request's reply subject. The
// receiver answers each with the count of data frames it has written out, and
// the sender stays within a window of that count. Pings go out while nothing
// else does, so each side can tell a slow peer from a dead one.
package transfer

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	frameHeader  = "Foldout-Frame"
	numberHeader = "Foldout-Number"

	dataFrame  = "data"
	pingFrame  = "ping"
	endFrame   = "end"
	errorFrame = "error"

	frameBytes   = 256 << 10
	window       = 4
	pingEvery    = time.Second
	silenceLimit = 15 * time.Second
)

// A lost answer counts as a timeout: the question was fine, and may be asked again.
type lost string

func (e lost) Error() string { return string(e) }

func (lost) Is(target error) bool { return target == nats.ErrTimeout }

// Receive sends a request and copies its answer to w. An error at the sender
// comes back as its text, after what was written before it. If nobody listens
// on the subject, the error is nats.ErrNoResponders.
func Receive(ctx context.Context, nc *nats.Conn, subject string, request []byte, w io.Writer) error {
	// Besides the window, the queue needs room for the frame that ends the answer.
	r := &receiver{frames: make(chan *nats.Msg, window+1), broken: make(chan error, 1)}
	sub, err := nc.Subscribe(nc.NewInbox(), r.accept)
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only if the connection is gone
	if err := nc.PublishRequest(subject, sub.Subject, request); err != nil {
		return err
	}
	for check := time.NewTicker(silenceLimit); ; {
		select {
		case frame := <-r.frames:
			if done, err := r.consume(frame, w); done {
				return err
			}
		case err := <-r.broken:
			return err
		case <-check.C:
			if !r.heard.Swap(false) {
				return lost("the daemon does not answer")
			}
			check.Reset(silenceLimit)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

type receiver struct {
	frames  chan *nats.Msg
	broken  chan error
	arrived uint64 // used by accept alone
	written atomic.Uint64
	heard   atomic.Bool
}

// accept never blocks, so pings are answered even while the writer does.
func (r *receiver) accept(frame *nats.Msg) {
	r.heard.Store(true)
	r.arrived++
	switch {
	case isNoResponders(frame):
		r.fail(nats.ErrNoResponders)
	case frame.Header.Get(numberHeader) != strconv.FormatUint(r.arrived, 10):
		r.fail(lost("part of the answer was lost on the way: ask again"))
	case frame.Header.Get(frameHeader) == pingFrame:
		r.acknowledge(frame)
	default:
		select {
		case r.frames <- frame:
		default:
			r.fail(errors.New("the daemon sent more than it was asked for"))
		}
	}
}

func (r *receiver) consume(frame *nats.Msg, w io.Writer) (done bool, err error) {
	switch frame.Header.Get(frameHeader) {
	case endFrame:
		return true, nil
	case dataFrame:
		if _, err := w.Write(frame.Data); err != nil {
			return true, err
		}
		r.written.Add(1)
		r.acknowledge(frame)
		return false, nil
	default:
		return true, errors.New(string(frame.Data))
	}
}

// acknowledge sends a running count, so the next one makes up for a lost one.
func (r *receiver) acknowledge(frame *nats.Msg) {
	_ = frame.Respond(strconv.AppendUint(nil, r.written.Load(), 10))
}

func (r *receiver) fail(err error) {
	select {
	case r.broken <- err:
	default:
	}
}

func isNoResponders(msg *nats.Msg) bool { return msg.Header.Get("Status") == "503" }
