package analysis

import (
	"fmt"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

func (s *story) audit(opt AuditOptions) *Report {
	s.Helper()
	r, err := Audit(s.Context(), s.Journal, opt)
	if err != nil {
		s.Fatal(err)
	}
	return r
}

// findings gives a report's breaches and context in brief.
func findings(r *Report) string {
	var all []string
	for _, b := range r.Breaches {
		all = append(all, fmt.Sprintf("%s %s %d/%d line %d", b.Kind, b.Machine, b.Count, b.Limit, b.Line))
	}
	for _, c := range r.Context {
		all = append(all, strings.TrimSpace(c.Kind+" "+c.Machine))
	}
	return strings.Join(all, ", ")
}

func TestAuditTellsBreachesFromContext(t *testing.T) {
	rolling := events.Strategy{MaxSurge: "1", MaxUnavailable: "1"}
	versioned := func(e events.Event, version int64) events.Event { e.Header().Version = version; return e }
	frozen := workersAt("v2", 3, rolling)
	frozen.Frozen = true
	for name, c := range map[string]struct {
		strategy events.Strategy
		lines    []events.Event // from line 6 on, after 3 machines that serve
		want     string
	}{
		"within the limits":      {rolling, []events.Event{member("n1", "new", creating), member("m1", "old", ready, deleting)}, ""},
		"below the floor":        {rolling, []events.Event{member("m1", "old", ready, deleting), member("m2", "old", ready, deleting)}, "floor m2 1/2 line 7"},
		"gone at once":           {rolling, []events.Event{member("m1", "old", gone), member("m2", "old", gone)}, "floor m2 1/2 line 7"},
		"above the ceiling":      {rolling, []events.Event{member("n1", "new", creating), member("n2", "new", creating)}, "ceiling n2 5/4 line 7"},
		"leaving ones count":     {rolling, []events.Event{member("n1", "new", creating), member("m1", "old", deleting), member("n2", "new", creating)}, "ceiling n2 5/4 line 8"},
		"updated in place":       {rolling, []events.Event{member("m1", "old", deleting), &events.Machine{Name: "m2", Ready: true, Updating: true}}, "floor m2 1/2 line 7"},
		"failures":               {rolling, []events.Event{member("m1", "old"), member("m2", "old"), member("m2", "old", deleting), member("m1", "old", ready)}, "failure m1, failure m2, recovery m1"},
		"a take after a failure": {rolling, []events.Event{member("m1", "old"), member("m2", "old", ready, deleting)}, "floor m2 1/2 line 7, failure m1"},
		"repairs":                {rolling, []events.Event{member("m1", "old", ready, deleting, repairing), member("m2", "old", ready, deleting, repairing)}, "repair m1, repair m2"},
		"OnDelete":               {events.Strategy{Type: events.OnDelete}, []events.Event{member("m1", "old", deleting), member("m2", "old", deleting)}, "handDeletion m1, handDeletion m2"},
		"fewer replicas":         {events.Strategy{}, []events.Event{member("m1", "old"), workersAt("v2", 2, events.Strategy{}), member("m2", "old", deleting)}, "failure m1, resize, scaleDown m2"},
		"being removed":          {rolling, []events.Event{frozen, member("m1", "old", deleting), member("m2", "old", deleting)}, "handDeletion m1, handDeletion m2"},
		"a spec that came late":  {events.Strategy{}, []events.Event{versioned(member("m1", "old", deleting), 9), versioned(workersAt("v2", 2, events.Strategy{}), 8)}, "resize"},
		"a spec written after":   {events.Strategy{}, []events.Event{versioned(member("m1", "old", deleting), 9), versioned(workersAt("v2", 2, events.Strategy{}), 10)}, "floor m1 2/3 line 6, resize"},
	} {
		t.Run(name, func(t *testing.T) {
			s := watchedFleet(t, 3, c.strategy)
			for _, e := range c.lines {
				s.see(events.Second, e)
			}
			if got := findings(s.audit(AuditOptions{})); got != c.want {
				t.Errorf("found %q, want %q", got, c.want)
			}
		})
	}
}

func TestAuditCountsAListingAtItsEnd(t *testing.T) {
	for stays, want := range map[int]string{2: "loss m3", 3: "ceiling n2 5/4"} {
		s := watchedFleet(t, 3, events.Strategy{MaxSurge: "1", MaxUnavailable: "1"})
		s.see(events.Second, &events.InventoryBegin{ID: "again", Covers: []string{"Machine"}})
		for i := range stays {
			s.see(0, member(fmt.Sprint("m", i+1), "old", ready))
		}
		for _, name := range []string{"n1", "n2"} {
			born := member(name, "new", ready)
			born.Created = s.State.Position().Wall
			s.see(0, born)
		}
		s.see(0, &events.InventoryComplete{ID: "again"})
		r := s.audit(AuditOptions{})
		if got, _, _ := strings.Cut(findings(r), " line"); got != want || r.Deployments[0].PeakMachines != stays+2 {
			t.Errorf("with %d that stay: found %q and a peak of %d, want %q", stays, got, r.Deployments[0].PeakMachines, want)
		}
	}
}

func TestAuditFindsAPoolBreach(t *testing.T) {
	s := newStory(t)
	s.see(0, &events.Pool{Name: "metal", Target: "c2", Strategy: events.Strategy{MaxUnavailable: "2"}})
	s.see(0, poolNode("a", "c1", "c1"), poolNode("b", "c1", "c1"), poolNode("c", "c1", "c1"), poolNode("d", "c1", "c1"), poolNode("unmanaged", "", ""))
	cordoned := poolNode("a", "c1", "c1")
	cordoned.Cordoned = true
	s.see(events.Minute, cordoned)
	s.see(events.Second, poolNode("b", "c1", "c2"))
	s.see(events.Second, poolNode("c", "c1", "c2"))

	r := s.audit(AuditOptions{})
	if got, want := findings(r), "floor c 1/2 line 5, failure a"; got != want {
		t.Errorf("found %q, want %q", got, want)
	}
	if d := r.Deployments[0]; d.PeakMachines != 4 || d.LowestAvailable != 1 || d.MachinesUpdated != 2 || d.MachinesCreated != 0 {
		t.Errorf("counted %+v", d)
	}
	if len(r.HeldBack) != 1 || r.HeldBack[0].Machine != "c" || r.HeldBack[0].Reason.Code != events.NoRoom {
		t.Errorf("held back: %+v", r.HeldBack)
	}
}

func TestAuditDoesNotBlameARecordingForWhatItBeganWith(t *testing.T) {
	s := newStory(t)
	s.see(0, workersAt("v1", 3, events.Strategy{}), &events.Set{Name: "old", Deployment: "workers", Created: 1})
	for i := range 6 {
		m := member(fmt.Sprint("m", i), "old")
		m.Created, m.Ready = 1, i < 2
		s.see(0, m)
	}
	s.see(events.Minute, member("m2", "old", ready))
	r := s.audit(AuditOptions{})
	if d := r.Deployments[0]; len(r.Breaches) > 0 || d.MachinesCreated+d.SetsCreated > 0 || d.PeakMachines != 6 || d.LowestAvailable != 2 {
		t.Errorf("counted %+v, and found %q", d, findings(r))
	}
}

func TestAuditFindsTheLowestBesideAHostThatWasAlwaysDead(t *testing.T) {
	s := newStory(t)
	s.see(0, workersAt("v1", 3, events.Strategy{}))
	s.see(events.Minute, member("dead", "old"), member("m1", "old", ready), member("m2", "old", ready))
	s.see(events.Minute, member("m1", "old"))
	s.see(events.Minute, member("m1", "old", ready))
	if d := s.audit(AuditOptions{}).Deployments[0]; d.LowestAvailable != 1 {
		t.Errorf("counted %+v", d)
	}
}

func TestAuditOfOurOwnRolloutWithAFailure(t *testing.T) {
	s := ownRollout(t, events.Strategy{MaxSurge: "2", MaxUnavailable: "1"})
	began := s.Wall
	s.world.Fail("workers-1-6", s.Wall) // before the first deletion is reported
	s.runFor(2 * events.Hour)

	r := s.audit(AuditOptions{})
	d := r.Deployments[0]
	if got := fmt.Sprint(d.PeakMachines, d.LowestAvailable, d.MachinesCreated, d.MachinesDeleted, d.SetsCreated); got != "8 4 12 6 2" || findings(r) != "failure workers-1-6" {
		t.Errorf("counted %s, and found %q", got, findings(r))
	}
	r = s.audit(AuditOptions{Deployment: "workers", Since: began})
	if len(r.Sets) != 1 || r.Sets[0].Reason != events.TemplateChanged || r.Sets[0].Diff[0].To != "v2" || r.Deployments[0].MachinesCreated != 6 {
		t.Errorf("since the change: %+v", r)
	}
	if _, err := Audit(t.Context(), s.Journal, AuditOptions{Deployment: "workers-1-6"}); err == nil {
		t.Error("a machine passed for a deployment")
	}
}

func TestAuditListsAStallWithItsCause(t *testing.T) {
	s := ownRollout(t, events.Strategy{})
	s.runFor(6 * events.Minute)
	s.order(&events.Pause{Deployment: "workers"})
	s.runFor(events.Hour)
	s.order(&events.Resume{Deployment: "workers"})
	s.runFor(events.Hour)

	stalls := s.audit(AuditOptions{}).Stalls
	if len(stalls) != 1 || stalls[0].Reason.Code != events.Paused || stalls[0].Duration != 57*events.Minute {
		t.Errorf("stalls: %+v", stalls)
	}
	if stalls := s.audit(AuditOptions{Stall: events.Hour}).Stalls; len(stalls) > 0 {
		t.Errorf("stalls of an hour: %+v", stalls)
	}
}

func TestImportFiresTimersBetweenLinesAndIssuesNoCommand(t *testing.T) {
	s := watchedFleet(t, 2, events.Strategy{})
	s.see(0, &events.HealthCheck{Name: "check", MachineConditions: []events.Symptom{{Type: "Ready", Status: events.False, Timeout: new(5 * events.Minute)}}})
	s.see(0, member("m1", "old"))
	failed := s.Wall
	s.see(events.Hour, member("m2", "old", ready))

	context := s.audit(AuditOptions{}).Context
	if len(context) != 2 || context[1].Kind != "unhealthy" || context[1].At.Sub(failed)/events.Second != 300 {
		t.Errorf("context: %+v", context)
	}
	if v, err := Verify(t.Context(), s.Journal); err != nil || !v.OK || v.Commands != 0 {
		t.Errorf("verified %+v, %v", v, err)
	}
}

// BenchmarkAudit shows that the time for a record does not grow with the fleet.
func BenchmarkAudit(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s := watchedFleet(b, size, events.Strategy{})
			for b.Loop() {
				s.audit(AuditOptions{})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/machine")
		})
	}
}

func TestAuditJudgesByBudgets(t *testing.T) {
	s := watchedFleet(t, 3, events.Strategy{MaxUnavailable: "3"})
	s.see(0, &events.BudgetSpec{Name: "etcd", Machines: []string{"m1", "m2", "m3"}, Quorum: true})
	s.see(events.Second, member("m1", "old"))
	if r := s.audit(AuditOptions{}); len(r.Breaches) > 0 {
		t.Errorf("a failure is no breach: %s", findings(r))
	}
	s.see(events.Second, member("m2", "old", ready, deleting))
	r := s.audit(AuditOptions{})
	if len(r.Breaches) != 1 || r.Breaches[0].Budget != "etcd" || r.Breaches[0].Machine != "m2" || r.Budgets[0].PeakDown != 2 {
		t.Errorf("found %+v and %+v", r.Breaches, r.Budgets)
	}
}
