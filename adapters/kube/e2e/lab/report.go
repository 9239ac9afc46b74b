package lab

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Report is what a Recorder has seen. Times are when events arrived, since the API's own
// timestamps have whole seconds.
type Report struct {
	// Peak is the most Machines that existed at once, including those being deleted.
	Peak int
	// LowestAvailable is the fewest that were Available without a deletion timestamp.
	LowestAvailable int
	// Machines holds every Machine, in the order first seen.
	Machines []MachineRecord
	// Deleted holds those that got a deletion timestamp, in that order.
	Deleted []MachineRecord
}

// A MachineRecord is the life of one Machine. A time is zero if the recorder did not see it happen.
type MachineRecord struct {
	Name, Set, Version string
	// DeletedAt is when it got its deletion timestamp, and GoneAt when it ceased to exist.
	CreatedAt, AvailableAt, DeletedAt, GoneAt time.Time
	// DeletedBy is the user of the first DELETE that the API server accepted.
	DeletedBy string
	// HealthyWhenDeleted says that it was Available just before. Cluster API counts the Node's
	// readiness and the health check's verdict in that, but learns of each with a delay.
	HealthyWhenDeleted bool
	// AvailableAfterDeletion is how many machines its deletion left available.
	AvailableAfterDeletion int
	// Refusals counts the DELETE requests for it that were denied, dry runs aside.
	Refusals int
}

// Reactions returns, for each machine that turned Available, the time until the next deletion
// timestamp, shortest first. It leaves out a machine if another turned Available in between.
func (r Report) Reactions() (reactions []time.Duration) {
	var previous time.Time
	for _, deleted := range r.Deleted {
		latest := previous
		for _, m := range r.Machines {
			if m.AvailableAt.After(latest) && m.AvailableAt.Before(deleted.DeletedAt) {
				latest = m.AvailableAt
			}
		}
		if latest.After(previous) {
			reactions = append(reactions, deleted.DeletedAt.Sub(latest))
		}
		previous = deleted.DeletedAt
	}
	slices.Sort(reactions)
	return reactions
}

func (r Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "peak %d, lowest available %d", r.Peak, r.LowestAvailable)
	for _, m := range r.Deleted {
		fmt.Fprintf(&text, "\n%s %s (%s, healthy %t) deleted by %s, leaving %d available",
			m.DeletedAt.Format("15:04:05.000"), m.Name, m.Version, m.HealthyWhenDeleted, m.DeletedBy, m.AvailableAfterDeletion)
	}
	return text.String()
}
