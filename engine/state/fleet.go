package state

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Fleet is what applies to all deployments.
type Fleet struct {
	MaxDisrupted int               `json:"maxDisrupted,omitempty"`
	Spec         Origin            `json:"spec"`
	Frozen       *Note             `json:"frozen,omitempty"`
	Gates        []Gate            `json:"gates,omitempty"`
	Inventories  []Inventory       `json:"inventories,omitempty"`
	TimeZones    []events.TimeZone `json:"timeZones,omitempty"`
	// Rejected counts events that were refused.
	Rejected int `json:"rejected,omitempty"`
	// Contested is as State.Contested, and Tickets is the last one that a waiter drew.
	Contested bool   `json:"contested,omitempty"`
	Tickets   uint64 `json:"tickets,omitempty"`
}

// TimeZone returns the recorded offsets of a zone, or nil.
func (f *Fleet) TimeZone(name string) *events.TimeZone {
	if i := slices.IndexFunc(f.TimeZones, func(z events.TimeZone) bool { return z.Name == name }); i >= 0 {
		return &f.TimeZones[i]
	}
	return nil
}

// A Cluster is what the last Cluster report said.
type Cluster struct {
	Origin
	Name     string         `json:"name"`
	Frozen   bool           `json:"frozen,omitempty"`
	Starting bool           `json:"starting,omitempty"`
	Up       events.Instant `json:"up,omitempty"`
}
