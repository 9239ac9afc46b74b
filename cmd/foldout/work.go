package main

import (
	"context"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/simfleet"
	"github.com/foldout-dev/foldout/adapters/worker"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/workguard"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/events"
)

func init() { verbs = append(verbs, workCommand) }

// simulatedConcurrency replaces the default of --concurrency where machines cost nothing.
const simulatedConcurrency = 64

func workCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "work (--exec PROGRAM [-- ARG...] | --simulate)", GroupID: groupRun,
		Short: "Act on commands",
		Long: `Work takes an executor's commands until it is interrupted. Several workers share the load.

With --exec it runs PROGRAM for each command on a machine, never through a shell. The command is
JSON on standard input, and in FOLDOUT_KIND, FOLDOUT_MACHINE, FOLDOUT_TEMPLATE_<FIELD> and other
variables. It may come twice, under the same FOLDOUT_ID. The exit status says how it went:

  0      done: the machine is ready, gone or updated, as the command asked
  75     failed, and changed nothing: the budget returns and the engine tries again
  other  failed part-way: the machine counts as down

After a timeout the outcome is unknown, and the command keeps its budget.

--simulate is no dry run: the engine takes the simulated machines for real. So an executor that has
had one kind of worker refuses the other.`,
		Example: `  foldout work --exec ./act.sh --concurrency 8 --timeout 20m
  foldout work --exec python3 -- act.py
  foldout work --simulate --ready-after 10s --seed 7`,
	}
	var config worker.Config
	flags := cmd.Flags()
	flags.StringVar(&config.Program, "exec", "", "run `PROGRAM` for each command")
	simulate := flags.Bool("simulate", false, "play the machines")
	flags.StringVar(&config.Executor, "executor", events.DefaultExecutor, "take the commands of executor `NAME`")
	flags.IntVar(&config.Concurrency, "concurrency", 4, "how many commands to work on at once; 64 with --simulate")
	flags.DurationVar(&config.Timeout, "timeout", 0, "stop a program, and its children, that runs for longer (default: no limit)")
	confirm := flags.Bool("confirm", false, "go ahead even if that mixes simulated machines with real ones")
	assume := &assumptions{ready: 600 * time.Millisecond, delete: 300 * time.Millisecond, update: 600 * time.Millisecond}
	assume.register(cmd)
	t := targetFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkWorkFlags(cmd, config, *simulate, args); err != nil {
			return err
		}
		config.Args, config.Log = args, logger(cmd)
		work := func(ctx context.Context, c *client.Client) error { return worker.Run(ctx, c, config) }
		var err error
		if *simulate {
			work, err = playMachines(cmd, config, assume)
		} else {
			_, err = exec.LookPath(config.Program)
		}
		if err != nil {
			return err
		}
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			if err := workguard.Check(ctx, c, t.fleet, config.Executor, *simulate, *confirm); err != nil {
				return err
			}
			return work(ctx, c)
		})
	}
	return cmd
}

func checkWorkFlags(cmd *cobra.Command, config worker.Config, simulate bool, args []string) error {
	switch {
	case simulate == (config.Program != ""):
		return usagef("work needs exactly one of --exec PROGRAM and --simulate")
	case len(args) > 0 && (simulate || cmd.ArgsLenAtDash() != 0):
		return usagef("work does not expect %q; arguments for the program of --exec go after --", args[0])
	case config.Concurrency < 1 || config.Concurrency > 1000:
		return usagef("--concurrency must be from 1 to 1000")
	case config.Timeout < 0:
		return usagef("--timeout must not be negative")
	}
	if err := events.CheckToken(config.Executor); err != nil {
		return usagef("--executor %v", err)
	}
	otherMode, itsFlags := "--simulate", []string{"ready-after", "delete-after", "update-after", "seed", "broken"}
	if simulate {
		otherMode, itsFlags = "--exec", []string{"timeout"}
	}
	for _, name := range itsFlags {
		if cmd.Flags().Changed(name) {
			return usagef("--%s goes only with %s", name, otherMode)
		}
	}
	return nil
}

func playMachines(cmd *cobra.Command, config worker.Config, assume *assumptions) (func(context.Context, *client.Client) error, error) {
	a, err := assume.assumed()
	if err != nil {
		return nil, err
	}
	if !cmd.Flags().Changed("concurrency") {
		config.Concurrency = simulatedConcurrency
	}
	behaviour := sim.Behaviour{ReadyAfter: a.ReadyAfter, DeleteAfter: a.DeleteAfter, UpdateAfter: a.UpdateAfter, Seed: a.Seed}
	if a.Broken {
		behaviour.Broken = func(c *events.Command) bool { return c.Reason == events.Rollout }
	}
	return func(ctx context.Context, c *client.Client) error {
		return simfleet.New(c, behaviour, config.Log).Run(ctx, config.Executor, config.Concurrency)
	}, nil
}
