package projections

import (
	"bytes"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// An action is an event by which someone steers the fleet: an operator's, a spec, or a label.
// Only those that took effect are listed. The others have their Reject or Skip.

// IsAction reports whether the log can list events of this kind.
func IsAction(kind string) bool {
	e, err := events.New(kind)
	return err == nil && (kind == "Label" || events.ClassOf(e) == events.ClassOperator || events.ClassOf(e) == events.ClassSpec)
}

// An actionReader finds the actions that pass a filter.
type actionReader struct {
	src Source
	f   *Filter
	// These two are for a filter on a deployment: the gates that it lists, and whether a machine is one of its.
	gates   []string
	members map[string]bool
}

// readDeployment looks at the state only once an action needs that, since a follower of the log asks twice a second.
func (a *actionReader) readDeployment() error {
	if a.members != nil {
		return nil
	}
	a.members = map[string]bool{}
	return a.src.at(0, func(s *state.State, _ events.Time) {
		if d := s.Deployment(a.f.Deployment); d != nil {
			a.gates = d.Spec.Strategy.Gates
		}
		for name := range s.Members(a.f.Deployment).Names() {
			a.members[name] = true
		}
	})
}

// lines returns the actions of a record, in order.
func (a *actionReader) lines(r *events.Record) (lines []Line, _ error) {
	if r.Through == r.After {
		return nil, nil
	}
	entry, err := a.src.Journal.Entry(r.Number)
	if err != nil {
		return nil, err
	}
	declined := map[events.ID]bool{}
	for i := range r.Decisions {
		if d := &r.Decisions[i]; (d.Kind == events.Reject || d.Kind == events.Skip) && d.Event != nil {
			declined[*d.Event] = true
		}
	}
	for _, m := range entry.Run {
		// Nearly all messages are reports, and decoding those would be most of the work.
		if m.Class != events.ClassOperator && m.Class != events.ClassSpec && !bytes.Contains(m.Data, []byte("Label")) {
			continue
		}
		batch, _ := events.Decode(m.Data) // its rejection says why not
		for i, item := range batch {
			id := events.ID{Seq: m.Seq, Index: i}
			if item.Err != nil || declined[id] || !IsAction(events.KindOf(item.Event)) {
				continue
			}
			line := actionLine(r, id, item.Event)
			if !a.f.passesKind(line.Kind, routineAction(item.Event)) || !a.f.passesTime(r) {
				continue
			}
			if concerns, err := a.concerns(r, &line, item.Event); err != nil {
				return nil, err
			} else if concerns {
				if line.Action, err = events.JSON.Encode(item.Event); err != nil {
					return nil, err
				}
				lines = append(lines, line)
			}
		}
	}
	return lines, nil
}

// routineAction is true of a spec that nobody signed, and that a watcher passes on whenever its
// source changes, and of the good readings with which a poller keeps a gate open.
func routineAction(e events.Event) bool {
	if gate, ok := e.(*events.Gate); ok {
		return gate.Open && gate.Reading != ""
	}
	return events.ClassOf(e) == events.ClassSpec && e.Header().By == "" && e.Header().Source != ""
}

func actionLine(r *events.Record, id events.ID, event events.Event) Line {
	d := events.Decision{Kind: events.DecisionKind(events.KindOf(event)), Event: &id, Reason: events.Reason{By: event.Header().By}}
	switch e := event.(type) {
	case *events.Hold, *events.Release, *events.Exclude, *events.Include, *events.Remove, *events.Label:
		d.Machine = event.About()
	case *events.HealthCheck:
		d.Check, d.Deployment = e.Name, e.Deployment
	case *events.BudgetSpec:
		d.Deployment = e.Deployment
	case *events.Gate:
	default:
		d.Deployment = event.About()
	}
	return Line{Decision: d, At: r.Wall, Record: r.Number, Text: words.Event(event)}
}

// concerns applies the filter's names. A deployment's log also has what was done to its
// machines, its gates and the whole fleet.
func (a *actionReader) concerns(r *events.Record, line *Line, event events.Event) (bool, error) {
	f := a.f
	if f.Deployment != "" {
		if err := a.readDeployment(); err != nil {
			return false, err
		}
	}
	switch e := event.(type) {
	case *events.Abandon:
		return f.Machine+f.Deployment == "" || f.Deployment == e.ID || slices.ContainsFunc(r.Decisions, func(d events.Decision) bool {
			return (d.Command == e.ID || d.Request == e.ID) && f.passesNames(&d)
		}), nil
	case *events.Freeze, *events.Thaw, *events.Fleet:
		return f.Machine == "", nil
	case *events.Gate:
		return f.Machine == "" && (f.Deployment == "" || slices.Contains(a.gates, e.Name)), nil
	case *events.BudgetSpec:
		return f.passesNames(&line.Decision) || f.Machine == "" && f.Deployment == e.Name, nil
	}
	if line.Machine == "" || f.Deployment == "" {
		return f.passesNames(&line.Decision), nil
	}
	if f.Machine != "" && f.Machine != line.Machine {
		return false, nil
	}
	return a.isMember(line.Machine)
}

// isMember reports whether a machine belongs to the filter's deployment or, if it is gone, did.
func (a *actionReader) isMember(machine string) (bool, error) {
	if member, known := a.members[machine]; known {
		return member, nil
	}
	first, last := a.src.Journal.Bounds()
	a.members[machine] = false
	for r, err := range a.src.records(machine, first, last, true) {
		if err != nil {
			return false, err
		}
		if i := slices.IndexFunc(r.Decisions, func(d events.Decision) bool { return d.Machine == machine && d.Deployment != "" }); i >= 0 {
			a.members[machine] = r.Decisions[i].Deployment == a.f.Deployment
			break
		}
	}
	return a.members[machine], nil
}
