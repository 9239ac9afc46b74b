package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// probeEvery is how often to look for kinds that were absent.
	probeEvery = time.Minute
)

var (
	errEnded   = errors.New("the connection ended")
	errNewKind = errors.New("another kind can now be read")
)

// A sinkError is the one kind of error that following does not outlast.
type sinkError struct{ error }

func (c *cluster) follow(ctx context.Context, deliver sink) error {
	var err error
	for pause, stale := firstPause, false; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		if stale {
			err = c.relist(ctx, deliver)
		}
		if !stale || err == nil {
			err = (&session{cluster: c, deliver: deliver}).run(ctx)
			stale = needsListing(err)
		}
		if failed, ok := errors.AsType[sinkError](err); ok {
			return failed.error
		}
		if time.Since(began) > holdTime {
			pause = firstPause
		}
		if ctx.Err() == nil {
			c.log.Info("resuming", "after", pause, "relist", stale, "cause", err)
		}
		if !wait.For(ctx, pause) {
			return ctx.Err()
		}
	}
}

func (c *cluster) relist(ctx context.Context, deliver sink) error {
	b, err := c.list(ctx)
	if err != nil {
		return err
	}
	b.gap = true
	if err := deliver(ctx, b); err != nil {
		return sinkError{err}
	}
	return nil
}

// needsListing reports whether a watch cannot go on from where it was.
func needsListing(err error) bool {
	return errors.Is(err, errNewKind) || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.IsNotFound(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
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
		w, err := f.resource.Watch(watching, metav1.ListOptions{ResourceVersion: f.position, AllowWatchBookmarks: true})
		if err != nil {
			return fmt.Errorf("watching %s: %w", f.kind.resource, err)
		}
		go pump(watching, f, w, arrivals)
	}
	quiet, overdue, probe := time.NewTimer(quietTime), time.Tick(holdTime), time.Tick(probeEvery)
	for {
		var err error
		select {
		case a := <-arrivals:
			if a.err != nil {
				// Letting the older changes go keeps frequent cuts from starving the sink.
				return cmp.Or(s.release(ctx, quietTime), a.err)
			}
			s.held = append(s.held, a)
			quiet.Reset(quietTime)
		case <-quiet.C:
			err = s.release(ctx, 0)
		case <-overdue:
			err = s.release(ctx, holdTime)
		case <-probe:
			if s.hasNewKind(ctx) {
				err = errNewKind
			}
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
	for _, a := range s.held[:due] {
		if a.feed.position = a.position; a.object != nil && a.feed.take(a.change) {
			b.changes = append(b.changes, a.change)
		}
	}
	s.held = slices.Delete(s.held, 0, due)
	if len(b.changes) == 0 {
		return nil
	}
	if err := s.deliver(ctx, b); err != nil {
		return sinkError{err}
	}
	return nil
}

// pump passes on what a watch sends, and last an error.
func pump(ctx context.Context, f *feed, w watch.Interface, arrivals chan<- arrival) {
	defer w.Stop()
	for {
		a, err := receive(f, w)
		if err != nil {
			a.err = fmt.Errorf("watching %s: %w", f.kind.resource, err)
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
