package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
)

func init() { verbs = append(verbs, backupCommand) }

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
			err = t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
				return daemon.Backup(ctx, c.Conn(), t.fleet, args[0])
			})
		}
		if err == nil {
			newScreen(cmd.OutOrStdout()).printf("Backed up fleet %s to %s.", t.fleet, args[0])
		}
		return err
	}
	return cmd
}
