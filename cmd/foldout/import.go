package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, importCommand) }

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import -f RECORDING --data DIR", GroupID: groupAnalyse, Args: takes(),
		Short: "Turn a Kubernetes watch recording into a history to ask questions of",
		Long: `Import writes the journal that foldout would have kept, had it been watching in shadow mode.
It sends nothing anywhere. The folder can be read by every verb, and served by none.`,
		Example: `  foldout import -f trace.jsonl.gz --data ./incident
  foldout import -f machines.json -f machinesets.json -f machinedeployments.json --data ./incident`,
	}
	paths, f := fileFlag(cmd, "the recording"), outputFlag(cmd)
	data := cmd.Flags().String("data", "", "a new folder `DIR` for the journal")
	fleet := cmd.Flags().String("fleet", "default", "the `NAME` to give the fleet")
	_ = cmd.MarkFlagRequired("data") // fails only for a flag that does not exist

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := (&target{fleet: *fleet}).check(); err != nil {
			return err
		}
		if *data == "" {
			return usagef("--data needs a folder")
		}
		done, err := importInto(cmd, *paths, *data, *fleet)
		if err != nil {
			return err
		}
		return show(cmd, f, done, func(out *screen, done *imported) {
			out.printf("Imported %s, from %s to %s %s, in shadow mode. Ask it:", words.Count(done.Events, "event"), clock(done.From, 0), clock(done.Through, done.From), zoneAt(done.Through))
			for _, verb := range []string{"audit", "status", "log"} {
				if *fleet != "default" {
					verb += " --fleet " + *fleet
				}
				out.printf("  foldout %s --data %s", verb, *data)
			}
		})
	}
	return cmd
}

// importMark is a folder in the place of a daemon's lock file. No daemon can take
// that lock, and no import can make the mark where a daemon has been.
func importMark(data string) string { return filepath.Join(data, "daemon.lock") }

func refuseImported(data string) error {
	if info, err := os.Stat(importMark(data)); err == nil && info.IsDir() {
		return fmt.Errorf("%s holds an imported recording, which can only be read: a daemon needs a folder of its own", data)
	}
	return nil
}

// importInto leaves either a whole journal or none.
func importInto(cmd *cobra.Command, paths []string, data, fleet string) (done *imported, err error) {
	final := daemon.JournalDir(data, fleet)
	journals, draft := filepath.Dir(final), final+".importing"
	if err := os.MkdirAll(data, 0o700); err != nil {
		return nil, err
	}
	if _, err = os.Stat(journals); err == nil {
		err = fs.ErrExist
	} else {
		err = os.Mkdir(importMark(data), 0o700)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s already holds a history: import into a new folder", data)
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(journals), os.Remove(importMark(data)))
		}
	}()
	j, err := journal.Open(draft)
	if err != nil {
		return nil, err
	}
	done, err = importRecording(cmd, paths, j)
	if err := errors.Join(err, j.Close()); err != nil {
		return nil, err
	}
	return done, os.Rename(draft, final)
}

// imported sums up an import.
type imported struct {
	Events   int         `json:"events"`
	Rejected int         `json:"rejected"`
	From     events.Time `json:"from"`
	Through  events.Time `json:"through"`
}

func importRecording(cmd *cobra.Command, paths []string, j *journal.Journal) (*imported, error) {
	importer, err := analysis.NewImporter(j)
	if err != nil {
		return nil, err
	}
	bar := &progress{out: newScreen(cmd.ErrOrStderr()), drawn: time.Now()}
	defer bar.clear()
	warning := func(text string) { bar.clear(); warn(cmd, text) }

	done := new(imported)
	for m, err := range files.ReadRecording(paths, files.RecordingOptions{Stdin: cmd.InOrStdin(), Warn: warning, Progress: bar.draw}) {
		if err = cmp.Or(cmd.Context().Err(), err); err != nil {
			return nil, err
		}
		rejections, err := importer.Add(m.At, filepath.Base(m.File), m.Line, m.Events)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", m.File, m.Line, err)
		}
		for _, d := range rejections {
			if done.Rejected++; done.Rejected <= screenful {
				warning(fmt.Sprintf("%s:%d: the %s was rejected: %s", m.File, m.Line, d.Reason.Name, d.Reason.Text))
			}
		}
		done.Events, done.From, done.Through = done.Events+len(m.Events), cmp.Or(done.From, m.At), m.At
	}
	if more := done.Rejected - screenful; more > 0 {
		warning(fmt.Sprintf("%d more were rejected; `foldout log --kind Reject` lists them", more))
	}
	return done, nil
}
