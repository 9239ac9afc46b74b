package analysis

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

var (
	finishProgram = flag.String("program", "", "ask this foldout program for the finish times, over an incident file of each rollout")
	firstRollout  = flag.Uint64("first-rollout", 1, "the first of the 200 seeds for finish times")
)

// WriteIncident is set from outside the package, which package incident imports.
var WriteIncident func(context.Context, io.Writer, projections.Source) error

func (s *story) finish(name string) *projections.Finish {
	s.Helper()
	finishes, err := Finishes(s.Context(), s.State.Snapshot(), s.Wall)
	if err != nil {
		s.Fatal(err)
	}
	if finishes[name] == nil {
		return nil
	}
	return finishes[name].Worded(s.Wall)
}

// A variedRollout is drawn from a seed: its size, its kind, its policy and how its durations are spread.
type variedRollout struct {
	*story
	random   *rand.Rand
	machines int
	kind     string
	strategy events.Strategy
	// slowness stretches every duration, and differs between the templates.
	slowness float64
	// arrived holds the machines that have served on the new template. The last report is the true finish.
	arrived    map[string]bool
	lastReport events.Time
}

func newVariedRollout(t *testing.T, seed uint64) *variedRollout {
	random := rand.New(rand.NewPCG(seed, 17))
	v := &variedRollout{story: newStory(t), random: random, machines: 24 + random.IntN(77), slowness: 1, arrived: map[string]bool{}}
	v.Wall = v.Wall.Add(events.Duration(random.Int64N(int64(7 * 24 * events.Hour))))
	atOnce := events.Amount(fmt.Sprint(1 + random.IntN(v.machines/10)))
	switch v.kind = []string{"replaced", "in place", "pool"}[random.IntN(3)]; v.kind {
	case "replaced":
		v.strategy = events.Strategy{MaxSurge: atOnce}
	case "in place":
		v.strategy = events.Strategy{MaxSurge: "0", MaxUnavailable: atOnce, InPlace: []string{"version"}}
	default:
		v.strategy = events.Strategy{MaxUnavailable: atOnce}
	}
	if random.IntN(2) == 0 {
		v.strategy.Stages = []events.Stage{{Machines: "1", Soak: 30 * events.Minute}, {Machines: "50%", Soak: events.Duration(10+random.IntN(110)) * events.Minute}}
	}
	if random.IntN(4) == 0 {
		v.strategy.Windows = []events.Window{{Start: "22:00", End: "06:00"}}
	}
	sigma := 0.1 + 0.4*random.Float64()
	spread := []func() float64{
		func() float64 { return 0.5 + random.Float64() },
		func() float64 { return math.Exp(sigma * random.NormFloat64()) },
		func() float64 {
			return (0.8 + 0.4*random.Float64()) * []float64{3, 1, 1, 1, 1, 1, 1, 1, 1, 1}[random.IntN(10)]
		},
	}[random.IntN(3)]
	usual := map[events.DecisionKind]float64{
		events.CreateMachine: 3 + 17*random.Float64(), events.DeleteMachine: 0.5 + 4.5*random.Float64(), events.UpdateMachine: 3 + 27*random.Float64(),
	}
	v.world = sim.NewWorld(sim.Behaviour{Takes: func(c *events.Command) (events.Duration, bool) {
		return events.Duration(usual[c.Kind] * v.slowness * spread() * float64(events.Minute)), true
	}})
	return v
}

func (v *variedRollout) spec(version string, strategy events.Strategy) events.Event {
	if v.kind == "pool" {
		return &events.Pool{Name: "workers", Target: version, Strategy: strategy}
	}
	return workersAt(version, v.machines, strategy)
}

// begin brings the fleet up on one template, and orders another.
func (v *variedRollout) begin() {
	first := []events.Event{v.spec("v1", events.Strategy{})}
	for i := range v.machines {
		if name := fmt.Sprint("n", i); v.kind == "pool" {
			node := &events.Node{Name: name, Pool: "workers", Running: "v1", Desired: "v1", Conditions: []events.Condition{{Type: "Ready", Status: events.True}}}
			v.world.Learn(name, node)
			first = append(first, node)
		}
	}
	v.order(first...)
	v.runFor(12 * events.Hour)
	v.slowness = 0.8 + 0.45*v.random.Float64()
	v.order(v.spec("v2", v.strategy))
}

// runUntil plays until so many machines have arrived, or nothing more happens.
func (v *variedRollout) runUntil(arrived int) {
	for len(v.arrived) < arrived {
		next, busy := v.world.Next()
		if in, due := v.Engine.Due(v.Wall, events.Instant(v.Wall)); due && (!busy || v.Wall.Add(in) < next) {
			next = v.Wall.Add(in)
		} else if !busy {
			return
		}
		v.Wall = next
		reports := v.world.Reports(v.Wall)
		for _, e := range reports {
			v.lastReport = v.Wall
			if m, is := e.(*events.Machine); is && m.Ready {
				v.arrived[m.Name] = true
			} else if n, is := e.(*events.Node); is && n.Running == "v2" {
				v.arrived[n.Name] = true
			}
		}
		v.order(reports...)
	}
}

// askProgram has the built program read the history so far.
func (v *variedRollout) askProgram() *projections.Finish {
	file, err := os.Create(filepath.Join(v.TempDir(), "rollout.incident"))
	if err != nil {
		v.Fatal(err)
	}
	defer file.Close()
	if err := WriteIncident(v.Context(), file, projections.Source{Journal: v.Journal}); err != nil {
		v.Fatal(err)
	}
	output, err := exec.Command(*finishProgram, "status", "-f", file.Name(), "-o", "json").Output()
	var status projections.Status
	if err != nil || json.Unmarshal(output, &status) != nil {
		v.Fatalf("%v: %s", err, output)
	}
	if v.kind == "pool" {
		return status.Pools[0].Finish
	}
	return status.Deployments[0].Finish
}

