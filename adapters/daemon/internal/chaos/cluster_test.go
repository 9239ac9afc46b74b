//go:build unix

package chaos

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const (
	fleet = "default"
	size  = 3
	// waitLimit bounds any wait on a condition.
	waitLimit = 2 * time.Minute
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !holds(); <-time.After(50 * time.Millisecond) {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A logLine holds the fields of a child's log that the harness acts on.
type logLine struct {
	Msg, Clients, Routes, Daemon, ID, Cause string
	Ready                                   bool
}

// A process is a child that can be killed and started again.
type process struct {
	orders
	t     *testing.T
	hear  func(logLine)
	log   *os.File
	cmd   *exec.Cmd
	stdin io.Writer
	ended chan struct{}
	// ready is true once it serves, and ending from when it is told to end.
	ready, ending atomic.Bool
}

func (p *process) start() {
	text, err := json.Marshal(p.orders)
	must(p.t, err)
	cmd, ended := exec.Command(os.Args[0]), make(chan struct{})
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+string(text)), p.log
	p.stdin, err = cmd.StdinPipe()
	must(p.t, err)
	out, err := cmd.StdoutPipe()
	must(p.t, err)
	must(p.t, cmd.Start())
	p.cmd, p.ended = cmd, ended
	p.ending.Store(false)
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(io.TeeReader(out, p.log)); lines.Scan(); {
			var line logLine
			if json.Unmarshal(lines.Bytes(), &line) == nil {
				p.hear(line)
			}
		}
		if err := cmd.Wait(); !p.ending.Load() {
			p.t.Errorf("%s ended by itself: %v", p.Name, err)
		}
		p.ready.Store(false)
	}()
}

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) } // if it has ended, that was reported

func (p *process) end(s syscall.Signal) {
	p.ending.Store(true)
	p.signal(s)
	<-p.ended
}

// A natsServer is reached only through proxies, so its ports may change.
type natsServer struct {
	*process
	clients, routes []*proxy
	// links are its routes in both directions.
	links []*proxy
}

func aim(links []*proxy, target *string) {
	for _, p := range links {
		p.target.Store(target)
	}
}

func (s *natsServer) kill() {
	s.end(syscall.SIGKILL)
	aim(s.clients, nil)
	aim(s.routes, nil)
}

type engine struct {
	*process
	links []*proxy
	// name is what it calls itself in the lease.
	name atomic.Pointer[string]
}

// A cluster is the servers, the engines and the network between them.
type cluster struct {
	t       *testing.T
	dir     string
	servers [size]*natsServer
	engines [size]*engine
	// urls reach the servers by links that are never cut.
	urls []string
	// formed is true once the servers have first found each other.
	formed atomic.Bool

	mu sync.Mutex
	// deciders names, for each decision, the engines that were told they had committed it.
	deciders map[string][]string
}

func newCluster(t *testing.T) *cluster {
	dir, err := os.MkdirTemp("", "foldout-chaos-")
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the logs and data are in %s", dir)
		} else {
			must(t, os.RemoveAll(dir))
		}
	})
	c := &cluster{t: t, dir: dir, deciders: map[string][]string{}}
	for i := range size {
		c.servers[i], c.engines[i] = c.newServer(i), c.newEngine(i)
	}
	for _, s := range c.servers {
		c.wire(s)
	}
	for _, s := range c.servers {
		s.start()
		t.Cleanup(s.kill)
	}
	eventually(t, "the cluster forms", c.formed.Load)
	for _, e := range c.engines {
		e.start()
		t.Cleanup(func() { e.end(syscall.SIGKILL) })
	}
	return c
}

func (c *cluster) newProcess(r role, i int) *process {
	name := fmt.Sprint(r, "-", i)
	log, err := os.Create(filepath.Join(c.dir, name+".log"))
	must(c.t, err)
	c.t.Cleanup(func() { log.Close() })
	return &process{orders: orders{Role: r, Name: name, Dir: filepath.Join(c.dir, name)}, t: c.t, log: log}
}

func (c *cluster) newServer(i int) *natsServer {
	s := &natsServer{process: c.newProcess(serverRole, i)}
	s.Advertise = newProxy(c.t).address()
	s.hear = func(line logLine) {
		if line.Msg == "formed" {
			c.formed.Store(true)
			return
		}
		aim(s.clients, &line.Clients)
		aim(s.routes, &line.Routes)
		s.ready.Store(true)
	}
	return s
}

func (c *cluster) newEngine(i int) *engine {
	e := &engine{process: c.newProcess(engineRole, i)}
	e.hear = func(line logLine) {
		switch {
		case line.Msg == "vitals":
			e.ready.Store(line.Ready)
		case line.Msg == "halted" && !e.ending.Load():
			c.t.Errorf("%s halted: %s", e.Name, line.Cause)
		case line.Daemon != "":
			e.name.Store(&line.Daemon)
		case line.ID != "":
			c.mu.Lock()
			defer c.mu.Unlock()
			c.deciders[line.ID] = append(c.deciders[line.ID], e.Name)
		}
	}
	return e
}

// wire makes every link that leads to a server.
func (c *cluster) wire(s *natsServer) {
	own := newProxy(c.t)
	s.clients, c.urls = append(s.clients, own), append(c.urls, own.url())
	for _, e := range c.engines {
		p := newProxy(c.t)
		s.clients, e.links, e.Peers = append(s.clients, p), append(e.links, p), append(e.Peers, p.url())
	}
	for _, other := range c.servers {
		if other != s {
			p := newProxy(c.t)
			s.routes, other.Peers = append(s.routes, p), append(other.Peers, p.url())
			s.links, other.links = append(s.links, p), append(other.links, p)
		}
	}
}
