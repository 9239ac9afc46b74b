package query

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/timeline"
)

// A timeline's breaches come from an audit, which cannot be done in slices as the fold is.

const (
	// An audit starts from a snapshot, which in a large fleet is slow. After one
	// that took longer than quickAudit, the next waits auditRest times as long.
	quickAudit = 100 * time.Millisecond
	auditRest  = 10
	// auditOverlap is audited again, since a spec that arrives late can clear a breach.
	auditOverlap = events.Minute
	// auditWait is how long an early answer waits for an audit.
	auditWait = 250 * time.Millisecond
)

// An auditRun audits from since to a record. Report and err are to be read once done is closed.
type auditRun struct {
	done   chan struct{}
	since  events.Time
	record uint64
	report *analysis.Report
	err    error
	took   time.Duration
}

// audit adds the breaches since the last audit. For an early answer on a running fleet it
// leaves a slow one to finish meanwhile. Any other journal may be closed once it has answered.
func (f *follower) audit(ctx context.Context, src projections.Source, early bool) error {
	limitWait := early && src.Running()
	if f.auditing != nil {
		if err := f.awaitAudit(ctx, limitWait); err != nil || f.auditing != nil {
			return err
		}
	}
	if f.audited == f.history.Record() || src.Running() && time.Now().Before(f.nextAudit) {
		return ctx.Err()
	}
	run := &auditRun{done: make(chan struct{}), since: max(f.auditedAt.Add(-auditOverlap), 0), record: f.history.Record()}
	if f.auditing = run; !limitWait {
		run.work(ctx, src)
	} else {
		go run.work(context.WithoutCancel(ctx), src)
	}
	return f.awaitAudit(ctx, limitWait)
}

func (run *auditRun) work(ctx context.Context, src projections.Source) {
	defer close(run.done)
	// On a goroutine of its own, nothing else keeps a fault in the audit from ending the daemon.
	defer func() {
		if cause := recover(); cause != nil {
			run.err = fmt.Errorf("the audit failed: %v", cause)
		}
	}()
	began := time.Now()
	run.report, run.err = analysis.Audit(ctx, src.Journal, analysis.AuditOptions{Since: run.since})
	run.took = time.Since(began)
}

// awaitAudit takes in the audit under way, unless the wait is limited and its time is up first.
func (f *follower) awaitAudit(ctx context.Context, limitWait bool) error {
	var timeUp <-chan time.Time
	if limitWait {
		timeUp = time.After(auditWait)
	}
	run := f.auditing
	select {
	case <-run.done:
	case <-timeUp:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
	if f.auditing = nil; run.err != nil {
		return run.err
	}
	if run.took > quickAudit {
		f.nextAudit = time.Now().Add(auditRest * run.took)
	}
	f.breaches = slices.DeleteFunc(f.breaches, func(b timeline.Breach) bool { return b.At >= run.since })
	for _, b := range run.report.Breaches {
		qualified := func(name string) string { return strings.TrimPrefix(b.Namespace+"/", "/") + name }
		f.breaches = append(f.breaches, timeline.Breach{
			Kind: b.Kind, Deployment: qualified(b.Deployment), Machine: qualified(b.Machine),
			At: b.At, Count: b.Count, Limit: b.Limit, Text: b.Text,
		})
	}
	f.audited, f.auditedAt = run.record, run.report.Through
	return nil
}
