//go:build unix

package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
)

// What a child can be told about its disk.
const (
	// fillDisk makes every write to a file fail, by the limit on their size.
	fillDisk = "fill"
	// stallDisk makes every write to its log hang. A journal's writes cannot be made to, without rights.
	stallDisk  = "stall"
	resumeDisk = "resume"
)

// A disk is a child's end of those orders, and the way to its log.
type disk struct {
	log     io.Writer
	stalled sync.RWMutex
}

func (d *disk) Write(p []byte) (int, error) {
	d.stalled.RLock()
	defer d.stalled.RUnlock()
	return d.log.Write(p)
}

func (d *disk) obey(order string) {
	switch order {
	case fillDisk:
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1, Max: 1}); err != nil {
			panic(err)
		}
	case stallDisk:
		d.stalled.Lock()
	case resumeDisk:
		d.stalled.Unlock()
	}
}

func (s *storm) tell(p *process, order string) {
	_, err := fmt.Fprintln(p.stdin, order)
	must(s.t, err)
}

// fillLeadersDisk waits for the daemon to end by itself, as it must, and for another to take over.
func (s *storm) fillLeadersDisk() {
	e := s.leader()
	e.ending.Store(true)
	s.tell(e.process, fillDisk)
	eventually(s.t, "the daemon ends", func() bool {
		s.load.tryProbe(s.t.Context())
		select {
		case <-e.ended:
			return true
		default:
			return false
		}
	})
	s.awaitTakeover()
	e.start()
}

// fillServersDisk ends with a restart, which is what a NATS server needs after a failed write.
func (s *storm) fillServersDisk() {
	victim := s.anyServer()
	victim.ending.Store(true)
	s.tell(victim.process, fillDisk)
	s.waitLonger()
	s.killServers(func() {}, victim)
}

func (s *storm) stallLeadersDisk() {
	e := s.leader()
	s.tell(e.process, stallDisk)
	defer s.tell(e.process, resumeDisk)
	eventually(s.t, "another daemon leads", func() bool {
		// An event that is rejected gives the leader something to log.
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
		defer cancel()
		_, _ = s.load.client.Publish(ctx, &events.Pause{Deployment: "nothing"})
		return s.leader() != e
	})
	s.awaitDecision()
}

// askAboutThePast holds decisions to the limit on a takeover meanwhile.
func (s *storm) askAboutThePast() {
	ctx, stop := context.WithCancel(s.t.Context())
	var asking sync.WaitGroup
	defer asking.Wait()
	defer stop()
	var answered atomic.Int64
	for range 200 {
		asking.Go(func() {
			for ctx.Err() == nil {
				err := query.Remote(s.load.client.Conn(), fleet)(ctx, query.Request{Verb: "status", At: events.TimeOf(time.Now())}, io.Discard)
				// Where a clock has jumped ahead, the history may begin after now.
				if !errors.Is(err, daemon.ErrBusy) {
					answered.Add(1)
				}
				if err != nil {
					<-time.After(200 * time.Millisecond)
				}
			}
		})
	}
	eventually(s.t, "questions are answered", func() bool { return answered.Load() >= 5 })
	s.awaitTakeover()
}
