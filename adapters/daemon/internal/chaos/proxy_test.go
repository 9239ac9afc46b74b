//go:build unix

package chaos

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A proxy is one link of the network. While it is cut it holds bytes back, as
// TCP would, so what was sent before a partition may arrive after it.
type proxy struct {
	listener net.Listener
	// target is nil while nothing is there.
	target atomic.Pointer[string]
	// open is locked while the link is cut.
	open sync.RWMutex
}

func newProxy(t *testing.T) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &proxy{listener: listener}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(near)
		}
	}()
	return p
}

func (p *proxy) address() string { return p.listener.Addr().String() }
func (p *proxy) url() string     { return "nats://" + p.address() }

func (p *proxy) await() {
	p.open.RLock()
	defer p.open.RUnlock()
}

func (p *proxy) serve(near net.Conn) {
	defer near.Close()
	p.await()
	target := p.target.Load()
	if target == nil {
		return
	}
	far, err := net.Dial("tcp", *target)
	if err != nil {
		return
	}
	go p.carry(near, far)
	p.carry(far, near)
}

func (p *proxy) carry(to, from net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, readErr := from.Read(buffer)
		p.await()
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// cut parts the links until the returned function is called.
func cut(links []*proxy) (heal func()) {
	for _, p := range links {
		p.open.Lock()
	}
	return func() {
		for _, p := range links {
			p.open.Unlock()
		}
	}
}
