package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

func TestNeedsComeInOrderAndInTheWordsOfWhy(t *testing.T) {
	r := newRig(t)
	r.busyFleet(6)
	needs := func() (got []string) {
		src := projections.Source{Journal: r.journal, Now: r.now} // as an incident file is
		o, err := src.Overview("", 0)
		if must(t, err); o.Live {
			t.Error("a history with no engine is live")
		}
		for _, need := range o.Needs {
			got = append(got, need.Kind+" "+need.Name)
			why, err := src.Why(need.Name, 0)
			if must(t, err); o.Frozen == nil && why.Summary != need.Summary && !slices.Contains(why.Details, need.Summary) {
				t.Errorf("the overview says %q, and why %q", need.Summary, why.Account)
			}
		}
		return got
	}
	// No worker answers the first of these, the second waits at a closed gate, and the third is paused on purpose.
	next := events.Template{"version": "v2"}
	world := r.world
	r.world = newRig(t).world
	r.send(&events.Deployment{Name: "team-1/cache", Template: next, Control: events.Control{CommandTimeout: events.Minute}},
		&events.Gate{Name: "alerts"}, &events.Deployment{Name: "team-1/queue", Template: next, Strategy: events.Strategy{Gates: []string{"alerts"}}},
		&events.Pause{Deployment: "gpu"})
	r.world = world
	r.run(10 * events.Minute)
	want := []string{"Halted search", "Approval web", "Overdue bios", "Overdue team-1/cache-1-1"}
	if got := needs(); !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
	r.run(events.Hour)
	if got, want := needs(), append(want, "Stuck team-1/cache", "Stuck team-1/queue"); !slices.Equal(got, want) {
		t.Errorf("an hour later got %q; want %q", got, want)
	}
	r.send(&events.Freeze{})
	if got := needs(); !slices.Contains(got, "Halted search") {
		t.Errorf("a freeze hides the halt: %q", got)
	}
}

func TestABudgetThatExcludedHostsFillIsStuckAtOnce(t *testing.T) {
	c := serveHosts(t)
	c.publish(`{"kind": "Machine", "name": "c", "deployment": "hosts", "set": "hosts-0"}`)
	c.publish(`{"kind": "Machine", "name": "a", "deployment": "hosts", "set": "hosts-1", "ready": true}`)
	c.publish(`{"kind": "Budget", "name": "spares", "maxDown": 1}`)
	c.publish(`{"kind": "Promote", "deployment": "hosts", "stage": 1}`)
	c.expect(fleetPath+"overview", "", http.StatusOK, `"needs":[]`) // c may be back in a minute
	c.publish(`{"kind": "Exclude", "machine": "c", "by": "ana"}`)
	c.expect(fleetPath+"overview", "", http.StatusOK, `"needs":[{"kind":"Stuck","name":"hosts"`)
	c.expect(fleetPath+"why?name=c", "", http.StatusOK, "It is not ready", "catches up once it is included")
}

func TestABudgetIsAsFullAsItsTightestLimit(t *testing.T) {
	r := newRig(t)
	r.busyFleet(3) // of search's eight machines, the one in rack r4 is borrowed
	for want, spec := range map[string]events.BudgetSpec{
		"1 of 3 down":            {Quorum: true},
		"1 of 2 down":            {MaxDown: "50%", MinUp: "6"},
		"1 of 1 down in rack=r4": {Per: "rack", MaxDown: "10%", MaxGroupsDown: "2"},
		"1 of 1 group down":      {Per: "rack", MaxDown: "2", MaxGroupsDown: "1"},
		"1 of 0 taken":           {MaxTaken: "0"},
	} {
		spec.Name, spec.Deployment = "spares", "search"
		r.send(&spec)
		o, err := r.source().Overview("", 0)
		must(t, err)
		if b := o.Budgets[0]; fmt.Sprintf("%d of %d %s", b.Used, b.Allowed, b.Counts) != want {
			t.Errorf("got %+v; want %s", b, want)
		}
	}
}

func TestTheMapOfALargeFleetIsBoundedAndHidesNothingThatIsDown(t *testing.T) {
	r := newRig(t)
	var batch []events.Event
	for i := range 6000 {
		batch = append(batch, &events.Machine{Name: fmt.Sprint("m", i), Ready: i != 5994, Labels: map[string]string{"rack": fmt.Sprint("r", i/10)}})
	}
	r.send(batch...)
	c := serveHistory(t, r)
	get := func(query string) (m projections.MachineMap, cells []string) {
		must(t, json.Unmarshal([]byte(c.expect(fleetPath+"map?"+query, "", http.StatusOK)), &m))
		for _, g := range m.Groups {
			for _, cell := range g.Cells {
				cells = append(cells, cell.Name)
			}
		}
		return m, cells
	}
	if m, cells := get("by=rack"); m.Machines != 6000 || len(m.Groups) != 500 || m.Omitted != 100 || !slices.Equal(cells, []string{"m5994"}) {
		t.Errorf("%d machines in %d groups, %d omitted, with the cells %q", m.Machines, len(m.Groups), m.Omitted, cells)
	}
	if _, cells := get("by=rack&group=r599"); len(cells) != 10 {
		t.Errorf("one rack has the cells %q", cells)
	}
	if _, cells := get("by=zone&group="); len(cells) != 3000 || !slices.Contains(cells, "m5994") {
		t.Errorf("those without a zone have %d cells, perhaps without the one that is down", len(cells))
	}
}
