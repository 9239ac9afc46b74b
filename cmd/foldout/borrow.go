package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, borrowCommand) }

// A borrower is one run of the borrow verb.
type borrower struct {
	cmd     *cobra.Command
	client  *client.Client
	request events.Request
	program []string
	// wait is how long to wait for the grant, if that is limited.
	wait *time.Duration
	// seq is the message that holds this run's request.
	seq uint64
	// lock is held by the program too, if there is one and it could be run twice.
	lock *os.File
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
	b, flags := &borrower{cmd: cmd}, cmd.Flags()
	flags.StringVar(&b.request.ID, "id", "", "the request's `ID`, by which to return it (default: a new one)")
	flags.StringVar(&b.request.By, "by", "", "`NAME` to record as the borrower (default: the user running this)")
	flags.StringVar(&b.request.Note, "note", "", "`TEXT` that tells others why")
	flags.IntVar(&b.request.Priority, "priority", 0, "from -100 to 100: the higher goes first")
	flags.BoolVar(&b.request.Drain, "drain", false, "also wait until \"foldout drive\" has cordoned and drained each node")
	expected := flags.Duration("expected", 0, "raise an alarm if they are not back after this long (default 1h)")
	wait := flags.Duration("wait", 0, "give up after this long, and exit 3 (default: never)")
	labels := flags.StringP("selector", "l", "", "borrow the machines that match `SELECTOR`, such as rack=r7,role=ceph")
	dryRun := flags.Bool("dry-run", false, "store nothing; exit 0 if it would be granted now, or else 3 with every limit in the way")
	t, f := targetFlags(cmd), outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if b.request.Machines, b.request.Expected = args, events.Duration(*expected); cmd.ArgsLenAtDash() >= 0 {
			b.request.Machines, b.program = args[:cmd.ArgsLenAtDash()], args[cmd.ArgsLenAtDash():]
		}
		if flags.Changed("wait") {
			b.wait = wait
		}
		selector, err := b.check(*labels, *dryRun)
		if err != nil {
			return err
		}
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			if b.client = c; *dryRun {
				return b.try(ctx, f, selector)
			}
			if err := b.pick(ctx, selector); err != nil {
				return err
			}
			if len(b.program) > 0 && flags.Changed("id") {
				unlock, err := b.awaitEarlierRun(ctx)
				if err != nil {
					return err
				}
				defer unlock()
			}
			granted, err := b.await(ctx)
			if err != nil {
				return err
			}
			if len(b.program) > 0 {
				if granted.Asked != b.seq {
					warn(cmd, fmt.Sprintf("picking up request %s, which an earlier run made", b.request.ID))
				}
				return b.run(ctx)
			}
			return show(cmd, f, granted, printStanding)
		})
	}
	return cmd
}

