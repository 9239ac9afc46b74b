package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
)

// A scripted fleet is foldout updating h1 to h4 in place, with the test as its worker.
type scripted struct {
	*story
	// commands holds the ID of each machine's latest command.
	commands map[string]string
	// rules is the version that record claims, if not today's.
	rules int
}

// adopted is four hosts that were there before their spec, of which two may be unavailable.
func adopted(t *testing.T, version string) *scripted {
	s := &scripted{story: newStory(t), commands: map[string]string{}}
	s.send(&events.Set{Name: "old", Deployment: "workers", Template: events.Template{"version": "v1"}},
		member("h1", "old", ready), member("h2", "old", ready), member("h3", "old", ready), member("h4", "old", ready),
		workersAt(version, 4, events.Strategy{MaxSurge: "0", MaxUnavailable: "2", InPlace: []string{"version"}, FailureStop: &events.FailureStop{MaxFailures: 2}}))
	return s
}

func (s *scripted) send(batch ...events.Event) {
	s.Helper()
	s.Wall = s.Wall.Add(events.Second)
	messages, err := rerun.NextMessages(s.State, s.Wall, batch)
	if err != nil {
		s.Fatal(err)
	}
	record, err := s.Step(s.Wall, messages)
	if err == nil {
		err = rerun.FirstRejection(record)
	}
	if err != nil {
		s.Fatal(err)
	}
	for _, d := range record.Decisions {
		if d.Kind.IsCommand() && d.Kind != events.WithdrawCommand {
			s.commands[d.Machine] = d.ID
		}
	}
}

// record writes events and decisions that no rule has looked at, as a faulty engine might.
func (s *scripted) record(batch []events.Event, decisions ...events.Decision) {
	s.Helper()
	s.Wall = s.Wall.Add(events.Second)
	run, err := rerun.NextMessages(s.State, s.Wall, batch)
	if err != nil {
		s.Fatal(err)
	}
	p := s.State.Position()
	r := &events.Record{
		V: events.RecordVersion, Rules: cmp.Or(s.rules, events.RecordVersion), Number: p.Record + 1, Previous: s.Journal.LastHash(), Wall: s.Wall, Now: events.Instant(s.Wall),
		After: p.Through, Through: p.Through + uint64(len(run)), Digest: events.Digest(p.Digest, run), CommandsBefore: p.Commands, Decisions: decisions,
	}
	for i := range decisions {
		decisions[i].ID = fmt.Sprintf("%08x-0000-5000-8000-%012x", r.Number, i)
	}
	mentions, err := s.State.Fold(r, run)
	if err != nil {
		s.Fatal(err)
	}
	stored, err := events.Msgpack.Marshal(r)
	if err == nil {
		err = s.Journal.Append(stored, r, run, mentions)
	}
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scripted) result(machine string, outcome events.Outcome) events.Event {
	return &events.Result{Command: s.commands[machine], Outcome: outcome}
}

// grant has a faulty engine grant the claim on a machine's command, after some events.
func (s *scripted) grant(machine string, before ...events.Event) {
	s.record(append(before, s.result(machine, events.Started)), events.Decision{Kind: events.Start, Machine: machine, Command: s.commands[machine]})
}

func (s *scripted) updated(machine string) events.Event {
	return member(machine, s.State.Deployment("workers").Current, ready)
}

func holdOf(machine string) events.Event {
	return &events.Hold{Meta: events.Meta{By: "ann"}, Machine: machine}
}

func breaches(r *Report) string {
	var all []string
	for _, b := range r.Breaches {
		all = append(all, fmt.Sprintf("%s %s %d/%d", b.Kind, b.Machine, b.Count, b.Limit))
	}
	return strings.Join(all, ", ")
}

