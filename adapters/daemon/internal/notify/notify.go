// Package notify owns the telling of what needs a person: it reads a fleet's recorded
// decisions, finds where each episode begins, and posts that to a webhook.
//
// It keeps no queue. The log is the queue, and a bookmark says how far it has been
// delivered. A notice takes its ID from the decision that began its episode, so every
// daemon that reads the log sends the same one.
package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

const (
	lookEvery = 200 * time.Millisecond
	// saveEvery bounds how often the bookmark is moved past records that had nothing to tell.
	saveEvery = 2 * time.Second
)

// A Notifier sends one fleet's notices. One goroutine at a time may use it.
type Notifier struct {
	Fleet    string
	Webhook  *Webhook
	Streams  *stream.Fleet
	Bookmark *stream.Bookmark
	// StallAfter is how much engine time without progress makes a stall.
	StallAfter events.Duration
	Log        *slog.Logger
}

// A place is that of a decision in the log.
type place struct {
	Record   uint64 `json:"record"`
	Decision int    `json:"decision"`
}

func (p place) before(other place) bool {
	return p.Record < other.Record || p.Record == other.Record && p.Decision < other.Decision
}

// A progress is what the bookmark holds.
type progress struct {
	// Next is the first decision that has yet to be looked at.
	Next place `json:"next"`
	// Stall is where the last stall that was told began. They all take equally long, so they fall due in that order.
	Stall place `json:"stall"`
}

// Prepare sets a first bookmark at the end of the log, so that the past is not told.
// It must come before this daemon decides anything, or that would count as the past.
func (n *Notifier) Prepare(ctx context.Context) error {
	var p progress
	found, err := n.Bookmark.Read(ctx, &p)
	if err != nil {
		return err
	}
	last, err := n.Streams.Decisions.Last(ctx)
	if errors.Is(err, stream.ErrDamaged) {
		return nil // the engine is about to halt for that, with better advice
	}
	// A bookmark beyond the end is that of a history which a restore has replaced.
	if err != nil || found && p.Next.Record <= last+1 {
		return err
	}
	return n.Bookmark.Write(ctx, progress{Next: place{Record: last + 1}})
}

// Run sends until ctx ends, and is for the leader alone. Live shows it the engine's state.
func (n *Notifier) Run(ctx context.Context, j *journal.Journal, live func(func(*state.State))) {
	_, last := j.Bounds()
	trouble := ""
	for {
		r := &reading{Notifier: n, history: history{journal: j, live: live}, at: progress{Next: place{Record: last + 1}}}
		err := r.run(ctx)
		if ctx.Err() == nil && err.Error() != trouble {
			trouble = err.Error()
			n.Log.Warn("notifications are put off", "cause", err)
		}
		if !wait.For(ctx, time.Second) {
			return
		}
	}
}

// A reading goes through the log from the bookmark on.
type reading struct {
	*Notifier
	history
	at, saved progress
	savedAt   time.Time
	stalls    stalls
	// now is the engine time of the last record read, which was at readAt.
	now    events.Instant
	readAt time.Time
}

// run returns only with an error.
func (r *reading) run(ctx context.Context) error {
	if err := r.begin(ctx); err != nil {
		return err
	}
	for {
		for _, last := r.journal.Bounds(); r.at.Next.Record <= last && ctx.Err() == nil; {
			if err := r.readNext(ctx); err != nil {
				return err
			}
		}
		// An engine with nothing to do writes no record, and its time passes all the same.
		if _, last := r.journal.Bounds(); r.at.Next.Record > last {
			if err := r.tellStalls(ctx, r.now.Add(events.Duration(time.Since(r.readAt)))); err != nil {
				return err
			}
		}
		if r.at != r.saved && time.Since(r.savedAt) >= saveEvery {
			if err := r.save(ctx); err != nil {
				return err
			}
		}
		if !wait.For(ctx, lookEvery) {
			return ctx.Err()
		}
	}
}

func (r *reading) begin(ctx context.Context) (err error) {
	// A journal that began at a snapshot must have its past first: episodes are found by looking back.
	first, _ := r.journal.Bounds()
	for ; first-1 > r.Streams.KnownBase().Record; first, _ = r.journal.Bounds() {
		if !wait.For(ctx, lookEvery) {
			return ctx.Err()
		}
	}
	if _, err := r.Bookmark.Read(ctx, &r.saved); err != nil {
		return err
	}
	if r.savedAt = time.Now(); r.saved != (progress{}) {
		r.at = r.saved
	} else if err := r.save(ctx); err != nil {
		return err
	}
	if missed := r.at.Next.Record; missed < first {
		r.at.Next = place{Record: first}
		text := fmt.Sprintf("Records %d to %d were trimmed before their notifications were sent. `foldout status` says how the fleet stands.", missed, first-1)
		if err := r.send(ctx, Notice{ID: fmt.Sprintf("gap-%s-%d", r.Fleet, missed), Kind: Gap, Text: text, At: events.TimeOf(time.Now())}); err != nil {
			return err
		}
	}
	r.live(func(s *state.State) { r.now, r.readAt = s.Position().Now, time.Now() })
	r.stalls, err = r.stallsBefore(r.at.Next.Record)
	return err
}

func (r *reading) readNext(ctx context.Context) error {
	record, err := r.journal.Record(r.at.Next.Record)
	if err != nil {
		return err
	}
	if err := r.tellStalls(ctx, record.Now); err != nil {
		return err
	}
	for i := range record.Decisions {
		if r.stalls.follow(record, i); i < r.at.Next.Decision {
			continue
		}
		notice, err := r.episodeAt(record, i)
		if notice != nil && err == nil {
			r.at.Next.Decision = i + 1
			err = r.send(ctx, *notice)
		}
		if err != nil {
			return err
		}
	}
	r.at.Next, r.now, r.readAt = place{Record: record.Number + 1}, record.Now, time.Now()
	return nil
}

func (r *reading) tellStalls(ctx context.Context, now events.Instant) error {
	for _, s := range r.stalls.takeSince(now.Add(-r.StallAfter)) {
		if r.at.Stall.before(s.began) && r.inCharge(s.deployment) {
			r.at.Stall = s.began
			if err := r.send(ctx, s.notice(r.StallAfter)); err != nil {
				return err
			}
		}
	}
	return nil
}

// send delivers a notice, however long that takes, and only then moves the bookmark.
func (r *reading) send(ctx context.Context, notice Notice) error {
	notice.Fleet = r.Fleet
	if err := r.Webhook.deliver(ctx, notice, r.Log); err != nil {
		return err
	}
	// The bookmark is moved even on shutdown, or every restart might repeat a notice.
	ctx, cancel := wait.WithGrace(ctx, 200*time.Millisecond)
	defer cancel()
	return r.save(ctx)
}

func (r *reading) save(ctx context.Context) error {
	r.saved, r.savedAt = r.at, time.Now()
	return r.Bookmark.Write(ctx, r.at)
}
