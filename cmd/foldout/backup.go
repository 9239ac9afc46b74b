package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/stream"
)

func init() { verbs = append(verbs, backupCommand, restoreCommand) }

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup DIR", GroupID: groupRun, Args: takes("DIR"),
		Short: "Copy a fleet's streams into a new folder",
		Long:  "Backup copies the events, decisions, commands, snapshots and the workers' positions. The fleet may be running.",
		Example: `  foldout backup ./backups/monday --data ./data
  foldout backup ./backups/eu --nats nats://nats.internal:4222 --user engine --fleet eu`,
	}
	t := targetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if t.atRest() {
			err = daemon.BackupData(cmd.Context(), t.data, t.fleet, args[0])
		} else {
			err = t.withStreams(cmd, func(ctx context.Context, f *stream.Fleet) error { return f.Backup(ctx, args[0]) })
		}
		if err == nil {
			newScreen(cmd.OutOrStdout()).printf("Backed up fleet %s to %s.", t.fleet, args[0])
		}
		return err
	}
	return cmd
}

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
			err = t.withStreams(cmd, func(ctx context.Context, f *stream.Fleet) error { return f.Restore(ctx, args[0], *replicas) })
		}
		if err == nil {
			newScreen(cmd.OutOrStdout()).printf("Restored fleet %s from %s. Start its engines with empty journals.", t.fleet, args[0])
		}
		return err
	}
	return cmd
}

func (t *target) withStreams(cmd *cobra.Command, body func(context.Context, *stream.Fleet) error) error {
	return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
		streams, err := stream.Open(c.Conn(), t.fleet)
		if err != nil {
			return err
		}
		return body(ctx, streams)
	})
}
