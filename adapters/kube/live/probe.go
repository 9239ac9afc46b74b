package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

var errWatchable = errors.New("another kind can now be watched")

// isRefusal reports whether a server turned a watch down, as opposed to being out of reach.
func isRefusal(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && !needsListing(err)
}

// startPolling is for a kind that can be listed but not watched.
func (s *session) startPolling(f *feed, cause error) {
	if !f.polled {
		s.log.Warn("a kind cannot be watched, so it is listed from time to time instead", "kind", f.kind, "every", s.probeEvery, "error", cause)
	}
	f.polled = true
}

// probe looks at all that no watch would tell: kinds that were absent or refused,
// kinds that are polled, and a history that has gone back.
func (s *session) probe(ctx context.Context) error {
	d := &discovery{client: s.rest}
	for _, f := range s.feeds {
		var err error
		switch {
		case !f.served():
			if l, failed := s.find(ctx, d, f); failed == nil && (l.resource != nil || f.refusal != nil && l.refusal == nil) {
				err = errKindsChanged
			}
		case f.polled:
			err = s.poll(ctx, f)
		default:
			err = f.checkPosition(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) poll(ctx context.Context, f *feed) error {
	// Of a watch that was refused midway, only the next session can tell whether it would last.
	if !f.refusedMidway {
		if w, err := f.watch(ctx); err == nil {
			w.Stop()
			return errWatchable
		}
	}
	l, err := readPages(ctx, f.kind, f.resource)
	if err != nil {
		return fmt.Errorf("listing %s: %w", f.kind, err)
	}
	if isBefore(l.position, f.position) {
		return errRewritten
	}
	// What the watches hold came first.
	if err := s.release(ctx, 0); err != nil {
		return err
	}
	l.apiVersion = f.apiVersion
	if changes := f.replace(l, time.Now()); len(changes) > 0 {
		if err := s.deliver(ctx, batch{changes: changes}); err != nil {
			return sinkError{err}
		}
	}
	return nil
}
