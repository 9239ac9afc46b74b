package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/incident"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/adapters/web"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/outfile"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, exportCommand) }

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export FILE", GroupID: groupAnalyse, Args: takes("the FILE to write"),
		Short: "Write a stretch of history to one file, to be read with no server",
		Long: `Export writes an incident file, which every reading verb opens with -f. It also holds the earlier
records that its explanations reach back to, and whatever else the fleet did meanwhile.`,
		Example: `  foldout export night.incident --since 02:00 --until 04:00 --deployment workers
  foldout why workers-1-4 -f night.incident
  foldout export --html night.html -f night.incident`,
	}
	part, t := historyPartFlags(cmd), targetFlags(cmd)
	html := cmd.Flags().Bool("html", false, "write the console, as one self-contained HTML file, instead")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *html {
			return exportPage(cmd, t, part, args[0])
		}
		return exportIncident(cmd, t, part, args[0])
	}
	return cmd
}

func exportIncident(cmd *cobra.Command, t *target, part *historyPart, path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && !incident.Is(path) {
		return fmt.Errorf("%s exists and is not an incident file, so it is left alone: choose another name", path)
	}
	var header incident.Header
	err := writePlainFile(path, func(draft *os.File) error {
		err := t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) error {
			filter, err := part.filter(ctx, answerer)
			if err != nil {
				return err
			}
			return answerer(ctx, query.Request{Verb: "export", Filter: filter}, draft)
		})
		if err != nil {
			return err
		}
		// Whoever gets the file may have no other copy, so prove now that it opens.
		written, err := incident.Open(cmd.Context(), draft.Name())
		if err != nil {
			return err
		}
		header = written.Header
		return written.Close()
	})
	if err != nil {
		return err
	}
	newScreen(cmd.OutOrStdout()).printf("Wrote %s to %s. Every reading verb opens it with -f.", words.Count(int(header.Records), "record"), path)
	if others := header.Others; len(others) > 0 {
		warn(cmd, fmt.Sprintf("the file also tells of %s, whose history shares records with that of %s", words.List(others[:min(len(others), screenful)], len(others)), header.Scope.Deployment))
	}
	return nil
}

func exportPage(cmd *cobra.Command, t *target, part *historyPart, path string) error {
	if incident.Is(path) || files.IsRecording(path) {
		return fmt.Errorf("%s holds a history, so it is left alone: choose another name", path)
	}
	h, err := t.open(cmd)
	if err != nil {
		return err
	}
	err = writePlainFile(path, func(draft *os.File) error {
		filter, err := part.filter(cmd.Context(), h.Answer)
		if err != nil {
			return err
		}
		req, err := query.Request{Filter: filter}.Within(h.Scope)
		if err != nil {
			return err
		}
		return web.Export(cmd.Context(), draft, h.Source, req.Filter)
	})
	if err := errors.Join(err, h.Close()); err != nil {
		return err
	}
	newScreen(cmd.OutOrStdout()).printf("Wrote the console to %s. A browser opens it with no server.", path)
	return nil
}

func writePlainFile(path string, fill func(*os.File) error) error {
	if info, err := os.Lstat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
		return usagef("%s is not a plain file: give the name of a file to write", path)
	}
	return outfile.Replace(path, fill)
}
