// Package intake owns the judgement of each event as it arrives: whether it is
// wrong, late, or too drastic to apply unconfirmed.
package intake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// An Objection is why an event is not applied.
type Objection struct {
	kind events.DecisionKind
	code events.Code
	text string
}

func reject(code events.Code, format string, args ...any) *Objection {
	return &Objection{events.Reject, code, fmt.Sprintf(format, args...)}
}

func skip(code events.Code, format string, args ...any) *Objection {
	return &Objection{events.Skip, code, fmt.Sprintf(format, args...)}
}

// Text says what is wrong.
func (o *Objection) Text() string { return o.text }

// Unreadable objects to a message as a whole.
func Unreadable(err error) *Objection { return reject(events.Malformed, "%v", err) }

// Decision records the objection. The event is nil if it was unreadable. A record
// has room for a thousand objections only if the late ones are terse.
func (o *Objection) Decision(s *state.State, id events.ID, class events.Class, event events.Event, terse bool) *events.Decision {
	d := &events.Decision{Kind: o.kind, Event: &id, Reason: events.Reason{Code: o.code, Text: view.Clip(o.text, view.NoteBytes)}}
	if event != nil && len(event.Header().Source) <= events.MaxNameBytes {
		d.Reason.Name, d.Reason.By = events.KindOf(event), event.Header().Source
	}
	if terse {
		d.Reason.Text = view.Clip(o.text, 40)
	} else if event != nil && events.Validate(event) == nil {
		attribute(s, d, event)
	}
	// An inventory that lacks one of its events would take a machine for gone. Borrowers have no part in one.
	effect := events.Effect{Whole: o.code == events.Malformed}
	for _, inv := range s.Fleet().Inventories {
		if o.kind == events.Reject && class != events.ClassRequest && inv.Spoiled == nil && (d.Reason.Name == "" || d.Reason.By == inv.Source) {
			effect.Spoils = append(effect.Spoils, inv.ID)
		}
	}
	if effect.Whole || effect.Spoils != nil {
		d.Effect = &effect
	}
	return d
}

// attribute files an objection under what the event was about.
func attribute(s *state.State, d *events.Decision, event events.Event) {
	var m *state.Machine
	switch event := event.(type) {
	case *events.Result:
		m = s.MachineOfCommand(event.Command)
	case *events.Node:
		m = s.MachineOfNode(event.Name)
	case *events.Machine, *events.Remove, *events.Hold, *events.Release, *events.Exclude, *events.Include, *events.Label:
		d.Machine = event.About()
	case *events.Set:
		d.Deployment = event.Deployment
	case *events.HealthCheck:
		d.Check = event.Name
	case *events.Request, *events.Return:
		d.Request = event.About()
	case *events.Gate, *events.Cluster:
	default:
		d.Deployment = event.About()
	}
	if m != nil {
		d.Machine = m.Name
	}
}

// An Arrival is one event with the circumstances of its coming.
type Arrival struct {
	events.Decoded
	Class events.Class
	// Stored is the stream's timestamp.
	Stored events.Time
	// Unattended means that it was stored while no engine led.
	Unattended bool
}

type examiner struct{ *view.View }

// Examine returns nil for an event that is to be applied. Amend, if not nil, may alter it first.
func Examine(v *view.View, item Arrival, amend func(events.Event)) *Objection {
	e, class := examiner{v}, item.Class
	if item.Err != nil {
		return reject(events.Invalid, "%v", item.Err)
	}
	event := item.Event
	if want := events.ClassOf(event); class != want {
		return reject(events.WrongSubject, "it belongs on events.%s, not events.%s", want, view.Clip(string(class), 64))
	}
	if amend != nil {
		amend(event)
	}
	if err := events.Validate(event); err != nil {
		return reject(events.Invalid, "%v", err)
	}
	var o *Objection
	switch class {
	case events.ClassObserved:
		return e.unlessFresh(event, e.examineReport(event))
	case events.ClassSpec:
		o = cmp.Or(e.unlessFresh(event, e.examineSpec(event)), e.examineKept(event))
	case events.ClassRequest:
		if request, ok := event.(*events.Request); ok {
			return ExamineRequest(v, request)
		}
		return e.examineReturn(event.(*events.Return))
	case events.ClassResult:
		return e.examineResult(event.(*events.Result), item.Unattended)
	default:
		if gate, ok := event.(*events.Gate); ok {
			return e.examineGate(gate, item.Stored)
		}
		o = e.examineAction(event)
	}
	if o != nil {
		return o
	}
	return e.examineImpact(event)
}

