package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, trimCommand) }

func trimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "trim --before TIME", GroupID: groupRun, Args: takes(),
		Short: "Drop old history for good, behind a verified snapshot",
		Long: `Trim drops the events, decisions and commands before a time from the streams and from every journal.
It stops short at a command that is still open, and keeps the commands that a subscriber has yet to acknowledge.`,
		Example: `  foldout trim --before -2160h --dry-run
  foldout trim --before 2026-01-01 --data ./data`,
	}
	before := timeFlag(cmd, "before", "drop what was decided before this time")
	dryRun := cmd.Flags().Bool("dry-run", false, "only say what would be dropped")
	_ = cmd.MarkFlagRequired("before") // fails only for a flag that does not exist
	t, f := targetFlags(cmd), outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		req := daemon.TrimRequest{Before: before.orNow(), DryRun: *dryRun}
		if req.Before > events.TimeOf(time.Now()) {
			return usagef("--before %s is in the future", before)
		}
		var report *daemon.TrimReport
		if t.atRest() {
			report, err = daemon.TrimData(cmd.Context(), t.data, t.fleet, req)
		} else {
			err = t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
				report, err = daemon.Trim(ctx, c.Conn(), t.fleet, req)
				return err
			})
		}
		if err != nil {
			return err
		}
		return show(cmd, f, report, printTrim)
	}
	return cmd
}

func printTrim(out *screen, r *daemon.TrimReport) {
	dropped := words.Count(int(r.Records), "record") + " and " + words.Count(int(r.Messages), "message")
	switch {
	case r.Records == 0:
		out.printf("Nothing to trim.")
	case r.DryRun:
		out.printf("Would drop %s. History would begin at %v.", dropped, exactly(r.Begins))
	default:
		out.printf("Dropped %s. History begins at %v.", dropped, exactly(r.Begins))
	}
	if r.OpenCommand != "" {
		id := words.ID(r.OpenCommand)
		out.printf("It stops at command %s, which is still open; see `foldout replay %s`.", id, id)
	}
	if r.Undelivered > 0 {
		out.printf("The command stream keeps %s, from the first that a subscriber has yet to acknowledge.", words.Count(int(r.Undelivered), "older command"))
	}
}
