package nodes

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/foldout-dev/foldout/adapters/internal/program"
)

// An ending is how a program or a Job ended.
type ending struct {
	// status is the exit status, or cutOff.
	status int
	text   string
}

// cutOff is the status of one that never said how it went.
const cutOff = -1

// act sees the action to its end, and moves on to verifying. First means that this visit
// recorded the step, and so knows that no other has started the action.
func (v *visit) act(ctx context.Context, first bool) (err error) {
	action, end := v.pool.Action, ending{cutOff, "may have run, but the driver was stopped meanwhile and does not run it twice"}
	switch {
	case action.Job != nil:
		end, err = v.runActionJob(ctx, first)
	case first:
		v.progress(ctx, "running "+action.Program[0])
		end, err = v.runProgram(ctx, action.Program, *v.deadline(action.Timeout))
	}
	if errors.Is(err, context.DeadlineExceeded) && action.Job == nil {
		return failure(fmt.Sprintf("its action was stopped after %s: %s", action.Timeout, end.text))
	} else if err != nil {
		return err
	}
	// A reboot kills a pod with a signal, and makes ssh exit with 255. The node must then show what happened.
	const firstSignal = 128
	note, unclear := "its action "+end.text, end.status == cutOff || end.status > firstSignal
	switch {
	case end.status == program.ExitNoEffect:
		// Going back a step first lets the next driver know that nothing was done.
		if err := v.enter(ctx, drained, note, nil); err != nil {
			return err
		}
		return refusal(note)
	case end.status == 0, unclear && (*action.Reboots || v.pool.Runs != noted):
		return v.enter(ctx, verifying, note, nil)
	}
	return failure(note)
}

// verify returns once the node has shown that it is well, on the target.
func (v *visit) verify(ctx context.Context) error {
	check := v.pool.Verify
	deadline := v.deadline(check.Timeout)
	// A driver that comes back late must still give the health check time to run.
	if again := time.Now().Add(min(check.Timeout.Std(), 5*time.Minute)); v.hasHealthCheck() && deadline.Before(again) {
		deadline = &again
	}
	return v.await(ctx, deadline, func() error {
		if err := v.nodeWell(ctx); err != nil || !v.hasHealthCheck() {
			return err
		}
		if err := v.healthCheck(ctx, *deadline); err != nil {
			return err
		}
		return v.nodeWell(ctx)
	}, func(cause error) error {
		return failure(fmt.Sprintf("%v, %s after %s", cause, check.Timeout, v.mark.Note))
	})
}

func (v *visit) hasHealthCheck() bool {
	return v.pool.Verify.Job != nil || len(v.pool.Verify.Program) > 0
}

func (v *visit) nodeWell(ctx context.Context) error {
	switch n, err := v.read(ctx); {
	case err != nil:
		return err
	case !isReady(n):
		return errors.New("it is not Ready")
	case *v.pool.Action.Reboots && !v.rebooted(n):
		return fmt.Errorf("it has not rebooted: its boot id is still %s", v.mark.BootID)
	case v.pool.Runs != noted && v.pool.version(n) != v.mark.Target:
		return fmt.Errorf("its %s is %s, and not %s", v.pool.Runs, v.pool.version(n), v.mark.Target)
	case hasCondition(n, corev1.NodeDiskPressure) || hasCondition(n, corev1.NodeNetworkUnavailable):
		return errors.New("it reports DiskPressure or NetworkUnavailable")
	}
	return nil
}

func (v *visit) rebooted(n *corev1.Node) bool {
	return n.Status.NodeInfo.BootID != "" && n.Status.NodeInfo.BootID != v.mark.BootID
}

func (v *visit) healthCheck(ctx context.Context, deadline time.Time) (err error) {
	var end ending
	if check := v.pool.Verify; check.Job != nil {
		end, err = v.pollCheckJob(ctx)
	} else if end, err = v.runProgram(ctx, check.Program, deadline); errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("its health check did not end")
	}
	if err == nil && end.status != 0 {
		err = errors.New("its health check " + end.text)
	}
	// The last verdict says more than a run that the deadline cut short.
	if end.status != 0 && end.status != cutOff {
		v.lastVerdict = err
	} else if err != nil && v.lastVerdict != nil {
		return v.lastVerdict
	}
	return err
}

// runProgram runs one beside the driver, with no shell. As in a pod, $(NAME) in an argument stands for a variable.
func (v *visit) runProgram(ctx context.Context, words []string, deadline time.Time) (ending, error) {
	process := exec.Command(words[0])
	process.Env = program.Environment(v.cmd)
	var pairs []string
	for _, variable := range v.variables() {
		process.Env, pairs = append(process.Env, variable.Name+"="+variable.Value), append(pairs, "$("+variable.Name+")", variable.Value)
	}
	for _, word := range words[1:] {
		process.Args = append(process.Args, strings.NewReplacer(pairs...).Replace(word))
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	output, err := program.Run(ctx, process)
	switch {
	case process.ProcessState == nil:
		return ending{program.ExitNoEffect, fmt.Sprintf("could not be started: %v", err)}, nil
	case err != nil:
		return ending{cutOff, output}, err
	}
	return ending{process.ProcessState.ExitCode(), strings.TrimSuffix(fmt.Sprintf("ended with %s: %s", process.ProcessState, output), ": ")}, nil
}
