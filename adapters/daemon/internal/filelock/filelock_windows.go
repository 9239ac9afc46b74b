package filelock

import (
	"errors"
	"io"
	"os"
	"syscall"
)

const errSharingViolation syscall.Errno = 32

// Try takes the lock at path without waiting. Closing the result frees it.
func Try(path string) (io.Closer, error) { return lock(path, 0, syscall.OPEN_ALWAYS) }

// Held reports whether someone holds the lock at path. For an instant, asking
// can make a Try fail.
func Held(path string) bool {
	probe, err := lock(path, syscall.FILE_SHARE_READ, syscall.OPEN_EXISTING)
	if err == nil {
		probe.Close()
	}
	return errors.Is(err, ErrHeld)
}

func lock(path string, share, disposition uint32) (io.Closer, error) {
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := syscall.CreateFile(name, syscall.GENERIC_READ, share, nil, disposition, syscall.FILE_ATTRIBUTE_NORMAL, 0)
	if errors.Is(err, errSharingViolation) {
		return nil, ErrHeld
	}
	if err != nil {
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
