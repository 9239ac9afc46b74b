package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/incident"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A history is one that this process has open, with the part of it that is in view.
type history struct {
	projections.Source
	scope incident.Scope
	close func() error
}

func (h *history) answer(ctx context.Context, req query.Request, w io.Writer) error {
	req, err := req.Within(h.scope)
	if err != nil {
		return err
	}
	return query.Answer(ctx, h.Source, req, w)
}

// open returns the history itself. A daemon's is copied as it stands.
func (t *target) open(cmd *cobra.Command) (*history, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	switch paths := t.paths(); {
	case t.remote():
		return t.copyFromDaemon(cmd)
	case len(paths) == 0:
		return t.openFolder(cmd.Context())
	case len(paths) > 1 && slices.ContainsFunc(paths, incident.Is):
		return nil, usagef("an incident file is read by itself, so give -f once")
	case incident.Is(paths[0]) || len(paths) == 1 && isOtherFile(paths[0]):
		return openIncident(cmd.Context(), paths[0])
	default:
		return openRecording(cmd, paths)
	}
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

func (t *target) openFolder(ctx context.Context) (*history, error) {
	// OpenData mends a damaged journal from the streams, which would hide what verify is to find.
	if t.asFound {
		if j, err := journal.OpenReadOnly(daemon.JournalDir(t.data, t.fleet)); err == nil {
			return &history{Source: projections.Source{Journal: j}, close: j.Close}, nil
		}
	}
	src, closeData, err := daemon.OpenData(ctx, t.data, t.fleet)
	if err != nil {
		return nil, err
	}
	return &history{Source: projections.Source{Journal: src.Journal, Live: src.Live}, close: closeData}, nil
}

func openIncident(ctx context.Context, path string) (*history, error) {
	f, err := incident.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return &history{f.Source(), f.Scope, f.Close}, nil
}

func openRecording(cmd *cobra.Command, paths []string) (*history, error) {
	j, err := journal.OpenMemory()
	if err != nil {
		return nil, err
	}
	if _, err := importRecording(cmd, paths, j); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return &history{Source: projections.Source{Journal: j}, close: j.Close}, nil
}

func (t *target) copyFromDaemon(cmd *cobra.Command) (*history, error) {
	f, err := os.CreateTemp("", "foldout-*.incident")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	err = t.withOracle(cmd, func(ctx context.Context, o query.Oracle) error { return o(ctx, query.Request{Verb: "export"}, f) })
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	return openIncident(cmd.Context(), f.Name())
}
