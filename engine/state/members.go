package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// Members indexes the machines of a deployment or pool.
type Members struct {
	// Sets are those that have machines, ordered by name.
	Sets []*SetMembers
	pool *PoolMembers
	// missingByAim counts the pool's missing members by the config that they were told to run.
	missingByAim map[string]*int
	// Of the commands that could still be withdrawn, Shrinks are for a
	// scale-down, grouped by set, and Spared are for machines that would otherwise serve.
	Shrinks, Spared Queue
	// Returning counts deletions being withdrawn, and ReturningSound the
	// machines that will serve once their command, of any kind, is withdrawn.
	Returning, ReturningSound int
	// Taking counts the rollout's open deletions and updates, and Repairs the open repairs.
	Taking, Repairs int
	// InTime counts the open takes, a scale-down's too, that are not overdue.
	InTime int
	// Held counts the machines under a hold, and Borrowed those on loan.
	Held, Borrowed int
	// Inherited machines still need a command after a take-over.
	Inherited Queue
	// Repairing counts the machines that someone else is repairing.
	Repairing int
	// Unproven counts the new machines that are to stay, and have yet to serve.
	Unproven int
	// Unlabelled counts the reported machines that lack the spec's zone label.
	Unlabelled int
	// Missing machines are gone and still hold a place. Owing counts them together
	// with those that hold one while they leave.
	Missing Queue
	Owing   int
	// Away are those of the missing that are still borrowed. They are not replaced, and come last.
	Away int
	// Failing machines have failed on their set, or on the pool's config, and have
	// not been counted against it. They are grouped by that set.
	Failing Queue

	// Excluded machines are in no other count of an InPlace deployment or a pool. Includable
	// are those of them that the way back is to take.
	Excluded, Includable Queue
	// Ailing machines are excluded in time, the longest down first, and Unrepairable ones at once.
	Ailing, Unrepairable Queue
	// Selected counts the machines that the present stage's selector matches, and
	// SelectedAimed those of them that are on the template or have been told to be.
	Selected, SelectedAimed int
}

// SetMembers indexes the machines of one set.
type SetMembers struct {
	Name string
	// By holds each class in the order of taking, grouped by zone.
	By [classes]Queue
	// Updatable counts the machines that stay and could be updated in place.
	Updatable int
	// Marked counts those that are marked for deletion.
	Marked int
	// Lingering counts the doomed machines that still work while they wait to be removed.
	Lingering int
	// Creates, Deletes and Updates hold the rollout's commands that could still be withdrawn.
	Creates, Deletes, Updates Queue
	// Stranded machines are left down by a creation or an update that nobody is at work on.
	Stranded Queue
	// These three are for InPlace. Fallen machines are down for any reason.
	// Awaited counts the machines of the present stage that are updated when they return.
	// Excluded ones are no part of Total.
	Fallen            Queue
	Awaited, Excluded int
	// Lent counts the machines that served until they were borrowed.
	Lent  int
	zones *map[string]*int // a pointer, so that the type stays comparable
}

// Zones yields, in no order, each zone with the number of machines that are to stay there.
func (sm *SetMembers) Zones() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for zone, count := range *cmp.Or(sm.zones, new(map[string]*int)) {
			if *count > 0 && !yield(zone, *count) {
				return
			}
		}
	}
}

// Total counts every machine of the set.
func (sm *SetMembers) Total() int { return sm.Size() + sm.By[Doomed].Len() + sm.By[Leaving].Len() }

// Used reports whether any machine runs the set, be it an excluded one.
func (sm *SetMembers) Used() bool { return sm.Total()+sm.Excluded > 0 }

// Size counts the machines that are to stay.
func (sm *SetMembers) Size() int {
	return sm.By[Serving].Len() + sm.By[Down].Len() + sm.By[Updating].Len() + sm.By[Ordered].Len()
}

// PoolMembers indexes the nodes of a pool against its current config.
type PoolMembers struct {
	// Slots has all but the Limit filled in.
	Slots events.Slots
	// Candidates can be updated if there is room, and are grouped by zone.
	// Last holds those that have asked to go after the others.
	Candidates, Last Queue
	// Degraded nodes that are aimed elsewhere and hold a slot, by whether they are
	// ready. Stranded ones are not degraded, but down on another config. All three
	// are grouped by that config.
	RescueReady, RescueDown, Stranded Queue
	// Missing members have vanished and still hold a slot.
	Missing Queue
	// Holders hold a slot, and others are the managed nodes that do not.
	Holders, others Queue
	Skipped         Queue
	// Updates holds the commands that could still be withdrawn, those for an earlier config first.
	Updates Queue
	// Lent counts the nodes that were ready on the config until they were borrowed.
	Lent int
}

