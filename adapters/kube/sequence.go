package kube

import (
	"strconv"

	"github.com/foldout-dev/foldout/events"
)

const (
	deferAnnotation = "topology.cluster.x-k8s.io/defer-upgrade"
	holdAnnotation  = "topology.cluster.x-k8s.io/hold-upgrade-sequence"
)

// A sequence orders the upgrades of a topology's deployments, or of its pools:
// after the control plane, as they are listed, and so many at once.
type sequence struct {
	controlPlane string // may be empty
	concurrency  int
	upgrading    []string
	// heldAt is the first worker that holds up itself and all after it.
	heldAt string
}

func (d *Dump) concurrencyOf(c *cluster) int {
	text := c.Metadata.Annotations.UpgradeConcurrency
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n < 1) {
		d.warnf("%s upgrades one worker at a time: its upgrade-concurrency %.64q is not a whole number above 0", describe(c), text)
		return 1
	}
	return max(n, 1)
}

// add gives the next worker's deployment its place, and returns a closed gate if its
// upgrade is put off. As in Cluster API, only a change of version waits.
func (s *sequence) add(w *worker, d *events.Deployment) []events.Event {
	d.Strategy.GatedFields = []string{"version"}
	if s.heldAt == "" && w.Metadata.Annotations.HoldUpgrades {
		s.heldAt = d.Name
	}
	if s.heldAt != "" || w.Metadata.Annotations.DeferUpgrade {
		gate := &events.Gate{Meta: events.Meta{Source: Source}, Name: d.Name + ":upgrade", Note: d.Name + " has the annotation " + deferAnnotation}
		if s.heldAt != "" {
			gate.Note = s.heldAt + " has the annotation " + holdAnnotation
		}
		d.Strategy.Gates = []string{gate.Name}
		return []events.Event{gate}
	}
	// With a concurrency of 2, the third goes after the first and the fourth after the second.
	if before := len(s.upgrading) - s.concurrency; before >= 0 {
		d.Strategy.After = []string{s.upgrading[before]}
	} else if s.controlPlane != "" {
		d.Strategy.After = []string{s.controlPlane}
	} else {
		d.Strategy.GatedFields = nil
	}
	s.upgrading = append(s.upgrading, d.Name)
	return nil
}
