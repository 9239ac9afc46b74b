//go:build unix

package chaos

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// workTime is how long the program takes over one command.
const workTime = 100 * time.Millisecond

// A hostFolder holds fake hosts, one file each, and the log of all that happens
// to them. Programs, workers and the test share it under one lock, so the
// order of the log is the real order.
type hostFolder string

type host struct {
	Phase    phase
	Template events.Template
}

type phase string

const (
	absent   phase = ""
	starting phase = "starting"
	up       phase = "up"
	updating phase = "updating"
	stopping phase = "stopping"
	dead     phase = "dead"
)

// An entry is one line of the log.
type entry struct {
	At   time.Time
	What happening
	// Machine is empty for a pause and a resume, which cover all hosts.
	Machine string `json:",omitempty"`
	// Phase is the host's after a program's entry, a death or a revival.
	Phase   phase               `json:",omitempty"`
	Kind    events.DecisionKind `json:",omitempty"`
	Command string              `json:",omitempty"`
	// Worker is the process ID of the worker that claimed or ran the command.
	Worker int `json:",omitempty"`
	// Tag is the message ID under which the test publishes the matching event.
	Tag string `json:",omitempty"`
	// Seq is the place in the event stream of that event, or of a claim's Started.
	Seq uint64 `json:",omitempty"`
}

type happening string

const (
	// A worker writes this before it asks the engine for the answer to a claim.
	claimed happening = "claimed"
	// The program writes these.
	began happening = "began"
	ended happening = "ended"
	// The test writes these, before it publishes the event.
	died       happening = "died"
	revived    happening = "revived"
	restrained happening = "held or paused"
	freed      happening = "released or resumed"
)

func (f hostFolder) path(names ...string) string {
	return filepath.Join(append([]string{string(f)}, names...)...)
}

func (f hostFolder) create() error {
	return errors.Join(os.MkdirAll(f.path("hosts"), 0o700), os.MkdirAll(f.path("done"), 0o700), os.WriteFile(f.path("log"), nil, 0o600))
}

// locked runs do while nobody else uses the folder.
func (f hostFolder) locked(do func() error) error {
	file, err := os.Open(f.path("log"))
	if err != nil {
		return err
	}
	defer file.Close()
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		return err
	}
	return do()
}

// note adds an entry in a single write, which needs no lock. Workers use it
// alone, since one that was frozen with the lock would stop everyone.
func (f hostFolder) note(e entry) error {
	e.At = time.Now()
	file, err := os.OpenFile(f.path("log"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(e), file.Close())
}

func (f hostFolder) readLog() (log []entry, _ error) {
	text, err := os.ReadFile(f.path("log"))
	if err != nil {
		return nil, err
	}
	// A last line with no end is still being written.
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		log = append(log, e)
	}
	return log, nil
}

func (f hostFolder) read(machine string) (h host, _ error) {
	text, err := os.ReadFile(f.path("hosts", machine))
	if errors.Is(err, fs.ErrNotExist) {
		return host{Phase: absent}, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &h)
	}
	return h, err
}

func (f hostFolder) write(machine string, h host) error {
	if h.Phase == absent {
		return os.RemoveAll(f.path("hosts", machine))
	}
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return os.WriteFile(f.path("hosts", machine), text, 0o600)
}

func (f hostFolder) readAll() (map[string]host, error) {
	hosts := map[string]host{}
	return hosts, f.locked(func() error {
		files, err := os.ReadDir(f.path("hosts"))
		for i := 0; err == nil && i < len(files); i++ {
			hosts[files[i].Name()], err = f.read(files[i].Name())
		}
		return err
	})
}

// change edits the entry's host, and logs the entry with the phase that results.
func (f hostFolder) change(e entry, edit func(*host) error) error {
	return f.locked(func() error {
		h, err := f.read(e.Machine)
		if err == nil {
			err = edit(&h)
		}
		if err != nil {
			return err
		}
		e.Phase = h.Phase
		return errors.Join(f.write(e.Machine, h), f.note(e))
	})
}

// runProgram is the workers' program. As docs/guides/workers.md asks, it is safe to
// repeat: once a run under some ID has ended, others under that ID change nothing.
func runProgram(f hostFolder, worker int) error {
	var c events.Command
	if err := json.NewDecoder(os.Stdin).Decode(&c); err != nil {
		return err
	}
	during, after := starting, up
	switch c.Kind {
	case events.UpdateMachine:
		during = updating
	case events.DeleteMachine:
		during, after = stopping, absent
	}
	step := func(what happening, to phase) error {
		return f.change(entry{What: what, Machine: c.Machine, Kind: c.Kind, Command: c.ID, Worker: worker}, func(h *host) error {
			if _, err := os.Stat(f.path("done", c.ID)); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			switch {
			case h.Phase == absent && c.Kind != events.CreateMachine: // only a creation makes a host
			case h.Phase == stopping && c.Kind != events.DeleteMachine: // nothing cuts a deletion short
			default:
				*h = host{to, c.Template}
			}
			if what == ended {
				return os.WriteFile(f.path("done", c.ID), nil, 0o600)
			}
			return nil
		})
	}
	if err := step(began, during); err != nil {
		return err
	}
	time.Sleep(workTime)
	return step(ended, after)
}
