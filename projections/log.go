package projections

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Line is a decision with its time and its lead sentence. For an action it has no ID, the
// kind of the event, and the event itself in Action.
type Line struct {
	events.Decision
	At     events.Time     `json:"at"`
	Record uint64          `json:"record"`
	Text   string          `json:"text"`
	Action json.RawMessage `json:"action,omitempty"`
}

// LineOf returns the line for decision i of a record.
func LineOf(r *events.Record, i int) Line {
	d := &r.Decisions[i]
	return Line{Decision: *d, At: r.Wall, Record: r.Number, Text: words.Decision(d, r.Wall).Summary}
}

// A Filter narrows the log. The zero Filter passes all but routine decisions.
type Filter struct {
	Machine string `json:"machine,omitempty"`
	// Deployment may also name a pool, a health check or a request.
	Deployment string   `json:"deployment,omitempty"`
	Kinds      []string `json:"kinds,omitempty"`
	// Since and Until are both included.
	Since events.Time `json:"since,omitempty"`
	Until events.Time `json:"until,omitempty"`
	// AfterRecord continues an earlier reading.
	AfterRecord uint64 `json:"afterRecord,omitempty"`
	// All includes routine decisions, as naming their kind does.
	All bool `json:"all,omitempty"`
	// Actions includes what operators did and the specs that were applied, ahead of the decisions taken on them.
	Actions bool `json:"actions,omitempty"`
	// Last keeps only so many lines, from the end.
	Last int `json:"last,omitempty"`
}

// Routine reports whether a decision only confirms that things go as they should.
func Routine(d *events.Decision) bool {
	switch d.Kind {
	case events.Judge:
		return d.Verdict != events.Unhealthy
	case events.Settle:
		return d.Outcome == events.Done
	case events.Skip, events.Start, events.Defer, events.PassCheckpoint, events.Forget, events.MarkAvailable, events.Retry, events.EndWait, events.RetireSet, events.LearnTimeZone:
		return true
	default:
		return false
	}
}

// Log yields the decisions that pass a filter, oldest first. It ends after an error.
func (src Source) Log(f Filter) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		var tail []Line
		emit := func(line Line) bool { return yield(line, nil) }
		if f.Last > 0 {
			emit = func(line Line) bool { tail = append(tail, line); return len(tail) < f.Last }
		}
		if err := src.scan(f, f.Last > 0, emit); err != nil {
			yield(Line{}, err)
			return
		}
		for _, line := range slices.Backward(tail) {
			if !yield(line, nil) {
				return
			}
		}
	}
}

func (src Source) scan(f Filter, newestFirst bool, emit func(Line) bool) error {
	from, to, err := src.narrow(&f)
	if err != nil {
		return err
	}
	name := cmp.Or(f.Machine, f.Deployment)
	var actions *actionReader
	if f.Actions {
		// No index lists a freeze, or the hold of a machine, under a deployment.
		name, actions = f.Machine, &actionReader{src: src, f: &f}
	}
	for r, err := range src.recordsWith(name, f.Actions, from, to, newestFirst) {
		var lines []Line
		if err == nil && actions != nil {
			lines, err = actions.lines(r)
		}
		if err != nil {
			return err
		}
		for i := range r.Decisions {
			if d := &r.Decisions[i]; f.passesKind(d.Kind, Routine(d)) && f.passesNames(d) && f.passesTime(r) {
				lines = append(lines, LineOf(r, i))
			}
		}
		if newestFirst {
			slices.Reverse(lines)
		}
		for _, line := range lines {
			if !emit(line) {
				return nil
			}
		}
	}
	return nil
}

// narrow resolves a filter's names and returns the records it can concern.
func (src Source) narrow(f *Filter) (from, to uint64, err error) {
	for _, name := range []*string{&f.Machine, &f.Deployment} {
		if *name == "" {
			continue
		}
		full, err := src.Resolve(*name)
		if err != nil {
			return 0, 0, err
		}
		if full == "" {
			return 0, 0, fmt.Errorf("history has nothing named %q", *name)
		}
		*name = full
	}
	from, to = src.Journal.Bounds()
	from = max(from, f.AfterRecord+1)
	if f.Until != 0 {
		if to, err = src.Journal.RecordAt(f.Until); err != nil {
			return 0, 0, err
		}
	}
	if f.Since != 0 {
		before, err := src.Journal.RecordAt(f.Since - 1)
		return max(from, before+1), to, err
	}
	return from, to, nil
}

func (f *Filter) passesKind(kind events.DecisionKind, routine bool) bool {
	named := slices.ContainsFunc(f.Kinds, func(wanted string) bool { return strings.EqualFold(wanted, string(kind)) })
	return named || len(f.Kinds) == 0 && (f.All || !routine)
}

func (f *Filter) passesNames(d *events.Decision) bool {
	return (f.Machine == "" || f.Machine == d.Machine || slices.Contains(d.Machines, f.Machine)) &&
		(f.Deployment == "" || f.Deployment == d.Deployment || f.Deployment == d.Check || f.Deployment == d.Request)
}

func (f *Filter) passesTime(r *events.Record) bool {
	return r.Wall >= f.Since && (f.Until == 0 || r.Wall <= f.Until)
}

// records yields those in a range that have a decision on name, or all if it is empty.
func (src Source) records(name string, from, to uint64, newestFirst bool) iter.Seq2[*events.Record, error] {
	return src.recordsWith(name, false, from, to, newestFirst)
}

// recordsWith is records, and may also yield those that only have an event about name.
func (src Source) recordsWith(name string, withEvents bool, from, to uint64, newestFirst bool) iter.Seq2[*events.Record, error] {
	return func(yield func(*events.Record, error) bool) {
		if name == "" {
			for i := uint64(0); from+i <= to; i++ {
				n := from + i
				if newestFirst {
					n = to - i
				}
				if !yield(src.Journal.Record(n)) {
					return
				}
			}
			return
		}
		var last uint64
		for place, err := range src.Journal.History(name, from, to, newestFirst) {
			if err != nil {
				yield(nil, err)
				return
			}
			if (withEvents || place.Event.Seq == 0) && place.Record != last {
				if last = place.Record; !yield(src.Journal.Record(last)) {
					return
				}
			}
		}
	}
}
