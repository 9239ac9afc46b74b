package live

import (
	"context"
	"errors"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A restored etcd has another history under the same resource versions, and
// accepts a watch from a version that it has yet to reach. So a watch resumes
// only if a fresh listing agrees with what it has seen.

var errRewritten = errors.New("the cluster's history is not the one that was followed, as after a restore")

// isBefore is false for resource versions that are not numbers.
func isBefore(a, b string) bool {
	x, errA := strconv.ParseUint(a, 10, 64)
	y, errB := strconv.ParseUint(b, 10, 64)
	return errA == nil && errB == nil && x < y
}

// canResume returns why the feeds cannot go on from where they are, given fresh
// listings. If they can, each is told which deletions its watch has to bring.
func (c *cluster) canResume(found []listing) error {
	for i, f := range c.feeds {
		l := &found[i]
		if l.apiVersion != f.apiVersion || (l.refusal == nil) != (f.refusal == nil) {
			return errKindsChanged
		}
		if f.owed = map[string]bool{}; !f.served() {
			continue
		}
		if isBefore(l.position, f.position) {
			return errRewritten
		}
		for name, is := range l.objects {
			was := f.objects[name]
			if !isBefore(f.position, is.version) && (was == nil || was.digest != is.digest) {
				return errRewritten
			}
		}
		for name, was := range f.objects {
			if is := l.objects[name]; is == nil || is.uid != was.uid {
				f.owed[was.uid] = true
			}
		}
	}
	return nil
}

// checkOwed fails if the watches have caught up without ending the objects that the listing lacked.
func (c *cluster) checkOwed() error {
	for _, f := range c.feeds {
		if f.served() && !f.polled && len(f.owed) > 0 {
			return errRewritten
		}
	}
	return nil
}

// checkPosition fails if a kind has gone back in time under a watch that stayed open.
func (f *feed) checkPosition(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	if page, err := f.resource.List(limited, metav1.ListOptions{Limit: 1}); err == nil && isBefore(page.GetResourceVersion(), f.position) {
		return errRewritten
	}
	return nil // an outage is for the watch to notice
}

// needsListing reports whether a watch cannot go on from where it was.
func needsListing(err error) bool {
	return errors.Is(err, errKindsChanged) || errors.Is(err, errRewritten) || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// resume returns nil once the watches can start. It first delivers a listing if
// that is needed, as it is if the last session ended with such a cause.
func (c *cluster) resume(ctx context.Context, ended error, deliver sink) error {
	found, err := c.read(ctx)
	if err != nil {
		return err
	}
	if !needsListing(ended) {
		if ended = c.canResume(found); ended == nil {
			return nil
		}
	}
	c.log.Info("listing again", "cause", ended)
	b := c.adopt(found)
	b.gap = true
	if err := deliver(ctx, b); err != nil {
		return sinkError{err}
	}
	return nil
}