// Next returns the queue to choose from. A node that is held or backing off does not keep the last ones waiting.
func (nodes *PoolMembers) Next() *Queue {
	takeable := func(q *Queue) bool {
		skipped, _ := q.Skipped()
		return q.Len() > skipped
	}
	if !takeable(&nodes.Candidates) && (takeable(&nodes.Last) || nodes.Candidates.Len() == 0) && nodes.Last.Len() > 0 {
		return &nodes.Last
	}
	return &nodes.Candidates
}

// Coverage indexes the machines of a health check.
type Coverage struct {
	expected, healthy int
	// Unhealthy machines are in the order of repair, grouped by deployment and zone.
	Unhealthy Queue
	// Untreated are the unhealthy machines that are neither leaving nor under repair.
	Untreated Queue
	Undecided Queue
	InFlight  Queue
	// Repairable holds the unhealthy machines that may get a command, in the same order.
	Repairable Queue
	// Elsewhere holds the machines that another check or controller is repairing.
	Elsewhere Queue
	zones     map[string]*ZoneCount
}

// A ZoneCount says how many of a zone's machines have stopped answering.
type ZoneCount struct{ Machines, Silent int }

// Zone returns the count for one zone.
func (c *Coverage) Zone(zone string) ZoneCount {
	if count := c.zones[zone]; count != nil {
		return *count
	}
	return ZoneCount{}
}

var (
	noMembers     Members
	noSetMembers  SetMembers
	noPoolMembers PoolMembers
	noCoverage    Coverage
)

// Members returns the index of a deployment or pool. Callers only read it.
func (s *State) Members(name string) *Members {
	if members := s.members.get(name); members != nil {
		return members
	}
	return &noMembers
}

// Unspecified returns, in order, the deployments and pools that have members but no spec.
func (s *State) Unspecified() []string {
	var names []string
	for _, r := range s.members.rows {
		if s.Deployment(r.name) == nil {
			names = append(names, r.name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *State) ensureMembers(name string) *Members {
	members := s.members.get(name)
	if members == nil {
		members = new(Members)
		s.members.put(name, members)
	}
	return members
}

// Coverage returns the index of a health check. Callers only read it.
func (s *State) Coverage(check string) *Coverage {
	if coverage := s.coverage[check]; coverage != nil {
		return coverage
	}
	return &noCoverage
}

// Set returns the index of one set, which may be empty.
func (ms *Members) Set(name string) *SetMembers {
	if i, found := ms.search(name); found {
		return ms.Sets[i]
	}
	return &noSetMembers
}

// Nodes returns the index of the pool, which may be empty.
func (ms *Members) Nodes() *PoolMembers {
	if ms.pool == nil {
		return &noPoolMembers
	}
	return ms.pool
}

func (ms *Members) ensurePool() *PoolMembers {
	if ms.pool == nil {
		ms.pool = new(PoolMembers)
	}
	return ms.pool
}

func (ms *Members) empty() bool {
	nodes := ms.Nodes()
	return len(ms.Sets)+ms.Owing+ms.Excluded.Len()+nodes.Slots.Machines+nodes.Slots.Skipped+nodes.Missing.Len() == 0
}

// Size counts the machines that are to stay, in all sets.
func (ms *Members) Size() int {
	size := 0
	for _, set := range ms.Sets {
		size += set.Size()
	}
	return size
}

// Names yields the name of every member, twice if it claims both the deployment
// and the pool of one name. The state must not change meanwhile.
func (ms *Members) Names() iter.Seq[string] {
	nodes := ms.Nodes()
	queues := []*Queue{&nodes.Holders, &nodes.others, &nodes.Skipped, &ms.Excluded}
	for _, set := range ms.Sets {
		for class := range set.By {
			queues = append(queues, &set.By[class])
		}
	}
	return func(yield func(string) bool) {
		for _, q := range queues {
			for k := range q.All() {
				if !yield(k.Machine) {
					return
				}
			}
		}
	}
}

func (ms *Members) search(set string) (int, bool) {
	return slices.BinarySearchFunc(ms.Sets, set, func(sm *SetMembers, name string) int { return strings.Compare(sm.Name, name) })
}

// ensure returns the value under key, making it if need be.
func ensure[T any](index map[string]*T, key string) *T {
	value := index[key]
	if value == nil {
		value = new(T)
		index[key] = value
	}
	return value
}
