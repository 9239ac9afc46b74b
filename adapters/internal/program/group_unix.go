//go:build unix

package program

import (
	"os"
	"os/exec"
	"syscall"
)

// startGroup starts the program in a process group of its own, so that its children can be stopped with it.
func startGroup(process *exec.Cmd) error {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return process.Start()
}

// Signalling a group fails only if it is already empty.

func interruptGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
