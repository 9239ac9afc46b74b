package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/simfleet"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/events"
)

func init() { verbs = append(verbs, workCommand) }

func workCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "work --simulate", GroupID: groupRun, Args: takes(),
		Short: "Act on commands",
		Long:  "Work subscribes to an executor's commands and plays the machines, until it is interrupted.",
		Example: `  foldout work --simulate
  foldout work --simulate --ready-after 10s --seed 7`,
	}
	cmd.Flags().Bool("simulate", false, "play the machines")
	_ = cmd.MarkFlagRequired("simulate") // fails only for a flag that does not exist
	executor := cmd.Flags().String("executor", events.DefaultExecutor, "take the commands of executor `NAME`")
	concurrency := cmd.Flags().Int("concurrency", 64, "how many commands to work on at once")
	assume := &assumptions{ready: 600 * time.Millisecond, delete: 300 * time.Millisecond, update: 600 * time.Millisecond}
	assume.register(cmd)
	t := targetFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a, err := assume.assumed()
		if err != nil {
			return err
		}
		if *concurrency < 1 || *concurrency > 1000 {
			return usagef("--concurrency must be from 1 to 1000")
		}
		behaviour := sim.Behaviour{ReadyAfter: a.ReadyAfter, DeleteAfter: a.DeleteAfter, UpdateAfter: a.UpdateAfter, Seed: a.Seed}
		if a.Broken {
			behaviour.Broken = func(c *events.Command) bool { return c.Reason == events.Rollout }
		}
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			return simfleet.New(c, behaviour, logger(cmd)).Run(ctx, *executor, *concurrency)
		})
	}
	return cmd
}
