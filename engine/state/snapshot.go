package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

const snapshotVersion = 1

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
	}
}

// Position returns how much history the snapshot holds.
func (p *Snapshot) Position() Position { return p.position }

// Encode returns the snapshot's stored form. Equal states give equal bytes.
func (p *Snapshot) Encode() ([]byte, error) {
	return events.Msgpack.Marshal(&storedSnapshot{
		V:           snapshotVersion,
		Position:    p.position,
		Fleet:       p.fleet,
		Machines:    byName(slices.Clone(p.machines)),
		Deployments: byName(slices.Clone(p.deployments)),
		Checks:      byName(slices.Clone(p.checks)),
		Clusters:    byName(slices.Clone(p.clusters)),
		Tombstones:  p.tombstones,
	})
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
	s := New()
	s.position, s.fleet = stored.Position, stored.Fleet
	for _, d := range stored.Deployments {
		s.deployments.put(d.Name, d)
	}
	for _, c := range stored.Checks {
		s.checks.put(c.Spec.Name, c)
	}
	for _, c := range stored.Clusters {
		s.clusters.put(c.Name, c)
	}
	for _, t := range stored.Tombstones {
		s.graveyard.add(t)
	}
	for _, m := range stored.Machines {
		if s.Machine(m.Name) != nil {
			return nil, fmt.Errorf("unreadable snapshot: it holds machine %q twice", m.Name)
		}
		m.Deployment, m.Set = shared(m.Deployment), shared(m.Set)
		s.store(nil, m)
	}
	return s, nil
}

func (p *storedSnapshot) check() error {
	if p.V < 1 {
		return errors.New("it has no format version")
	}
	if slices.ContainsFunc(p.Machines, func(m *Machine) bool { return m == nil || m.Host == nil && m.Node == nil && m.Deployment == "" }) ||
		slices.ContainsFunc(p.Deployments, func(d *Deployment) bool { return d == nil || slices.Contains(d.Sets, nil) }) ||
		slices.ContainsFunc(p.Checks, func(c *Check) bool { return c == nil || c.Spec == nil }) ||
		slices.Contains(p.Clusters, nil) || slices.Contains(p.Tombstones, nil) {
		return errors.New("it has an empty entry")
	}
	return nil
}
