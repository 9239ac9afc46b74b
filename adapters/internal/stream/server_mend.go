package stream

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// After one failed write, nats-server drops all further messages for that stream in
// silence, even once the disk has room again. Only a restart clears that.

// gaveUp matches the lines with which the server says so. It has no other way to tell.
var gaveUp = regexp.MustCompile(`(?i)critical write error|will be DISABLED|disabling JetStream`)

const (
	// roomNeeded keeps a disk that is all but full from restarting the server over and over.
	roomNeeded = 4 << 20
	mendEvery  = time.Second
)

// Fault says why the server stores nothing at present, or is nil.
func (s *Server) Fault() error {
	if fault := s.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// mend restarts the server after each failed write, once its disk takes writes again.
func (s *Server) mend() {
	defer close(s.mended)
	for {
		select {
		case <-s.closing:
			return
		case cause := <-s.running.Load().broken:
			s.fault.Store(&cause)
		}
		for s.restartIfRoom() != nil {
			select {
			case <-s.closing:
				return
			case <-time.After(mendEvery):
			}
		}
		s.fault.Store(nil)
		s.log.Info("restarted the embedded NATS server, since its disk takes writes again")
	}
}

func (s *Server) restartIfRoom() error {
	probe := filepath.Join(s.options.StoreDir, "room.probe")
	file, err := os.OpenFile(probe, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, roomNeeded))
	if err := errors.Join(err, file.Sync(), file.Close(), os.Remove(probe)); err != nil {
		return err
	}
	s.running.Load().stop()
	return s.boot()
}
