//go:build unix

package chaos

import (
	"context"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
)

// These faults ask the engine when to strike. What they lead to is judged without it.

// openCommand returns the machine's open command, which is nil if it has none.
func (s *storm) openCommand(machine string) (open *client.OpenCommand) {
	s.t.Helper()
	eventually(s.t, "an engine says how "+machine+" stands", func() bool {
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
		defer cancel()
		view, err := s.load.client.Inspect(ctx, machine, "")
		if err == nil {
			open = view.Command
		}
		return err == nil
	})
	return open
}

func (s *storm) isSettled(machine, command string) bool {
	open := s.openCommand(machine)
	return open == nil || open.ID != command
}

// claimedAfter reports whether a worker has claimed the command in a message after number seq.
func (s *storm) claimedAfter(command string, seq uint64) bool {
	return slices.ContainsFunc(s.site.readLog(), func(e entry) bool { return e.What == claimed && e.Command == command && e.Seq > seq })
}

// awaitRest waits until the site's rollout is over and none of its hosts has an
// open command. It returns the hosts' names.
func (s *storm) awaitRest() (machines []string) {
	s.t.Helper()
	eventually(s.t, "the site is at rest", func() bool {
		if s.site.finished() != nil {
			return false
		}
		hosts, err := s.site.hosts.readAll()
		must(s.t, err)
		machines = slices.Sorted(maps.Keys(hosts))
		return !slices.ContainsFunc(machines, func(m string) bool { return s.openCommand(m) != nil })
	})
	return machines
}

func (s *storm) signalWorkers(signal syscall.Signal) {
	for _, w := range s.site.workers {
		w.signal(signal)
	}
}

// restrainInFailover places a hold or a pause while a take is queued and no
// engine leads. The workers claim the take in that time too: before the hold
// or pause, or after it.
func (s *storm) restrainInFailover(r restraint, withoutLeader func(meanwhile func())) {
	machines := s.awaitRest()
	s.signalWorkers(syscall.SIGSTOP)
	s.site.roll()
	var take *client.OpenCommand
	eventually(s.t, "a take is queued", func() bool {
		return slices.ContainsFunc(machines, func(m string) bool { take = s.openCommand(m); return take != nil })
	})
	var lift func()
	withoutLeader(func() {
		lost := time.Now()
		if s.random.IntN(2) == 0 {
			s.signalWorkers(syscall.SIGCONT)
			// The wait is cut short so that the hold or pause still comes before the takeover.
			eventually(s.t, "the take is claimed", func() bool { return s.claimedAfter(take.ID, 0) || time.Since(lost) > time.Second })
		}
		_, lift = s.site.restrain(r, take.Node)
		s.signalWorkers(syscall.SIGCONT)
		s.outages = append(s.outages, outage{s.fault, lost, s.awaitDecision()})
	})
	eventually(s.t, "the queued take is withdrawn or done", func() bool { return s.isSettled(take.Node, take.ID) })
	lift()
}

// awaitRun begins a rollout, and returns a run of the program that has just
// begun to create or update a host for it, with its worker. A host of the
// rollout before would soon be deleted.
func (s *storm) awaitRun() (run entry, worker *process) {
	s.t.Helper()
	before := len(s.site.readLog())
	s.site.roll()
	eventually(s.t, "a program is at work", func() bool {
		log := s.site.readLog()[before:]
		hosts, err := s.site.hosts.readAll()
		must(s.t, err)
		for _, e := range log {
			for _, w := range s.site.workers {
				if e.What == began && e.Worker == w.cmd.Process.Pid && maps.Equal(hosts[e.Machine].Template, s.site.template()) {
					run, worker = e, w
				}
			}
		}
		return worker != nil
	})
	return run, worker
}

// killWorker kills a worker whose program is at work. The program lives on, and
// the command is delivered again.
func (s *storm) killWorker(meanwhile func(run entry)) {
	run, worker := s.awaitRun()
	worker.end(syscall.SIGKILL)
	meanwhile(run)
	worker.start()
}

// holdUntilClaimed holds a machine while its command is claimed a second time.
func (s *storm) holdUntilClaimed(run entry) {
	seq, lift := s.site.restrain(holdMachine, run.Machine)
	eventually(s.t, "the command is claimed again", func() bool {
		return s.claimedAfter(run.Command, seq) || s.isSettled(run.Machine, run.Command)
	})
	s.outlastAnswer()
	lift()
}

// outlastAnswer gives a program that should not run the time to begin.
func (s *storm) outlastAnswer() {
	s.awaitDecision()
	<-time.After(3 * workTime)
}

// freezeWorker freezes a worker whose program is at work, until the other has
// repeated the command and the host has died. It then wakes with stale news of
// a ready host. An engine that believed it would break the floor in the next rollout.
func (s *storm) freezeWorker() {
	run, worker := s.awaitRun()
	var revive func()
	s.freeze(worker, func() {
		// At rest no true report is under way, which could overtake that of the death.
		s.awaitRest()
		revive = s.site.killHost(run.Machine)
	})
	s.outlastAnswer()
	s.site.roll()
	s.outlastAnswer()
	revive()
}
