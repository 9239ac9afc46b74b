package engine

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/foldout-dev/foldout/engine/internal/propose"
	"github.com/foldout-dev/foldout/engine/internal/settle"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// fullRecordBytes ends planning for one record. What is left stays on the agenda for the
// next. Above it there must be room for the largest command: a template of which JSON
// escapes every byte, 384 KiB, and labels.
const fullRecordBytes = 384 << 10

// decisionSpace is the namespace of decision IDs.
var decisionSpace = uuid.MustParse("6f1d0c52-7a0e-5b8e-9c43-f01d0075e75a")

// A draft is the record being built.
type draft struct {
	record *events.Record
	bytes  int
	err    error
	// causes holds the last event of this run that mattered to a deployment or check.
	causes map[task]events.ID
}

func (r *draft) full() bool { return r.bytes >= fullRecordBytes || r.err != nil }

func (r *draft) noteCause(t task, cause events.ID) {
	if cause.Seq == 0 {
		return
	}
	if r.causes == nil {
		r.causes = map[task]events.ID{}
	}
	r.causes[t] = cause
}

// add names a decision and appends it.
func (r *draft) add(d *events.Decision) {
	// Commands are numbered among themselves, so that a change in the wording of
	// waits does not change their IDs.
	place := len(r.record.Decisions)
	if d.Kind.IsCommand() {
		place = len(r.record.Commands)
	}
	name := binary.BigEndian.AppendUint64(slices.Clip(r.record.Digest), r.record.Number)
	name = binary.AppendUvarint(name, uint64(place))
	for _, part := range [...]string{string(d.Kind), d.Deployment, d.Check, d.Set, d.Machine} {
		name = append(append(name, part...), 0)
	}
	d.ID = uuid.NewSHA1(decisionSpace, name).String()
	r.record.Decisions = append(r.record.Decisions, *d)
	r.bytes += len(name) + weigh(d)
}

// weigh bounds a decision's stored size, less its names, without encoding it.
func weigh(d *events.Decision) int {
	reason := &d.Reason
	size := 160 + len(reason.Name) + len(reason.Text) + len(reason.By) + len(reason.Owner) + len(reason.Machine) + len(d.Request)
	for _, name := range d.Machines {
		size += 8 + len(name)
	}
	if d.Kind != events.Reject && d.Kind != events.Skip {
		size += 400
	}
	for _, h := range reason.Holders {
		size += 120 + len(h.Machine) + len(h.Set) + len(h.Message) + len(h.HeldBy) + len(h.Request)
	}
	for _, c := range reason.Diff {
		size += 30 + len(c.Field) + len(c.From) + len(c.To)
	}
	for _, r := range reason.Refusals {
		size += 60 + len(r.Owner)
	}
	if e := d.Effect; e != nil {
		size += 40 + len(e.From) + len(e.Message) + len(e.Zone) + len(e.Wants) + len(e.Gate) + len(e.Spoils)*events.MaxNameBytes
	}
	if d.Advice != nil {
		size += 2 * propose.MaxAdvice * events.MaxNameBytes
	}
	if d.TimeZone != nil {
		size += 40 * len(d.TimeZone.Offsets)
	}
	return size
}

// decide records a decision and applies it.
func (e *Engine) decide(d *events.Decision) {
	if d == nil {
		return
	}
	e.decide(settle.Supersede(&e.view, d))
	e.draft.add(d)
	if err := e.state.Apply(d); err != nil {
		e.draft.err = fmt.Errorf("the rules made a %s that cannot be applied: %w", d.Kind, err)
	}
	if d.Kind.IsCommand() && e.draft.err == nil {
		e.draft.err = e.send(d)
	}
}

// send appends the command for a decision that has just been applied.
func (e *Engine) send(d *events.Decision) error {
	r := e.draft.record
	c := events.Command{
		V: events.FormatVersion, ID: d.ID, Number: r.CommandsBefore + uint64(len(r.Commands)) + 1, At: r.Wall,
		Kind: d.Kind, Deployment: d.Deployment, Set: d.Set, Machine: d.Machine, Withdraws: d.Command, Reason: d.Reason.Code,
	}
	control := e.state.ControlOf(&state.Operation{Deployment: d.Deployment, Check: d.Check})
	c.Executor = cmp.Or(control.Executor, events.DefaultExecutor)
	m := e.state.Machine(d.Machine)
	if m != nil {
		c.Node = m.NodeName()
		if check := e.state.Check(d.Check); check != nil && m.Doing(events.RepairMachine) {
			c.Executor = cmp.Or(check.Spec.Executor, c.Executor)
			control.Encoding = cmp.Or(check.Spec.Encoding, control.Encoding)
		}
	}
	switch dep := e.state.Deployment(d.Deployment); {
	case dep == nil:
	case dep.Pool:
		c.Deployment, c.Set, c.Pool, c.Target = "", "", d.Deployment, d.Set
	case dep.Sets.Get(d.Set) != nil && d.Kind != events.WithdrawCommand:
		c.Template = dep.Sets.Get(d.Set).Template
		if d.Kind == events.CreateMachine {
			if c.Labels, c.Zone = dep.Spec.Labels, d.Effect.Zone; c.Zone != "" {
				c.ZoneLabel = dep.Spec.Strategy.ZoneLabel
			}
		}
	}
	if m != nil && d.Kind != events.CreateMachine && d.Kind != events.WithdrawCommand {
		if c.UID, c.Labels = m.Reported().UID, e.state.LabelsOf(m.Name); m.Host == nil && m.Node != nil {
			c.UID = m.Node.UID
		}
		if _, c.LabelsOmitted = view.ExcessLabels(c.Labels); c.LabelsOmitted {
			c.Labels = nil
		}
	}
	data, err := control.Encoding.Marshal(&c)
	r.Commands = append(r.Commands, events.Outgoing{Executor: c.Executor, Kind: c.Kind, Data: data})
	e.draft.bytes += len(data) + len(c.Executor) + 48
	return err
}
