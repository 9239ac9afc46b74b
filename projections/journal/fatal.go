package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A logFS ends the process with advice when Pebble's log cannot be written. Pebble
// would panic, at times in a way that cannot be recovered. While the store is being
// opened, it returns such errors in the ordinary way.
type logFS struct {
	vfs.FS
	opened *atomic.Bool
}

func (l logFS) Unwrap() vfs.FS { return l.FS }

func (l logFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := l.FS.Create(name, category)
	return l.watch(name, f, err)
}

func (l logFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := l.FS.ReuseForWrite(old, name, category)
	return l.watch(name, f, err)
}

func (l logFS) watch(name string, f vfs.File, err error) (vfs.File, error) {
	if filepath.Ext(name) != ".log" {
		return f, err
	}
	if err != nil {
		return nil, l.exitOn(err)
	}
	return logFile{f, l}, nil
}

func (l logFS) exitOn(err error) error {
	if err != nil && l.opened.Load() {
		fatalLogger{}.Fatalf("%v", err)
	}
	return err
}

type logFile struct {
	vfs.File
	fs logFS
}

func (f logFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	return n, f.fs.exitOn(err)
}

func (f logFile) Sync() error     { return f.fs.exitOn(f.File.Sync()) }
func (f logFile) SyncData() error { return f.fs.exitOn(f.File.SyncData()) }

type fatalLogger struct{}

func (fatalLogger) Infof(string, ...any)  {}
func (fatalLogger) Errorf(string, ...any) {}

// Fatalf must not return: Pebble would report the failed write as a success.
func (fatalLogger) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "foldout: the journal failed: %s\nCheck the disk and its free space, then start again. The journal catches up from the streams.\n", fmt.Sprintf(format, args...))
	os.Exit(1)
}
