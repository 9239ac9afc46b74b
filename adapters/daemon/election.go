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

// A candidacy is a candidate's claim to lead one fleet. One goroutine at a time
// drives it, and any may call valid.
type candidacy struct {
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
func (c *candidacy) valid() bool {
	renewed := c.renewed.Load()
	return renewed != nil && time.Since(*renewed) < leaseExpiry
}

// contend takes the lease if it is free, expired or this daemon's own, or if
// its holder has more than a fair share of the fleets.
func (c *candidacy) contend(ctx context.Context) (won bool, err error) {
	if err := c.look(ctx); err != nil {
		return false, err
	}
	h := c.holder
	own := h.Run == c.run || h.Name == c.name && !c.moved
	if h.Run != "" && !own && time.Since(c.since) < leaseExpiry && !c.relieves(h) {
		return false, nil
	}
	if err = c.renew(ctx); errors.Is(err, stream.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// rivalLeads reports whether another daemon was last seen renewing the lease.
func (c *candidacy) rivalLeads() bool {
	return c.moved && c.holder.Run != "" && c.holder.Run != c.run && time.Since(c.since) < leaseExpiry
}

func (c *candidacy) look(ctx context.Context) error {
	h, revision, err := c.lease.Read(ctx)
	if err != nil {
		c.since = time.Time{}
		return err
	}
	if revision != c.revision || c.since.IsZero() {
		c.since, c.moved = time.Now(), c.moved || c.revision != 0 && revision != c.revision
	}
	if c.holder, c.revision = h, revision; h.Run != c.run {
		c.stopLeading()
	}
	return nil
}

func (c *candidacy) renew(ctx context.Context) error {
	sent, h := time.Now(), stream.Holder{Name: c.name, Run: c.run, Leads: int(c.leads.Load())}
	if c.renewed.Load() == nil {
		h.Leads++
	}
	revision, err := c.lease.Write(ctx, h, c.revision)
	if err != nil {
		c.since = time.Time{}
		return err
	}
	c.holder, c.revision, c.moved = h, revision, true
	if c.renewed.Swap(&sent) == nil {
		c.leads.Add(1)
	}
	return nil
}

func (c *candidacy) stopLeading() {
	if c.renewed.Swap(nil) != nil {
		c.leads.Add(-1)
	}
}

// keep renews the lease until it is lost or ctx ends.
func (c *candidacy) keep(ctx context.Context, stalled func() bool) error {
	for wait.For(ctx, renewEvery) {
		if stalled() {
			return errStalled
		}
		if !c.valid() {
			return errLapsed
		}
		// A write that is cut short would leave release unsure of the revision.
		err := c.renew(context.WithoutCancel(ctx))
		if errors.Is(err, stream.ErrFull) {
			return err
		}
		// The failed write may have landed.
		if err != nil && c.look(ctx) == nil && c.holder.Run != c.run {
			return errDeposed
		}
	}
	return ctx.Err()
}

// release frees the lease if it is held. Should that fail, it expires.
func (c *candidacy) release(ctx context.Context) {
	if c.renewed.Load() != nil {
		c.stopLeading()
		_, _ = c.lease.Write(context.WithoutCancel(ctx), stream.Holder{}, c.revision)
	}
}
