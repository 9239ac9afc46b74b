package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/worker"
	"github.com/foldout-dev/foldout/events"
)

// The verbs that a worker's program calls.
func init() { verbs = append(verbs, checkpointCommand, progressCommand) }

// exitGiveBack is also the status with which a program says that it changed nothing.
const exitGiveBack = 75

func checkpointCommand() *cobra.Command {
	return &cobra.Command{
		Use: "checkpoint", GroupID: groupRun, Args: takes(),
		Short: "In a worker's program: ask whether to take the step that cannot be undone",
		Long: `Checkpoint asks the engine whether it would still order this work. It exits with 0 to go on.

It exits with 75 if the machine has since been held or excluded, if its rollout is paused, halted,
frozen, gated, retargeted or outside its window, or if others have failed so that a limit would break.
It does so too if no engine answers within a minute. Then undo the drain, and exit with 75.`,
		Example: `  drain "$FOLDOUT_MACHINE"
  foldout checkpoint || { undrain "$FOLDOUT_MACHINE"; exit 75; }
  reboot "$FOLDOUT_MACHINE"`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := worker.Ask(cmd.Context(), events.Checkpoint, "")
			if err == nil || errors.Is(err, worker.ErrNoWorker) {
				return asUsage(err)
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "foldout:", printable(err.Error(), true))
			return exitStatus(exitGiveBack)
		},
	}
}

func progressCommand() *cobra.Command {
	return &cobra.Command{
		Use: "progress TEXT", GroupID: groupRun, Args: cobra.MinimumNArgs(1),
		Short:   "In a worker's program: say how far the work has got",
		Long:    "Progress stores a line that `foldout why` shows for the machine. If that fails it warns and exits\nwith 0, so that it never fails the work.",
		Example: `  foldout progress "draining: 3 jobs left"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := worker.Ask(cmd.Context(), events.Progress, strings.Join(args, " "))
			if err == nil || errors.Is(err, worker.ErrNoWorker) {
				return asUsage(err)
			}
			warn(cmd, "the progress was not stored: "+err.Error())
			return nil
		},
	}
}
