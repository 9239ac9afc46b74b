// Package state owns the fold: it applies events and recorded decisions to a
// fleet's state, and keeps the counters and ordered indexes that let the rules
// work without scanning.
//
// It judges nothing. Whatever takes judgement arrives as a decision, so a
// release with different rules still reproduces the past exactly. The first
// version of the rules did leave some judgements to the fold; see rules1.go.
//
// Machines, deployments and checks are immutable once stored: a change stores
// a copy. That is what makes snapshots cheap. A State is not safe for
// concurrent use.
package state

import (
	"github.com/foldout-dev/foldout/events"
)

// A Position says how much of a fleet's history has been folded.
type Position struct {
	Record   uint64         `json:"record"`
	Through  uint64         `json:"through"`
	Commands uint64         `json:"commands"`
	Digest   []byte         `json:"digest,omitempty"`
	Wall     events.Time    `json:"wall"`
	Now      events.Instant `json:"now"`
}

// State is everything known about one fleet.
type State struct {
	position    Position
	fleet       Fleet
	machines    table[Machine]
	deployments table[Deployment]
	checks      table[Check]
	clusters    table[Cluster]
	ledgers     table[Ledger]
	budgets     table[Budget]
	requests    table[Request]
	graveyard   graveyard
	// rules and lastTurn are those of the last record.
	rules    int
	lastTurn string

	// Derived from the above.
	byNode    map[string]string // only for nodes not named like their machine
	byCommand map[string]string
	byPlace   map[string]string // by the command that took the place
	members   table[Members]
	coverage  map[string]*Coverage
	attention Attention
	index     indexer
	scopes    scopes
	tallies   map[Limit]*Tally
	// These four go by the name of a machine. Asked and lent hold the IDs of requests.
	counted map[string]*counted
	wanted  map[string]*wanted
	asked   map[string][]string
	lent    map[string]string

	event   events.ID // the event being applied, if any
	watcher func(Change)
	// limitWatcher hears of trials too.
	limitWatcher func(l Limit, trial bool)
	undo         *[]func() // set while Try runs its function
	trying       bool
}

// New returns the state of a fleet with no history.
func New() *State {
	return &State{
		byNode:    map[string]string{},
		byCommand: map[string]string{},
		byPlace:   map[string]string{},
		rules:     1,
		coverage:  map[string]*Coverage{},
		scopes:    scopes{},
		tallies:   map[Limit]*Tally{},
		counted:   map[string]*counted{},
		wanted:    map[string]*wanted{},
		asked:     map[string][]string{},
		lent:      map[string]string{},
	}
}

// Position returns how much has been folded, and the time of the last record.
func (s *State) Position() Position { return s.position }

// Rules returns the version of the rules that decided the last record.
func (s *State) Rules() int { return s.rules }

// LastTurn returns that of the last record.
func (s *State) LastTurn() string { return s.lastTurn }

// Size returns the number of objects held.
func (s *State) Size() int {
	return len(s.machines.rows) + len(s.deployments.rows) + len(s.checks.rows) + len(s.clusters.rows) + len(s.budgets.rows) + len(s.requests.rows)
}

// Fleet returns what applies to the fleet as a whole.
func (s *State) Fleet() *Fleet { return &s.fleet }

// Machine returns the named machine, or nil.
func (s *State) Machine(name string) *Machine { return s.machines.get(name) }

// Deployment returns the named deployment or pool, or nil if it has no spec.
func (s *State) Deployment(name string) *Deployment {
	if d := s.deployments.get(name); d != nil && d.Spec != nil {
		return d
	}
	return nil
}

// Sets returns a deployment's sets, which may be known before its spec is.
func (s *State) Sets(deployment string) Sets {
	if d := s.deployments.get(deployment); d != nil {
		return d.Sets
	}
	return nil
}

// Check returns the named health check, or nil.
func (s *State) Check(name string) *Check { return s.checks.get(name) }

// Cluster returns the named cluster, or nil.
func (s *State) Cluster(name string) *Cluster { return s.clusters.get(name) }

// Machines returns all machines, ordered by name.
func (s *State) Machines() []*Machine { return s.machines.sorted() }

// Deployments returns all deployments and pools that have a spec, ordered by name.
func (s *State) Deployments() []*Deployment {
	var specified []*Deployment
	for _, d := range s.deployments.sorted() {
		if d.Spec != nil {
			specified = append(specified, d)
		}
	}
	return specified
}

// Checks returns all health checks, ordered by name.
func (s *State) Checks() []*Check { return s.checks.sorted() }

// Disrupted returns how many places under the fleet's cap are in use.
func (s *State) Disrupted() int { return s.attention.Disrupted.Len() + s.attention.Unreturned.Len() }

// Attention indexes the machines that an operator may want to know of.
type Attention struct {
	Held, Overdue Queue
	// Disrupted machines are being deleted, updated or repaired on our command.
	Disrupted Queue
	// Unreturned machines hold a place although their command is over. Some are gone.
	Unreturned Queue
	// Open counts open commands.
	Open int
}

// Attention returns the fleet-wide index. Callers only read it.
func (s *State) Attention() *Attention { return &s.attention }

// MachineOfNode returns the machine that a report on the named node is about, or nil.
func (s *State) MachineOfNode(node string) *Machine {
	if name, ok := s.byNode[node]; ok {
		return s.Machine(name)
	}
	if m := s.Machine(node); m != nil && m.NodeName() == node {
		return m
	}
	return nil
}

// MachineOfCommand returns the machine whose open command has this ID, or nil.
func (s *State) MachineOfCommand(id string) *Machine { return s.Machine(s.byCommand[id]) }

// Try runs f and then undoes the planning decisions that f applied. Watchers
// hear nothing. Advice is worked out this way, by the code that plans for real.
func (s *State) Try(f func()) {
	var undo []func()
	watcher := s.watcher
	s.undo, s.watcher, s.trying = &undo, nil, true
	f()
	s.undo = nil
	for i := len(undo) - 1; i >= 0; i-- {
		undo[i]()
	}
	s.watcher, s.trying = watcher, false
}

// instantOf places a reported wall time in engine time, never in the future.
func (s *State) instantOf(t events.Time) events.Instant {
	if t == 0 || t > s.position.Wall {
		return s.position.Now
	}
	return s.position.Now.Add(t.Sub(s.position.Wall))
}

// WallOf returns the wall time that an instant corresponds to, as of the last record.
func (s *State) WallOf(i events.Instant) events.Time {
	return s.position.Wall.Add(i.Sub(s.position.Now))
}
