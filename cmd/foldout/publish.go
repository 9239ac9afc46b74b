package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, publishCommand) }

func publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "publish -f PATH", GroupID: groupRun, Args: takes(),
		Short: "Send raw events",
		Long:  "Publish sends events in the order given, and fails if the engine rejects any.",
		Example: `  echo '{"kind": "Machine", "name": "workers-1-1", "ready": true}' | foldout publish -f -
  foldout publish -f events.jsonl`,
	}
	paths := fileFlag(cmd, "events as JSON or YAML")
	confirmFlag(cmd)
	_, withSender := senderFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		in, err := load(cmd, *paths, false)
		if err != nil {
			return err
		}
		warn(cmd, in.Warnings...)
		return withSender(func(ctx context.Context, s *sender) error {
			if _, err := s.send(ctx, in.Events...); err != nil {
				return err
			}
			newScreen(cmd.OutOrStdout()).printf("Published %s", words.Count(len(in.Events), "event"))
			return nil
		})
	}
	return cmd
}
