// Command foldout rolls machines to a new template, and explains every decision.
//
// It owns flags, wiring and printing, in a file for each verb or family of verbs.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // windows must work on hosts without a time-zone database

	"github.com/spf13/cobra"
)

// Exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
	exitFinding = 3
)

// errFinding ends a verb that has printed a breach or a mismatch.
var errFinding = errors.New("finding")

// A usageError is a fault in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// asUsage marks an error, if there is one, as a fault in the command line.
func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// An exitStatus ends a verb with the status of a program that it ran.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Whatever fails before a verb has begun is wrong usage.
	begun := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), chooseZone(cmd))
		begun = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, errFinding) {
		return exitFinding
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintln(stderr, "foldout:", printable(err.Error(), true))
	if _, usage := errors.AsType[usageError](err); usage || !begun {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// The groups of verbs in the help.
const (
	groupRun     = "run"
	groupSteer   = "steer"
	groupAsk     = "ask"
	groupAnalyse = "analyse"
)

// verbs holds the constructor of every verb. Each file adds its own.
var verbs []func() *cobra.Command

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "foldout",
		Short: "Roll machines to a new template, and explain every decision",
		Example: `  foldout demo                        a whole rollout with an incident, in seconds
  foldout plan -f dump.yaml           what would happen next, with no server
  foldout serve --data ./data         run the engine
  foldout why workers                 why is nothing moving?`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	zoneFlag(root)
	root.AddGroup(
		&cobra.Group{ID: groupRun, Title: "Run:"},
		&cobra.Group{ID: groupSteer, Title: "Steer:"},
		&cobra.Group{ID: groupAsk, Title: "Ask:"},
		&cobra.Group{ID: groupAnalyse, Title: "Look ahead and back:"},
	)
	for _, verb := range verbs {
		root.AddCommand(verb())
	}
	return root
}

// takes accepts exactly the named arguments; a name in brackets is optional.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return usagef("%s does not expect %q", cmd.Name(), args[len(names)])
		}
		if len(args) < len(names) && names[len(args)][0] != '[' {
			return usagef("%s needs %s", cmd.Name(), names[len(args)])
		}
		return nil
	}
}

// optional returns the first argument, if there is one.
func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
