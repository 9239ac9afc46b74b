package daemon

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
)

// The lease runs on real time, whatever the engine's Clock.
const (
	renewEvery  = 500 * time.Millisecond
	leaseExpiry = 3 * time.Second
	lookEvery   = 200 * time.Millisecond
	// shareEvery lets every lease show its holder's new load before another fleet moves.
	shareEvery = 2 * renewEvery
)

var (
	errDeposed = errors.New("another engine has taken the lease")
	errLapsed  = fmt.Errorf("the lease could not be renewed for %s", leaseExpiry)
)

// A candidate is this daemon, as its rivals see it.
type candidate struct {
	name, run string
	leads     atomic.Int64

	mu     sync.Mutex
	shared time.Time // when it last took a fleet from a busier daemon
}

// newCandidate is named for its host and data folder. Whoever had that name
// before has died, since this daemon holds the folder's lock.
func newCandidate(dataDir string) *candidate {
	// Without either, a restart only waits for the old lease to expire.
	host, _ := os.Hostname()
	path, _ := filepath.Abs(dataDir)
	hash := sha256.Sum256([]byte(path))
	return &candidate{name: fmt.Sprintf("%s/%x", host, hash[:4]), run: rand.Text()}
}

// relieves reports whether to take a fleet from a holder that is alive.
func (c *candidate) relieves(h stream.Holder) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if int(c.leads.Load())+1 >= h.Leads || time.Since(c.shared) < shareEvery {
		return false
	}
	c.shared = time.Now()
	return true
}

// A seat is a candidate's claim to lead one fleet. One goroutine at a time
// drives it, and any may call valid.
type seat struct {
	*candidate
	lease *stream.Lease

	holder   stream.Holder
	revision uint64
	// since is when the revision was first seen, and zero after a failure: a lease
	// that nobody could renew has not expired.
	since time.Time
	// moved says that the revision has been seen to change.
	moved bool
	// renewed is when the last good write was sent, and nil unless the lease is held.
	renewed atomic.Pointer[time.Time]
}

// valid reports whether no rival can have seen the lease expire.
func (s *seat) valid() bool {
	renewed := s.renewed.Load()
	return renewed != nil && time.Since(*renewed) < leaseExpiry
}

// contend takes the lease if it is free, expired or this daemon's own, or if
// its holder has more than a fair share of the fleets.
func (s *seat) contend(ctx context.Context) (won bool, err error) {
	if err := s.look(ctx); err != nil {
		return false, err
	}
	h := s.holder
	own := h.Run == s.run || h.Name == s.name && !s.moved
	if h.Run != "" && !own && time.Since(s.since) < leaseExpiry && !s.relieves(h) {
		return false, nil
	}
	if err = s.renew(ctx); errors.Is(err, stream.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// rivalLeads reports whether another daemon was last seen renewing the lease.
func (s *seat) rivalLeads() bool {
	return s.moved && s.holder.Run != "" && s.holder.Run != s.run && time.Since(s.since) < leaseExpiry
}

func (s *seat) look(ctx context.Context) error {
	h, revision, err := s.lease.Read(ctx)
	if err != nil {
		s.since = time.Time{}
		return err
	}
	if revision != s.revision || s.since.IsZero() {
		s.since, s.moved = time.Now(), s.moved || s.revision != 0 && revision != s.revision
	}
	if s.holder, s.revision = h, revision; h.Run != s.run {
		s.vacate()
	}
	return nil
}

func (s *seat) renew(ctx context.Context) error {
	sent, h := time.Now(), stream.Holder{Name: s.name, Run: s.run, Leads: int(s.leads.Load())}
	if s.renewed.Load() == nil {
		h.Leads++
	}
	revision, err := s.lease.Write(ctx, h, s.revision)
	if err != nil {
		s.since = time.Time{}
		return err
	}
	s.holder, s.revision, s.moved = h, revision, true
	if s.renewed.Swap(&sent) == nil {
		s.leads.Add(1)
	}
	return nil
}

func (s *seat) vacate() {
	if s.renewed.Swap(nil) != nil {
		s.leads.Add(-1)
	}
}

// keep renews the lease until it is lost or ctx ends.
func (s *seat) keep(ctx context.Context, stalled func() bool) error {
	for wait.For(ctx, renewEvery) {
		if stalled() {
			return errStalled
		}
		if !s.valid() {
			return errLapsed
		}
		// A write that is cut short would leave release unsure of the revision.
		err := s.renew(context.WithoutCancel(ctx))
		if errors.Is(err, stream.ErrFull) {
			return err
		}
		// The failed write may have landed.
		if err != nil && s.look(ctx) == nil && s.holder.Run != s.run {
			return errDeposed
		}
	}
	return ctx.Err()
}

// release frees the lease if it is held. Should that fail, it expires.
func (s *seat) release(ctx context.Context) {
	if s.renewed.Load() != nil {
		s.vacate()
		_, _ = s.lease.Write(context.WithoutCancel(ctx), stream.Holder{}, s.revision)
	}
}
