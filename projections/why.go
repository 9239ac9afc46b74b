package projections

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// An Explanation says why something is as it is: a lead sentence, the
// arithmetic, and the chain of causes.
type Explanation struct {
	// Kind is Machine, Deployment, Pool, HealthCheck, Budget, Request, Gate or Decision.
	Kind string      `json:"kind"`
	Name string      `json:"name"`
	At   events.Time `json:"at"`
	words.Account
	// Reason holds the numbers behind the words, and Decision the ID to replay.
	Reason   *events.Reason `json:"reason,omitempty"`
	Decision string         `json:"decision,omitempty"`
	Chain    []Link         `json:"chain"`
	// Started is the kind of a machine's open command, if work on that has begun and no hold can stop it.
	Started events.DecisionKind `json:"started,omitempty"`
	// Finish is given for a deployment or pool whose rollout is under way.
	Finish *Finish `json:"finish,omitempty"`
}

// Why explains a machine, deployment, pool, health check, budget or request at a time,
// or at present if that is zero. Given a decision's ID, it explains that decision.
func (src Source) Why(name string, t events.Time) (*Explanation, error) {
	full, err := src.Resolve(name)
	if err != nil {
		return nil, err
	}
	t, caveat, err := src.withinHistory(t)
	if err != nil {
		return nil, err
	}
	x := &Explanation{Name: cmp.Or(full, name)}
	c := &chain{journal: src.Journal}
	var facts machineFacts
	var causes []string
	var steps []events.ID
	err = src.at(t, func(s *state.State, now events.Time) {
		x.At = now
		if d := s.Deployment(x.Name); d != nil {
			causes, steps = x.explainDeployment(s, d)
			x.addBudgetOfSameName(s)
		} else if check := s.Check(x.Name); check != nil {
			steps = x.explainCheck(s, check)
		} else if b := s.NamedBudget(x.Name); b != nil {
			steps = x.explainBudget(s, b)
		} else if r := s.Request(x.Name); r != nil && r.Returned == nil && s.Machine(x.Name) == nil {
			causes, steps = x.explainRequest(s, r)
		} else if g := s.Fleet().Gate(name); g.Last != nil && s.Machine(x.Name) == nil {
			steps = x.explainGate(s, g)
		} else {
			facts = factsOf(s, x.Name, now)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case x.Kind != "":
		c.addEvents(steps...)
		for _, id := range causes {
			c.addCause(id)
		}
	case facts.machine == nil && full != "" && x.explainPastRequest(c, facts.record):
	case facts.machine == nil && full != "" && facts.rules > 1 && x.explainRemovedSpec(c, facts.record):
	case full != "" || facts.machine != nil:
		if err := x.explainMachine(c, facts); err != nil {
			return nil, err
		}
	default:
		place, err := src.Find(name)
		if err != nil || len(name) < 4 {
			if first, _ := src.Journal.Bounds(); first > 1 {
				return nil, fmt.Errorf("nothing is named %q in the history that is kept; what came before record %d was trimmed or left out", name, first)
			}
			return nil, fmt.Errorf("history has no machine, deployment, pool, health check or decision named %q; `foldout status` and `foldout log` list them", name)
		}
		x.explainDecision(c, place)
	}
	if caveat != "" {
		x.Details = slices.Insert(x.Details, 0, caveat)
	}
	x.Chain, err = c.finish()
	return x, err
}

func (x *Explanation) explainDecision(c *chain, place journal.Place) {
	if line := c.addDecision(place); line != nil {
		x.Kind, x.Name, x.At, x.Decision, x.Reason = "Decision", line.ID, line.At, line.ID, &line.Reason
		x.Account = words.Decision(&line.Decision, line.At)
		c.addEvents(line.Reason.Events...)
		c.addSetOf(line)
		if line.Event != nil && line.Kind != events.Forget {
			c.addEvents(*line.Event)
		}
	}
}

// explainDeployment returns the decisions and events that belong in the chain.
func (x *Explanation) explainDeployment(s *state.State, d *state.Deployment) (causes []string, steps []events.ID) {
	x.Kind = "Deployment"
	name, steps := words.Short(d.Name), []events.ID{d.Changed}
	if d.Resized.Seq > d.Changed.Seq {
		steps = append(steps, d.Resized)
	}
	switch {
	case d.Pool:
		x.Kind = "Pool"
		slots := s.Slots(d)
		x.Summary = fmt.Sprintf("%s is settled: all %s run %s.", name, words.Count(slots.Machines, "node"), d.Current)
		switch slots.Machines {
		case 0:
			x.Summary = name + " has no members: a node joins by naming the pool and the config it runs."
		case 1:
			x.Summary = fmt.Sprintf("%s is settled: its one node runs %s.", name, d.Current)
		}
	default:
		serving := s.Budget(d).Serving
		x.Summary = fmt.Sprintf("%s is settled: %d of %s %s on set %s.", name, serving, words.Count(d.Replicas, "machine"), words.Pick(serving, "serves", "serve"), words.Short(d.Current))
		if set := d.Sets.Get(d.Current); set != nil {
			causes = append(causes, set.Decision)
		}
	}
	if excluded := s.Members(d.Name).Excluded.Len(); excluded > 0 && !d.Replaces() {
		done := max(s.Budget(d).CurrentServing, s.Slots(d).Ready)
		x.Summary = fmt.Sprintf("%s is settled on %s: %s.", name, words.Short(d.Current), words.Share(done, s.Members(d.Name).Size()+s.Slots(d).Machines, excluded))
	}
	if unplanned(s, d) {
		x.Account = words.Wait(d.Name, &events.Reason{Code: events.Planning}, x.At)
	}
	steps = append(steps, x.explainOutlook(s, d.Name, d.Outlook, d.Spec.Shadow)...)
	if skipped := &s.Members(d.Name).Nodes().Skipped; skipped.Len() > 0 {
		x.Add("Skipped, since they report no config: %s.", words.List(firstNames(skipped, listed), skipped.Len()))
	}
	if d.Wait == nil && d.Rollout.Finished > d.Rollout.Began {
		x.Add("Its last rollout took %s and finished at %s.", words.Span(d.Rollout.Finished.Sub(d.Rollout.Began)), words.Moment(d.Rollout.Finished, x.At))
	}
	if d.Wait == nil && d.Paused != nil {
		x.Add("It is paused, so a change of template would start no rollout.")
	}
	if d.Advice != nil && d.Pool {
		x.Details = slices.Insert(x.Details, 0, "Free slots: "+words.Slots(new(s.Slots(d)))+".")
	} else if d.Advice != nil {
		x.Details = slices.Insert(x.Details, 0, words.Budget(new(s.Budget(d))))
	}
	if d.Spec.Shadow {
		x.addAdvisedRepairs(s, d)
	} else if d.Driven() {
		x.Add("%s creates, drains and destroys its machines. foldout chooses which go, and when.", d.Spec.CreatedBy)
	}
	if d.Halt != nil {
		causes = append(causes, d.Halt.Decision)
		if d.Halt.Return != "" {
			x.Details = append(x.Details, words.Culprits(&d.Halt.Reason)...)
		}
	}
	if d.Wait == nil && s.Members(d.Name).Borrowed > 0 {
		n := s.Members(d.Name).Borrowed
		x.Add("%s borrowed; `foldout status` says by whom.", words.Count(n, "machine")+words.Pick(n, " is", " are"))
	}
	if d.Wait != nil {
		if d.Wait.Machine == "" {
			x.explainSharedLimit(s, d.Wait)
		}
		if d.Wants != "" {
			x.Add("It is in line for %s, so later takes of no higher priority must leave it room.", words.Short(d.Wants))
		}
		for _, h := range d.Wait.Holders {
			if m := s.Machine(h.Machine); m != nil && m.Op != nil && m.Op.Overdue {
				x.Add("%s", commandStanding(m.Op, m.Name, x.At.Sub(s.WallOf(m.Op.Issued))))
			}
		}
		for _, h := range d.Wait.Holders[:min(len(d.Wait.Holders), 3)] {
			causes = append(causes, h.Command)
		}
	}
	x.addReadings(s, d)
	return causes, append(steps, x.addSteering(s, d)...)
}

// explainSharedLimit says who uses a limit that others have a part in. The wait
// does not record that, or each of their moves would be a decision for all who wait.
func (x *Explanation) explainSharedLimit(s *state.State, wait *events.Reason) {
	var queues []*state.Queue
	switch attention, other := s.Attention(), s.Members(wait.Owner); wait.Code {
	case events.FleetCap:
		if disrupted := &attention.Disrupted; disrupted.Len() > 0 || attention.Unreturned.Len() == 0 {
			x.Add("The places are held by %s.", words.List(firstNames(disrupted, listed), disrupted.Len()))
		}
		queues = append(queues, &attention.Unreturned)
	case events.NoRoom:
		queues = append(queues, &other.Nodes().Missing, &other.Nodes().Holders)
	case events.AtFloor:
		for _, set := range other.Sets {
			queues = append(queues, &set.By[state.Down], &set.By[state.Updating], &set.By[state.Ordered], &set.By[state.Leaving])
		}
	}
	const most = 4
	shown := 0
	for _, q := range queues {
		for _, name := range firstNames(q, most-shown) {
			h := s.Holder(name)
			x.Add("%s %s.", words.Short(name), words.Phase(h.Phase, 1, h.Since, x.At))
			if m := s.Machine(name); s.Ledger(name).Place != nil && (h.Phase == events.PhaseGone || wait.Code == events.FleetCap && m.Op == nil) && h.Request == "" {
				x.Add("%s", words.HeldPlace(h))
			}
			shown++
		}
	}
	if first, ok := s.Tally(state.LimitOf(wait)).FirstInLine(); ok && first.Name != x.Name {
		x.Add("First in line there is %s. Later takes must leave it room.", describeWaiter(first))
	}
}

func (x *Explanation) explainCheck(s *state.State, c *state.Check) []events.ID {
	x.Kind = "HealthCheck"
	status := checkStatus(s, c, x.At)
	x.Summary = fmt.Sprintf("%s finds %d of %s healthy.", status.Name, status.CurrentHealthy, words.Count(status.ExpectedMachines, "machine"))
	steps := append(x.explainOutlook(s, c.Spec.Name, c.Outlook, c.Spec.Shadow), c.Changed)
	x.Details = append([]string{"The count: " + status.Summary + "."}, x.Details...)
	if status.RepairsInFlight > 0 {
		x.Add("Under repair: %s.", words.List(status.Repairing, status.RepairsInFlight))
	}
	x.Details = append(x.Details, checkWarnings(s, c)...)
	for _, name := range firstNames(&s.Coverage(c.Spec.Name).Unhealthy, 4) {
		steps = append(steps, s.Machine(name).Verdict(c.Spec.Name).Grounds.Events...)
	}
	return steps
}

// explainOutlook lets a recorded wait or advice take the lead, and returns its events.
func (x *Explanation) explainOutlook(s *state.State, name string, o state.Outlook, shadow bool) []events.ID {
	var steps []events.ID
	if o.Wait != nil {
		x.Reason, x.Decision, steps = o.Wait, o.Decision, o.Wait.Events
		if o.Advice != nil {
			x.Summary = fmt.Sprintf("In charge of %s, foldout would now %s.", words.Short(name), words.Advice(o.Advice))
		} else {
			x.Account = subjectOf(s, name, shadow, o, x.At).Waiting.Account
		}
	}
	if shadow {
		x.Add(shadowNotice)
	}
	return steps
}

const shadowNotice = "Another controller is in charge. These are foldout's reasons, not that controller's, and foldout has issued no command."

// commandStanding says how far an open command has got.
func commandStanding(op *state.Operation, machine string, age events.Duration) string {
	var b strings.Builder
	fmt.Fprintf(&b, "The %s of %s (command %s) has been open for %s: ", words.Work(op.Kind), words.Short(machine), words.ID(op.ID), words.Span(age))
	switch {
	case op.Withdrawing:
		b.WriteString("it is withdrawn, and keeps its budget until a worker confirms that.")
	case op.Deferred != "":
		fmt.Fprintf(&b, "a worker has asked to run it, and must wait: %s.", words.Objection(op.Deferred))
	case op.Shown:
		b.WriteString("it has taken, and the machine has yet to become available.")
	case op.Outcome == events.Started:
		b.WriteString("a worker has started it.")
	case op.Outcome == events.Done:
		b.WriteString("the worker has finished, but no report shows the effect yet.")
	case op.Outcome == events.OutcomeUnknown:
		b.WriteString("the worker cannot tell how it went, so it keeps its budget.")
	default:
		b.WriteString("no worker has reported starting it.")
	}
	if c := op.Checkpoint; c != nil && c.Refused != "" && !op.Finished() {
		fmt.Fprintf(&b, " At its checkpoint it was told to give the machine back: %s.", words.Objection(c.Refused))
	}
	if op.Overdue || op.Outcome == events.OutcomeUnknown {
		fmt.Fprintf(&b, " If it will never be answered: `foldout abandon %s`.", words.ID(op.ID))
	}
	return b.String()
}
