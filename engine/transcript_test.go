package engine_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

const clockLayout = "Mon15:04:05"

func (s *script) transcribe(r *events.Record) {
	for i := range r.Decisions {
		d := &r.Decisions[i]
		line := describe(d)
		s.said = append(s.said, line)
		if s.brief && isRoutine(d) || d.Verdict == events.Healthy {
			continue
		}
		if r.Wall != s.shown {
			s.shown = r.Wall
			fmt.Fprintf(&s.out, "%s%s\n", indent, r.Wall.Std().Format("Mon 2 Jan 15:04:05"))
		}
		fmt.Fprintf(&s.out, "%s  %s\n", indent, line)
	}
}

func isRoutine(d *events.Decision) bool {
	return d.Kind == events.Wait && d.Reason.Stalled || d.Outcome == events.Done || d.Verdict == events.Undecided ||
		slices.Contains([]events.DecisionKind{events.EndWait, events.Skip, events.Start, events.MarkAvailable, events.Retry, events.RetireSet}, d.Kind)
}

func describeAll(r *events.Record) string {
	var lines []string
	for i := range r.Decisions {
		lines = append(lines, describe(&r.Decisions[i]))
	}
	return strings.Join(lines, "\n")
}

func describe(d *events.Decision) string {
	r := &d.Reason
	subject := cmp.Or(d.Request, d.Machine, d.Check, d.Deployment)
	if d.Machine == "" && d.Kind != events.Wait && d.Kind != events.EndWait {
		subject = cmp.Or(d.Set, subject)
	}
	words := []string{string(d.Kind), subject, string(d.Outcome), string(d.Verdict), string(r.Code), r.Name, r.Text, string(r.Rank)}
	add := func(when bool, format string, args ...any) {
		if when {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	for _, c := range r.Diff {
		add(true, "%s: %s → %s", c.Field, c.From, c.To)
	}
	add(r.Stage > 0, "stage=%d", r.Stage)
	add(r.Count > 0, "count=%d", r.Count)
	add(r.Limit > 0, "limit=%d", r.Limit)
	add(r.Owner != "", "of=%s", r.Owner)
	add(r.By != "", "by=%s", r.By)
	add(r.Until != 0, "until=%s", r.Until.Std().Format(clockLayout))
	add(d.Backoff != 0, "backoff=%v", d.Backoff)
	add(r.Machine != "", "for=%s", r.Machine)
	if e := d.Effect; e != nil {
		add(e.Zone != "", "zone=%s", e.Zone)
		add(e.Wants != "", "wants=%s", e.Wants)
		add(e.InLine, "inLine")
	}
	if a := d.Advice; a != nil {
		add(true, "advice: create %d, delete %v, update %v, repair %v", a.Create, a.Delete, a.Update, a.Repair)
	}
	if d.Kind == events.Wait && d.Request == "" {
		words = append(words, arithmetic(r))
	}
	for _, refusal := range r.Refusals {
		// The wait's own limit is in its arithmetic already.
		add(refusal.Code != r.Code || refusal.Owner != d.Deployment, "[%d %s]", refusal.Machines, strings.TrimSpace(string(refusal.Code)+" "+refusal.Owner))
	}
	for _, h := range r.Holders {
		add(true, "%s:%s", h.Machine, h.Phase)
		add(h.Deferred != "", "deferred=%s", h.Deferred)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func arithmetic(r *events.Reason) string {
	switch b, s, h := r.Budget, r.Slots, r.Health; {
	case b != nil:
		return fmt.Sprintf("(%d serve, floor %d; %d exist, ceiling %d)", b.Serving, b.Floor(), b.Machines, b.Ceiling())
	case s != nil:
		return fmt.Sprintf("(limit %d, %d unavailable, %d failed)", s.Limit, s.Unavailable, s.Failed)
	default:
		return fmt.Sprintf("(%d of %d healthy, limit %d)", h.Healthy, h.Expected, h.Limit)
	}
}

// want checks a list of commands, words in a decision, the answer to a claim, what a command carries, or facts about a spec.
func (s *script) want(claim string) {
	if words, ok := strings.CutPrefix(claim, "decision "); ok {
		if !slices.ContainsFunc(s.said, func(line string) bool { return strings.Contains(line, words) }) {
			s.Errorf("want %s\ngot:\n%s", claim, strings.Join(s.said, "\n"))
		}
		return
	}
	if words, ok := strings.CutPrefix(claim, "no decision "); ok {
		if slices.ContainsFunc(s.said, func(line string) bool { return strings.Contains(line, words) }) {
			s.Errorf("want %s\ngot:\n%s", claim, strings.Join(s.said, "\n"))
		}
		return
	}
	if words, ok := strings.CutPrefix(claim, "claim "); ok {
		machine, want, _ := strings.Cut(words, " ")
		if got := s.state.Claim(s.lastCommand(machine).ID); string(got) != want {
			s.Errorf("want %s\ngot  %s", claim, got)
		}
		return
	}
	if words, ok := strings.CutPrefix(claim, "command "); ok {
		machine, want, _ := strings.Cut(words, " ")
		if c := s.lastCommand(machine); fmt.Sprintf("uid=%s labels=%v", c.UID, c.Labels) != want {
			s.Errorf("want %s\ngot  %+v", claim, c)
		}
		return
	}
	name, facts, ok := strings.Cut(claim, ": ")
	if !ok {
		if got := s.newCommands(); got != claim {
			s.Errorf("want %s\ngot  %s", claim, got)
		}
		return
	}
	known := s.facts(name)
	for fact := range strings.FieldsSeq(facts) {
		if key, _, _ := strings.Cut(fact, "="); !slices.Contains(known, fact) {
			i := slices.IndexFunc(known, func(k string) bool { return strings.HasPrefix(k, key+"=") })
			s.Errorf("want %s\ngot  %s", claim, known[max(i, 0)])
		}
	}
	s.checked = len(s.commands)
}

// newCommands lists the commands for machines since the last claim on commands or facts.
func (s *script) newCommands() string {
	var list []string
	for _, c := range s.commands[s.checked:] {
		if c.Machine != "" {
			verb := strings.TrimSuffix(strings.TrimSuffix(string(c.Kind), "Machine"), "Command")
			list = append(list, strings.ToLower(verb)+" "+c.Machine)
		}
	}
	s.checked = len(s.commands)
	return cmp.Or(strings.Join(list, ", "), "nothing")
}

func (s *script) facts(name string) []string {
	code := func(wait *events.Reason) events.Code { return cmp.Or(wait, &events.Reason{Code: "none"}).Code }
	if c := s.state.Check(name); c != nil {
		h := s.state.Health(c)
		return strings.Fields(fmt.Sprintf("wait=%s expected=%d healthy=%d limit=%d allowed=%d blocked=%v inFlight=%d",
			code(c.Wait), h.Expected, h.Healthy, h.Limit, h.Allowed(), h.Blocked(), h.InFlight))
	}
	if b := s.state.NamedBudget(name); b != nil {
		t := s.state.Total(b)
		return strings.Fields(fmt.Sprintf("members=%d down=%d taken=%d", t.Members, t.Down.Len(), t.Taken))
	}
	if r := s.state.Request(name); r != nil {
		return strings.Fields(fmt.Sprintf("granted=%v wait=%s inLine=%v", r.Loan != nil, code(r.Wait), r.InLine))
	}
	d, t := s.state.Deployment(name), s.tallies[name]
	b, slots := s.state.Budget(d), s.state.Slots(d)
	return strings.Fields(fmt.Sprintf("wait=%s current=%s sets=%d replicas=%d machines=%d serving=%d old=%d surge=%d ",
		code(d.Wait), d.Current, len(d.Sets), d.Replicas, b.Machines+slots.Machines, b.Serving, b.Old, b.Surge) +
		fmt.Sprintf("created=%d deleted=%d updated=%d repaired=%d peak=%d lowest=%d ", t.created, t.deleted, t.updated, t.repaired, t.peak, t.lowest) +
		fmt.Sprintf("lastGood=%s failures=%d disrupted=%d excluded=%d ", d.LastGood, d.Rollout.Failures, s.state.Disrupted(), s.state.Members(name).Excluded.Len()) +
		fmt.Sprintf("ready=%d unavailable=%d degraded=%d skipped=%d time=%s", slots.Ready, slots.Unavailable, slots.Degraded, slots.Skipped, s.wall.Std().Format(clockLayout)))
}