func (e examiner) examineSpec(event events.Event) *Objection {
	switch spec := event.(type) {
	case *events.Deployment:
		if bytes, excess := view.ExcessLabels(spec.Labels); excess {
			return reject(events.Invalid, "labels take %d bytes as JSON; the limit is %d, since each creation carries them", bytes, events.MaxLabelBytes)
		}
		return e.examineGroup(spec, false, spec.Gone, spec.Strategy.After)
	case *events.Pool:
		return e.examineGroup(spec, true, spec.Gone, spec.Strategy.After)
	case *events.HealthCheck:
		if c := e.State.Check(spec.Name); c != nil {
			return outdated(c.Origin, &spec.Meta)
		}
		return e.buriedSpec("HealthCheck", spec)
	case *events.BudgetSpec:
		if b := e.State.NamedBudget(spec.Name); b != nil {
			return outdated(b.Origin, &spec.Meta)
		}
		// With a version, a removal may have overtaken the spec that it removes.
		if spec.Gone && spec.Version == 0 {
			return skip(events.Repeated, "there is no budget named %s to remove", spec.Name)
		}
		return e.buriedSpec("Budget", spec)
	default:
		return outdated(e.State.Fleet().Spec, event.Header())
	}
}

func (e examiner) examineGroup(spec events.Event, pool, gone bool, after []string) *Objection {
	name := spec.About()
	if cycle := e.pathTo(name, after, map[string]bool{}); cycle != nil {
		return reject(events.Refused, "strategy.after would make a cycle: %s after %s", name, strings.Join(cycle, " after "))
	}
	d := e.State.Deployment(name)
	switch {
	case d == nil:
		return e.buriedSpec("Deployment", spec)
	case d.Pool != pool:
		return reject(events.Refused, "a deployment and a pool cannot share the name %s", name)
	case gone && d.InPlace() && !d.Spec.Shadow && len(e.State.Members(name).Sets) > 0:
		return reject(events.Refused, "%s still has machines: put it in shadow mode first", name)
	case gone && !d.Observed() && (len(e.State.Members(name).Sets) > 0 || e.State.Members(name).Taking > 0):
		return reject(events.Refused, "%s still has machines or open commands: scale it to 0, or put it in shadow mode, first", name)
	}
	return outdated(d.Origin, spec.Header())
}

// pathTo returns a chain of strategy.after that leads from one of the starts to goal.
func (e examiner) pathTo(goal string, starts []string, seen map[string]bool) []string {
	for _, name := range starts {
		if name == goal {
			return []string{name}
		}
		if d := e.State.Deployment(name); d != nil && !seen[name] {
			seen[name] = true
			if rest := e.pathTo(goal, d.Spec.Strategy.After, seen); rest != nil {
				return slices.Insert(rest, 0, name)
			}
		}
	}
	return nil
}

func (e examiner) examineResult(r *events.Result, unattended bool) *Objection {
	m := e.State.MachineOfCommand(r.Command)
	if m == nil {
		return skip(events.Stale, "%s for command %s, which is not open", r.Outcome, r.Command)
	}
	switch op := m.Op; {
	case r.Outcome == events.Checkpoint || r.Outcome == events.Progress:
		if op.Outcome != events.Started {
			return skip(events.Stale, "%s for command %s, which is not under way", r.Outcome, r.Command)
		}
	case r.Outcome == events.Started && !op.Finished():
		return e.examineClaim(op, unattended)
	case r.Outcome == op.Outcome:
		return skip(events.Repeated, "command %s was already reported %s", r.Command, r.Outcome)
	case op.Finished() && (op.Outcome != events.OutcomeUnknown || r.Outcome == events.Started):
		return skip(events.Stale, "command %s was already reported %s", r.Command, op.Outcome)
	case r.Outcome == events.Withdrawn && !op.Withdrawing:
		return reject(events.Refused, "command %s has not been withdrawn; report FailedNoEffect to decline it", r.Command)
	}
	return nil
}

// examineClaim lets through a claim that the rules should answer. They answer
// every repeat of one that was granted, since silence would grant it again.
func (e examiner) examineClaim(op *state.Operation, unattended bool) *Objection {
	switch {
	case op.Withdrawing:
		return skip(events.Stale, "command %s has been withdrawn", op.ID)
	case op.Claimed:
		return skip(events.Repeated, "command %s was already reported %s", op.ID, events.Started)
	case op.Outcome == events.Started:
		return nil
	case e.State.Suspended(op):
		return skip(events.Frozen, "command %s may not start during a freeze", op.ID)
	case unattended:
		// Its worker may have given up long ago, and the command must stay open to withdrawal.
		return skip(events.Unanswered, "no engine was running to answer the claim on command %s, so it must be claimed again", op.ID)
	}
	return nil
}
