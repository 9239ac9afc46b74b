package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Open opens the journal in dir, and makes an empty one if there is none.
func Open(dir string) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return openOnDisk(dir, false)
}

// OpenReadOnly opens the journal in dir, which must exist.
func OpenReadOnly(dir string) (*Journal, error) {
	found, err := pebble.Peek(dir, vfs.Default)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !found.Exists {
		return nil, fmt.Errorf("journal %s: %w", dir, ErrNotFound)
	}
	return openOnDisk(dir, true)
}

// OpenMemory returns an empty journal that is gone once closed.
func OpenMemory() (*Journal, error) { return open(vfs.NewMem(), "", false) }

func openOnDisk(dir string, readOnly bool) (*Journal, error) {
	// Within a process, Pebble tells locks apart by their path alone.
	path, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	j, err := open(privateFS{vfs.Default}, path, readOnly)
	if err != nil {
		return nil, fmt.Errorf("journal %s: %w", dir, err)
	}
	if err := os.Chmod(filepath.Join(path, "LOCK"), 0o600); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

func open(files vfs.FS, dir string, readOnly bool) (*Journal, error) {
	lock, err := pebble.LockDirectory(dir, files)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, err
	}
	if err != nil {
		return nil, ErrLocked
	}
	j := &Journal{lock: lock}
	var opened atomic.Bool
	defer opened.Store(true)
	j.db, err = pebble.Open(dir, &pebble.Options{
		FS:       logFS{files, &opened},
		Lock:     lock,
		ReadOnly: readOnly,
		// Opening a store with a higher format upgrades it for good.
		FormatMajorVersion: pebble.FormatTableFormatV6,
		MemTableSize:       16 << 20,
		CacheSize:          64 << 20, // the memtables are counted against it
		Logger:             fatalLogger{},
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) { j.failure.CompareAndSwap(nil, &err) },
			// The default ends the process. The read that met the damage reports it anyway.
			DataCorruption: func(pebble.DataCorruptionInfo) {},
		},
	})
	if err != nil {
		return nil, errors.Join(blame(err), lock.Close())
	}
	if err := j.load(readOnly); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// blame puts a failure to open down to damage, unless the system refused
// something. Pebble marks only some damage as such.
func blame(err error) error {
	if _, refused := errors.AsType[syscall.Errno](err); refused && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrCorrupt, err)
}

// privateFS keeps files from all but their owner, whatever the umask.
type privateFS struct{ vfs.FS }

func (p privateFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := p.FS.Create(name, category)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(name, 0o600); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (p privateFS) Unwrap() vfs.FS { return p.FS }