func TestAuditCountsWhatWasReallyDown(t *testing.T) {
	const started, failed = events.Started, events.Failed
	for name, c := range map[string]struct {
		play            func(s *scripted)
		lowest, updated int
	}{
		"queued commands": {func(*scripted) {}, 4, 0},
		"a started one":   {func(s *scripted) { s.send(s.result("h1", started)) }, 3, 1},
		"a failed one stays down": {func(s *scripted) {
			s.send(s.result("h1", started))
			s.send(s.result("h1", failed))
			s.send(s.result("h2", started))
		}, 2, 2},
		"until it is reported ready": {func(s *scripted) {
			s.send(s.result("h1", started))
			s.send(s.result("h1", failed))
			s.send(member("h1", "old", ready))
			s.send(s.result("h2", started))
		}, 3, 2},
		"a heartbeat does not end a started one": {func(s *scripted) {
			s.send(s.result("h1", started))
			s.send(member("h1", "old", ready))
			s.send(s.result("h2", started))
		}, 2, 2},
		"one after another": {func(s *scripted) {
			s.send(s.result("h1", started))
			s.send(s.updated("h1"))
			s.send(s.result("h2", started))
		}, 3, 2},
		"no effect": {func(s *scripted) {
			s.send(s.result("h1", started), s.result("h2", started))
			s.send(s.result("h1", events.FailedNoEffect))
		}, 3, 1},
		"a worker that makes no claim": {func(s *scripted) {
			s.send(s.updated("h1"))
			s.send(s.updated("h2"))
		}, 2, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := adopted(t, "v2")
			c.play(s)
			r := s.audit(AuditOptions{})
			if d := r.Deployments[0]; d.LowestAvailable != c.lowest || d.MachinesUpdated != c.updated || d.MachinesCreated != 0 || d.SetsCreated != 1 || len(r.Breaches) > 0 {
				t.Errorf("counted %+v, and found %q", d, breaches(r))
			}
		})
	}
}

func TestAuditJudgesEachStart(t *testing.T) {
	twoDie := []events.Event{member("h3", "old"), member("h4", "old")}
	lend := func(s *scripted, machine string, before ...events.Event) {
		s.record(append(before, &events.Request{ID: "bios", Machines: []string{machine}}), events.Decision{Kind: events.Grant, Request: "bios", Machines: []string{machine}})
	}
	for name, c := range map[string]struct {
		play func(s *scripted)
		want string
	}{
		"below the floor":       {func(s *scripted) { s.grant("h1", twoDie...) }, "floor h1 1/2"},
		"granted twice":         {func(s *scripted) { s.grant("h1", twoDie...); s.grant("h1") }, "floor h1 1/2"},
		"held":                  {func(s *scripted) { s.grant("h1", holdOf("h1")) }, "hold h1 3/0"},
		"held and released":     {func(s *scripted) { s.grant("h1", holdOf("h1"), &events.Release{Machine: "h1"}) }, ""},
		"held too late":         {func(s *scripted) { s.grant("h1"); s.record([]events.Event{holdOf("h1"), s.updated("h1")}) }, ""},
		"held, and taken again": {func(s *scripted) { s.grant("h1"); s.grant("h1", holdOf("h1")) }, "hold h1 3/0"},
		"failures after it":     {func(s *scripted) { s.grant("h1"); s.record(twoDie) }, ""},
		"beside a failed one": {func(s *scripted) {
			s.send(s.result("h1", events.Started))
			s.send(s.result("h1", events.Failed))
			s.grant("h2", member("h3", "old"))
		}, "floor h2 1/2"},
		"beyond a budget": {func(s *scripted) {
			s.grant("h1")
			s.grant("h2", &events.BudgetSpec{Name: "pair", Machines: []string{"h1", "h2"}, MaxDown: "1"})
		}, "budget h2 2/1"},
		"beside a borrowed one":  {func(s *scripted) { lend(s, "h3"); s.grant("h1"); s.grant("h2") }, "floor h2 1/2"},
		"a loan below the floor": {func(s *scripted) { s.grant("h1"); s.grant("h2"); lend(s, "h3") }, "floor h3 1/2"},
		"a loan of a held one":   {func(s *scripted) { lend(s, "h3", holdOf("h3")) }, "hold h3 3/0"},
		"withdrawn":              {func(s *scripted) { s.send(holdOf("h1")); s.send(s.result("h1", events.Started)) }, ""},
		"withdrawn, and run":     {func(s *scripted) { s.send(holdOf("h1")); s.send(s.result("h1", events.Done)) }, "hold h1 3/0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := adopted(t, "v2")
			c.play(s)
			if got := breaches(s.audit(AuditOptions{})); got != c.want {
				t.Errorf("found %q, want %q", got, c.want)
			}
		})
	}
}

