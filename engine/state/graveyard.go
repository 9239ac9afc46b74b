package state

import "github.com/foldout-dev/foldout/events"

// A Tombstone keeps a late report from reviving an object that is gone.
type Tombstone struct {
	Origin
	// Kind is that of the object's events. Pools count as Deployment.
	Kind  string         `json:"kind"`
	Name  string         `json:"name"`
	Wall  events.Time    `json:"wall"`
	At    events.Instant `json:"at"`
	Event events.ID      `json:"event"`
	// Omitted means nobody saw it go: an inventory left it out.
	Omitted bool `json:"omitted,omitempty"`
	// Ending is set for a request. It lies apart to keep small the tombstone that each deleted machine leaves.
	Ending *Ending `json:"ending,omitempty"`
	// Hold and Excluded are an operator's word on an omitted host of an InPlace deployment,
	// which applies again if the host is listed again.
	Hold     *Hold      `json:"hold,omitempty"`
	Excluded *Exclusion `json:"excluded,omitempty"`
}

// An Ending is how a request ended. Failed and Note are those of its Return.
type Ending struct {
	State  events.RequestState `json:"state"`
	Failed bool                `json:"failed,omitempty"`
	Note   string              `json:"note,omitempty"`
}

type graveyard struct {
	// inOrder is oldest first, and only ever grows at the end, so a snapshot can share it.
	inOrder []*Tombstone
	byName  map[string][]*Tombstone
}

func (g *graveyard) add(t *Tombstone) {
	if g.byName == nil {
		g.byName = map[string][]*Tombstone{}
	}
	g.inOrder = append(g.inOrder, t)
	g.byName[t.Name] = append(g.byName[t.Name], t)
}

// forget drops the tombstones made by messages up to the horizon.
func (g *graveyard) forget(horizon uint64) {
	all := g.inOrder
	*g = graveyard{}
	for _, t := range all {
		if t.Event.Seq > horizon {
			g.add(t)
		}
	}
}

func (s *State) bury(kind, name string, origin Origin, omitted bool) *Tombstone {
	t := &Tombstone{Origin: origin, Kind: kind, Name: name, Wall: s.position.Wall, At: s.position.Now, Event: s.event, Omitted: omitted}
	s.graveyard.add(t)
	return t
}

// Tombstones returns all tombstones, oldest first.
func (s *State) Tombstones() []*Tombstone { return s.graveyard.inOrder }

// TombstonesOf returns those of the objects that bore a name, oldest first.
func (s *State) TombstonesOf(kind, name string) []*Tombstone {
	return without(s.graveyard.byName[name], func(t *Tombstone) bool { return t.Kind != kind })
}
