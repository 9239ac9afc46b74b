package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/adapters/internal/group"
	"github.com/foldout-dev/foldout/events"
)

const (
	// exitNoEffect is EX_TEMPFAIL of sysexits.h. No tool exits with it by
	// accident, so only a program that means to can hand budget back.
	exitNoEffect = 75
	// grace is how long a program has to end once it is asked to.
	grace = 5 * time.Second
	// outputWait is how long output is read from children that outlive the program.
	outputWait = time.Second
	// outputBytes leaves room for the exit status in the part of a message that a reason keeps.
	outputBytes = events.MaxTextBytes/4 - 128
)

var errTimedOut = errors.New("timed out")

// An ending is how one run of the program went.
type ending struct {
	outcome events.Outcome
	message string
	reports []events.Event
}

// run returns an error only if there is nothing to tell the engine.
func (w *worker) run(ctx context.Context, cmd *events.Command) (ending, error) {
	input, err := json.Marshal(cmd)
	if err != nil {
		return ending{}, err
	}
	file, err := os.CreateTemp("", "foldout-events-")
	if err != nil {
		return ending{}, err
	}
	defer os.Remove(file.Name())
	if err := file.Close(); err != nil {
		return ending{}, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	socket, err := w.listen(running, cmd)
	if err != nil {
		return ending{}, err
	}

	var output tail
	process := exec.Command(w.Program, w.Args...)
	process.Env = append(environment(cmd), "FOLDOUT_EVENTS="+file.Name(), socket)
	process.Stdin, process.Stdout, process.Stderr = bytes.NewReader(append(input, '\n')), &output, &output
	process.WaitDelay = outputWait
	if err := group.Start(process); err != nil {
		return ending{outcome: events.FailedNoEffect, message: err.Error()}, nil
	}
	stopped := w.wait(ctx, process)
	if stopped != nil && !errors.Is(stopped, errTimedOut) {
		return ending{}, stopped
	}

	outcome, status := outcomeOf(process.ProcessState), process.ProcessState.String()
	if stopped != nil {
		outcome, status = events.OutcomeUnknown, "timed out after "+w.Timeout.String()
	}
	reports, err := readReports(file.Name())
	if err != nil {
		if status += ", but " + err.Error(); outcome == events.Done {
			outcome = events.OutcomeUnknown
		}
	}
	return ending{outcome, strings.TrimSuffix(status+": "+output.String(), ": "), reports}, nil
}

// wait returns once the process has ended. If it had to be stopped, the error says why.
func (w *worker) wait(ctx context.Context, process *exec.Cmd) error {
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, w.Timeout, errTimedOut)
		defer cancel()
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = process.Wait() // ProcessState says how it ended
	}()
	select {
	case <-exited:
		return nil
	case <-ctx.Done():
	}
	group.Interrupt(process.Process)
	select {
	case <-exited:
	case <-time.After(grace):
	}
	group.Kill(process.Process)
	<-exited
	return context.Cause(ctx)
}

func outcomeOf(state *os.ProcessState) events.Outcome {
	switch state.ExitCode() {
	case 0:
		return events.Done
	case exitNoEffect:
		return events.FailedNoEffect
	case -1: // a signal ended it, so it never said how far it got
		return events.OutcomeUnknown
	default:
		return events.Failed
	}
}

// A tail keeps the end of what is written to it, which is where the error usually is.
type tail struct {
	kept []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if excess := len(t.kept) - outputBytes; excess > 0 {
		t.kept, t.cut = slices.Delete(t.kept, 0, excess), true
	}
	return len(p), nil
}

func (t *tail) String() string {
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.kept), "?"))
	if t.cut {
		return "…" + text
	}
	return text
}
