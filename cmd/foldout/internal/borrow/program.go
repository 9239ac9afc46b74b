package borrow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
)

// A Program is what to run while the machines are borrowed.
type Program struct {
	// Args begins with the program's name.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs a program on machines that have been granted, and returns them unless it was
// interrupted. The status is the program's, as a shell would give it.
func (b *Borrower) Run(ctx context.Context, granted *client.Standing, p Program) (status int, _ error) {
	id := b.Request.ID
	if granted.Asked != b.seq {
		b.Warn(fmt.Sprintf("picking up request %s, which an earlier run made", id))
	}
	process := exec.CommandContext(ctx, p.Args[0], p.Args[1:]...)
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) }
	process.Stdin, process.Stdout, process.Stderr = p.Stdin, p.Stdout, p.Stderr
	process.Env = append(os.Environ(), "FOLDOUT_REQUEST="+id, "FOLDOUT_MACHINES="+strings.Join(b.Request.Machines, "\n"))
	if b.lock != nil && runtime.GOOS != "windows" { // there a program inherits no files
		process.ExtraFiles = []*os.File{b.lock}
	}
	if err := process.Start(); err != nil {
		return 0, errors.Join(err, b.giveBack(ctx, false))
	}
	if process.Wait() != nil {
		// A terminal signals both at once, and the program may die before this one hears of it.
		select {
		case <-ctx.Done():
		case <-time.After(250 * time.Millisecond):
		}
	}
	// What the program began elsewhere may outlive it, and take a host down after a report that it is well.
	if ctx.Err() != nil {
		return 0, fmt.Errorf("interrupted while the program ran, so the machines stay borrowed; check them, then `foldout return %s`, with --failed if they are not well", id)
	}
	status = process.ProcessState.ExitCode()
	if ended, ok := process.ProcessState.Sys().(syscall.WaitStatus); ok && ended.Signaled() {
		status = 128 + int(ended.Signal())
	}
	if err := b.giveBack(ctx, status != 0); err != nil || status == 0 {
		return status, err
	}
	b.Warn(fmt.Sprintf("%s ended with status %d, so the machines count as down until each is reported ready", p.Args[0], status))
	return status, nil
}
