package daemon

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const (
	// These limits on a run leave room in its record for the decisions.
	maxRunMessages = 256
	maxRunBytes    = 128 << 10
	// checkpointEvery bounds the engine time that a restart takes from a running timer.
	checkpointEvery = events.Minute
	// backlogWait is how long a known message may fail to arrive before the stream is asked.
	backlogWait = time.Second
)

var (
	errRecordTooLarge = errors.New("the rules made a record too large to store")
	errNothingNew     = errors.New("a record would say nothing")
)

// A leader decides for a fleet during one term.
type leader struct {
	*fleet
	engine   *engine.Engine
	messages *stream.Reader
	ahead    lookahead
	// target is the message to reach before planning. It moves only after a plan,
	// so a backlog is folded first, and yet steady load cannot put planning off.
	target uint64
	// settling is true until the first plan of the term, which looks at everything.
	settling bool
	// unattended is the last message that was stored before the term's claims could be answered.
	unattended uint64
}

func newLeader(f *fleet, messages *stream.Reader, lastMessage uint64) *leader {
	l := &leader{fleet: f, messages: messages, target: lastMessage, unattended: lastMessage, settling: true}
	l.startEngine()
	return l
}

func (l *leader) startEngine() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.engine = engine.New(l.state, l.config.Zones)
}

// lead commits a record whenever messages arrive or a timer is due. It returns
// only with an error.
func (l *leader) lead(ctx context.Context) error {
	for ctx.Err() == nil {
		run, err := l.messages.Take(maxRunMessages, maxRunBytes)
		if err != nil {
			return err
		}
		due := len(run) > 0
		if !due {
			due, err = l.await(ctx)
		}
		if due && err == nil {
			err = l.decide(ctx, run)
		}
		if errors.Is(err, errRecordTooLarge) && len(run) > 1 {
			err = l.decideSingly(ctx, run)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// decideSingly gives each message a record of its own. A small message can
// hold a thousand faults, and each is a rejection to record.
func (l *leader) decideSingly(ctx context.Context, run []events.Message) error {
	l.startEngine()
	for i := 0; i < len(run) && ctx.Err() == nil; i++ {
		if err := l.decide(ctx, run[i:i+1]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// await waits until messages may have come, or reports that a record without any is due.
func (l *leader) await(ctx context.Context) (due bool, err error) {
	at := l.state.Position()
	var wake <-chan time.Time
	if at.Through < l.target {
		wake = time.After(backlogWait)
	} else if next, now, ok := l.nextTimer(at); ok && next <= now {
		return true, nil
	} else if ok {
		wake = l.time.alarm(next)
	}
	select {
	case <-l.messages.Ready():
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	case <-wake:
	}
	// This process may have been frozen, and the report that makes the timer
	// moot may be waiting unread.
	if l.target, err = l.streams.Events.Last(ctx); err == nil && l.target < at.Through {
		err = l.mismatch("it has %d messages, and stream %s only %d", at.Through, l.streams.Events.Name(), l.target)
	}
	return false, err
}

// nextTimer returns when a record is needed even if no message comes.
func (l *leader) nextTimer(at state.Position) (next, now events.Instant, ok bool) {
	if at.Record == 0 {
		return 0, 0, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	wall, now := l.time.read()
	in, ok := l.engine.Due(wall, now)
	return min(now.Add(in), at.Now.Add(checkpointEvery)), now, ok
}

// decide turns a run into one committed record, and relays its commands.
func (l *leader) decide(ctx context.Context, run []events.Message) error {
	through := l.state.Position().Through
	if through >= l.target {
		l.target = l.messages.Head()
	}
	// A record that is under way is seen through, even on shutdown.
	ctx = context.WithoutCancel(ctx)
	record, relayed, err := l.commit(ctx, run, through+uint64(len(run)) < l.target)
	if errors.Is(err, errNothingNew) {
		l.progressed()
		return nil
	}
	if err != nil {
		return err
	}
	if record.Number == 1 {
		l.time.resume(l.state.Position())
	}
	logged := l.health.write()
	logDecisions(ctx, l.log, record)
	logged()
	if err := relayed(ctx); err != nil {
		return err
	}
	l.progressed()
	l.haltDelay.clear()
	if l.config.Decided != nil && len(run) > 0 {
		l.config.Decided(l.name, max(time.Since(run[0].At.Std()), 0))
	}
	return nil
}

// commit leaves the state after the new record if that was acknowledged, and
// otherwise as it was.
func (l *leader) commit(ctx context.Context, run []events.Message, backlog bool) (_ *events.Record, relayed func(context.Context) error, _ error) {
	decoded := l.ahead.take(run)
	l.ahead.start(l.messages.Peek(maxRunMessages, maxRunBytes))
	l.mu.Lock()
	defer l.mu.Unlock()
	wall, now := l.time.read()
	// Looked at after the time, so that no record counts a long freeze of this process.
	if !l.candidacy.valid() {
		return nil, nil, errLapsed
	}
	// The first record under newer rules always says something: that they now apply.
	at, lastTurn, idle := l.state.Position(), l.state.LastTurn(), l.settling && len(run) == 0 && l.state.Rules() == engine.Rules
	l.settling = false
	record, mentions, err := l.step(engine.Input{Wall: wall, Now: now, Previous: l.journal.LastHash(), Messages: run, Decoded: decoded, Backlog: backlog, Unattended: l.unattended})
	if idle && err == nil && len(record.Decisions) == 0 && l.planned.get() == at.Through {
		// Such a step changed nothing but the position.
		l.state.Advance(&events.Record{Number: at.Record, Through: at.Through, CommandsBefore: at.Commands, Digest: at.Digest, Wall: at.Wall, Now: at.Now, LastTurn: lastTurn})
		return nil, nil, errNothingNew
	}
	var stored []byte
	if err == nil {
		stored, err = events.Msgpack.Marshal(record)
	}
	if err == nil && len(stored) > events.MaxMessageBytes {
		err = errRecordTooLarge
	}
	if err != nil {
		return nil, nil, l.abandon(&halt{err, reportBug})
	}
	if err := l.streams.Commit(ctx, record.Number, stored); err != nil {
		return nil, nil, l.abandon(err)
	}
	relayed = l.streams.Relay(record, record.CommandsBefore)
	return record, relayed, l.keep(stored, record, run, mentions)
}

// step keeps a fault in the rules from taking other fleets down with this one.
func (l *leader) step(in engine.Input) (_ *events.Record, _ []state.Mention, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the rules panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	return l.engine.Step(in)
}
