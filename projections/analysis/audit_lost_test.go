package analysis

import (
	"math"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

// wantLost compares in minutes, by cause.
func wantLost(t *testing.T, s *story, opt AuditOptions, want map[string]float64) {
	t.Helper()
	opt.Now = s.Wall
	r, err := Audit(t.Context(), s.Journal, opt)
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Lost) != len(want) {
		t.Errorf("lost %+v, want the minutes %v", r.Lost, want)
	}
	for _, l := range r.Lost {
		if math.Abs(l.MachineHours*60-want[l.Cause]) > 0.01 || l.ByDeployment["workers"] != l.MachineHours {
			t.Errorf("%s cost %.2f minutes, want %v", l.Cause, l.MachineHours*60, want[l.Cause])
		}
	}
}

func TestAReplacementLosesItsStartupAndItsDeletion(t *testing.T) {
	s := ownRollout(t, events.Strategy{})
	began := s.Wall
	s.runFor(2 * events.Hour)
	// Each of six machines takes four minutes to start, and one to go.
	wantLost(t, s, AuditOptions{Since: began}, map[string]float64{"startup": 24, "deletion": 6})
	wantLost(t, s, AuditOptions{}, map[string]float64{"startup": 48, "deletion": 6})
}

func TestEachLostHourHasOneCause(t *testing.T) {
	s, inPlace := newStory(t), events.Strategy{Type: events.InPlace, MaxUnavailable: "3"}
	spec := func(version string) *events.Deployment {
		return &events.Deployment{Name: "workers", Template: events.Template{"version": version}, Strategy: inPlace}
	}
	after := func(minutes events.Duration, batch ...events.Event) {
		s.Wall = s.Wall.Add(minutes * events.Minute)
		s.order(batch...)
	}
	s.order(&events.Set{Name: "old", Deployment: "workers", Template: events.Template{"version": "v1"}},
		member("a", "old", ready), member("b", "old", ready), member("c", "old", ready), spec("v1"))

	after(10, member("a", "old"))
	outage := s.Wall
	after(30, &events.Exclude{Machine: "a"})
	after(45, member("a", "old", ready)) // excluded, but it serves
	after(10, &events.Request{ID: "bios", Machines: []string{"b", "c"}})
	after(20, &events.Return{ID: "bios", Failed: true})
	after(5, member("b", "old", ready), member("c", "old", ready), &events.Hold{Meta: events.Meta{By: "ana"}, Machine: "c"})
	wantLost(t, s, AuditOptions{}, map[string]float64{"outage": 30, "exclusion": 45, "loan": 40, "failure": 10})
	wantLost(t, s, AuditOptions{Since: outage.Add(10 * events.Minute), Until: outage.Add(35 * events.Minute)}, map[string]float64{"outage": 20, "exclusion": 5})

	// An update counts from its claim. A host that vanishes in it is missed to the end.
	after(10, spec("v2"))
	ordered := s.Wall
	after(7, &events.Result{Command: s.State.Machine("b").Op.ID, Outcome: events.Started})
	after(15, member("b", "old", gone))
	after(60, &events.Heartbeat{Meta: events.Meta{Source: "test"}})
	wantLost(t, s, AuditOptions{Since: ordered}, map[string]float64{"update": 75})
}
