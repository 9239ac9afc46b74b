// Package projections owns the views that answer questions about a fleet:
// status, log, why, and what a decision saw. The same views feed the terminal,
// JSON and the web page.
//
// It folds history but never runs the rules, so what it shows is what happened.
package projections

import (
	"fmt"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Source is a fleet's history.
type Source struct {
	Journal *journal.Journal
	// Live, if set, runs read on the state after the last record, which saves a fold.
	Live func(read func(*state.State))
	// Now is the time if an engine is running. Otherwise the present is the last record.
	Now events.Time
}

// at runs read on the state at a time, or at present if that is zero. Read must
// not keep the state's indexes, nor wait for anything.
func (src Source) at(t events.Time, read func(s *state.State, now events.Time)) error {
	first, n := src.Journal.Bounds()
	present := func(s *state.State) { read(s, max(t, src.Now, s.Position().Wall)) }
	if t == 0 && src.Live != nil {
		src.Live(present)
		return nil
	}
	if t != 0 {
		var err error
		if n, err = src.Journal.RecordAt(t); err != nil {
			return err
		}
		if n < first {
			return src.beforeHistory(t)
		}
		present = func(s *state.State) { read(s, t) }
	}
	s, err := src.Journal.StateAfter(n)
	if err != nil {
		return err
	}
	present(s)
	return nil
}

func (src Source) beforeHistory(t events.Time) error {
	first, last := src.Journal.Bounds()
	if last < first {
		return fmt.Errorf("there is no history at %v, nor at any other time yet", t)
	}
	r, err := src.Journal.Record(first)
	if err != nil {
		return err
	}
	if first > 1 {
		return fmt.Errorf("history before %v was trimmed or left out, so nothing is known of %v", r.Wall, t)
	}
	return fmt.Errorf("history begins at %v, after %v", r.Wall, t)
}

// Snapshot returns the present state in its stored form.
func (src Source) Snapshot() ([]byte, error) { return src.SnapshotAs(events.RecordVersion) }

// SnapshotAs is Snapshot for a reader of an earlier release, which knows formats only up to some version.
func (src Source) SnapshotAs(version int) ([]byte, error) {
	var snapshot *state.Snapshot
	if err := src.at(0, func(s *state.State, _ events.Time) { snapshot = s.Snapshot() }); err != nil {
		return nil, err
	}
	return snapshot.EncodeAs(version)
}

// Resolve returns the full name for one that may lack its namespace, or "" if
// history has no such name.
func (src Source) Resolve(name string) (string, error) {
	names, err := src.Journal.Names(name)
	switch {
	case err != nil || len(names) == 0:
		return "", err
	case len(names) == 1:
		return names[0], nil
	}
	// A node may bear its machine's name without the namespace, and is then part of that machine.
	var qualified []string
	for _, full := range names {
		if full != name {
			qualified = append(qualified, full)
		}
	}
	if len(qualified) == 1 && !src.exists(name) {
		return qualified[0], nil
	}
	if len(qualified) < len(names) && src.exists(name) {
		return name, nil
	}
	return "", fmt.Errorf("%q could be any of %s: give its namespace too", name, strings.Join(qualified[:min(len(qualified), 8)], ", "))
}

func (src Source) exists(name string) (found bool) {
	err := src.at(0, func(s *state.State, _ events.Time) {
		found = s.Machine(name) != nil || s.Deployment(name) != nil || s.Check(name) != nil || s.NamedBudget(name) != nil || s.Request(name) != nil
	})
	return err == nil && found
}

// Find returns the place of the one decision whose ID starts with prefix.
func (src Source) Find(prefix string) (journal.Place, error) {
	places, err := src.Journal.Find(strings.ToLower(prefix))
	switch {
	case err != nil:
		return journal.Place{}, err
	case len(places) == 0:
		return journal.Place{}, fmt.Errorf("no decision has an id that starts with %q; `foldout log` lists them", words.Excerpt(prefix, 64))
	case len(places) > 1:
		return journal.Place{}, fmt.Errorf("several decisions have an id that starts with %q: give more of it", prefix)
	}
	return places[0], nil
}
