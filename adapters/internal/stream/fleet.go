// Package stream owns foldout's use of JetStream: the three streams of a fleet
// and their settings, reading them without gaps, committing records, relaying
// commands, the lease, snapshots, trimming, backups, and the embedded server.
package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/events"
)

// requestTimeout bounds every exchange with the server.
const requestTimeout = 5 * time.Second

// ErrDamaged means a stream has lost or changed part of its history. Trying
// again will not help.
var ErrDamaged = errors.New("the log is damaged")

// A Fleet is the three streams of one fleet.
type Fleet struct {
	Events, Decisions, Commands *Stream
	// MaxBytes, if set, is the size that streams are made with.
	MaxBytes int64

	js   jetstream.JetStream
	name string
	base atomic.Pointer[Mark]
}

// A Stream is one of a fleet's streams.
type Stream struct {
	fleet *Fleet
	js    jetstream.JetStream
	name  string
	// subject is the stream's only subject or, if it ends in a dot, the start of all of them.
	subject string
}

// Open returns a fleet's streams without contacting the server.
func Open(nc *nats.Conn, fleet string) (*Fleet, error) {
	if err := events.CheckToken(fleet); err != nil {
		return nil, fmt.Errorf("the fleet's name %w", err)
	}
	// No record holds this many commands, so relaying one never has to wait for room.
	const maxPending = 1 << 16
	js, err := jetstream.New(nc, jetstream.WithPublishAsyncMaxPending(maxPending), jetstream.WithPublishAsyncTimeout(time.Minute))
	if err != nil {
		return nil, err
	}
	subject := "foldout." + fleet + "."
	f := &Fleet{js: js, name: fleet}
	f.Events = &Stream{f, js, streamName(fleet, "EVENTS"), subject + "events."}
	f.Decisions = &Stream{f, js, streamName(fleet, "DECISIONS"), subject + "decisions"}
	f.Commands = &Stream{f, js, streamName(fleet, "COMMANDS"), subject + "commands."}
	f.base.Store(new(Mark))
	return f, nil
}

func streamName(fleet, role string) string { return "FOLDOUT_" + fleet + "_" + role }

// Name returns the stream's name on the server.
func (s *Stream) Name() string { return s.name }

// Last returns the sequence number of the stream's last message. It is
// ErrDamaged if the stream is gone, or any message that no trim dropped.
func (s *Stream) Last(ctx context.Context) (uint64, error) {
	info, err := s.info(ctx)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return 0, fmt.Errorf("%w: stream %s does not exist", ErrDamaged, s.name)
	}
	if err != nil {
		return 0, fmt.Errorf("looking up stream %s: %w", s.name, err)
	}
	if info.Cluster != nil && info.Cluster.Leader == "" && info.Config.Replicas > 1 {
		return 0, fmt.Errorf("stream %s has no leader", s.name) // and a replica may be behind
	}
	state := info.State
	if missing := state.LastSeq + 1 - max(state.FirstSeq, 1) - state.Msgs; missing > 0 {
		return 0, fmt.Errorf("%w: %d messages of stream %s were purged or deleted", ErrDamaged, missing, s.name)
	}
	return state.LastSeq, s.checkStart(ctx, info)
}

func (s *Stream) info(ctx context.Context) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := s.js.Stream(ctx, s.name)
	if err != nil {
		return nil, err
	}
	return found.CachedInfo(), nil
}

// Get fetches one message from the stream's leader. It asks by hand because
// nats.go refuses a message whose headers are malformed, and any publisher can
// store one.
func (s *Stream) Get(ctx context.Context, seq uint64) (events.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var reply struct {
		Error   *jetstream.APIError `json:"error"`
		Message struct {
			Subject string    `json:"subject"`
			Data    []byte    `json:"data"`
			Time    time.Time `json:"time"`
		} `json:"message"`
	}
	msg, err := s.js.Conn().RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+s.name, fmt.Appendf(nil, `{"seq":%d}`, seq))
	if err == nil {
		err = json.Unmarshal(msg.Data, &reply)
	}
	if err == nil && reply.Error != nil {
		if reply.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound {
			return events.Message{}, fmt.Errorf("%w: stream %s has no message %d", ErrDamaged, s.name, seq)
		}
		err = reply.Error
	}
	if err != nil {
		return events.Message{}, fmt.Errorf("fetching message %d of stream %s: %w", seq, s.name, err)
	}
	return s.message(seq, reply.Message.Time, reply.Message.Subject, reply.Message.Data), nil
}

func (s *Stream) message(seq uint64, at time.Time, subject string, data []byte) events.Message {
	return events.Message{Seq: seq, At: events.TimeOf(at), Class: events.Class(strings.TrimPrefix(subject, s.subject)), Data: data}
}
