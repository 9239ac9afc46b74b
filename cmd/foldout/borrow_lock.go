package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// awaitEarlierRun waits until no other run with this id is alive on this host, nor
// its program. A program outlives a borrow that is killed, and a second run would
// return the machines while the first is still at work on them.
func (b *borrower) awaitEarlierRun(ctx context.Context) (unlock func(), err error) {
	fleet, _ := b.cmd.Flags().GetString("fleet")
	name := sha256.Sum256(fmt.Appendf(nil, "%d %s %s", os.Getuid(), fleet, b.request.ID))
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
			warn(b.cmd, fmt.Sprintf("waiting for an earlier run of request %s to end: it or its program still holds %s", b.request.ID, path))
			if b.wait != nil {
				timeUp = time.After(*b.wait)
			}
		case <-timeUp:
			return nil, errFinding
		case <-ctx.Done():
			return nil, fmt.Errorf("interrupted; request %s is left to the earlier run", b.request.ID)
		}
	}
}
