//go:build unix

package chaos

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/events"
)

// The checker shares nothing with the engine but the stored formats.

const (
	eventStream    = "FOLDOUT_default_EVENTS"
	decisionStream = "FOLDOUT_default_DECISIONS"
	commandStream  = "FOLDOUT_default_COMMANDS"
)

// An outage began with the loss of a leader, and ends with the record that covers a later probe.
type outage struct {
	fault string
	began time.Time
	probe uint64
}

// A history is the three streams, each whole up to some moment.
type history struct {
	messages, stored, commands []events.Message
	records                    []*events.Record
}

func readStream(ctx context.Context, js jetstream.JetStream, name string) (all []events.Message, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	s, err := js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	consumer, err := s.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return nil, err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return nil, err
	}
	defer messages.Stop()
	for seq := uint64(1); seq <= s.CachedInfo().State.LastSeq; seq++ {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return nil, err
		}
		meta, err := msg.Metadata()
		if err != nil || meta.Sequence.Stream != seq {
			return nil, errors.Join(err, fmt.Errorf("stream %s lacks message %d", name, seq))
		}
		class := events.Class(strings.TrimPrefix(msg.Subject(), "foldout.default.events."))
		all = append(all, events.Message{Seq: seq, At: events.TimeOf(meta.Timestamp), Class: class, Data: msg.Data()})
	}
	return all, nil
}

func readHistory(ctx context.Context, js jetstream.JetStream) (*history, error) {
	h := new(history)
	var errs [3]error
	h.commands, errs[0] = readStream(ctx, js, commandStream)
	h.stored, errs[1] = readStream(ctx, js, decisionStream)
	h.messages, errs[2] = readStream(ctx, js, eventStream)
	for _, m := range h.stored {
		r, err := events.DecodeRecord(m.Data)
		if err != nil {
			return nil, err
		}
		h.records = append(h.records, r)
	}
	return h, errors.Join(errs[:]...)
}

