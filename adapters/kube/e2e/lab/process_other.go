//go:build !linux

package lab

import "syscall"

// endWithParent asks for nothing, because only Linux can end a process with its parent.
func endWithParent() *syscall.SysProcAttr { return nil }
