package state

import (
	"slices"
	"strings"
)

type row[T any] struct {
	name  string
	value *T
}

// A table holds immutable values by name. Its rows lie in one slice, so that a
// snapshot is a single copy and nothing ever ranges over a map.
type table[T any] struct {
	rows  []row[T]
	place map[string]int
}

func (t *table[T]) get(name string) *T {
	if i, ok := t.place[name]; ok {
		return t.rows[i].value
	}
	return nil
}

// put stores value under name. A nil value removes the name.
func (t *table[T]) put(name string, value *T) {
	i, found := t.place[name]
	switch {
	case found && value != nil:
		t.rows[i].value = value
	case found:
		last := len(t.rows) - 1
		t.rows[i], t.rows[last] = t.rows[last], row[T]{}
		t.rows = t.rows[:last]
		delete(t.place, name)
		if i < last {
			t.place[t.rows[i].name] = i
		}
	case value != nil:
		if t.place == nil {
			t.place = map[string]int{}
		}
		t.place[name] = len(t.rows)
		t.rows = append(t.rows, row[T]{name, value})
	}
}

func (t *table[T]) sorted() []*T { return byName(slices.Clone(t.rows)) }

// byName sorts rows and returns their values.
func byName[T any](rows []row[T]) []*T {
	slices.SortFunc(rows, func(a, b row[T]) int { return strings.Compare(a.name, b.name) })
	values := make([]*T, len(rows))
	for i, r := range rows {
		values[i] = r.value
	}
	return values
}

// edit returns a copy of a stored value, to be changed and stored again.
func edit[T any](stored *T) *T {
	if stored == nil {
		return new(T)
	}
	clone := *stored
	return &clone
}

// with returns list plus item, leaving the stored list alone.
func with[T any](list []T, item T) []T { return append(slices.Clip(list), item) }

// without returns list less the items that match, leaving the stored list alone.
func without[T any](list []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), match)
}
