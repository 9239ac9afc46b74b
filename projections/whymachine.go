package projections

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// machineFacts is what the state says of a machine, copied out so that the
// journal can be read without holding the engine up.
type machineFacts struct {
	record  uint64
	rules   int
	machine *state.Machine // nil if it does not exist
	// standing is the details on a machine that exists.
	standing words.Account
}

func factsOf(s *state.State, name string, now events.Time) machineFacts {
	f := machineFacts{record: s.Position().Record, rules: s.Rules(), machine: s.Machine(name)}
	if f.machine == nil {
		f.machine = s.MachineOfNode(name)
	}
	m, a := f.machine, &f.standing
	if s.Ledger(name).Place != nil && s.Borrower(name) == nil && (s.Holder(name).Phase == events.PhaseGone || m.Op == nil) {
		a.Add("%s", words.HeldPlace(s.Holder(name)))
	}
	if m == nil {
		f.addLoan(s, name, now)
		return f
	}
	f.addLoan(s, m.Name, now)
	if d := s.Deployment(m.Deployment); d.Driven() && m.Doing(events.DeleteMachine) && m.Reported().Deleting {
		a.Add("%s is draining and destroying it.", d.Spec.CreatedBy)
	} else if d.Driven() && !m.Started {
		a.Add("%s created it.", d.Spec.CreatedBy)
	}
	if m.Op != nil {
		a.Add("%s", commandStanding(m.Op, m.Name, now.Sub(s.WallOf(m.Op.Issued))))
	}
	if op := m.Op; op != nil && op.Progress != nil && !op.Finished() {
		a.Add("Its worker said at %s: \"%s\".", words.Moment(op.Progress.At, now), words.Excerpt(op.Progress.Text, 1024))
	} else if message := m.Message(); message != "" && m.Phase() != events.PhaseServing || m.Troubles().RetryAt != 0 {
		a.Add("The last word on it: \"%s\".", words.Excerpt(message, 1024))
	}
	if retry := m.Troubles().RetryAt; retry != 0 {
		a.Add("After %s in a row, it is left alone until %s.", words.Count(m.Troubles().Failures, "failed command"), words.Moment(s.WallOf(retry), now))
	}
	// A node that reports its own failure stays failed until it says otherwise.
	selfReported := m.Node != nil && m.Node.State == events.NodeDegraded
	if f.addExclusion(now); m.Excluded == nil && m.FailedUpdate() && !selfReported && f.rules > 1 && (m.Deployment == "" || s.Deployment(m.Deployment).InPlace()) {
		a.Add("Once it is mended, `foldout include %s` has its update tried again.", words.Short(m.Name))
	}
	switch {
	case m.Hold == nil:
	case takeStarted(m) && f.rules > 1:
		a.Add("The hold by %s came after a worker had started, so it stops only later commands, and this one at a checkpoint.", m.Hold.By)
	case takeStarted(m):
		a.Add("The hold by %s came after a worker had started, so it stops only later commands.", m.Hold.By)
	default:
		a.Add("%s has held it since %s, so it is not deleted, updated or repaired: \"%s\".", m.Hold.By, words.Moment(m.Hold.At, now), words.Excerpt(m.Hold.Text, 240))
	}
	// A node goes before its machine does, and that verdict would be taken for the cause.
	if m.Op == nil && m.Phase() != events.PhaseDeleting {
		f.addVerdicts(s, now)
		f.addTurn(s, s.Deployment(m.Deployment), now)
		f.addTurn(s, s.Deployment(m.Pool()), now)
	}
	if d := s.Deployment(m.Group()); d != nil && d.Spec.Shadow && len(a.Details) > 0 {
		a.Add(shadowNotice)
	}
	return f
}

// takeStarted reports whether a worker has begun to delete, update or repair a machine.
func takeStarted(m *state.Machine) bool {
	op := m.Op
	return op != nil && op.Kind != events.CreateMachine && (m.Begun() || !op.Withdrawing && op.Outcome != "")
}