// check finds what is wrong with the command line before anything is asked for.
func (b *borrower) check(labels string, dryRun bool) (selector *events.Selector, err error) {
	r, selects := &b.request, b.cmd.Flags().Changed("selector")
	switch {
	case selects == (len(r.Machines) > 0):
		return nil, usagef("borrow needs either the MACHINE names or -l SELECTOR")
	case b.cmd.Flags().Changed("id") && r.ID == "":
		return nil, usagef("--id is empty")
	case !dryRun && r.ID == "" && len(b.program) == 0:
		return nil, usagef("borrow needs -- PROGRAM to run, or --id ID by which to return the machines later")
	case b.wait != nil && *b.wait < 0:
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

func (b *borrower) try(ctx context.Context, f *format, selector *events.Selector) error {
	st, err := b.client.Ask(ctx, client.Question{DryRun: &b.request, Selector: selector})
	if err != nil {
		return err
	}
	// A request for machines that exist, but that can never be granted, has a limit in its way too.
	if st.State == events.RequestRefused && len(st.Obstacles) == 0 {
		return errors.New(st.Summary)
	}
	if err := show(b.cmd, f, st, printStanding); err != nil || st.State == events.RequestGranted {
		return err
	}
	return errFinding
}

// pick turns a selector into the machines that it matches now.
func (b *borrower) pick(ctx context.Context, selector *events.Selector) error {
	if selector == nil {
		return nil
	}
	st, err := b.client.Ask(ctx, client.Question{DryRun: &b.request, Selector: selector})
	if err == nil && st.State == events.RequestRefused {
		err = errors.New(st.Summary)
	}
	if err == nil {
		b.request.Machines = st.Machines
	}
	return err
}

var errWaitedEnough = errors.New("the time to wait is up")

// await makes the request, and returns only with its grant or an error.
func (b *borrower) await(ctx context.Context) (*client.Standing, error) {
	waiting := ctx
	if b.wait != nil {
		// The engine ends it too, in case this process is killed. The margin is for clocks that differ.
		const margin = time.Minute
		b.request.Until = events.TimeOf(time.Now().Add(*b.wait + margin))
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeoutCause(ctx, *b.wait, errWaitedEnough)
		defer cancel()
	}
	// An interruption must not leave it unknown whether the request was stored.
	var err error
	if b.seq, err = b.client.Publish(context.WithoutCancel(ctx), &b.request); err != nil {
		return nil, err
	}
	var last *client.Standing
	st, err := b.client.Await(waiting, b.request.ID, b.seq, func(st *client.Standing) {
		last = st
		newScreen(b.cmd.ErrOrStderr()).paragraph("", plain, st.Summary)
	})
	switch {
	case errors.Is(err, client.ErrNotGranted):
		return nil, errors.New(st.Summary)
	case ctx.Err() == nil && (err == nil || waiting.Err() == nil):
		return st, err
	}
	return b.giveUp(ctx, last)
}

// giveUp cancels a request that has waited long enough, or was interrupted. Its grant may have come meanwhile.
func (b *borrower) giveUp(ctx context.Context, last *client.Standing) (*client.Standing, error) {
	id, interrupted := b.request.ID, ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	// An id that was someone else's all along must not cost them their place in line.
	if st, err := b.client.Ask(ctx, client.Question{ID: id, Seq: b.seq}); err == nil && st.State == events.RequestRefused {
		return nil, errors.New(st.Summary)
	} else if err == nil && st.State == events.RequestWaiting {
		last = st
	}
	seq, err := b.client.Publish(ctx, &events.Return{Meta: events.Meta{By: b.request.By}, ID: id, IfWaiting: true})
	if err != nil {
		return nil, fmt.Errorf("request %s could not be cancelled, and may yet be granted; run `foldout return %s`: %w", id, id, err)
	}
	st, err := b.client.Ask(ctx, client.Question{ID: id, Seq: seq})
	out := newScreen(b.cmd.ErrOrStderr())
	switch {
	case err != nil:
		out.paragraph("", plain, fmt.Sprintf("The cancellation of request %s is stored, but no engine has confirmed it. `foldout why %s` will say how it ended.", id, id))
	case st.State == events.RequestGranted && !slices.Equal(slices.Sorted(slices.Values(st.Machines)), slices.Sorted(slices.Values(b.request.Machines))):
		return nil, fmt.Errorf("the id %s is that of a request for other machines: choose another", id)
	case st.State == events.RequestGranted && !interrupted:
		return st, nil
	case st.State == events.RequestGranted && st.Asked != b.seq:
		return nil, fmt.Errorf("interrupted; an earlier run made request %s, so its machines stay borrowed until `foldout return %s`", id, id)
	case st.State == events.RequestGranted:
		// Nobody has heard of the grant but this run, which has done nothing with it.
		if err := b.giveBack(ctx, false); err != nil {
			return nil, err
		}
	case last != nil && !interrupted:
		printStanding(out, last)
	}
	if interrupted {
		return nil, fmt.Errorf("interrupted; request %s is cancelled", id)
	}
	out.printf("Gave up after %s; request %s is cancelled.", words.Span(events.Duration(*b.wait)), id)
	return nil, errFinding
}

func printStanding(out *screen, st *client.Standing) {
	printAccount(out, "", bold, words.Account{Summary: st.Summary, Details: st.Details})
}
