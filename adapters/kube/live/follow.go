package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/adapters/kube"
)

// Each kind has a watch of its own, so changes arrive out of order between
// kinds, and far out of order while watches catch up. They are therefore held
// until all watches have been quiet for a moment, and then sorted by resource
// version. For the same reason, the watches of a cluster end and resume together.
const (
	quietTime = 200 * time.Millisecond
	// In a cluster that is never quiet, changes are let go after one to two of these.
	holdTime = 2 * time.Second

	firstPause   = 100 * time.Millisecond
	longestPause = 30 * time.Second
	// A session probes after firstProbe, and then at twice the interval each time, up to probeEvery.
	firstProbe = time.Second
	probeEvery = 30 * time.Second
)

var (
	errEnded        = errors.New("the connection ended")
	errKindsChanged = errors.New("the kinds that can be read have changed")
)

// A sinkError is the one kind of error that following does not outlast.
type sinkError struct{ error }

func (c *cluster) follow(ctx context.Context, deliver sink) error {
	var ended error // why the last session did
	backoff := wait.Backoff{First: firstPause, Longest: longestPause}
	for {
		var err error
		if ended != nil {
			err = c.resume(ctx, ended, deliver)
		}
		if err == nil {
			began := time.Now()
			err = (&session{cluster: c, deliver: deliver}).run(ctx)
			if ended = err; time.Since(began) > holdTime {
				backoff.Reset()
			}
		}
		if failed, ok := errors.AsType[sinkError](err); ok {
			return failed.error
		}
		// Servers end watches as a matter of course. Anything else leaves the fleet out of date.
		level := slog.LevelWarn
		if errors.Is(err, errEnded) || errors.Is(err, errWatchable) || errors.Is(err, errKindsChanged) {
			level = slog.LevelInfo
		}
		pause := backoff.Next()
		if ctx.Err() == nil {
			c.log.Log(ctx, level, "resuming", "after", pause, "relist", needsListing(ended), "cause", err)
		}
		if !wait.For(ctx, pause) {
			return ctx.Err()
		}
	}
}

// A session is one set of watches on a cluster. What it still holds when a
// watch ends has not moved any feed on, so the next session is sent it again.
type session struct {
	*cluster
	deliver sink
	held    []arrival
}

// An arrival is a change or, without an object, a bookmark.
type arrival struct {
	change
	feed     *feed
	position string
	version  uint64 // the position as a number, or 0
	err      error
}

func (s *session) run(ctx context.Context) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	arrivals := make(chan arrival)
	for _, f := range s.feeds {
		if !f.served() {
			continue
		}
		f.refusedMidway = false
		switch w, err := f.watch(watching); {
		case isRefusal(err):
			s.startPolling(f, err)
		case err != nil:
			return fmt.Errorf("watching %s: %w", f.kind, err)
		default:
			f.polled = false
			go pump(watching, f, w, arrivals)
		}
	}
	probePauses := wait.Backoff{First: firstProbe, Longest: s.probeEvery}
	quiet, overdue, probe, caughtUp := time.NewTimer(s.quiet), time.Tick(s.hold), time.NewTimer(probePauses.Next()), time.After(2*holdTime)
	for {
		var err error
		select {
		case a := <-arrivals:
			if apierrors.IsForbidden(a.err) || apierrors.IsMethodNotSupported(a.err) {
				s.startPolling(a.feed, a.err)
				a.feed.refusedMidway = true
				continue
			}
			if a.err != nil {
				// Letting the older changes go keeps frequent cuts from starving the sink.
				return cmp.Or(s.release(ctx, s.quiet), a.err)
			}
			s.held = append(s.held, a)
			quiet.Reset(s.quiet)
		case <-quiet.C:
			err = s.release(ctx, 0)
		case <-overdue:
			err = s.release(ctx, s.hold)
		case <-caughtUp:
			if s.checkOwed() != nil {
				err = cmp.Or(s.release(ctx, 0), s.checkOwed())
			}
		case <-probe.C:
			err = s.probe(ctx)
			probe.Reset(probePauses.Next())
			quiet.Reset(s.quiet) // nothing was heard meanwhile, which is not quiet
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return cmp.Or(s.release(ctx, 0), ctx.Err())
		}
		if err != nil {
			return err
		}
	}
}

// release delivers the changes that have been held so long, and all that happened before those.
func (s *session) release(ctx context.Context, heldFor time.Duration) error {
	slices.SortStableFunc(s.held, func(a, b arrival) int { return cmp.Compare(a.version, b.version) })
	due := len(s.held)
	for due > 0 && time.Since(s.held[due-1].at) < heldFor {
		due--
	}
	var b batch
	var err error
	for _, a := range s.held[:due] {
		if a.object != nil && !a.feed.follows(a.change) {
			err = errRewritten
			break
		}
		if a.feed.position = a.position; a.object != nil && a.feed.take(a.change) {
			b.changes = append(b.changes, a.change)
		}
	}
	s.held = slices.Delete(s.held, 0, due)
	if len(b.changes) == 0 {
		return err
	}
	if err := s.deliver(ctx, b); err != nil {
		return sinkError{err}
	}
	return err
}

// pump passes on what a watch sends, and last an error.
func pump(ctx context.Context, f *feed, w watch.Interface, arrivals chan<- arrival) {
	defer w.Stop()
	for {
		a, err := receive(f, w)
		if err != nil {
			a.feed, a.err = f, fmt.Errorf("watching %s: %w", f.kind, err)
		}
		select {
		case arrivals <- a:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func receive(f *feed, w watch.Interface) (a arrival, err error) {
	e, open := <-w.ResultChan()
	if !open {
		return a, errEnded
	}
	u, isObject := e.Object.(*unstructured.Unstructured)
	if e.Type == watch.Error || !isObject {
		return a, apierrors.FromObject(e.Object)
	}
	a = arrival{change: change{at: time.Now()}, feed: f, position: u.GetResourceVersion()}
	a.version, _ = strconv.ParseUint(a.position, 10, 64) // without numbers, the order of arrival stands
	if e.Type != watch.Bookmark {
		a.what = kube.Change(e.Type)
		a.object, err = newObject(f.kind, u)
	}
	return a, err
}
