package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// maxPayload is the NATS default, which the limits on messages and records assume.
const maxPayload = 1 << 20

// An UnfitError refuses a server or a stream, and says how to mend it.
type UnfitError struct{ error }

func unfit(format string, args ...any) error { return UnfitError{fmt.Errorf(format, args...)} }

// SetUp creates the streams that are absent, with that many replicas. It
// refuses a server or an existing stream that could lose history, with an
// UnfitError.
func (f *Fleet) SetUp(ctx context.Context, replicas int) error {
	nc := f.Events.js.Conn()
	if !nc.IsConnected() {
		return nats.ErrDisconnected
	}
	if replicas > 1 && nc.ConnectedClusterName() == "" {
		return unfit("%d replicas need a NATS cluster, and this server is in none: join a cluster, or ask for one replica", replicas)
	}
	if err := checkVersion(nc.ConnectedServerVersion(), nc.ConnectedClusterName() != ""); err != nil {
		return err
	}
	if limit := nc.MaxPayload(); limit < maxPayload {
		return unfit("the NATS server limits messages to %d bytes: set its max_payload to 1MB or more", limit)
	}
	// Events come last, so that a fleet which accepts them is complete.
	for _, s := range []*Stream{f.Commands, f.Decisions, f.Events} {
		if err := s.setUp(ctx, max(replicas, 1)); err != nil {
			return err
		}
	}
	return nil
}

func checkVersion(version string, clustered bool) error {
	var v [3]int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &v[0], &v[1], &v[2]); err != nil {
		return unfit("cannot tell the NATS server's version from %q", version)
	}
	switch {
	case clustered && slices.Compare(v[:], []int{2, 10, 23}) < 0:
		return unfit("a cluster of nats-server %s can lose acknowledged messages: upgrade it to 2.10.23 or later", version)
	case slices.Compare(v[:], []int{2, 9, 10}) < 0:
		return unfit("nats-server %s is too old: upgrade it to 2.9.10 or later", version)
	}
	return nil
}

func (s *Stream) setUp(ctx context.Context, replicas int) error {
	want := s.config(replicas)
	info, err := s.info(ctx)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return s.create(ctx, want)
	}
	alone := s.js.Conn().ConnectedClusterName() == "" // a cluster's server may only be starting
	if alone && (errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled)) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return unfit("the NATS server offers no JetStream to this account: start it with --jetstream, or enable JetStream for the account")
	}
	if err != nil {
		return fmt.Errorf("looking up stream %s: %w", s.name, err)
	}
	if fixes := fixesFor(info.Config, want); len(fixes) > 0 {
		return unfit("stream %s has unsafe settings; with nats stream edit, or in a restored copy, set %s", s.name, strings.Join(fixes, ", "))
	}
	return nil
}

// create starts a lost command stream where the trimmed history does, so that
// its commands get their old numbers.
func (s *Stream) create(ctx context.Context, config jetstream.StreamConfig) error {
	if s == s.fleet.Commands {
		base, err := s.fleet.FindBase(ctx)
		if err != nil {
			return err
		}
		if base.Commands > 0 {
			config.FirstSeq = base.Commands + 1
		}
	}
	if _, err := s.js.CreateStream(ctx, config); err != nil {
		return fmt.Errorf("creating stream %s: %w", s.name, classify(err))
	}
	return nil
}

// config leaves purging allowed: DenyPurge can never be unset, and would bar trimming.
func (s *Stream) config(replicas int) jetstream.StreamConfig {
	subject := s.subject
	if strings.HasSuffix(subject, ".") {
		subject += ">"
	}
	return jetstream.StreamConfig{
		Name:      s.name,
		Subjects:  []string{subject},
		Storage:   jetstream.FileStorage,
		Retention: jetstream.LimitsPolicy,
		Discard:   jetstream.DiscardNew,
		Replicas:  replicas,
		MaxBytes:  s.fleet.MaxBytes,
	}
}

// fixesFor lists the settings that must change before a stream can be trusted.
func fixesFor(have, want jetstream.StreamConfig) []string {
	var fixes []string
	need := func(ok bool, fix string) {
		if !ok {
			fixes = append(fixes, fix)
		}
	}
	need(slices.Equal(have.Subjects, want.Subjects), "subjects to "+want.Subjects[0])
	need(have.Storage == want.Storage, "storage to file")
	need(have.Retention == want.Retention, "retention to limits")
	need(have.Discard == want.Discard, "discard to new")
	need(have.Replicas >= want.Replicas, fmt.Sprintf("num_replicas to %d", want.Replicas))
	need(have.MaxAge == 0, "max_age to 0")
	need(have.MaxMsgsPerSubject <= 0, "max_msgs_per_subject to -1")
	need(have.MaxMsgSize <= 0 || have.MaxMsgSize >= maxPayload, "max_msg_size to -1")
	need(have.PersistMode != jetstream.AsyncPersistMode, "persist_mode to default")
	need(!have.NoAck, "no_ack to false")
	need(!have.Sealed, "sealed to false")
	need(!have.AllowDirect, "allow_direct to false")
	need(!have.AllowRollup, "allow_rollup_hdrs to false")
	need(!have.AllowMsgTTL, "allow_msg_ttl to false")
	need(!have.AllowMsgCounter, "allow_msg_counter to false")
	need(!have.AllowMsgSchedules, "allow_msg_schedules to false")
	need(have.SubjectTransform == nil, "subject_transform to none")
	need(have.Mirror == nil && len(have.Sources) == 0, "mirror and sources to none")
	return fixes
}
