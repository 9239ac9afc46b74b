package state

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

// An Origin is what is remembered of the reports on an object, to tell a late one.
type Origin struct {
	Source   string    `json:"source,omitempty"`
	UID      string    `json:"uid,omitempty"`
	Versions []Version `json:"versions,omitempty"`
	// Heard is the last report.
	Heard events.ID `json:"heard"`
	// Made is when reports say that the host or node with this UID was created.
	Made events.Time `json:"made,omitempty"`
}

// A Version is the newest that one source has reported.
type Version struct {
	Source string `json:"source,omitempty"`
	Number int64  `json:"number"`
}

const maxSources = 8

// VersionFrom returns the newest version from a source, or 0.
func (o Origin) VersionFrom(source string) int64 {
	for _, v := range o.Versions {
		if v.Source == source {
			return v.Number
		}
	}
	return 0
}

// Differs reports whether a report with this UID is about another object of the same name.
func (o Origin) Differs(uid string) bool { return uid != "" && o.UID != "" && uid != o.UID }

func (o Origin) after(meta *events.Meta, id events.ID) Origin {
	if o.Differs(meta.UID) {
		o = Origin{}
	}
	o.Source, o.UID, o.Heard = meta.Source, cmp.Or(meta.UID, o.UID), id
	if meta.Version > 0 {
		others := without(o.Versions, func(v Version) bool { return v.Source == meta.Source })
		o.Versions = with(others[max(len(others)+1-maxSources, 0):], Version{meta.Source, meta.Version})
	}
	return o
}

// originAfter is Origin.after for a report on a host or node. A worker only passes
// by, so it leaves the machine to the source that watches it, whose inventories
// could otherwise never say that it is gone.
func (s *State) originAfter(last Origin, meta *events.Meta, command string, created events.Time) Origin {
	o := last.after(meta, s.event)
	if s.underRules1() {
		return o
	}
	if command != "" && last.Heard != (events.ID{}) {
		o.Source = last.Source
	}
	o.Made = cmp.Or(created, o.Made)
	return o
}

// A Note records who did something, when and why.
type Note struct {
	By    string      `json:"by,omitempty"`
	Text  string      `json:"text,omitempty"`
	At    events.Time `json:"at,omitempty"`
	Event events.ID   `json:"event"`
}

func (s *State) note(meta *events.Meta, text string) *Note {
	return &Note{By: meta.By, Text: text, At: s.position.Wall, Event: s.event}
}