func (f *machineFacts) addVerdicts(s *state.State, now events.Time) {
	for _, v := range f.machine.Verdicts {
		if v.Grounds == nil {
			continue
		}
		f.standing.Add("Check %s finds it unhealthy: %s.", words.Short(v.Check), words.Symptom(v.Grounds.Code, v.Grounds))
		if c := s.Check(v.Check); c != nil && c.Wait != nil && c.Advice == nil {
			f.standing.Add("%s", words.Wait(v.Check, c.Wait, now).Summary)
		} else if c != nil && c.Advice != nil && slices.Contains(c.Advice.Repair, f.machine.Name) {
			f.standing.Add("In charge, foldout would now repair it.")
		}
	}
}

// addTurn says why a machine that is due to go or change has not yet.
func (f *machineFacts) addTurn(s *state.State, d *state.Deployment, now events.Time) {
	m, a := f.machine, &f.standing
	switch {
	case d == nil || d.Pool && m.Pool() != d.Name:
		return
	case d.Pool && !m.InPool().Managed:
		a.Add("Pool %s skips it, since it reports no config.", d.Name)
		return
	case d.Pool && m.InPool().Aim == d.Current, !d.Pool && m.Set == d.Current && m.Removal == nil:
		return
	case d.Pool && d.Current == "":
		a.Add("It runs %s, and pool %s names no target config.", m.Node.Running, d.Name)
		return
	case d.Pool:
		if a.Add("It runs %s, and pool %s aims at %s.", m.Node.Running, d.Name, d.Current); m.Node.Last {
			a.Add("It is marked to go after the pool's other nodes.")
		}
		if m.Phase() == events.PhaseCordoned && d.Spec.Executor == events.NodeExecutor {
			a.Add("That cordon is not foldout's, so it stays. The node is updated once it is uncordoned.")
		}
	case d.InPlace() && m.Excluded != nil:
		a.Add("Its set is not the current one. It catches up once it is included.")
	case d.InPlace() && !m.Ready():
		a.Add("Its set is not the current one. It is updated when it is reported ready.")
		return
	case d.InPlace():
		a.Add("Its set is not the current one, so it is due to be updated.")
	case m.Removal != nil:
		a.Add("Its removal has been asked for.")
	default:
		a.Add("Its set is not the current one, so it is due to be replaced or updated.")
	}
	if m.Excluded != nil {
		return
	}
	if d.Advice != nil {
		a.Add("In charge, foldout would now %s.", words.Advice(d.Advice))
	} else if d.Wait != nil {
		if a.Add("%s", words.Wait(d.Name, d.Wait, now).Summary); d.Wait.Machine != "" {
			a.Details = append(a.Details, limitDetails(s, d.Name, d.Wait, now)...)
		}
	}
}

// A past is what a machine's history says.
type past struct {
	// command is the last one that was or may yet be carried out.
	command *Line
	// gone is when it was reported gone, and leaving when first reported as being deleted.
	gone, leaving events.Time
	repairing     bool
	failure       *Line
	// entries counts all that has been read, and events those among them that are no decision.
	entries, events int
}

const (
	linksPerMachine = 10
	// maxHistory bounds the reading for a machine that reports without pause.
	maxHistory = 20_000
)

// readPast walks a machine's history backwards, as far as its last command.
func (c *chain) readPast(name string, through uint64) past {
	var p past
	void := map[string]bool{} // commands that had no effect
	first, _ := c.journal.Bounds()
	for place, err := range c.journal.History(name, first, through, true) {
		if p.entries++; c.fail(err) || p.entries > maxHistory {
			break
		}
		if place.Event.Seq != 0 {
			p.noteEvent(c, place.Event)
		} else if p.noteDecision(c, place, void); p.command != nil {
			break
		}
	}
	return p
}

func (p *past) noteEvent(c *chain, id events.ID) {
	switch e := c.event(id).(type) {
	case *events.Machine:
		if e.Gone && p.gone == 0 {
			p.gone = c.at
		}
		if e.Deleting {
			p.leaving = c.at
		}
		p.repairing = p.repairing || e.Deleting && e.Repairing
	case *events.Node:
		if e.Gone && p.events == 0 {
			p.gone = c.at
		}
	}
	p.events++
	// Of a run of reports that say the same, keep the earliest.
	n := len(c.links)
	if c.addEvents(id); n > 0 && len(c.links) > n && c.links[n].repeats(c.links[n-1]) {
		c.links[n-1] = c.links[n]
		c.links = c.links[:n]
	}
	c.links = c.links[:min(len(c.links), linksPerMachine)]
}

