package borrow

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// ErrEarlierRun means that the time to wait ran out while an earlier run was still alive.
var ErrEarlierRun = errors.New("an earlier run of the request has not ended")

// AwaitEarlierRun waits until no other run with this id is alive on this host, nor
// its program. A program outlives a borrow that is killed, and a second run would
// return the machines while the first is still at work on them.
func (b *Borrower) AwaitEarlierRun(ctx context.Context, fleet string) (unlock func(), err error) {
	name := sha256.Sum256(fmt.Appendf(nil, "%d %s %s", os.Getuid(), fleet, b.Request.ID))
	path := filepath.Join(os.TempDir(), fmt.Sprintf("foldout-borrow-%x", name[:12]))
	var file *lockedfile.File
	locked := make(chan error, 1)
	go func() {
		var err error
		file, err = lockedfile.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
		locked <- err
	}()
	var timeUp <-chan time.Time
	for slow := time.After(time.Second); ; {
		select {
		case err := <-locked:
			if err != nil {
				return nil, fmt.Errorf("nothing was borrowed: %w", err)
			}
			b.lock = file.File
			return func() { _, _ = os.Remove(path), file.Close() }, nil // the file holds nothing
		case <-slow:
			b.Warn(fmt.Sprintf("waiting for an earlier run of request %s to end: it or its program still holds %s", b.Request.ID, path))
			if b.Wait != nil {
				timeUp = time.After(*b.Wait)
			}
		case <-timeUp:
			return nil, ErrEarlierRun
		case <-ctx.Done():
			return nil, fmt.Errorf("interrupted; request %s is left to the earlier run", b.Request.ID)
		}
	}
}