func TestRangeAtOneQuarterHoldsTheFinishAndIsNarrow(t *testing.T) {
	t.Parallel()
	const rollouts = 200
	var widths []float64
	var early, late []uint64
	for seed := *firstRollout; seed < *firstRollout+rollouts; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			v := newVariedRollout(t, seed)
			v.begin()
			v.runUntil((v.machines + 3) / 4)
			asked, f := v.Wall, v.finish("workers")
			if *finishProgram != "" {
				f = v.askProgram()
			}
			if v.runUntil(math.MaxInt); len(v.arrived) != v.machines || f == nil || f.Unknown != "" {
				t.Fatalf("%d of %d machines arrived, and the forecast was %+v", len(v.arrived), v.machines, f)
			}
			widths = append(widths, float64(f.Latest-f.Earliest)/float64(v.lastReport-asked))
			if v.lastReport < f.Earliest {
				early = append(early, seed)
			} else if v.lastReport > f.Latest {
				late = append(late, seed)
			}
		})
	}
	if len(widths) != rollouts {
		t.Fatalf("%d of %d rollouts were measured", len(widths), rollouts)
	}
	slices.Sort(widths)
	held, median := rollouts-len(early)-len(late), widths[rollouts/2]
	t.Logf("the range held %d of %d; its median width is %.0f%% of the time left, and nine in ten are within %.0f%%; seeds %v finished earlier, and %v later",
		held, rollouts, 100*median, 100*widths[rollouts*9/10], early, late)
	if held < rollouts*85/100 || median > 0.5 {
		t.Error("it must hold 85%, with a median width of at most half")
	}
}

func TestFinishSaysWhatItAssumesOfPeople(t *testing.T) {
	s := ownRollout(t, events.Strategy{Gates: []string{"errors"}, Stages: []events.Stage{{Machines: "2", Soak: events.Hour, Manual: true}}})
	if f := s.finish("workers"); f.Earliest != 0 || f.Summary != "No finish time: this fleet has yet to finish its first deletion." {
		t.Errorf("before any deletion: %+v", f)
	}
	s.runFor(20 * events.Minute)
	s.order(&events.Pause{Deployment: "workers"}, &events.Gate{Name: "errors"}, &events.Freeze{})
	f := s.finish("workers")
	want := []string{"the fleet is thawed now", "workers is resumed now", "gate errors opens now and stays open", "stage 1 of workers is promoted as soon as it can be"}
	if !slices.Equal(f.Assumes, want) || !strings.Contains(f.Summary, want[3]) {
		t.Errorf("it assumes %q: %s", f.Assumes, f.Summary)
	}

	// People do just that.
	s.order(&events.Thaw{}, &events.Resume{Deployment: "workers"}, &events.Gate{Name: "errors", Open: true})
	s.runFor(s.State.Deployment("workers").Wait.Until.Sub(s.Wall))
	s.order(&events.Promote{Deployment: "workers", Stage: 1})
	s.runFor(events.Hour)
	if end := s.State.Deployment("workers").Rollout.Finished; end < f.Earliest || end > f.Latest {
		t.Errorf("it finished at %v: %s", end, f.Summary)
	}
	if f := s.finish("workers"); f != nil {
		t.Errorf("a finished rollout is given %+v", f)
	}
}

func TestNoFinishIsPromisedPastAHold(t *testing.T) {
	s := ownRollout(t, events.Strategy{})
	s.runFor(6 * events.Minute)
	s.order(&events.Hold{Meta: events.Meta{By: "ana"}, Machine: "workers-1-6"})
	if f := s.finish("workers"); f.Latest != 0 || !strings.Contains(f.Summary, "would stop short") || !strings.Contains(f.Summary, "held") {
		t.Errorf("%+v", f)
	}
}

func TestDryRunGoesByTheFleetsOwnDurations(t *testing.T) {
	s := ownRollout(t, events.Strategy{})
	s.runFor(events.Hour)
	for want, timed := range map[events.Duration][]events.DecisionKind{
		6 * (4 + 1) * events.Minute: {events.CreateMachine, events.DeleteMachine, events.UpdateMachine},
		6 * (8 + 1) * events.Minute: {events.DeleteMachine},
	} {
		opt := SimulateOptions{ReadyAfter: 8 * events.Minute, DeleteAfter: events.Hour, Timed: timed}
		f, err := SimulateFrom(s.State.Clone(), []events.Event{workersAt("v3", 6, events.Strategy{})}, opt)
		if err != nil || f.Deployments[0].Duration != want {
			t.Errorf("timing %v: want %v, got %+v, %v", timed, want, f, err)
		}
	}
}

func BenchmarkFinishes(b *testing.B) {
	for _, machines := range []int{100, 1000, 19000} {
		b.Run(fmt.Sprint(machines), func(b *testing.B) {
			s, strategy := newStory(b), events.Strategy{MaxSurge: "2%"}
			s.order(workersAt("v1", machines, strategy))
			s.runFor(events.Hour)
			s.order(workersAt("v2", machines, strategy))
			s.runFor(6 * events.Minute)
			for b.Loop() {
				if f := s.finish("workers"); f.Unknown != "" {
					b.Fatal(f.Unknown)
				}
			}
		})
	}
}
