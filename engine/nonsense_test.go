package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

var nonsenseSeeds = flag.Uint64("nonsense", 60, "how many seeds of nonsense to feed the engine")

// TestNonsenseNeverStopsTheEngine sends valid events that contradict each other,
// with a few names standing for everything. An event stays in the log, so one
// that could stop the engine would stop it for good. The rig also demands that
// the fold and a restored engine agree at every record.
func TestNonsenseNeverStopsTheEngine(t *testing.T) {
	for seed := range *nonsenseSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			n := nonsense{rand.New(rand.NewPCG(seed, 0)), newRig(t)}
			for range 60 {
				for range 1 + n.IntN(3) {
					n.publish(n.event())
				}
				pause := events.Duration(n.IntN(3)*n.IntN(20)) * events.Minute
				n.wall, n.now = n.wall.Add(pause), n.now.Add(pause)
				n.decide()
			}
			if n.state.Position().Record < 60 {
				t.Errorf("only %d records were made", n.state.Position().Record)
			}
		})
	}
}

type nonsense struct {
	*rand.Rand
	*rig
}

func pick[T any](random interface{ IntN(int) int }, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

func (n nonsense) rarely() bool      { return n.IntN(7) == 0 }
func (n nonsense) name() string      { return pick(n, "a", "b", "a-1") }
func (n nonsense) maybeName() string { return pick(n, "", n.name()) }
func (n nonsense) version() string   { return pick(n, "v1", "v2") }
func (n nonsense) meta() events.Meta { return events.Meta{UID: pick(n, "", "", "1", "2"), By: "x"} }
func (n nonsense) command() *events.Command {
	if len(n.commands) == 0 {
		return &events.Command{ID: "none"}
	}
	return n.commands[max(len(n.commands)-1-n.IntN(4), 0)]
}

func (n nonsense) machine() string {
	if name := n.command().Machine; name != "" && n.IntN(2) == 0 {
		return name
	}
	return n.name()
}

func (n nonsense) control() events.Control {
	return events.Control{Shadow: n.rarely(), Frozen: n.IntN(40) == 0, Gone: n.rarely(), Cluster: pick(n, "", "", "", "a")}
}

func (n nonsense) gates() events.Strategy {
	return events.Strategy{
		Gates: pick(n, nil, []string{"g"}), MaxPerHour: pick(n, 0, 0, 1), MaxUnavailable: pick[events.Amount](n, "", "2"), ZoneLabel: pick(n, "", "zone"), After: pick(n, nil, nil, []string{n.name()}),
		Stages:      pick(n, nil, []events.Stage{{Machines: "1", Soak: events.Minute}}),
		FailureStop: pick(n, nil, &events.FailureStop{MaxFailures: 1, ProgressDeadline: events.Minute, Rollback: true}),
	}
}

func (n nonsense) labels() map[string]string {
	return pick(n, nil, map[string]string{"rack": n.name()}, map[string]string{"zone": n.name()})
}

// lasting may add what is only for a pool or an InPlace deployment.
func (n nonsense) lasting(s events.Strategy) events.Strategy {
	if n.IntN(3) == 0 {
		s.Stages = []events.Stage{{Selector: &events.Selector{MatchLabels: map[string]string{"rack": n.name()}}, Machines: pick[events.Amount](n, "", "1")}}
	}
	if n.IntN(2) == 0 {
		s.ExcludeAfter, s.MaxExcluded, s.FailureStop = events.Minute, pick[events.Amount](n, "", "100%"), &events.FailureStop{MaxFailureShare: "100%", Rollback: n.rarely()}
	}
	return s
}

func (n nonsense) event() events.Event {
	switch n.IntN(18) {
	case 0, 1, 2, 3:
		return &events.Machine{
			Meta: n.meta(), Name: n.machine(), Deployment: n.maybeName(), Set: n.maybeName(), Node: pick(n, "", "", n.machine()), Zone: n.maybeName(),
			Ready: !n.rarely(), Creating: n.rarely(), Updating: n.rarely(), Deleting: n.rarely(), Gone: n.rarely(), Marks: &events.Marks{Repair: n.rarely()},
			Repairing: n.rarely(), Labels: n.labels(), Command: pick(n, "", "", n.command().ID),
		}
	case 4, 5, 6:
		return &events.Node{
			Meta: n.meta(), Name: n.machine(), Pool: n.maybeName(), Zone: n.maybeName(), Running: pick(n, "", "v1", "v2"), Gone: n.rarely(), Labels: n.labels(),
			State:      pick(n, "", "", events.NodeDegraded, events.NodeWorking),
			Conditions: []events.Condition{{Type: "Ready", Status: pick(n, events.True, events.True, events.Unknown)}},
		}
	case 7, 8:
		strategy := n.gates()
		strategy.InPlace, strategy.DeleteOrder = pick(n, nil, []string{"version"}), pick(n, "", events.Oldest)
		if n.IntN(3) == 0 {
			strategy = n.lasting(strategy)
			strategy.Type = events.InPlace
		}
		return &events.Deployment{Name: n.name(), Replicas: pick(n, nil, new(n.IntN(4)), new(n.IntN(4))), Template: events.Template{"version": n.version()}, Strategy: strategy, Control: n.control()}
	case 9:
		return &events.Pool{Name: n.name(), Target: n.version(), Strategy: n.lasting(n.gates()), Control: n.control()}
	case 10:
		return &events.HealthCheck{
			Name: n.name(), Deployment: n.maybeName(), Repair: pick(n, events.Replace, events.ByCommand), MaxAttempts: n.IntN(2), MaxInFlight: pick[events.Amount](n, "", "1"), ZoneLabel: pick(n, "", "zone"), Control: n.control(),
			Then:           pick(n, "", "", events.ThenReplace, events.ThenExclude),
			NodeConditions: []events.Symptom{{Type: "Ready", Status: events.Unknown, Timeout: new(events.Minute)}},
		}
	case 11:
		return &events.Set{Name: n.name(), Deployment: n.name(), Template: events.Template{"version": n.version()}, Gone: n.rarely()}
	case 12, 13:
		return &events.Result{Command: n.command().ID, Outcome: pick(n, events.Started, events.Done, events.Failed, events.FailedNoEffect, events.Withdrawn, events.Started, events.Checkpoint, events.Progress)}
	case 14, 15:
		skip := []events.Skippable{pick(n, events.SkipStages, events.SkipGates, events.SkipAfter, events.SkipWindow)}
		return pick[events.Event](n,
			&events.Exclude{Machine: n.machine()}, &events.Include{Machine: n.machine()}, &events.Rollback{Deployment: n.name()},
			&events.Expedite{Deployment: n.name(), Skip: skip, Until: n.wall.Add(10 * events.Minute), Note: "x"}, &events.Expedite{Deployment: n.name(), Cancel: true},
			&events.Label{Meta: n.meta(), Machine: n.machine(), Labels: n.labels()}, &events.Label{Machine: n.machine(), Remove: []string{"rack"}},
		)
	}
	return pick[events.Event](n,
		&events.Remove{Machine: n.machine()}, &events.Hold{Meta: n.meta(), Machine: n.machine()}, &events.Release{Machine: n.machine()},
		&events.Abandon{ID: n.command().ID}, &events.TakeOver{Deployment: n.name()}, &events.Restart{Deployment: n.name(), ID: n.name()},
		&events.Pause{Deployment: n.name()}, &events.Resume{Deployment: n.name()}, &events.Promote{Deployment: n.name(), Stage: 1},
		&events.Gate{Name: "g", Open: n.rarely()}, &events.Gate{Name: "g", Open: true, For: events.Minute, Reading: "fine"}, &events.Fleet{MaxDisrupted: n.IntN(2)}, &events.Cluster{Name: "a", Frozen: n.rarely(), Starting: n.rarely()},
		&events.InventoryBegin{ID: "i", Covers: []string{"Machine", "Node", "Set", "Deployment"}, Scope: []string{n.name()}},
		&events.BudgetSpec{Name: n.name(), Per: "zone", MaxGroupsDown: "1", Gone: n.rarely()}, &events.BudgetSpec{Name: n.name(), Machines: []string{n.machine()}, Quorum: true},
		&events.Request{Meta: n.meta(), ID: n.name(), Machines: []string{n.machine()}}, &events.Return{ID: n.name(), Failed: n.rarely()}, &events.Heartbeat{},
		&events.InventoryComplete{ID: "i"}, &events.InventoryComplete{ID: "i"}, &events.Abandon{ID: "i"},
	)
}
