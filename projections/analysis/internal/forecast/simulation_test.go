package forecast

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

var usualTimes = Options{ReadyAfter: 8 * events.Minute, DeleteAfter: events.Minute, UpdateAfter: 2 * events.Minute}

func workersAt(version string, replicas int, strategy events.Strategy) *events.Deployment {
	return &events.Deployment{Name: "workers", Replicas: &replicas, Template: events.Template{"version": version}, Strategy: strategy}
}

// forecastBump forecasts a change of version, and returns the only deployment's course.
func forecastBump(t testing.TB, replicas int, strategy events.Strategy, opt Options, more ...events.Event) DeploymentForecast {
	t.Helper()
	f, err := Simulate(append(more, workersAt("v1", replicas, strategy)), []events.Event{workersAt("v2", replicas, strategy)}, opt)
	if err != nil {
		t.Fatal(err)
	}
	return f.Deployments[0]
}

func wantCourse(t *testing.T, f DeploymentForecast, want string) {
	t.Helper()
	got := fmt.Sprintf("+%d -%d ~%d peak %d lowest %d in %v", f.Created, f.Deleted, f.Updated, f.PeakMachines, f.LowestAvailable, f.Duration)
	if !f.Finished {
		got += ", then " + string(f.Wait.Code)
	}
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSimulateFourHundredMachinesOneAtATime(t *testing.T) {
	f := forecastBump(t, 400, events.Strategy{MaxSurge: "1"}, Options{ReadyAfter: 8 * events.Minute})
	wantCourse(t, f, "+400 -400 ~0 peak 401 lowest 400 in 53h20m0s")
	if f.Seconds != 192000 || f.Floor != 400 || f.Ceiling != 401 || len(f.Commands) != 800 {
		t.Errorf("seconds %d, floor %d, ceiling %d, %d commands", f.Seconds, f.Floor, f.Ceiling, len(f.Commands))
	}
	first, last := f.Series[0], f.Series[len(f.Series)-1]
	if len(f.Series) > maxPoints || first.Offset != 0 || last != (Point{f.Duration, 400, 400, 400}) {
		t.Errorf("%d points from %v to %v", len(f.Series), first, last)
	}
	var waited events.Duration
	for _, w := range f.Waits {
		waited += w.Duration
	}
	if waited != f.Duration {
		t.Errorf("the waits come to %v of %v", waited, f.Duration)
	}
}

func TestSimulateBrokenTemplateStopsAtTheFirstStage(t *testing.T) {
	opt := usualTimes
	opt.Broken = true
	for _, unavailable := range []events.Amount{"0", "1", "25%", "100%"} {
		for _, surge := range []events.Amount{"0", "1", "50%"} {
			for _, inPlace := range [][]string{nil, {"version"}} {
				strategy := events.Strategy{MaxSurge: surge, MaxUnavailable: unavailable, InPlace: inPlace, Stages: []events.Stage{{Machines: "1", Soak: events.Hour}}}
				f := forecastBump(t, 100, strategy, opt)
				if f.Finished || f.Created > 1 || f.Deleted+f.Updated > 1 || f.Wait.Code != events.StageFilling {
					t.Errorf("%+v: created %d, took %d, wait %+v", strategy, f.Created, f.Deleted+f.Updated, f.Wait)
				}
			}
		}
	}
}

func TestSimulateEndsWhenStuck(t *testing.T) {
	broken := usualTimes
	broken.Broken = true
	t.Run("endless repair", func(t *testing.T) {
		f := forecastBump(t, 5, events.Strategy{}, broken, &events.HealthCheck{Name: "check"})
		if f.Finished || f.Created != 1+repairsPlayed || f.LowestAvailable != 5 {
			t.Errorf("%+v", f)
		}
	})
	t.Run("a window that keeps opening", func(t *testing.T) {
		f := forecastBump(t, 5, events.Strategy{Windows: []events.Window{{Start: "02:00", End: "04:00"}}}, broken)
		wantCourse(t, f, "+1 -0 ~0 peak 6 lowest 5 in 2h0m0s, then AtFloor")
	})
	t.Run("endless refusal", func(t *testing.T) {
		opt := usualTimes
		opt.adjust = func(b *sim.Behaviour) { b.Refused = func(*events.Command) bool { return true } }
		if f := forecastBump(t, 5, events.Strategy{}, opt); f.Finished || f.PeakMachines != 6 {
			t.Errorf("finished %v, peak %d", f.Finished, f.PeakMachines)
		}
	})
	t.Run("rollback", func(t *testing.T) {
		stop := &events.FailureStop{ProgressDeadline: events.Hour, Rollback: true}
		f := forecastBump(t, 5, events.Strategy{FailureStop: stop}, broken)
		wantCourse(t, f, "+1 -1 ~0 peak 6 lowest 5 in 1h1m0s, then RolledBack")
	})
}

func TestSimulateInPlace(t *testing.T) {
	f := forecastBump(t, 6, events.Strategy{MaxUnavailable: "2", InPlace: []string{"version"}}, usualTimes)
	wantCourse(t, f, "+0 -0 ~6 peak 6 lowest 4 in 6m0s")
}

func TestSimulatePool(t *testing.T) {
	now := []events.Event{&events.Pool{Name: "pool", Target: "a"}, &events.Pool{Name: "void", Target: "a"}}
	for i := range 4 {
		now = append(now, &events.Node{Name: fmt.Sprint("n", i), Pool: "pool", Running: "a"})
	}
	f, err := Simulate(now, []events.Event{&events.Pool{Name: "pool", Target: "b"}}, usualTimes)
	if err != nil {
		t.Fatal(err)
	}
	wantCourse(t, f.Deployments[0], "+0 -0 ~4 peak 4 lowest 3 in 8m0s")
	if len(f.Warnings) != 1 || !strings.Contains(f.Warnings[0], "pool void has no nodes") {
		t.Errorf("warnings: %q", f.Warnings)
	}
}

func TestSimulateSeedVariesDurationsRepeatably(t *testing.T) {
	opt := usualTimes
	exact := forecastBump(t, 10, events.Strategy{}, opt)
	opt.Seed = 7
	a, b := forecastBump(t, 10, events.Strategy{}, opt), forecastBump(t, 10, events.Strategy{}, opt)
	if !reflect.DeepEqual(a, b) || a.Duration == exact.Duration {
		t.Errorf("exact %v, seeded %v and %v", exact.Duration, a.Duration, b.Duration)
	}
}

func TestSimulateRefusesRejectedInput(t *testing.T) {
	_, err := Simulate(nil, []events.Event{&events.Pause{Deployment: "nobody"}}, usualTimes)
	if err == nil || !strings.Contains(err.Error(), "no deployment or pool named nobody") {
		t.Errorf("got %v", err)
	}
}

func TestSimulateFromFinishesAnotherControllersWork(t *testing.T) {
	spec := workersAt("v2", 2, events.Strategy{})
	spec.Shadow = true
	s := state.New()
	s.Advance(&events.Record{Number: 1, Wall: defaultStart, Now: events.Instant(defaultStart)})
	for _, e := range []events.Event{
		spec,
		&events.Set{Name: "old", Deployment: "workers", Template: events.Template{"version": "v1"}, Created: 1},
		&events.Set{Name: "new", Deployment: "workers", Template: spec.Template, Created: 2},
		&events.Machine{Name: "a", Deployment: "workers", Set: "old", Deleting: true},
		&events.Machine{Name: "b", Deployment: "workers", Set: "old", Ready: true},
		&events.Machine{Name: "c", Deployment: "workers", Set: "new", Creating: true},
	} {
		s.Accept(events.ID{}, e)
	}
	f, err := SimulateFrom(s, nil, usualTimes)
	if err != nil {
		t.Fatal(err)
	}
	wantCourse(t, f.Deployments[0], "+1 -1 ~0 peak 3 lowest 1 in 10m0s")
}

func BenchmarkSimulate(b *testing.B) {
	for _, machines := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(machines), func(b *testing.B) {
			for b.Loop() {
				if f := forecastBump(b, machines, events.Strategy{MaxSurge: "10%"}, usualTimes); !f.Finished {
					b.Fatalf("stuck: %+v", f.Wait)
				}
			}
		})
	}
}