// Rules 1 granted a claim without a decision, and looked at neither holds nor floors.
func TestAuditJudgesTheClaimsOfRules1(t *testing.T) {
	claim := func(s *scripted, before ...events.Event) { s.record(append(before, s.result("h1", events.Started))) }
	for name, c := range map[string]struct {
		play func(s *scripted)
		want string
	}{
		"in order":        {func(s *scripted) { claim(s) }, ""},
		"held":            {func(s *scripted) { claim(s, holdOf("h1")) }, "hold h1 1/0"},
		"below the floor": {func(s *scripted) { claim(s, member("h2", "old")) }, "floor h1 0/1"},
		"frozen":          {func(s *scripted) { claim(s, holdOf("h1"), &events.Freeze{}) }, ""},
		"repeated after a hold": {func(s *scripted) {
			claim(s)
			s.record([]events.Event{holdOf("h1")})
			repeat := &events.ID{Seq: s.State.Position().Through + 1}
			s.record([]events.Event{s.result("h1", events.Started)}, events.Decision{Kind: events.Skip, Event: repeat, Reason: events.Reason{Code: events.Repeated}})
		}, "hold h1 1/0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &scripted{story: newStory(t), rules: 1}
			s.record([]events.Event{workersAt("v2", 2, events.Strategy{MaxSurge: "0"}), member("h1", "old", ready), member("h2", "old", ready)},
				events.Decision{Kind: events.DeleteMachine, Deployment: "workers", Machine: "h1", Reason: events.Reason{Code: events.Rollout}})
			s.commands = map[string]string{"h1": s.State.Machine("h1").Op.ID}
			c.play(s)
			if got := breaches(s.audit(AuditOptions{})); got != c.want {
				t.Errorf("found %q, want %q", got, c.want)
			}
		})
	}
}

func TestAuditOfALaterStretchKnowsWhatWasDownBeforeIt(t *testing.T) {
	s := adopted(t, "v2")
	s.send(s.result("h1", events.Started))
	s.send(s.result("h1", events.Failed), holdOf("h4"))
	since := s.Wall + 1
	s.grant("h2", member("h3", "old"))
	if got := breaches(s.audit(AuditOptions{Since: since})); got != "floor h2 1/2" {
		t.Errorf("found %q", got)
	}
}

func TestAuditMissesAMemberThatTheEngineForgotTooSoon(t *testing.T) {
	s := adopted(t, "v1")
	s.send(&events.BudgetSpec{Name: "all", MaxDown: "1"})
	s.record([]events.Event{member("h1", "old", gone)}, events.Decision{Kind: events.FreePlace, Machine: "h1", Reason: events.Reason{Code: events.MadeUp}})
	s.record([]events.Event{&events.Request{ID: "bios", Machines: []string{"h2"}}}, events.Decision{Kind: events.Grant, Request: "bios", Machines: []string{"h2"}})
	if got := breaches(s.audit(AuditOptions{})); got != "budget h2 2/1" {
		t.Errorf("found %q", got)
	}
}

