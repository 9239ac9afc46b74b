package lab

import "syscall"

// endWithParent keeps a test that panics or times out from leaving servers behind.
func endWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
