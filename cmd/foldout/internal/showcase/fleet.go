// Package showcase keeps a simulated fleet busy, so that the console has something of
// everything to show: a wave across racks, an approval, a halt, budgets and loans.
package showcase

import (
	"fmt"

	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/events"
)

const (
	racks        = 12
	hostsPerRack = 16
	// brokenVersion is the one template on which no machine ever serves.
	brokenVersion = "8.0-rc1"
)

// Behaviour is how the fleet's machines act.
var Behaviour = sim.Behaviour{
	ReadyAfter: 3 * events.Second, DeleteAfter: events.Second, UpdateAfter: 5 * events.Second, Seed: 1,
	Broken: func(c *events.Command) bool { return c.Template["version"] == brokenVersion },
}

var byDemo = events.Meta{By: "demo"}

func host(rack, n int) string { return fmt.Sprintf("gpu-r%02d-%02d", rack, n) }

func zoneOf(i int) string { return fmt.Sprintf("eu-%c", 'a'+i%3) }

// inventory reports the machines that are there from the start.
func inventory() (batch []events.Event) {
	found := func(deployment string, template events.Template, n int, describe func(i int) (name string, labels map[string]string)) {
		set := deployment + "-0"
		batch = append(batch, &events.Set{Name: set, Deployment: deployment, Template: template})
		for i := range n {
			name, labels := describe(i)
			batch = append(batch, &events.Machine{Name: name, Deployment: deployment, Set: set, Ready: true, Labels: labels})
		}
	}
	found("gpu", gpu(0).Template, racks*hostsPerRack, func(i int) (string, map[string]string) {
		rack := i / hostsPerRack
		return host(rack+1, i%hostsPerRack+1), map[string]string{"rack": fmt.Sprintf("r%02d", rack+1), "zone": zoneOf(rack)}
	})
	for _, d := range []*events.Deployment{etcd(), web(0), search("7.4"), batchJobs(0)} {
		size := 5
		if d.Replicas != nil {
			size = *d.Replicas
		}
		found(d.Name, d.Template, size, func(i int) (string, map[string]string) {
			return fmt.Sprintf("%s-%c", d.Name, 'a'+i), map[string]string{"zone": zoneOf(i)}
		})
	}
	for i := range 8 {
		batch = append(batch, &events.Node{
			Name: fmt.Sprint("edge-", i+1), Pool: "edge", Running: "edge-41", Conditions: []events.Condition{{Type: "Ready", Status: events.True}},
		})
	}
	return batch
}

// specs describes the fleet as it is found, with its limits.
func specs() []events.Event {
	return []events.Event{
		gpu(0), etcd(), web(0), search("7.4"), batchJobs(0), &events.Pool{Meta: byDemo, Name: "edge", Target: "edge-41"},
		&events.BudgetSpec{Meta: byDemo, Name: "gpu-racks", Deployment: "gpu", Per: "rack", MaxGroupsDown: "2"},
		&events.BudgetSpec{Meta: byDemo, Name: "gpu-capacity", Deployment: "gpu", MaxDown: "10%"},
		&events.BudgetSpec{Meta: byDemo, Name: "etcd-quorum", Deployment: "etcd", Quorum: true},
	}
}

func gpu(release int) *events.Deployment {
	return &events.Deployment{
		Meta: byDemo, Name: "gpu", Template: events.Template{"kernel": fmt.Sprintf("6.12.%d", release+1)},
		Strategy: events.Strategy{Type: events.InPlace, MaxUnavailable: "6", Stages: []events.Stage{{Machines: "4", Soak: 3 * events.Second}}},
	}
}

func etcd() *events.Deployment {
	return &events.Deployment{Meta: byDemo, Name: "etcd", Template: events.Template{"version": "3.6.4"}, Strategy: events.Strategy{Type: events.InPlace, MaxUnavailable: "2"}}
}

func web(release int) *events.Deployment {
	return &events.Deployment{
		Meta: byDemo, Name: "web", Replicas: new(12), Template: events.Template{"version": fmt.Sprintf("2.%d", release+30)},
		Strategy: events.Strategy{MaxSurge: "2", ZoneLabel: "zone", Stages: []events.Stage{{Machines: "2", Manual: true}, {Machines: "50%", Soak: 15 * events.Second}}},
	}
}

func search(version string) *events.Deployment {
	return &events.Deployment{
		Meta: byDemo, Name: "search", Replicas: new(6), Template: events.Template{"version": version},
		Strategy: events.Strategy{FailureStop: &events.FailureStop{ProgressDeadline: 8 * events.Second}},
	}
}

func batchJobs(release int) *events.Deployment {
	return &events.Deployment{Meta: byDemo, Name: "batch", Replicas: new(20), Template: events.Template{"image": fmt.Sprintf("build-%d", release+118)}}
}
