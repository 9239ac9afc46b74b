package state

import (
	"bufio"
	"errors"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// snapshotVersion is the newest format. A snapshot has the version of its rules,
// so that an earlier release refuses a state that it would take further wrongly.
const snapshotVersion = latestRules

// A Snapshot is a State at one position. Taking it copies only pointers, and
// it may be encoded on another goroutine while the State moves on.
type Snapshot struct {
	position    Position
	fleet       Fleet
	machines    []row[Machine]
	deployments []row[Deployment]
	checks      []row[Check]
	clusters    []row[Cluster]
	tombstones  []*Tombstone
	ledgers     []row[Ledger]
	budgets     []row[Budget]
	requests    []row[Request]
	rules       int
	lastTurn    string
}

// storedSnapshot is the stored format. Indexes are not stored: they are rebuilt.
type storedSnapshot struct {
	V           int           `json:"v"`
	Position    Position      `json:"position"`
	Fleet       Fleet         `json:"fleet"`
	Machines    []*Machine    `json:"machines,omitempty"`
	Deployments []*Deployment `json:"deployments,omitempty"`
	Checks      []*Check      `json:"checks,omitempty"`
	Clusters    []*Cluster    `json:"clusters,omitempty"`
	Tombstones  []*Tombstone  `json:"tombstones,omitempty"`
	Ledgers     []*Ledger     `json:"ledgers,omitempty"`
	LastTurn    string        `json:"lastTurn,omitempty"`
	Budgets     []*Budget     `json:"budgets,omitempty"`
	Requests    []*Request    `json:"requests,omitempty"`
}

// Snapshot returns the state as it is now.
func (s *State) Snapshot() *Snapshot {
	return &Snapshot{
		position:    s.position,
		fleet:       s.fleet,
		machines:    slices.Clone(s.machines.rows),
		deployments: slices.Clone(s.deployments.rows),
		checks:      slices.Clone(s.checks.rows),
		clusters:    slices.Clone(s.clusters.rows),
		tombstones:  s.graveyard.inOrder,
		ledgers:     slices.Clone(s.ledgers.rows),
		budgets:     slices.Clone(s.budgets.rows),
		requests:    slices.Clone(s.requests.rows),
		rules:       s.rules,
		lastTurn:    s.lastTurn,
	}
}

// Position returns how much history the snapshot holds.
func (p *Snapshot) Position() Position { return p.position }

// Encode returns the snapshot's stored form. Equal states give equal bytes.
func (p *Snapshot) Encode() ([]byte, error) { return events.Msgpack.Marshal(p.sorted()) }

// EncodeAs is Encode for a reader that knows formats only up to some version, and
// passes over the fields that came later. The result is to be looked at, never stored.
func (p *Snapshot) EncodeAs(version int) ([]byte, error) {
	stored := p.sorted()
	stored.V = min(stored.V, version)
	return events.Msgpack.Marshal(stored)
}

// Stream hands the bytes of Encode to emit, a chunk at a time. Beside a running
// engine, one buffer for all of them would stall it in the garbage collector.
// Emit must not keep the chunk.
func (p *Snapshot) Stream(emit func(chunk []byte) error) error {
	w := bufio.NewWriterSize(emitter(emit), chunkBytes)
	if err := events.WriteMsgpack(w, p.sorted()); err != nil {
		return err
	}
	return w.Flush()
}

const chunkBytes = 256 << 10

type emitter func([]byte) error

func (emit emitter) Write(chunk []byte) (int, error) { return len(chunk), emit(chunk) }

func (p *Snapshot) sorted() *storedSnapshot {
	return &storedSnapshot{
		V:           p.rules,
		Position:    p.position,
		Fleet:       p.fleet,
		Machines:    byName(slices.Clone(p.machines)),
		Deployments: byName(slices.Clone(p.deployments)),
		Checks:      byName(slices.Clone(p.checks)),
		Clusters:    byName(slices.Clone(p.clusters)),
		Tombstones:  p.tombstones,
		Ledgers:     byName(slices.Clone(p.ledgers)),
		LastTurn:    p.lastTurn,
		Budgets:     byName(slices.Clone(p.budgets)),
		Requests:    byName(slices.Clone(p.requests)),
	}
}

// Restore returns the state that Encode stored.
func Restore(data []byte) (*State, error) {
	var stored storedSnapshot
	err := events.Unmarshal(data, &stored)
	if stored.V > snapshotVersion {
		return nil, fmt.Errorf("snapshot has format %d, and this release reads up to %d: upgrade foldout", stored.V, snapshotVersion)
	}
	if err == nil {
		err = stored.check()
	}
	if err != nil {
		return nil, fmt.Errorf("unreadable snapshot: %w", err)
	}
	for _, m := range stored.Machines {
		m.Deployment, m.Set = shared(m.Deployment), shared(m.Set)
	}
	return stored.index(), nil
}

// Clone returns a State that goes its own way from here. It has no watcher.
func (s *State) Clone() *State { return s.Snapshot().State() }

// State returns a State that goes its own way from the snapshot.
func (p *Snapshot) State() *State { return p.sorted().index() }

func (p *storedSnapshot) index() *State {
	s := New()
	s.position, s.fleet, s.rules, s.lastTurn = p.Position, p.Fleet, p.V, p.LastTurn
	for _, d := range p.Deployments {
		s.deployments.put(d.Name, d)
	}
	for _, c := range p.Checks {
		s.checks.put(c.Spec.Name, c)
	}
	for _, c := range p.Clusters {
		s.clusters.put(c.Name, c)
	}
	for _, t := range p.Tombstones {
		s.graveyard.add(t)
	}
	for _, b := range p.Budgets {
		s.storeBudget(b.Spec.Name, b)
	}
	for _, m := range p.Machines {
		m.damaged = s.isDamaged(m)
		s.store(nil, m)
	}
	for _, l := range p.Ledgers {
		s.storeLedger(l.Machine, l)
	}
	for _, d := range p.Deployments {
		s.queueRollout(nil, d)
	}
	for _, r := range p.Requests {
		s.storeRequest(r.Spec.ID, r)
	}
	return s
}

func (p *storedSnapshot) check() error {
	if p.V < 1 {
		return errors.New("it has no format version")
	}
	if slices.ContainsFunc(p.Machines, func(m *Machine) bool { return m == nil || m.Host == nil && m.Node == nil && m.Deployment == "" }) ||
		slices.ContainsFunc(p.Deployments, func(d *Deployment) bool {
			return d == nil || slices.Contains(d.Sets, nil) || d.Wants != "" && d.Spec == nil
		}) ||
		slices.ContainsFunc(p.Checks, func(c *Check) bool { return c == nil || c.Spec == nil }) ||
		slices.ContainsFunc(p.Ledgers, func(l *Ledger) bool { return l == nil || slices.Contains(l.Unsettled, nil) }) ||
		slices.ContainsFunc(p.Budgets, func(b *Budget) bool { return b == nil || b.Spec == nil }) ||
		slices.ContainsFunc(p.Requests, func(r *Request) bool { return r == nil || r.Spec == nil }) ||
		slices.Contains(p.Clusters, nil) || slices.Contains(p.Tombstones, nil) {
		return errors.New("it has an empty entry")
	}
	for i := 1; i < len(p.Machines); i++ {
		if name := p.Machines[i].Name; name <= p.Machines[i-1].Name {
			return fmt.Errorf("it holds machine %q twice, or out of order", name)
		}
	}
	return nil
}
