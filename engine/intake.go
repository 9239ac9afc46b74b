package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// An objection is why an event is not applied.
type objection struct {
	kind events.DecisionKind
	code events.Code
	text string
}

func reject(code events.Code, format string, args ...any) *objection {
	return &objection{events.Reject, code, fmt.Sprintf(format, args...)}
}

func skip(code events.Code, format string, args ...any) *objection {
	return &objection{events.Skip, code, fmt.Sprintf(format, args...)}
}

// takeIn applies the events that are sound and records an objection to each of the others.
func (e *Engine) takeIn(in Input) []state.Mention {
	var mentions []state.Mention
	for n, message := range in.Messages {
		batch, err := in.batch(n)
		if err != nil {
			e.decline(events.ID{Seq: message.Seq}, nil, reject(events.Malformed, "%v", err))
		}
		for i, item := range batch {
			id := events.ID{Seq: message.Seq, Index: i}
			if o := e.examine(item, message.Class); o != nil {
				e.decline(id, item.Event, o)
			} else {
				mentions = append(mentions, e.state.Accept(id, item.Event))
			}
		}
	}
	return mentions
}

func (e *Engine) decline(id events.ID, event events.Event, o *objection) {
	d := &events.Decision{Kind: o.kind, Event: &id, Reason: events.Reason{Code: o.code, Text: clip(o.text, 240)}}
	if event != nil && len(event.Header().Source) <= events.MaxNameBytes {
		d.Reason.Name, d.Reason.By = events.KindOf(event), event.Header().Source
	}
	// A record has room for a thousand objections only if late ones are terse.
	if e.draft.full() {
		d.Reason.Text = clip(o.text, 40)
	} else if event != nil && events.Validate(event) == nil {
		e.attribute(d, event)
	}
	e.draft.add(d)
	e.state.Decline(event, d)
}

// attribute files an objection under what the event was about.
func (e *Engine) attribute(d *events.Decision, event events.Event) {
	var m *state.Machine
	switch event := event.(type) {
	case *events.Result:
		m = e.state.MachineOfCommand(event.Command)
	case *events.Node:
		m = e.state.MachineOfNode(event.Name)
	case *events.Machine, *events.Remove, *events.Hold, *events.Release:
		d.Machine = event.About()
	case *events.Set:
		d.Deployment = event.Deployment
	case *events.HealthCheck:
		d.Check = event.Name
	case *events.Gate, *events.Cluster:
	default:
		d.Deployment = event.About()
	}
	if m != nil {
		d.Machine = m.Name
	}
}

func (e *Engine) examine(item events.Decoded, class events.Class) *objection {
	if item.Err != nil {
		return reject(events.Invalid, "%v", item.Err)
	}
	event := item.Event
	if want := events.ClassOf(event); class != want {
		return reject(events.WrongSubject, "it belongs on events.%s, not events.%s", want, clip(string(class), 64))
	}
	if e.Amend != nil {
		e.Amend(event)
	}
	if err := events.Validate(event); err != nil {
		return reject(events.Invalid, "%v", err)
	}
	var o *objection
	switch class {
	case events.ClassObserved:
		return e.examineReport(event)
	case events.ClassSpec:
		o = e.examineSpec(event)
	case events.ClassResult:
		return e.examineResult(event.(*events.Result))
	default:
		o = e.examineAction(event)
	}
	if o != nil {
		return o
	}
	return e.examineImpact(event)
}

func (e *Engine) examineSpec(event events.Event) *objection {
	switch spec := event.(type) {
	case *events.Deployment:
		return e.examineGroup(spec, false, spec.Gone, spec.Strategy.After)
	case *events.Pool:
		return e.examineGroup(spec, true, spec.Gone, spec.Strategy.After)
	case *events.HealthCheck:
		if c := e.state.Check(spec.Name); c != nil {
			return outdated(c.Origin, &spec.Meta)
		}
		return e.buriedSpec("HealthCheck", spec)
	default:
		return outdated(e.state.Fleet().Spec, event.Header())
	}
}

func (e *Engine) examineGroup(spec events.Event, pool, gone bool, after []string) *objection {
	name := spec.About()
	if cycle := e.pathTo(name, after, map[string]bool{}); cycle != nil {
		return reject(events.Refused, "strategy.after would make a cycle: %s after %s", name, strings.Join(cycle, " after "))
	}
	d := e.state.Deployment(name)
	switch {
	case d == nil:
		return e.buriedSpec("Deployment", spec)
	case d.Pool != pool:
		return reject(events.Refused, "a deployment and a pool cannot share the name %s", name)
	case gone && !d.Spec.Shadow && (len(e.state.Members(name).Sets) > 0 || e.state.Members(name).Taking > 0):
		return reject(events.Refused, "%s still has machines or open commands: scale it to 0, or put it in shadow mode, first", name)
	}
	return outdated(d.Origin, spec.Header())
}

// pathTo returns a chain of strategy.after that leads from one of the starts to goal.
func (e *Engine) pathTo(goal string, starts []string, seen map[string]bool) []string {
	for _, name := range starts {
		if name == goal {
			return []string{name}
		}
		if d := e.state.Deployment(name); d != nil && !seen[name] {
			seen[name] = true
			if rest := e.pathTo(goal, d.Spec.Strategy.After, seen); rest != nil {
				return slices.Insert(rest, 0, name)
			}
		}
	}
	return nil
}

func (e *Engine) examineResult(r *events.Result) *objection {
	m := e.state.MachineOfCommand(r.Command)
	if m == nil {
		return skip(events.Stale, "%s for command %s, which is not open", r.Outcome, r.Command)
	}
	switch op := m.Op; {
	case r.Outcome == op.Outcome:
		return skip(events.Repeated, "command %s was already reported %s", r.Command, r.Outcome)
	case op.Finished() && (op.Outcome != events.OutcomeUnknown || r.Outcome == events.Started):
		return skip(events.Stale, "command %s was already reported %s", r.Command, op.Outcome)
	case r.Outcome == events.Withdrawn && !op.Withdrawing:
		return reject(events.Refused, "command %s has not been withdrawn; report FailedNoEffect to decline it", r.Command)
	case r.Outcome == events.Started && e.state.Suspended(op):
		return skip(events.Frozen, "command %s may not start during a freeze", r.Command)
	}
	return nil
}
