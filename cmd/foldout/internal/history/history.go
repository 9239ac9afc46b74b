// Package history opens a fleet's history in this process, wherever it is kept: in a data
// folder, an incident file or a recording, or with a daemon.
package history

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/incident"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/importing"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A History is one that this process has open, with the part of it that is in view.
type History struct {
	projections.Source
	Scope incident.Scope
	Close func() error
}

// Answer is a query.Answerer that keeps to the part in view.
func (h *History) Answer(ctx context.Context, req query.Request, w io.Writer) error {
	req, err := req.Within(h.Scope)
	if err != nil {
		return err
	}
	return query.Answer(ctx, h.Source, req, w)
}

// ErrIncidentAmongFiles means that an incident file was given together with other files.
var ErrIncidentAmongFiles = errors.New("an incident file is read by itself, so give -f once")

// OpenFiles imports a recording into memory, unless its one path turns out to be an incident file.
func OpenFiles(ctx context.Context, r importing.Recording) (*History, error) {
	switch paths := r.Paths; {
	case len(paths) > 1 && slices.ContainsFunc(paths, incident.Is):
		return nil, ErrIncidentAmongFiles
	case incident.Is(paths[0]) || len(paths) == 1 && isOtherFile(paths[0]):
		return openIncident(ctx, paths[0])
	}
	j, err := journal.OpenMemory()
	if err != nil {
		return nil, err
	}
	if _, err := r.ToJournal(ctx, j); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return &History{Source: projections.Source{Journal: j}, Close: j.Close}, nil
}

// isOtherFile reports whether path is a file that cannot be a recording, being
// neither JSON nor gzipped. It may be an incident file whose start is damaged.
func isOtherFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || files.IsRecording(path) {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var first [1]byte
	_, err = f.Read(first[:])
	return err != nil || !bytes.ContainsAny(first[:], "{ \n\x1f")
}

func openIncident(ctx context.Context, path string) (*History, error) {
	f, err := incident.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return &History{f.Source(), f.Scope, f.Close}, nil
}

// OpenFolder opens a data folder that no daemon holds. With asFound, its journal is read as it is, without catching up.
func OpenFolder(ctx context.Context, data, fleet string, asFound bool) (*History, error) {
	// OpenData mends a damaged journal from the streams, which would hide what verify is to find.
	if asFound {
		if j, err := journal.OpenReadOnly(daemon.JournalDir(data, fleet)); err == nil {
			return &History{Source: projections.Source{Journal: j}, Close: j.Close}, nil
		}
	}
	src, closeData, err := daemon.OpenData(ctx, data, fleet)
	if err != nil {
		return nil, err
	}
	return &History{Source: projections.Source{Journal: src.Journal, Live: src.Live}, Close: closeData}, nil
}

// Copy opens the incident file that export writes, and keeps no copy of it on disk.
func Copy(ctx context.Context, export func(io.Writer) error) (*History, error) {
	f, err := os.CreateTemp("", "foldout-*.incident")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(export(f), f.Close()); err != nil {
		return nil, err
	}
	return openIncident(ctx, f.Name())
}