// check waits for the last rollout to finish, and then holds the streams to the promise.
func (s *storm) check(faults int) {
	t, version := s.t, fmt.Sprint(s.load.version)
	var h *history
	var c *census
	var acknowledged map[uint64]string
	var deciders map[string][]string
	var obeyed map[string]bool
	var seen *outsideView
	for deadline := time.Now().Add(waitLimit); ; <-time.After(500 * time.Millisecond) {
		acknowledged = s.load.acknowledgedSoFar()
		s.awaitDecision()
		s.mu.Lock()
		deciders = maps.Clone(s.deciders)
		s.mu.Unlock()
		// The log is read first, so that the streams hold all that it refers to.
		log := s.site.readLog()
		var err error
		if h, err = readHistory(t.Context(), s.js); err == nil {
			must(t, h.checkChain())
			c, err = h.takeCensus()
			must(t, err)
			seen, err = viewFromOutside(log, siteLimits, h.storedWhenJudged)
			must(t, err)
			// The streams are read one after another, so commands match records only once
			// the fleet is at rest. Waiting hides nothing: a lost or repeated one stays so.
			obeyed = s.load.obeyedSoFar()
			maps.Copy(obeyed, seen.claimedCommands)
			if err = errors.Join(c.settledOn(version), s.site.finished(), h.checkCommands(obeyed)); err == nil {
				break
			}
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	must(t, errors.Join(h.checkEvents(acknowledged), h.checkDeciders(deciders), h.checkTime()))
	h.wantFlawsCaught(t, acknowledged, obeyed)
	t.Logf("%d faults: %d messages, %d of them probes; %d records; %d commands; at most %d machines (limit %d), at least %d serving (limit %d)",
		faults, len(h.messages), len(acknowledged), len(h.records), len(h.commands), c.peak, replicas+surge, c.lowest, replicas-unavailable)
	t.Log(seen)
	if seen.takes == 0 {
		t.Error("no program took a host that was up, so the outside view has judged nothing")
	}
	took := h.takeovers(s.outages)
	for _, name := range slices.Sorted(maps.Keys(took)) {
		times := slices.Sorted(slices.Values(took[name]))
		worst := times[len(times)-1]
		t.Logf("takeover after %q: median %.2f s, worst %.2f s, of %d", name, times[len(times)/2].Seconds(), worst.Seconds(), len(times))
		if *faultCount > 0 && worst > takeoverLimit {
			t.Errorf("a takeover took over %s", takeoverLimit)
		}
	}
}

// wantFlawsCaught checks the checker, on copies of a sound history.
func (h *history) wantFlawsCaught(t *testing.T, acknowledged map[uint64]string, obeyed map[string]bool) {
	swapped, doubled, short := *h, *h, *h
	short.commands = h.commands[:len(h.commands)-1]
	swapped.messages = slices.Clone(h.messages)
	slices.Reverse(swapped.messages)
	doubled.commands = append(slices.Clone(h.commands), h.commands[0])
	for flaw, err := range map[string]error{
		"other events":         swapped.checkChain(),
		"a lost event":         swapped.checkEvents(acknowledged),
		"a repeated command":   doubled.checkCommands(obeyed),
		"a lost command":       short.checkCommands(obeyed),
		"undelivered commands": h.checkCommands(nil),
	} {
		if err == nil {
			t.Errorf("the checker passes %s", flaw)
		}
	}
}

// checkChain holds that the records form one history, over the events as they are stored.
func (h *history) checkChain() error {
	var hash, digest []byte
	var through uint64
	for i, r := range h.records {
		if r.Number != uint64(i+1) || !bytes.Equal(r.Previous, hash) || r.After != through || r.Through > uint64(len(h.messages)) {
			return fmt.Errorf("record %d does not follow the one before it", i+1)
		}
		if digest = events.Digest(digest, h.messages[r.After:r.Through]); !bytes.Equal(digest, r.Digest) {
			return fmt.Errorf("record %d was decided on other events than the stream holds", r.Number)
		}
		sum := sha256.Sum256(h.stored[i].Data)
		hash, through = sum[:], r.Through
	}
	return nil
}

func (h *history) checkEvents(acknowledged map[uint64]string) error {
	through := h.records[len(h.records)-1].Through
	for seq, tag := range acknowledged {
		if seq <= through {
			batch, err := events.Decode(h.messages[seq-1].Data)
			if err != nil {
				return err
			}
			if probe, ok := batch[0].Event.(*events.Gate); ok && probe.By == tag {
				continue
			}
		}
		return fmt.Errorf("%s was acknowledged as message %d, and is lost", tag, seq)
	}
	return nil
}

// checkCommands holds that each committed command is in its stream once, and
// reached the machines unless it was withdrawn, and that no other did.
func (h *history) checkCommands(obeyed map[string]bool) error {
	ids, owed, number := map[string]bool{}, map[string]bool{}, 0
	for _, r := range h.records {
		for _, out := range r.Commands {
			if number++; number > len(h.commands) || !bytes.Equal(h.commands[number-1].Data, out.Data) {
				return fmt.Errorf("command %d of record %d is not in its stream", number, r.Number)
			}
			c, err := events.DecodeCommand(out.Data)
			if err != nil || ids[c.ID] {
				return errors.Join(err, fmt.Errorf("command %d has no ID of its own", number))
			}
			ids[c.ID], owed[c.ID] = true, c.Machine != "" && c.Withdraws == ""
			delete(owed, c.Withdraws)
		}
	}
	if number != len(h.commands) {
		return fmt.Errorf("%d commands were committed, and %d relayed", number, len(h.commands))
	}
	for id := range obeyed {
		if !ids[id] {
			return fmt.Errorf("command %s was obeyed but never committed", id)
		}
	}
	for id, due := range owed {
		if due && !obeyed[id] {
			return fmt.Errorf("command %s was never delivered", id)
		}
	}
	return nil
}

// checkDeciders holds that whatever an engine took as committed is in the history, and that no other engine did so too.
func (h *history) checkDeciders(deciders map[string][]string) error {
	recorded := map[string]bool{}
	for _, r := range h.records {
		for _, d := range r.Decisions {
			recorded[d.ID] = true
		}
	}
	for id, engines := range deciders {
		if len(engines) > 1 || !recorded[id] {
			return fmt.Errorf("%v took decision %s; recorded: %v", engines, id, recorded[id])
		}
	}
	return nil
}

// checkTime holds engine time to the servers' timestamps. A record's time is
// read after the record before it was stored, and before it is stored itself.
func (h *history) checkTime() error {
	for i := 2; i < len(h.records); i++ {
		step, possible := h.records[i].Now.Sub(h.records[i-1].Now), h.stored[i].At.Sub(h.stored[i-2].At)
		if step < 0 || step > possible+events.Second {
			return fmt.Errorf("engine time moved by %v at record %d, while at most %v passed", step, i+1, possible)
		}
	}
	return nil
}

// storedWhenJudged returns the last message that was certainly stored before
// any engine could answer a claim made in message seq. An answer waits for a
// record that covers the claim and has no backlog behind it.
func (h *history) storedWhenJudged(seq uint64) uint64 {
	for _, r := range h.records {
		if r.Through >= seq && !r.Backlog {
			return r.Through
		}
	}
	return seq
}

func (h *history) takeovers(outages []outage) map[string][]time.Duration {
	took := map[string][]time.Duration{}
	for _, o := range outages {
		i := slices.IndexFunc(h.records, func(r *events.Record) bool { return r.Through >= o.probe && !r.Backlog })
		took[o.fault] = append(took[o.fault], h.stored[i].At.Std().Sub(o.began))
	}
	return took
}
