// Package filelock owns locks that the operating system frees when their
// process ends, however it ends.
package filelock

import "errors"

// ErrHeld means someone else, in this process or another, holds the lock.
var ErrHeld = errors.New("the lock is held")
