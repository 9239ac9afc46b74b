package program

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// startGroup keeps the console's Ctrl+C from the program, which the worker stops itself.
func startGroup(process *exec.Cmd) error {
	process.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return process.Start()
}

// interruptGroup ends the whole tree at once: it can be found only while its root lives.
func interruptGroup(root *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(root.Pid)).Run() // killGroup follows
}

func killGroup(root *os.Process) { _ = root.Kill() } // fails if it has already ended
