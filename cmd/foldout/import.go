package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/importing"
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
		recording, clearProgress := recordingOf(cmd, *paths)
		done, err := recording.ToFolder(cmd.Context(), *data, *fleet)
		clearProgress()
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

// imported is what import prints.
type imported = importing.Summary

// recordingOf returns a recording that shows on standard error how much of it has been read.
func recordingOf(cmd *cobra.Command, paths []string) (_ importing.Recording, clearProgress func()) {
	bar := &progress{out: newScreen(cmd.ErrOrStderr()), drawn: time.Now()}
	options := files.RecordingOptions{Stdin: cmd.InOrStdin(), Progress: bar.draw, Warn: func(text string) { bar.clear(); warn(cmd, text) }}
	return importing.Recording{Paths: paths, RecordingOptions: options}, bar.clear
}
