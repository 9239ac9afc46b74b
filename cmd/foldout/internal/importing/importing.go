// Package importing turns a recording of a Kubernetes watch into a journal, and
// marks the folder that holds one so that no daemon serves it.
package importing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/journal"
)

// rejectionsShown bounds the rejected events that get a warning each.
const rejectionsShown = 10

// A Recording is the files to import, and how to read them. Warn must be set.
type Recording struct {
	Paths []string
	files.RecordingOptions
}

// A Summary sums up an import.
type Summary struct {
	Events   int         `json:"events"`
	Rejected int         `json:"rejected"`
	From     events.Time `json:"from"`
	Through  events.Time `json:"through"`
}

// ToFolder writes a fleet's journal into a new data folder. It leaves either a whole journal or none.
func (r Recording) ToFolder(ctx context.Context, data, fleet string) (done *Summary, err error) {
	final := daemon.JournalDir(data, fleet)
	journals, draft := filepath.Dir(final), final+".importing"
	if err := os.MkdirAll(data, 0o700); err != nil {
		return nil, err
	}
	if _, err = os.Stat(journals); err == nil {
		err = fs.ErrExist
	} else {
		err = os.Mkdir(markPath(data), 0o700)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s already holds a history: import into a new folder", data)
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(journals), os.Remove(markPath(data)))
		}
	}()
	j, err := journal.Open(draft)
	if err != nil {
		return nil, err
	}
	done, err = r.ToJournal(ctx, j)
	if err := errors.Join(err, j.Close()); err != nil {
		return nil, err
	}
	return done, os.Rename(draft, final)
}

// ToJournal appends the records that foldout would have written, had it been watching in shadow mode.
func (r Recording) ToJournal(ctx context.Context, j *journal.Journal) (*Summary, error) {
	importer, err := analysis.NewImporter(j)
	if err != nil {
		return nil, err
	}
	done := new(Summary)
	for m, err := range files.ReadRecording(r.Paths, r.RecordingOptions) {
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		rejections, err := importer.Add(m.At, filepath.Base(m.File), m.Line, m.Events)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", m.File, m.Line, err)
		}
		for _, d := range rejections {
			if done.Rejected++; done.Rejected <= rejectionsShown {
				r.Warn(fmt.Sprintf("%s:%d: the %s was rejected: %s", m.File, m.Line, d.Reason.Name, d.Reason.Text))
			}
		}
		done.Events, done.From, done.Through = done.Events+len(m.Events), cmp.Or(done.From, m.At), m.At
	}
	if more := done.Rejected - rejectionsShown; more > 0 {
		r.Warn(fmt.Sprintf("%d more were rejected; `foldout log --kind Reject` lists them", more))
	}
	return done, nil
}

// markPath is a folder in the place of a daemon's lock file. No daemon can take
// that lock, and no import can make the mark where a daemon has been.
func markPath(data string) string { return filepath.Join(data, "daemon.lock") }

// RefuseImported fails if a data folder holds an imported recording.
func RefuseImported(data string) error {
	if info, err := os.Stat(markPath(data)); err == nil && info.IsDir() {
		return fmt.Errorf("%s holds an imported recording, which can only be read: a daemon needs a folder of its own", data)
	}
	return nil
}
