package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/history"
)

// open returns the history itself. A daemon's is copied as it stands.
func (t *target) open(cmd *cobra.Command) (*history.History, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	if t.remote() {
		return history.Copy(cmd.Context(), func(w io.Writer) error {
			return t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) error {
				return answerer(ctx, query.Request{Verb: "export"}, w)
			})
		})
	}
	paths := t.paths()
	if len(paths) == 0 {
		return history.OpenFolder(cmd.Context(), t.data, t.fleet, t.asFound)
	}
	recording, clearProgress := recordingOf(cmd, paths)
	defer clearProgress()
	h, err := history.OpenFiles(cmd.Context(), recording)
	if errors.Is(err, history.ErrIncidentAmongFiles) {
		return nil, usageError{err}
	}
	return h, err
}
