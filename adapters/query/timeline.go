package query

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/timeline"
)

func init() {
	verbHandlers["timeline"] = func(ctx context.Context, src projections.Source, req Request, out encoder) error {
		// The filter holds the scope of an incident file, which a query can only narrow.
		q, scope := req.Timeline, req.Filter
		q.Deployment, q.Since = cmp.Or(q.Deployment, scope.Deployment), max(q.Since, scope.Since)
		q.Until = min(cmp.Or(q.Until, scope.Until), cmp.Or(scope.Until, q.Until))
		return out.send(Timeline(ctx, src, q))
	}
}

const (
	// keepHistory is how long a folded history outlives the last question about it.
	keepHistory = 2 * time.Minute
	// An early answer folds for so long before it makes do with an outline.
	firstSlice = 100 * time.Millisecond
	laterSlice = time.Second
)

// Timeline draws a timeline with its breaches. Asked again soon, it folds only
// the records that are new.
func Timeline(ctx context.Context, src projections.Source, q timeline.Query) (v *timeline.View, err error) {
	if err := q.Check(); err != nil {
		return nil, err
	}
	if q.Early && q.Deployment != "" {
		// An outline is found by the full name. Any other name is left for the history to judge.
		names, err := src.Journal.Names(q.Deployment)
		if err != nil {
			return nil, err
		}
		if len(names) == 1 {
			q.Deployment = names[0]
		}
		q.Early = slices.Contains(names, q.Deployment)
	}
	err = following(ctx, src, q.Early && q.Deployment != "", func(f *follower) (err error) {
		v, err = f.draw(ctx, src, q)
		return err
	})
	if err != nil {
		return nil, err
	}
	v.Live = src.Running()
	return v, nil
}

// MachinesOf names the machines of a timeline, including those that share a lane.
func MachinesOf(ctx context.Context, src projections.Source, q timeline.Query) (machines []timeline.Match, _ error) {
	err := following(ctx, src, false, func(f *follower) error {
		machines = f.history.Machines(q)
		return nil
	})
	return machines, err
}

// following runs use with the journal's follower, brought up to date. If early is set, one
// that has never caught up only gets a little further, and the next question carries on.
func following(ctx context.Context, src projections.Source, early bool, use func(*follower) error) error {
	f := &follower{turn: semaphore.NewWeighted(1)}
	if first, last := src.Journal.Bounds(); last >= first {
		entry, err := src.Journal.Entry(first)
		if err != nil {
			return err
		}
		f = followers.of(sha256.Sum256(entry.Stored))
	}
	if err := f.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.turn.Release(1)
	slice := ctx
	if early && !f.caughtUp {
		length := laterSlice
		if f.history == nil {
			length = firstSlice
		}
		var cancel context.CancelFunc
		slice, cancel = context.WithTimeout(ctx, length)
		defer cancel()
	}
	if err := f.catchUp(slice, src.Journal); err != nil && (ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded)) {
		return err
	}
	return use(f)
}

// A follower keeps up with one journal for as long as someone is watching.
type follower struct {
	turn    *semaphore.Weighted
	expiry  *time.Timer
	history *timeline.History
	// caughtUp means that the history has reached the journal's end at least once.
	caughtUp bool
	// outlined means that the last view was an outline.
	outlined bool

	breaches []timeline.Breach
	// The breaches are known up to a record, which was made at auditedAt.
	audited   uint64
	auditedAt events.Time
	nextAudit time.Time
	// auditing is the audit under way, if any.
	auditing *auditRun
}

func (f *follower) catchUp(ctx context.Context, j *journal.Journal) error {
	// A history that does not lead on to this journal was that of a copy.
	if f.history == nil || f.history.Advance(ctx, j, 0) != nil && ctx.Err() == nil {
		history, err := timeline.Start(j, 0)
		if err != nil {
			return err
		}
		f.history, f.caughtUp, f.breaches, f.audited, f.auditedAt, f.auditing = history, false, nil, 0, 0, nil
	}
	err := f.history.Advance(ctx, j, 0)
	f.caughtUp = f.caughtUp || err == nil
	return err
}

func (f *follower) draw(ctx context.Context, src projections.Source, q timeline.Query) (v *timeline.View, err error) {
	first, last := src.Journal.Bounds()
	reading := &timeline.Reading{Records: f.history.Record() + 1 - first, Of: last + 1 - first}
	if !f.caughtUp {
		if v, err = timeline.Outline(src, q); err == nil {
			v.Reading, f.outlined = reading, true
		}
		return v, err
	}
	// Whoever has watched an outline gets the lanes before the audit begins, which may take longer still.
	postponed := f.outlined && q.Early
	if f.outlined = false; !postponed {
		if err := f.audit(ctx, src, q.Early); err != nil {
			return nil, err
		}
	}
	if (q.Since != 0 || q.Until != 0) && f.history.Forgot(q.Since) {
		v, err = f.drawOnce(ctx, src, q)
	} else {
		v, err = f.history.View(q, f.breaches, src.Now)
	}
	if err == nil && f.audited == 0 && (postponed || f.auditing != nil) {
		v.Reading, reading.Records = reading, reading.Of
	}
	return v, err
}

// drawOnce draws a range of time from a history of its own.
func (f *follower) drawOnce(ctx context.Context, src projections.Source, q timeline.Query) (*timeline.View, error) {
	history, err := timeline.Start(src.Journal, q.Since)
	if err != nil {
		return nil, err
	}
	if err := history.Advance(ctx, src.Journal, q.Until); err != nil {
		return nil, err
	}
	return history.View(q, f.breaches, src.Now)
}

// A followerPool knows a journal by the hash of its first record, since a data
// folder is opened anew for each question.
type followerPool struct {
	mu   sync.Mutex
	kept map[[sha256.Size]byte]*follower
}

var followers = followerPool{kept: map[[sha256.Size]byte]*follower{}}

func (p *followerPool) of(origin [sha256.Size]byte) *follower {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f := p.kept[origin]; f != nil {
		f.expiry.Reset(keepHistory)
		return f
	}
	f := &follower{turn: semaphore.NewWeighted(1)}
	f.expiry = time.AfterFunc(keepHistory, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !f.turn.TryAcquire(1) { // a long first fold is still under way
			f.expiry.Reset(keepHistory)
			return
		}
		defer f.turn.Release(1)
		delete(p.kept, origin)
	})
	p.kept[origin] = f
	return f
}
