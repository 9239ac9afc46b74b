package query

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/timeline"
)

func init() {
	answerers["timeline"] = func(ctx context.Context, src projections.Source, req Request, out encoder) error {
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
	// An audit starts from a snapshot, which in a large fleet is slow. After one
	// that took longer than quickAudit, the next waits auditRest times as long.
	quickAudit = 100 * time.Millisecond
	auditRest  = 10
	// auditOverlap is audited again, since a spec that arrives late can clear a breach.
	auditOverlap = events.Minute
)

// Timeline draws a timeline with its breaches. Asked again soon, it folds only
// the records that are new.
func Timeline(ctx context.Context, src projections.Source, q timeline.Query) (*timeline.View, error) {
	if err := q.Check(); err != nil {
		return nil, err
	}
	first, last := src.Journal.Bounds()
	if last < first {
		return new(follower).drawOnce(ctx, src, q)
	}
	entry, err := src.Journal.Entry(first)
	if err != nil {
		return nil, err
	}
	f := followers.of(sha256.Sum256(entry.Stored))
	if err := f.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.turn.Release(1)
	if err := f.catchUp(ctx, src); err != nil {
		return nil, err
	}
	if (q.Since != 0 || q.Until != 0) && f.history.Forgot(q.Since) {
		return f.drawOnce(ctx, src, q)
	}
	return f.history.View(q, f.breaches, src.Now)
}

// A follower keeps up with one journal for as long as someone is watching.
type follower struct {
	turn    *semaphore.Weighted
	expiry  *time.Timer
	history *timeline.History

	breaches []timeline.Breach
	// The breaches are known up to a record, which was made at auditedAt.
	audited   uint64
	auditedAt events.Time
	nextAudit time.Time
}

func (f *follower) catchUp(ctx context.Context, src projections.Source) error {
	// A history that does not lead on to this journal was that of a copy.
	if f.history == nil || f.history.Advance(ctx, src.Journal, 0) != nil && ctx.Err() == nil {
		history, err := timeline.Start(src.Journal, 0)
		if err != nil {
			return err
		}
		f.history, f.breaches, f.audited, f.auditedAt = history, nil, 0, 0
	}
	if err := f.history.Advance(ctx, src.Journal, 0); err != nil {
		return err
	}
	if f.audited == f.history.Record() || src.Now != 0 && time.Now().Before(f.nextAudit) {
		return ctx.Err()
	}
	began := time.Now()
	err := f.audit(ctx, src.Journal)
	if took := time.Since(began); took > quickAudit {
		f.nextAudit = time.Now().Add(auditRest * took)
	}
	return err
}

// audit adds the breaches since the last audit.
func (f *follower) audit(ctx context.Context, j *journal.Journal) error {
	since := max(f.auditedAt.Add(-auditOverlap), 0)
	report, err := analysis.Audit(ctx, j, analysis.AuditOptions{Since: since})
	if err != nil {
		return err
	}
	f.breaches = slices.DeleteFunc(f.breaches, func(b timeline.Breach) bool { return b.At >= since })
	for _, b := range report.Breaches {
		qualified := func(name string) string { return strings.TrimPrefix(b.Namespace+"/", "/") + name }
		f.breaches = append(f.breaches, timeline.Breach{
			Kind: b.Kind, Deployment: qualified(b.Deployment), Machine: qualified(b.Machine),
			At: b.At, Count: b.Count, Limit: b.Limit, Text: b.Text,
		})
	}
	f.audited, f.auditedAt = f.history.Record(), report.Through
	return nil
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
