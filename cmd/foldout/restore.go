package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
)

func init() { verbs = append(verbs, restoreCommand) }

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore DIR", GroupID: groupRun, Args: takes("DIR"),
		Short: "Make a fleet's streams from a backup",
		Long:  "Restore checks a backup and makes its streams on a NATS server, or in a data folder, that lacks them. It replaces nothing.",
		Example: `  foldout restore ./backups/monday --data ./new-data
  foldout restore ./backups/eu --nats nats://nats.internal:4222 --user engine --fleet eu --replicas 3`,
	}
	replicas := cmd.Flags().Int("replicas", 1, "copies of each stream on a NATS cluster")
	t := targetFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("replicas", "data")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case *replicas < 1 || *replicas > 5:
			return usagef("--replicas must be from 1 to 5")
		case t.atRest():
			err = daemon.RestoreData(cmd.Context(), t.data, t.fleet, args[0])
		default:
			err = t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
				return daemon.Restore(ctx, c.Conn(), t.fleet, args[0], *replicas)
			})
		}
		if err == nil {
			newScreen(cmd.OutOrStdout()).printf("Restored fleet %s from %s. Start its engines with empty journals.", t.fleet, args[0])
		}
		return err
	}
	return cmd
}