func TestAuditTimesMinReadyItself(t *testing.T) {
	s := adopted(t, "v2")
	spec := *s.State.Deployment("workers").Spec
	spec.MinReady = events.Minute
	s.send(&spec, s.result("h1", events.Started))
	s.record([]events.Event{s.updated("h1"), member("h3", "old")}, events.Decision{Kind: events.MarkAvailable, Machine: "h1"})
	s.grant("h2")
	if got := breaches(s.audit(AuditOptions{})); got != "floor h2 1/2" {
		t.Errorf("found %q", got)
	}
}

// A growingContext adds to a history each time that its reader looks up from a record.
type growingContext struct {
	context.Context
	grow func()
}

func (c growingContext) Err() error { c.grow(); return nil }

func TestAuditOfAGrowingJournalEndsAtTheLastRecordRead(t *testing.T) {
	for _, until := range []events.Time{0, defaultStart.Add(events.Hour)} {
		s := adopted(t, "v1")
		last := s.Wall
		r, err := Audit(growingContext{t.Context(), func() { s.send(member("h1", "old", ready)) }}, s.Journal, AuditOptions{Until: until})
		if err != nil || r.Through != last {
			t.Errorf("until %v: it ends at %v, not at %v: %v", until, r.Through, last, err)
		}
	}
}

func TestAuditDoesNotHoldBackWhatTheSameRecordMadeRoomFor(t *testing.T) {
	for _, c := range []struct {
		batch []events.Event
		want  int
	}{
		{[]events.Event{member("m1", "old", gone), member("n2", "new", creating)}, 0},
		{[]events.Event{member("n2", "new", creating)}, 1},
	} {
		s := watchedFleet(t, 3, events.Strategy{})
		s.see(events.Second, member("n1", "new", creating))
		s.see(events.Second, member("n1", "new", ready))
		s.see(events.Second, member("m1", "old", deleting))
		s.see(events.Second, c.batch...)
		if held := s.audit(AuditOptions{}).HeldBack; len(held) != c.want {
			t.Errorf("after %d events: %+v", len(c.batch), held)
		}
	}
}

func TestAuditGivesTheLimitsOfTheMoment(t *testing.T) {
	s := watchedFleet(t, 3, events.Strategy{})
	s.see(events.Second, member("n1", "new", creating))
	s.see(events.Second, workersAt("v2", 2, events.Strategy{Type: events.OnDelete}))
	s.see(events.Second, workersAt("v2", 3, events.Strategy{Type: events.OnDelete}))
	s.see(events.Second, member("m1", "old", deleting))
	r := s.audit(AuditOptions{})
	if d := r.Deployments[0]; d.PeakMachines != 4 || *d.Ceiling != 4 || d.LowestAvailable != 2 || d.Floor != nil {
		t.Errorf("counted %+v", d)
	}
	if slices.ContainsFunc(r.Context, func(c Circumstance) bool { return strings.Contains(c.Text, "by hand") }) {
		t.Errorf("it claims to know who deleted: %+v", r.Context)
	}
}

func TestForecastEndsWithTheChange(t *testing.T) {
	for name, obstacle := range map[string]events.Event{
		"a hold": &events.Hold{Meta: events.Meta{By: "ann"}, Machine: "h1", Until: defaultStart.Add(3 * events.Hour)},
		"a loan": &events.Request{ID: "bios", Machines: []string{"h1"}, Expected: 3 * events.Hour},
	} {
		s := adopted(t, "v1")
		s.send(obstacle)
		f, err := SimulateFrom(s.State, []events.Event{&events.Scale{Deployment: "workers", Replicas: new(5)}}, SimulateOptions{ReadyAfter: 5 * events.Minute})
		if err != nil {
			t.Fatal(err)
		}
		if d := f.Deployments[0]; !d.Finished || d.Duration != 5*events.Minute || d.Series[len(d.Series)-1].Offset != d.Duration {
			t.Errorf("beside %s: %+v", name, d)
		}
	}
}
