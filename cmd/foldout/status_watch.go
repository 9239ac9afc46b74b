package main

import (
	"bytes"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// A watcher redraws a terminal, and prints only changes anywhere else.
type watcher struct {
	cmd       *cobra.Command
	json      bool
	forPeople func(*screen, *projections.Status)
	record    uint64
	frame     string
}

func (w *watcher) show(status *projections.Status) error {
	out := newScreen(w.cmd.OutOrStdout())
	if (w.json || !out.terminal) && w.frame != "" && status.Record == w.record {
		return nil
	}
	var frame bytes.Buffer
	out.w = &frame
	w.forPeople(out, status)
	unchanged := frame.String() == w.frame
	w.record, w.frame = status.Record, frame.String()
	var err error
	switch {
	case w.json:
		err = jsonLines(w.cmd).Encode(status)
	case unchanged:
	case out.terminal:
		_, err = fmt.Fprint(w.cmd.OutOrStdout(), "\x1b[H\x1b[2J"+w.frame)
	default:
		_, err = fmt.Fprintf(w.cmd.OutOrStdout(), "--- %s\n%s", inZone(words.Moment(status.At, status.At), status.At), w.frame)
	}
	return err
}
