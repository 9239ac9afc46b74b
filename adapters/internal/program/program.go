// Package program owns running a user's program for a command: what it is told, and how it is stopped.
package program

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/adapters/internal/group"
	"github.com/foldout-dev/foldout/events"
)

const (
	// ExitNoEffect is EX_TEMPFAIL of sysexits.h. No tool exits with it by
	// accident, so only a program that means to can hand budget back.
	ExitNoEffect = 75
	// grace is how long a program has to end once it is asked to.
	grace = 5 * time.Second
	// outputWait is how long output is read from children that outlive the program.
	outputWait = time.Second
	// outputBytes leaves room for the exit status in the part of a message that a reason keeps.
	outputBytes = events.MaxTextBytes/4 - 128
)

// Run returns once the process has ended, with the end of its output. If it could not be
// started, its ProcessState is nil. If ctx ended and it had to be stopped, the error is ctx's cause.
func Run(ctx context.Context, process *exec.Cmd) (output string, _ error) {
	var kept tail
	process.Stdout, process.Stderr, process.WaitDelay = &kept, &kept, outputWait
	if err := group.Start(process); err != nil {
		return "", err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = process.Wait() // ProcessState says how it ended
	}()
	select {
	case <-exited:
		return kept.String(), nil
	case <-ctx.Done():
	}
	group.Interrupt(process.Process)
	select {
	case <-exited:
	case <-time.After(grace):
	}
	group.Kill(process.Process)
	<-exited
	return kept.String(), context.Cause(ctx)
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
