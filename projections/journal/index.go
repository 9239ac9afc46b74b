package journal

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const (
	maxMatches  = 8   // enough to show that an ID is ambiguous
	historyPage = 128 // records read at a time
)

// A Place locates an event or, if Event is zero, a decision by its index in the record.
type Place struct {
	Record   uint64
	Decision int
	Event    events.ID
}

// indexTime keeps only the records that no later record precedes on the wall
// clock. Among those, time and number rise together.
func indexTime(b batch, r *events.Record, previous events.Time) {
	if r.Wall < previous {
		b.deleteRange(timeKey(r.Wall), key(timeTable+1))
	}
	b.set(timeKey(r.Wall), appendNumbers(nil, r.Number))
}

// RecordAt returns the highest-numbered record whose wall time is at or before
// t, or 0 if there is none.
func (j *Journal) RecordAt(t events.Time) (uint64, error) {
	found, err := j.scan(key(timeTable), justAfter(timeKey(t)), descending, 1)
	if err != nil || len(found) == 0 {
		return 0, err
	}
	f := fields{rest: found[0].value}
	n := f.number()
	return n, f.err
}

func indexIDs(b batch, r *events.Record) {
	var k, value []byte
	for i := range r.Decisions {
		k = append(append(k[:0], decisionTable), r.Decisions[i].ID...)
		value = appendNumbers(value[:0], r.Number, uint64(i))
		b.set(k, value)
	}
}

// Find returns the first few decisions whose ID starts with idPrefix.
func (j *Journal) Find(idPrefix string) ([]Place, error) {
	prefix := append(key(decisionTable), strings.ToLower(idPrefix)...)
	found, err := j.scan(prefix, afterAll(prefix), ascending, maxMatches)
	if err != nil {
		return nil, err
	}
	var places []Place
	for _, p := range found {
		f := fields{rest: p.value}
		places = append(places, Place{Record: f.number(), Decision: int(f.number())})
		if f.err != nil {
			return nil, f.err
		}
	}
	return places, nil
}

// indexNames writes one key for each name in a record. Its value lists pairs
// of a sequence number and an index, where sequence 0 stands for a decision.
func indexNames(b batch, r *events.Record, mentions []state.Mention) {
	places := make(map[string][]byte, len(mentions))
	add := func(name string, seq uint64, index int) {
		if name != "" {
			places[name] = appendNumbers(places[name], seq, uint64(index))
		}
	}
	for _, m := range mentions {
		if m.Machine != "" {
			add(m.Machine, m.Event.Seq, m.Event.Index)
		} else {
			add(cmp.Or(m.Request, m.Deployment), m.Event.Seq, m.Event.Index)
		}
	}
	for i := range r.Decisions {
		d := &r.Decisions[i]
		names := [...]string{d.Machine, d.Deployment, d.Check, d.Request}
		for n, name := range names {
			if !slices.Contains(names[:n], name) {
				add(name, 0, i)
			}
		}
		for _, name := range d.Machines {
			if name != d.Request {
				add(name, 0, i)
			}
		}
	}
	var k []byte
	for name, value := range places {
		k = binary.BigEndian.AppendUint64(historyPrefix(k[:0], name), r.Number)
		b.set(k, value)
	}
}

// History yields what concerns name in the records from to to, both included:
// the decisions that name it as their machine, deployment, check or request, and the
// events about it. An event about a machine is not listed under its deployment.
// Within a record, events come before decisions.
func (j *Journal) History(name string, from, to uint64, newestFirst bool) iter.Seq2[Place, error] {
	return func(yield func(Place, error) bool) {
		_, last := j.Bounds()
		lower := binary.BigEndian.AppendUint64(historyPrefix(nil, name), from)
		upper := binary.BigEndian.AppendUint64(historyPrefix(nil, name), min(to, last)+1)
		for {
			places, edge, err := j.placesIn(lower, upper, direction(newestFirst))
			if err != nil {
				yield(Place{}, err)
				return
			}
			for _, p := range places {
				if !yield(p, nil) {
					return
				}
			}
			switch {
			case edge == nil:
				return
			case newestFirst:
				upper = edge
			default:
				lower = justAfter(edge)
			}
		}
	}
}

// placesIn reads one page of history. Edge is its final key, if more may follow.
func (j *Journal) placesIn(lower, upper []byte, dir direction) (places []Place, edge []byte, err error) {
	page, err := j.scan(lower, upper, dir, historyPage)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range page {
		start, record, f := len(places), numberIn(p.key), fields{rest: p.value}
		for len(f.rest) > 0 {
			if seq, index := f.number(), int(f.number()); seq == 0 {
				places = append(places, Place{Record: record, Decision: index})
			} else {
				places = append(places, Place{Record: record, Event: events.ID{Seq: seq, Index: index}})
			}
		}
		if f.err != nil {
			return nil, nil, f.err
		}
		if dir == descending {
			slices.Reverse(places[start:])
		}
	}
	if len(page) == historyPage {
		edge = page[historyPage-1].key
	}
	return places, edge, nil
}

// Names returns, in order, the names with a history that equal short or end in
// a slash and short.
func (j *Journal) Names(short string) ([]string, error) {
	_, base := splitBase(short)
	prefix := basePrefix(nil, base)
	var names []string
	for lower, upper := prefix, afterAll(prefix); ; {
		found, err := j.scan(lower, upper, ascending, 1)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			slices.Sort(names)
			return names, nil
		}
		f := fields{rest: found[0].key[len(prefix):]}
		name := string(f.text()) + base
		if f.err != nil {
			return nil, f.err
		}
		if name == short || strings.HasSuffix(name, "/"+short) {
			names = append(names, name)
		}
		lower = afterAll(historyPrefix(nil, name))
	}
}