func (p *past) noteDecision(c *chain, place journal.Place, void map[string]bool) {
	line := c.line(place)
	if line == nil || line.Machine == "" && line.Machines == nil {
		return
	}
	if c.record.Rules < 2 {
		p.events++ // as it was read then
	}
	if line.Kind == events.Settle && (line.Outcome == events.FailedNoEffect || line.Outcome == events.Withdrawn) {
		void[line.Command] = true
		if p.failure == nil {
			p.failure = line
		}
	}
	if line.Kind.IsCommand() && line.Kind != events.WithdrawCommand && !void[line.ID] {
		p.command = line
		c.addDecision(place)
	} else if !Routine(&line.Decision) && len(c.links) < linksPerMachine {
		c.addDecision(place)
	}
}

func (x *Explanation) explainMachine(c *chain, f machineFacts) error {
	m := f.machine
	if x.Kind = "Machine"; m != nil {
		if x.Name = m.Name; takeStarted(m) {
			x.Started = m.Op.Kind
		}
	}
	p := c.readPast(x.Name, f.record)
	if m == nil && p.entries == 0 {
		return fmt.Errorf("nothing was known of %s at %v", x.Name, x.At)
	}
	name := words.Short(x.Name)
	var why words.Account
	if p.command != nil {
		why, x.Reason, x.Decision = words.Command(&p.command.Decision), &p.command.Reason, p.command.ID
		c.addEvents(p.command.Reason.Events...)
		c.addSetOf(p.command)
	}
	switch {
	case m == nil && p.command != nil && p.command.Kind == events.DeleteMachine:
		x.Account = why
		x.Summary = fmt.Sprintf("%s was deleted at %s: %s.", name, words.Moment(p.command.At, x.At), why.Summary)
	case m == nil:
		x.Reason, x.Decision = nil, ""
		x.explainLoss(p)
	case m.Op != nil && p.command != nil:
		x.Account = why
		x.Summary = fmt.Sprintf("%s is being %s: %s.", name, participles[m.Op.Kind], why.Summary)
	default:
		x.Summary = fmt.Sprintf("%s%s %s.", name, membership(m), words.Phase(m.Phase(), 1, m.Since, x.At))
		if m.Phase() == events.PhaseDeleting {
			x.Add("foldout did not order that: someone else is deleting it.")
		}
		if p.command != nil && f.rules > 1 && m.FailedUpdate() {
			f.standing.Add("The update that failed was ordered at %s: %s.", words.Moment(p.command.At, x.At), why.Summary)
		} else if p.command != nil {
			f.standing.Add("It was %s at %s: %s.", participles[p.command.Kind], words.Moment(p.command.At, x.At), why.Summary)
		}
	}
	x.Details = append(x.Details, f.standing.Details...)
	return nil
}

var participles = map[events.DecisionKind]string{
	events.CreateMachine: "created", events.DeleteMachine: "deleted", events.UpdateMachine: "updated", events.RepairMachine: "repaired",
}

func membership(m *state.Machine) string {
	switch {
	case m.Set != "":
		return ", of set " + words.Short(m.Set) + ","
	case m.Pool() != "":
		return ", of pool " + m.Pool() + ","
	}
	return ""
}

// explainLoss is for a machine that does not exist and that foldout did not delete.
func (x *Explanation) explainLoss(p past) {
	name := words.Short(x.Name)
	switch {
	case p.gone != 0:
		x.Summary = fmt.Sprintf("%s was deleted by someone else, and was gone at %s. foldout issued no command for that.", name, words.Moment(p.gone, x.At))
		if p.leaving != 0 && p.leaving < p.gone {
			x.Add("Its deletion was first reported at %s.", words.Moment(p.leaving, x.At))
		}
		if p.repairing {
			x.Add("Its controller had marked it unhealthy.")
		}
	case p.failure != nil && p.failure.Reason.Name == string(events.CreateMachine):
		x.Summary, x.Reason, x.Decision = name+" never came to exist.", &p.failure.Reason, p.failure.ID
		x.Add("%s", p.failure.Text)
	default:
		x.Summary = name + " is not part of the fleet, and foldout did not delete it."
		x.Add("An inventory left it out, its spec was removed, or its reports were rejected or abandoned.")
	}
}
