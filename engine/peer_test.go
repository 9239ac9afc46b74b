package engine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

// A peerScenario is one of Cluster API's rollout sequences, with what it did there.
type peerScenario struct {
	Scenario, Mode                     string
	Replicas, MaxSurge, MaxUnavailable int
	MidwayChange                       *struct {
		Kind        string
		NewReplicas *int
		When        struct{ OldSetMachines, NewSetMachines int }
	}
	MachinesAtEnd, MachinesCreated, MachinesDeleted, MachinesMoved, DeletedWhileUpdating int
}

func TestNoMoreWorkThanClusterAPI(t *testing.T) {
	data, err := os.ReadFile("../../shared/reference/cluster-api-sequences.json")
	if os.IsNotExist(err) {
		t.Skip("../shared is not beside the repository")
	}
	var peer struct{ Scenarios []peerScenario }
	if err := json.Unmarshal(data, &peer); err != nil || len(peer.Scenarios) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	table := "| Scenario | Created | Deleted | Updates started | Updates discarded |\n|---|---|---|---|---|\n"
	for _, p := range peer.Scenarios {
		ours := p.play(t)
		if ours.created > p.MachinesCreated || ours.deleted > p.MachinesDeleted || ours.updated > p.MachinesMoved || ours.discarded > 0 {
			t.Errorf("%s: we do %+v; the peer does %+v", p.Scenario, ours, p)
		}
		table += fmt.Sprintf("| %s | %d / %d | %d / %d | %d / %d | %d / %d |\n", p.Scenario,
			ours.created, p.MachinesCreated, ours.deleted, p.MachinesDeleted, ours.updated, p.MachinesMoved, ours.discarded, p.DeletedWhileUpdating)
	}
	checkTable(t, "../docs/reference/rules.md", table)
}

func (p peerScenario) spec(version string) *events.Deployment {
	d := &events.Deployment{Name: "w", Replicas: &p.Replicas, Template: events.Template{"version": version}}
	d.Strategy = events.Strategy{MaxSurge: events.Count(p.MaxSurge), MaxUnavailable: events.Count(p.MaxUnavailable)}
	switch p.Mode {
	case "in-place":
		d.Strategy.InPlace = []string{"version"}
	case "ondelete":
		d.Strategy.Type = events.OnDelete
	}
	return d
}

func (p peerScenario) play(t *testing.T) tally {
	r := newRig(t)
	r.publish(p.spec("v2"))
	v1, v2 := p.spec("v1").Template, p.spec("v2").Template
	if change := p.MidwayChange; change == nil {
		r.publish(settled("w", "w-1", v1, 1, p.Replicas)...)
	} else {
		r.publish(settled("w", "w-1", v1, 1, change.When.OldSetMachines)...)
		r.publish(settled("w", "w-2", v2, 1+change.When.OldSetMachines, change.When.NewSetMachines)...)
		if change.Kind == "template" {
			r.publish(p.spec("v3"))
		} else {
			r.publish(&events.Scale{Deployment: "w", Replicas: change.NewReplicas})
		}
	}
	r.decide()
	r.pass(24*events.Hour, true)
	// Under OnDelete a user deletes the old machines, which the peer's figures count too.
	for _, m := range r.state.Machines() {
		if p.Mode == "ondelete" && m.Set != r.state.Deployment("w").Current {
			r.publish(&events.Machine{Name: m.Name, Gone: true})
			r.tallies["w"].deleted++
			r.decide()
			r.pass(24*events.Hour, true)
		}
	}
	d, ours := r.state.Deployment("w"), *r.tallies["w"]
	if b := r.state.Budget(d); d.Wait != nil || b.CurrentServing != p.MachinesAtEnd || b.Machines != p.MachinesAtEnd {
		t.Errorf("%s ends at %+v, waiting for %+v", p.Scenario, b, d.Wait)
	}
	// An update is also wasted if its machine is deleted once it is through.
	for _, c := range r.commands {
		if c.Kind == events.UpdateMachine && r.state.Machine(c.Machine) == nil {
			ours.discarded++
		}
	}
	return ours
}

func checkTable(t *testing.T, path, table string) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page := strings.ReplaceAll(string(data), "\r", "")
	if *update {
		page = regexp.MustCompile(`(?m)^\| Scenario .*\n(\|.*\n)*`).ReplaceAllLiteralString(page, table)
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !strings.Contains(page, table) {
		t.Errorf("%s is out of date; run this test with -update. The table is now:\n%s", path, table)
	}
}
