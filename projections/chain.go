package projections

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Link is one event or decision in a chain of causes.
type Link struct {
	At events.Time `json:"at"`
	// Exactly one of Event and Decision is set.
	Event    *events.ID `json:"event,omitempty"`
	Decision string     `json:"decision,omitempty"`
	Text     string     `json:"text"`

	// order is the place in history: a decision follows all of its record's events.
	order [3]uint64
	// gist tells an event that repeats another.
	gist string
}

func (l Link) repeats(other Link) bool { return l.Event != nil && l.gist == other.gist }

// A chain gathers links from the journal. It keeps the first error.
type chain struct {
	journal *journal.Journal
	links   []Link
	err     error

	// Neighbouring links often share a large record or message.
	record *events.Record
	seq    uint64
	at     events.Time
	batch  []events.Decoded
}

// fail keeps err, unless it only says that the link lies before what the journal holds.
func (c *chain) fail(err error) bool {
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		c.err = cmp.Or(c.err, err)
	}
	return err != nil
}

// event returns an event, or nil if it is unreadable or not in the journal.
func (c *chain) event(id events.ID) events.Event {
	if id.Seq != c.seq {
		message, err := c.journal.Message(id.Seq)
		if c.fail(err) {
			return nil
		}
		c.seq, c.at = id.Seq, message.At
		c.batch, _ = events.Decode(message.Data) // its rejection says why not
	}
	if id.Index < 0 || id.Index >= len(c.batch) {
		return nil
	}
	return c.batch[id.Index].Event
}

func (c *chain) addEvents(ids ...events.ID) {
	for _, id := range ids {
		if id.Seq == 0 {
			continue
		}
		if event := c.event(id); event != nil {
			c.links = append(c.links, Link{At: c.at, Event: &id, Text: words.Event(event) + ".", gist: words.Gist(event), order: [3]uint64{id.Seq, 0, uint64(id.Index)}})
		}
	}
}

// line returns the decision at a place, or nil.
func (c *chain) line(place journal.Place) *Line {
	if c.record == nil || c.record.Number != place.Record {
		r, err := c.journal.Record(place.Record)
		if c.fail(err) {
			return nil
		}
		c.record = r
	}
	if place.Decision >= len(c.record.Decisions) {
		c.fail(fmt.Errorf("record %d lacks a decision that its index lists: %w", place.Record, journal.ErrCorrupt))
		return nil
	}
	return new(LineOf(c.record, place.Decision))
}

// addDecision adds the decision at a place, and returns it.
func (c *chain) addDecision(place journal.Place) *Line {
	line := c.line(place)
	if line != nil {
		c.links = append(c.links, Link{At: line.At, Decision: line.ID, Text: line.Text, order: [3]uint64{c.record.Through, place.Record, uint64(place.Decision)}})
	}
	return line
}

// addCause adds the decision with an ID, and the events that led to it.
func (c *chain) addCause(id string) {
	if id == "" {
		return
	}
	places, err := c.journal.Find(id)
	if c.fail(err) || len(places) == 0 {
		return
	}
	if line := c.addDecision(places[0]); line != nil {
		c.addEvents(line.Reason.Events...)
	}
}

// addSetOf adds the creation of the set that a decision in a record rolls out.
// It sits in the record that folded the request, or soon after.
func (c *chain) addSetOf(line *Line) {
	set := line.Set
	if line.Reason.Code == events.Rollout {
		set = line.Reason.Name
	} else if line.Kind != events.CreateMachine && line.Kind != events.Wait {
		return
	}
	if len(line.Reason.Events) == 0 || set == "" {
		return
	}
	const mostLookedAt = 64
	first, _ := c.journal.Bounds()
	if c.event(line.Reason.Events[0]) != nil {
		asked, err := c.journal.RecordAt(c.at - 1)
		c.fail(err)
		first = max(first, asked)
	}
	looked := 0
	for place, err := range c.journal.History(line.Deployment, first, line.Record, false) {
		if looked++; c.fail(err) || looked > mostLookedAt {
			return
		}
		if place.Event.Seq != 0 {
			continue
		}
		if l := c.line(place); l != nil && l.Set == set && (l.Kind == events.CreateSet || l.Kind == events.UseSet) {
			c.addDecision(place)
			return
		}
	}
}

// finish returns the links in order, without repeats.
func (c *chain) finish() ([]Link, error) {
	slices.SortFunc(c.links, func(a, b Link) int { return slices.Compare(a.order[:], b.order[:]) })
	links := slices.CompactFunc(c.links, func(a, b Link) bool { return a.order == b.order })
	// A heartbeat says nothing that the first report did not.
	links = slices.CompactFunc(links, func(a, b Link) bool { return a.repeats(b) })
	return append([]Link{}, links...), c.err
}
