//go:build unix

package filelock

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// Try takes the lock at path without waiting. Closing the result frees it.
func Try(path string) (io.Closer, error) { return lock(path, os.O_CREATE|os.O_RDWR, syscall.LOCK_EX) }

// Held reports whether someone holds the lock at path. For an instant, asking
// can make a Try fail.
func Held(path string) bool {
	probe, err := lock(path, os.O_RDONLY, syscall.LOCK_SH)
	if err == nil {
		probe.Close()
	}
	return errors.Is(err, ErrHeld)
}

func lock(path string, flags, how int) (io.Closer, error) {
	f, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB); err != nil {
		f.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrHeld
		}
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return f, nil
}
