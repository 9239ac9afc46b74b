package state

import "github.com/foldout-dev/foldout/events"

// A Change tells a watcher what the fold has just touched.
type Change struct {
	Of   Part
	Name string
	// Event is the cause, unless that was a decision.
	Event events.ID
	// Before and After are given for a machine. Either may be nil.
	Before, After *Machine
}

// A Part is a kind of thing that changes.
type Part int

// The parts of a fleet's state.
const (
	OfMachine    Part = iota
	OfDeployment      // its progress, size or sets
	OfSpec            // a deployment's spec, which bears on its machines too
	OfCheck           // a health check's wait or advice
	OfPolicy          // something that bears on every deployment and check
	OfEverything      // something that bears on every machine as well
	OfLedger          // what is kept under a machine's name, or who is in line for it
	OfRequest
	OfGate // when it lapses; whether it is open is policy
)

// Watch has f called after each change, in place of any earlier watcher.
func (s *State) Watch(f func(Change)) { s.watcher = f }

func (s *State) notify(of Part, name string) {
	if s.watcher != nil {
		s.watcher(Change{Of: of, Name: name, Event: s.event})
	}
}

// WatchLimits has f called when a limit's tally may have changed, even during Try.
func (s *State) WatchLimits(f func(l Limit, trial bool)) { s.limitWatcher = f }

func (s *State) notifyLimit(l Limit) {
	if s.limitWatcher != nil {
		s.limitWatcher(l, s.trying)
	}
}
