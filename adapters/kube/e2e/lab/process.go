package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// A process is a server that the lab started.
type process struct {
	name  string
	cmd   *exec.Cmd
	ended chan struct{}
}

func program(name string) string { return filepath.Join(os.Getenv("FOLDOUT_KUBE_BIN"), name) }

func (l *Lab) launch(name string, args ...string) error {
	log, err := os.Create(l.path(name + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	p := &process{name: name, cmd: exec.Command(program(name), args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = l.dir, log, log, endWithParent()
	// The servers spend much of their time collecting garbage, and cores are scarcer than memory.
	p.cmd.Env = append(os.Environ(), "GOGC=300")
	started := make(chan error)
	go func() {
		// Linux takes the starting thread for the parent, so that thread must outlive the process.
		runtime.LockOSThread()
		defer close(p.ended)
		started <- p.cmd.Start()
		_ = p.cmd.Wait()
	}()
	if err := <-started; err != nil {
		return err
	}
	l.processes = append(l.processes, p)
	return nil
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.ended
}
