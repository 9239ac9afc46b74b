package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/events"
)

const (
	heartbeat = time.Second
	// silence is how long a consumer may go unheard before it counts as lost.
	silence = 3 * heartbeat
)

// A Reader delivers a stream's messages in order, and fails rather than skip
// one. It also fails when the connection drops, since the stream it comes back
// to must be checked again. One goroutine may take from it.
//
// It stands in for the ordered consumer of nats.go, which passes over missing
// messages in silence, and mistakes a stored message with a Status header for
// the server's own word.
type Reader struct {
	stream *Stream
	sub    *nats.Subscription
	ready  chan struct{}
	closed chan struct{}
	heard  atomic.Bool

	mu sync.Mutex
	// queue is bounded by the server, which pauses until its receipts are returned.
	queue     []delivery
	next      uint64 // the sequence number due from the stream
	delivered uint64 // how many messages the consumer has sent
	head      uint64
	err       error
}

// A delivery is a message, or else the subject on which the server wants to
// hear that everything before it was taken.
type delivery struct {
	message events.Message
	receipt string
}

// Read starts a Reader at sequence number from.
func (s *Stream) Read(ctx context.Context, from uint64) (*Reader, error) {
	nc := s.js.Conn()
	r := &Reader{stream: s, next: from, ready: make(chan struct{}, 1), closed: make(chan struct{})}
	var err error
	if r.sub, err = nc.Subscribe(nc.NewInbox(), r.receive); err != nil {
		return nil, err
	}
	go r.watch(nc.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED))
	if err := r.start(ctx, from); err != nil {
		r.Close()
		return nil, fmt.Errorf("reading stream %s: %w", s.name, err)
	}
	return r, nil
}

func (r *Reader) start(ctx context.Context, from uint64) error {
	if err := r.sub.SetPendingLimits(-1, -1); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := r.stream.js.CreateOrUpdatePushConsumer(ctx, r.stream.name, jetstream.ConsumerConfig{
		DeliverSubject:    r.sub.Subject,
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       from,
		AckPolicy:         jetstream.AckNonePolicy,
		FlowControl:       true,
		IdleHeartbeat:     heartbeat,
		InactiveThreshold: silence,
		MemoryStorage:     true,
		Replicas:          1,
	})
	return classify(err)
}

// Close stops the reader. The server then drops its consumer.
func (r *Reader) Close() {
	close(r.closed)
	_ = r.sub.Unsubscribe() // fails only if the connection, and so the subscription, is gone
}

// Ready signals that Take may have something new.
func (r *Reader) Ready() <-chan struct{} { return r.ready }

// Head returns the highest sequence number that the stream is known to hold.
func (r *Reader) Head() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.head
}

// Take returns the messages that have arrived, without waiting: one of any
// size, or several within both limits.
func (r *Reader) Take(maxMessages, maxBytes int) ([]events.Message, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	run, deliveries := r.front(maxMessages, maxBytes)
	for _, d := range r.queue[:deliveries] {
		if d.receipt != "" && r.err == nil {
			r.err = r.stream.js.Conn().Publish(d.receipt, nil)
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	clear(r.queue[:deliveries])
	r.queue = r.queue[deliveries:]
	return run, nil
}

// Peek returns the messages that Take would, and leaves them to it.
func (r *Reader) Peek(maxMessages, maxBytes int) []events.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	run, _ := r.front(maxMessages, maxBytes)
	return run
}

// front returns the next run, and how many deliveries of the queue it spans.
func (r *Reader) front(maxMessages, maxBytes int) (run []events.Message, deliveries int) {
	for i, d := range r.queue {
		if d.receipt != "" {
			continue
		}
		maxBytes -= len(d.message.Class) + len(d.message.Data)
		if len(run) == maxMessages || len(run) > 0 && maxBytes < 0 {
			return run, i
		}
		run = append(run, d.message)
	}
	return run, len(r.queue)
}

// Await waits, for however long, until a message has come or the reader has failed.
func (r *Reader) Await(ctx context.Context) error {
	for {
		r.mu.Lock()
		arrived, err := slices.ContainsFunc(r.queue, func(d delivery) bool { return d.receipt == "" }), r.err
		r.mu.Unlock()
		if arrived || err != nil {
			return cmp.Or(err, ctx.Err())
		}
		if _, err := r.Take(0, 0); err != nil { // returns the receipts
			return err
		}
		select {
		case <-r.ready:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Next returns the next message, which the caller knows the stream to hold.
func (r *Reader) Next(ctx context.Context) (events.Message, error) {
	for {
		run, err := r.Take(1, 0)
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return events.Message{}, err
		}
		if len(run) > 0 {
			return run[0], nil
		}
		select {
		case <-r.ready:
		case <-time.After(requestTimeout):
			return events.Message{}, fmt.Errorf("stream %s did not deliver a message that it holds", r.stream.name)
		case <-ctx.Done():
			return events.Message{}, ctx.Err()
		}
	}
}

// receive tells stored messages from the server's own by the reply subject,
// which is the one part that a publisher cannot choose.
func (r *Reader) receive(msg *nats.Msg) {
	r.heard.Store(true)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.err != nil:
		return
	case strings.HasPrefix(msg.Reply, "$JS.ACK."):
		r.err = r.accept(msg)
	case msg.Reply != "":
		r.queue = append(r.queue, delivery{receipt: msg.Reply})
	case msg.Header.Get("Nats-Last-Consumer") != strconv.FormatUint(r.delivered, 10):
		r.err = r.interrupted()
	case msg.Header.Get("Nats-Consumer-Stalled") != "":
		r.queue = append(r.queue, delivery{receipt: msg.Header.Get("Nats-Consumer-Stalled")})
	default:
		return // a heartbeat with no news
	}
	r.signal()
}

func (r *Reader) accept(msg *nats.Msg) error {
	meta, err := msg.Metadata()
	if err != nil {
		return err
	}
	seq := meta.Sequence.Stream
	if meta.Sequence.Consumer != r.delivered+1 || seq < r.next {
		return r.interrupted()
	}
	if seq > r.next {
		return fmt.Errorf("%w: stream %s lacks messages %d to %d", ErrDamaged, r.stream.name, r.next, seq-1)
	}
	r.queue = append(r.queue, delivery{message: r.stream.message(seq, meta.Timestamp, msg.Subject, msg.Data)})
	r.delivered++
	r.next++
	r.head = seq + meta.NumPending
	return nil
}

func (r *Reader) interrupted() error {
	return fmt.Errorf("delivery from stream %s was interrupted", r.stream.name)
}

// watch fails the reader when the connection drops or the consumer falls silent.
func (r *Reader) watch(dropped chan nats.Status) {
	defer r.stream.js.Conn().RemoveStatusListener(dropped)
	for tick := time.Tick(silence); ; {
		select {
		case <-r.closed:
			return
		case <-dropped:
			r.fail(errors.New("the connection to NATS was lost"))
			return
		case <-tick:
			if !r.heard.Swap(false) {
				r.fail(r.interrupted())
				return
			}
		}
	}
}

func (r *Reader) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = err
	}
	r.signal()
}

func (r *Reader) signal() {
	select {
	case r.ready <- struct{}{}:
	default:
	}
}
