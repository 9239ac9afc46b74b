package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// An exitStatus ends a verb with the status of a program that it ran.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// run runs the program on machines that have been granted, and returns them unless it was interrupted.
func (b *borrower) run(ctx context.Context) error {
	id := b.request.ID
	process := exec.CommandContext(ctx, b.program[0], b.program[1:]...)
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) }
	process.Stdin, process.Stdout, process.Stderr = b.cmd.InOrStdin(), b.cmd.OutOrStdout(), b.cmd.ErrOrStderr()
	process.Env = append(os.Environ(), "FOLDOUT_REQUEST="+id, "FOLDOUT_MACHINES="+strings.Join(b.request.Machines, "\n"))
	if b.lock != nil && runtime.GOOS != "windows" { // there a program inherits no files
		process.ExtraFiles = []*os.File{b.lock}
	}
	if err := process.Start(); err != nil {
		return errors.Join(err, b.giveBack(ctx, false))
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
		return fmt.Errorf("interrupted while the program ran, so the machines stay borrowed; check them, then `foldout return %s`, with --failed if they are not well", id)
	}
	status := process.ProcessState.ExitCode()
	if ended, ok := process.ProcessState.Sys().(syscall.WaitStatus); ok && ended.Signaled() {
		status = 128 + int(ended.Signal()) // as a shell gives it
	}
	if err := b.giveBack(ctx, status != 0); err != nil || status == 0 {
		return err
	}
	warn(b.cmd, fmt.Sprintf("%s ended with status %d, so the machines count as down until each is reported ready", b.program[0], status))
	return exitStatus(status)
}

func (b *borrower) giveBack(ctx context.Context, failed bool) error {
	id := b.request.ID
	ret := &events.Return{Meta: events.Meta{By: b.request.By}, ID: id, Failed: failed}
	// A return is safe to repeat, and NATS may be down for longer than one attempt lasts.
	for warned := false; ; warned = true {
		_, err := b.client.Publish(context.WithoutCancel(ctx), ret)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil || b.client.Conn().IsClosed():
			return fmt.Errorf("the machines are still borrowed; run `foldout return %s`: %w", id, err)
		case !warned:
			warn(b.cmd, fmt.Sprintf("still trying to return request %s: %v", id, err))
		}
		time.Sleep(time.Second)
	}
}
