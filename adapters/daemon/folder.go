package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/foldout-dev/foldout/adapters/daemon/internal/filelock"
)

const (
	// readerWait is how long anyone waits for a reader to finish with the folder.
	readerWait = 30 * time.Second
	// probeWait outlasts the instant for which Running touches the daemon's lock.
	probeWait = 250 * time.Millisecond
)

// A folder is a data folder.
type folder string

// daemonLock is held for as long as a daemon lives.
func (f folder) daemonLock() string { return filepath.Join(string(f), "daemon.lock") }

// filesLock is held by whoever has the journals or streams open: a daemon or a reader.
func (f folder) filesLock() string { return filepath.Join(string(f), "files.lock") }

func (f folder) urlFile() string { return filepath.Join(string(f), "daemon.url") }

func (f folder) streams() string { return filepath.Join(string(f), "nats") }

// levelFile exists while nothing runs and the fleet's journal is known to be
// level with its streams. It holds the number of the last record.
func (f folder) levelFile(fleet string) string { return JournalDir(string(f), fleet) + ".level" }

// JournalDir returns where a data folder keeps a fleet's journal.
func JournalDir(dataDir, fleet string) string { return filepath.Join(dataDir, "journal", fleet) }

// Running returns the NATS URL of the live daemon that holds a data folder, if
// there is one and it has finished starting.
func Running(dataDir string) (url string, ok bool) {
	f := folder(dataDir)
	if !filelock.Held(f.daemonLock()) {
		return "", false
	}
	text, err := os.ReadFile(f.urlFile())
	return string(text), err == nil
}

// holdForDaemon refuses another daemon at once, and waits for a reader.
func (f folder) holdForDaemon(ctx context.Context) (release func() error, err error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	// A container's root may well be given a new folder of someone else's.
	if _, err := os.Stat(f.filesLock()); err == nil {
		if err := f.checkOwner(); err != nil {
			return nil, err
		}
	}
	alive, err := whileBusy(ctx, probeWait, filelock.ErrHeld, func() (io.Closer, error) { return filelock.Try(f.daemonLock()) })
	if errors.Is(err, filelock.ErrHeld) {
		return nil, fmt.Errorf("another foldout daemon is using %s: stop it, or choose another data folder", f)
	}
	if err != nil {
		return nil, err
	}
	if err := removeIfPresent(f.urlFile()); err != nil { // left by a daemon that was killed
		return nil, errors.Join(err, alive.Close())
	}
	files, err := f.lockFiles(ctx)
	if err != nil {
		return nil, errors.Join(err, alive.Close())
	}
	return func() error { return errors.Join(removeIfPresent(f.urlFile()), files.Close(), alive.Close()) }, nil
}

func (f folder) holdFiles(ctx context.Context) (io.Closer, error) {
	if err := f.checkOwner(); err != nil {
		return nil, err
	}
	return f.lockFiles(ctx)
}

func (f folder) lockFiles(ctx context.Context) (io.Closer, error) {
	lock, err := whileBusy(ctx, readerWait, filelock.ErrHeld, func() (io.Closer, error) {
		if url, ok := Running(string(f)); ok {
			return nil, fmt.Errorf("a foldout daemon is using %s: ask it at %s", f, url)
		}
		return filelock.Try(f.filesLock())
	})
	if errors.Is(err, filelock.ErrHeld) {
		return nil, fmt.Errorf("another foldout command has been using %s for over %s: try again when it ends", f, readerWait)
	}
	return lock, err
}

// announce writes the URL in one step, so that Running never sees half of it.
func (f folder) announce(url string) error {
	draft := f.urlFile() + ".new"
	if err := os.WriteFile(draft, []byte(url), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, f.urlFile())
}

func (f folder) markLevel(fleet string, last uint64) error {
	return os.WriteFile(f.levelFile(fleet), strconv.AppendUint(nil, last, 10), 0o600)
}

func (f folder) isLevel(fleet string, last uint64) bool {
	text, err := os.ReadFile(f.levelFile(fleet))
	return err == nil && string(text) == strconv.FormatUint(last, 10)
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// whileBusy repeats try for up to limit while it fails with busy. File locks
// offer no wait that can be cancelled.
func whileBusy[T any](ctx context.Context, limit time.Duration, busy error, try func() (T, error)) (T, error) {
	for expired := time.After(limit); ; {
		result, err := try()
		if !errors.Is(err, busy) {
			return result, err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-expired:
			return result, err
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}
