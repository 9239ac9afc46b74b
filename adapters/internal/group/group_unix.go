//go:build unix

package group

import (
	"os"
	"os/exec"
	"syscall"
)

// Start starts the program in a process group of its own, so that its children can be stopped with it.
func Start(process *exec.Cmd) error {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return process.Start()
}

// Interrupt asks the group to end. That fails only if it is already empty.
func Interrupt(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }

// Kill ends the group.
func Kill(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
