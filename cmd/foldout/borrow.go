package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/borrow"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, borrowCommand) }

// A borrowVerb is one run of borrow, with what its command line says.
type borrowVerb struct {
	borrow.Borrower
	cmd     *cobra.Command
	program []string
}

func borrowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "borrow MACHINE... [-- PROGRAM [ARG...]]", GroupID: groupSteer,
		Short: "Wait until machines may be taken down, and keep others off them",
		Long: `Borrow asks for machines, all at once, and waits until every limit on them allows it.
They then count as down, get no command and are not repaired.

With a program, it runs that, returns the machines (as failed if the program fails), and exits
with the program's status. With --id and no program, it exits 0 and keeps them until
"foldout return ID". Run again with the same --id, it picks up the same request.

Interrupted while it waits, it cancels the request. Interrupted while the program runs, it stops
the program and keeps the machines borrowed, since nobody knows what state they are in.`,
		Example: `  foldout borrow r7-1 r7-2 -- ./flash-bios.sh
  foldout borrow -l rack=r7 --id bios-r7 --expected 45m --wait 2h
  foldout borrow worker-3 --drain -- ./swap-disk.sh
  foldout borrow r7-1 --dry-run`,
	}
	b, flags := &borrowVerb{cmd: cmd}, cmd.Flags()
	b.Warn, b.Tell = warner(cmd), func(news string) { newScreen(cmd.ErrOrStderr()).paragraph("", plain, news) }
	flags.StringVar(&b.Request.ID, "id", "", "the request's `ID`, by which to return it (default: a new one)")
	flags.StringVar(&b.Request.By, "by", "", "`NAME` to record as the borrower (default: the user running this)")
	flags.StringVar(&b.Request.Note, "note", "", "`TEXT` that tells others why")
	flags.IntVar(&b.Request.Priority, "priority", 0, "from -100 to 100: the higher goes first")
	flags.BoolVar(&b.Request.Drain, "drain", false, "also wait until \"foldout drive\" has cordoned and drained each node")
	expected := flags.Duration("expected", 0, "raise an alarm if they are not back after this long (default 1h)")
	wait := flags.Duration("wait", 0, "give up after this long, and exit 3 (default: never)")
	labels := flags.StringP("selector", "l", "", "borrow the machines that match `SELECTOR`, such as rack=r7,role=ceph")
	dryRun := flags.Bool("dry-run", false, "store nothing; exit 0 if it would be granted now, or else 3 with every limit in the way")
	t, f := targetFlags(cmd), outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if b.Request.Machines, b.Request.Expected = args, events.Duration(*expected); cmd.ArgsLenAtDash() >= 0 {
			b.Request.Machines, b.program = args[:cmd.ArgsLenAtDash()], args[cmd.ArgsLenAtDash():]
		}
		if flags.Changed("wait") {
			b.Wait = wait
		}
		selector, err := b.check(*labels, *dryRun)
		if err != nil {
			return err
		}
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			if b.Client = c; *dryRun {
				return b.try(ctx, f, selector)
			}
			return b.borrow(ctx, f, t.fleet, selector)
		})
	}
	return cmd
}

// check finds what is wrong with the command line before anything is asked for.
func (b *borrowVerb) check(labels string, dryRun bool) (selector *events.Selector, err error) {
	r, selects := &b.Request, b.cmd.Flags().Changed("selector")
	switch {
	case selects == (len(r.Machines) > 0):
		return nil, usagef("borrow needs either the MACHINE names or -l SELECTOR")
	case b.cmd.Flags().Changed("id") && r.ID == "":
		return nil, usagef("--id is empty")
	case !dryRun && r.ID == "" && len(b.program) == 0:
		return nil, usagef("borrow needs -- PROGRAM to run, or --id ID by which to return the machines later")
	case b.Wait != nil && *b.Wait < 0:
		return nil, usagef("--wait must not be negative")
	}
	if len(b.program) > 0 && !dryRun {
		if _, err := exec.LookPath(b.program[0]); err != nil {
			return nil, fmt.Errorf("nothing was borrowed: %w", err)
		}
	}
	r.By = cmp.Or(r.By, userName())
	r.ID = cmp.Or(r.ID, "borrow-"+words.ID(uuid.NewString()))
	sample := *r
	if selects {
		if selector, err = parseSelector(labels); err != nil {
			return nil, err
		}
		sample.Machines = []string{"x"}
	}
	if err := events.Validate(&sample); err != nil {
		return nil, usageError{err}
	}
	return selector, nil
}

func (b *borrowVerb) try(ctx context.Context, f *format, selector *events.Selector) error {
	st, err := b.Try(ctx, selector)
	if err != nil {
		return err
	}
	if err := show(b.cmd, f, st, printStanding); err != nil || st.State == events.RequestGranted {
		return err
	}
	return errFinding
}

func (b *borrowVerb) borrow(ctx context.Context, f *format, fleet string, selector *events.Selector) error {
	if err := b.Select(ctx, selector); err != nil {
		return err
	}
	if len(b.program) > 0 && b.cmd.Flags().Changed("id") {
		unlock, err := b.AwaitEarlierRun(ctx, fleet)
		if errors.Is(err, borrow.ErrEarlierRun) {
			return errFinding
		} else if err != nil {
			return err
		}
		defer unlock()
	}
	granted, err := b.Await(ctx)
	if gaveUp, ok := errors.AsType[*borrow.GaveUpError](err); ok {
		out := newScreen(b.cmd.ErrOrStderr())
		if gaveUp.Last != nil {
			printStanding(out, gaveUp.Last)
		}
		out.printf("Gave up after %s; request %s is cancelled.", words.Span(events.Duration(*b.Wait)), b.Request.ID)
		return errFinding
	} else if err != nil {
		return err
	}
	if len(b.program) == 0 {
		return show(b.cmd, f, granted, printStanding)
	}
	status, err := b.Run(ctx, granted, borrow.Program{Args: b.program, Stdin: b.cmd.InOrStdin(), Stdout: b.cmd.OutOrStdout(), Stderr: b.cmd.ErrOrStderr()})
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}

func printStanding(out *screen, st *client.Standing) {
	printAccount(out, "", bold, words.Account{Summary: st.Summary, Details: st.Details})
}
