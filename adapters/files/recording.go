package files

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

// A Moment is the events that one change in a recording gave rise to.
type Moment struct {
	// At never goes backwards.
	At   events.Time
	File string
	// Line is where the change begins in File, counting from 1.
	Line   int
	Events []events.Event
}

// RecordingOptions adjust ReadRecording. All are optional.
type RecordingOptions struct {
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	Warn  func(string)
	// Progress counts bytes as they are stored. The total is zero if any input is a pipe.
	Progress func(readBytes, totalBytes int64)
}

// IsRecording reports whether path is a file that begins with a watch event.
// It never reads a pipe, so it is false for those, and for "-".
func IsRecording(path string) bool {
	if info, err := os.Stat(path); path == stdinPath || err != nil || !info.Mode().IsRegular() {
		return false
	}
	_, err := firstWatchEvent(path)
	return err == nil
}

func firstWatchEvent(path string) (watchEvent, error) {
	f, err := os.Open(path)
	if err != nil {
		return watchEvent{}, err
	}
	defer f.Close()
	s, err := newWatchScanner(f)
	if err != nil {
		return watchEvent{}, err
	}
	return s.next()
}

// ReadRecording streams recordings of Kubernetes watches, merged into one
// history with every spec in shadow mode. A folder stands for the recordings
// in it. The sequence ends after an error.
func ReadRecording(paths []string, opt RecordingOptions) iter.Seq2[Moment, error] {
	return func(yield func(Moment, error) bool) {
		r := &recording{RecordingOptions: opt}
		defer r.close()
		err := r.open(paths)
		if err == nil {
			err = r.play(func(m Moment) bool { return yield(m, nil) })
		}
		if err != nil {
			yield(Moment{}, err)
		}
	}
}

type recording struct {
	RecordingOptions
	paths       []string
	files       []*watchFile
	closers     []io.Closer
	read, total int64
	skipped     skipped
	leftOut     int
}

func (r *recording) open(paths []string) error {
	r.paths = paths
	expanded, err := recordingsIn(paths)
	if err != nil {
		return err
	}
	var sizes []int64
	for _, path := range expanded {
		raw, size, err := open(path, r.Stdin)
		if err != nil {
			return inFile(path, err)
		}
		r.closers, sizes = append(r.closers, raw), append(sizes, size)
		r.total += size
		scanner, err := newWatchScanner(countingReader{raw, &r.read})
		if err != nil {
			return inFile(path, err)
		}
		r.files = append(r.files, &watchFile{path: path, scanner: scanner})
	}
	if slices.Contains(sizes, 0) {
		r.total = 0
	}
	return nil
}

// recordingsIn replaces each folder with the per-kind files of one recording.
func recordingsIn(paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, errors.New("there is no recording: give a file, a folder or - with -f")
	}
	var all []string
	for _, path := range paths {
		if !isFolder(path) {
			all = append(all, path)
			continue
		}
		var l listing
		if err := l.walk(path, ""); err != nil {
			return nil, err
		}
		found := slices.DeleteFunc(l.files, func(file string) bool { return !IsRecording(file) })
		merged := slices.ContainsFunc(found, func(file string) bool {
			e, err := firstWatchEvent(file)
			return err == nil && e.arrived != 0
		})
		if len(found) == 0 {
			return nil, inFile(path, errors.New("the folder holds no recording"))
		} else if merged && len(found) > 1 {
			return nil, inFile(path, fmt.Errorf("the folder holds several recordings; give one of %s", listPaths(found)))
		}
		all = append(all, found...)
	}
	return all, nil
}

func (r *recording) play(yield func(Moment) bool) error {
	for _, f := range r.files {
		if err := f.advance(r); err != nil {
			return err
		}
	}
	translator := kube.NewTranslator(r.Warn)
	var now events.Time
	for f := r.earliest(); f != nil; f = r.earliest() {
		c := f.head
		translated, err := translator.Apply(c.kind, c.object)
		if o, optional := c.object.(optionalObject); optional && err != nil {
			r.leaveOut(f.path, c.line, fmt.Sprintf("%.80q", o.OptionalName()), err)
			err = nil
		}
		if c.relisted && len(translated) > 0 {
			translated = fresh(translated)
		}
		if now = max(now, c.At); err == nil && now == 0 {
			err = errors.New("the event has no time, and its object no creationTimestamp")
		}
		if err != nil {
			return inFile(f.path, atLine(c.line, err))
		}
		if len(translated) > 0 && !yield(Moment{At: now, File: f.path, Line: c.line, Events: translated}) {
			return nil
		}
		if err := f.advance(r); err != nil {
			return err
		}
		if r.Progress != nil {
			r.Progress(r.read, r.total)
		}
	}
	if summary := r.skipped.String(); summary != "" {
		r.warn(summary)
	}
	if now == 0 {
		return fmt.Errorf("%s: the recording holds no change to a Cluster API object, MachineConfigPool or Node", listPaths(r.paths))
	}
	return nil
}

// fresh makes what a listing found overrule what came before it, since the cluster may have been restored.
func fresh(translated []events.Event) []events.Event {
	const id = "relisted"
	meta := events.Meta{Source: kube.Source}
	return slices.Concat([]events.Event{&events.InventoryBegin{Meta: meta, ID: id, Fresh: true}}, translated, []events.Event{&events.InventoryComplete{Meta: meta, ID: id}})
}

func (r *recording) leaveOut(path string, line int, what string, cause error) {
	if r.leftOut++; r.leftOut <= maxLeftOutWarnings {
		r.warn(leftOutWarning(path, line, "this change to "+what, cause))
	}
}

// earliest returns the file whose next change came first, or nil at the end.
func (r *recording) earliest() *watchFile {
	var first *watchFile
	for _, f := range r.files {
		if f.head != nil && (first == nil || f.head.before(first.head)) {
			first = f
		}
	}
	return first
}

// before goes by resourceVersion where there are no arrival times, since times
// taken from objects are whole seconds and often stale.
func (c *change) before(other *change) bool {
	if c.Version != 0 && other.Version != 0 {
		return c.Version < other.Version
	}
	return c.At < other.At
}

func (r *recording) warn(message string) {
	if r.Warn != nil {
		r.Warn(message)
	}
}

func (r *recording) close() {
	for _, c := range r.closers {
		_ = c.Close() // they were only read
	}
}

type countingReader struct {
	io.Reader
	count *int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.count += int64(n)
	return n, err
}
