package group

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Start keeps the console's Ctrl+C from the program, which the worker stops itself.
func Start(process *exec.Cmd) error {
	process.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return process.Start()
}

// Interrupt ends the whole tree at once: it can be found only while its root lives.
func Interrupt(root *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(root.Pid)).Run() // Kill follows
}

// Kill ends the program itself.
func Kill(root *os.Process) { _ = root.Kill() } // fails if it has already ended
