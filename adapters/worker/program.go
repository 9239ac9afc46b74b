package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/foldout-dev/foldout/adapters/internal/program"
	"github.com/foldout-dev/foldout/events"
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

	process := exec.Command(w.Program, w.Args...)
	process.Env = append(program.Environment(cmd), "FOLDOUT_EVENTS="+file.Name(), socket)
	process.Stdin = bytes.NewReader(append(input, '\n'))
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, w.Timeout, errTimedOut)
		defer cancel()
	}
	output, stopped := program.Run(ctx, process)
	if process.ProcessState == nil {
		return ending{outcome: events.FailedNoEffect, message: stopped.Error()}, nil
	}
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
	return ending{outcome, strings.TrimSuffix(status+": "+output, ": "), reports}, nil
}

func outcomeOf(state *os.ProcessState) events.Outcome {
	switch state.ExitCode() {
	case 0:
		return events.Done
	case program.ExitNoEffect:
		return events.FailedNoEffect
	case -1: // a signal ended it, so it never said how far it got
		return events.OutcomeUnknown
	default:
		return events.Failed
	}
}
