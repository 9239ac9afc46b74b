package engine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

const (
	day          = 24 * events.Hour
	servers      = 400
	updateLength = 2 * events.Hour
	// With no outages, 400 hosts go in 50 rounds of 8.
	idealLength         = 100 * events.Hour
	mostTaken, mostDown = 8, 48
)

// TestRealOutages updates 400 GPU servers while the faults of a real year befall them.
//
// A fault that overlaps an update spoils it. The worker reports that only when its
// two hours are up, and the host returns from repair on the old version.
func TestRealOutages(t *testing.T) {
	faults := readFaults(t)
	if got := playOutages(t, nil, 0, fleetKind{}); got.length != idealLength {
		t.Errorf("with no outages it takes %v, want %v", got.length, idealLength)
	}
	t.Logf("day | InPlace | the same, spoilt updates retried | pool with a limit of 2%%, retried")
	for start := events.Duration(0); start <= 300*day; start += 30 * day {
		alone, retried := playOutages(t, faults, start, fleetKind{}), playOutages(t, faults, start, fleetKind{retries: true})
		t.Logf("%3d | %v | %v | %v", start/day, alone, retried, playOutages(t, faults, start, fleetKind{pool: true, retries: true}))
		for _, got := range []outcome{alone, retried} {
			if !got.ended || got.length > idealLength*11/10 {
				t.Errorf("begun on day %d: %v, want an end within 110 hours", start/day, got)
			}
		}
	}
}

// A faultEdge is a fault's beginning on a server, or its end.
type faultEdge struct {
	at             events.Duration
	server, change int
}

func readFaults(t *testing.T) (faults []faultEdge) {
	data, err := os.ReadFile("../../shared/samples/outages/fault_trace.json")
	if err != nil {
		t.Skip("../shared is not beside the repository")
	}
	var trace []struct {
		Node string  `json:"node_id"`
		Day  float64 `json:"event_time"`
		Type string  `json:"event_type"`
	}
	if err := json.Unmarshal(data, &trace); err != nil {
		t.Fatal(err)
	}
	numbers := map[string]int{}
	for _, e := range trace {
		if _, known := numbers[e.Node]; !known {
			// The step is prime to 400, so the servers that ever fail are spread over the order of updates.
			numbers[e.Node] = len(numbers) * 173 % servers
		}
		f := faultEdge{events.Duration(e.Day*86400) * events.Second, numbers[e.Node], 1}
		if e.Type == "fault_end" {
			f.change = -1
		}
		faults = append(faults, f)
	}
	slices.SortStableFunc(faults, func(a, b faultEdge) int { return cmp.Compare(a.at, b.at) })
	return faults
}

// A fleetKind says how the servers are run. With retries, whoever repairs one includes it if its update was spoilt.
type fleetKind struct{ pool, retries bool }

type outcome struct {
	ended bool
	// mostly is how long it took to update 95% of the servers.
	length, mostly               events.Duration
	updated, failures, worstDown int
}

func (o outcome) String() string {
	if !o.ended {
		return fmt.Sprintf("no end, %d updated", o.updated)
	}
	return fmt.Sprintf("%4.0f h (95%% in %4.0f h), %d updated, %2d failures, %2d down", o.length.Std().Hours(), o.mostly.Std().Hours(), o.updated, o.failures, o.worstDown)
}

type server struct {
	name, version string
	// faults counts those under way, which may overlap.
	faults int
	// update is the command at work on it until done.
	update *events.Command
	done   events.Time
	spoilt bool
}

func (s *server) down() bool { return s.faults > 0 || s.update != nil }

// A datacenter is the truth about the servers, and keeps its own count of the limits.
type datacenter struct {
	*rig
	fleetKind
	outcome
	servers []*server
	byName  map[string]*server
}

func playOutages(t *testing.T, faults []faultEdge, start events.Duration, kind fleetKind) outcome {
	dc := &datacenter{rig: newRig(t), fleetKind: kind, byName: map[string]*server{}}
	dc.follower = nil
	for i := range servers {
		s := &server{name: fmt.Sprintf("gpu%03d", i), version: "v1"}
		dc.servers, dc.byName[s.name] = append(dc.servers, s), s
	}
	// The engine has watched the fleet for a day when the update begins.
	began := dc.wall.Add(day)
	for ; len(faults) > 0 && faults[0].at < start-day; faults = faults[1:] {
		dc.servers[faults[0].server].faults += faults[0].change
	}
	dc.adopt()
	dc.onRecord = func(r *events.Record) {
		for _, d := range r.Decisions {
			if d.Kind == events.CountFailure {
				dc.failures++
			}
			if d.Kind == events.Finish && dc.wall > began {
				dc.ended, dc.length = true, dc.wall.Sub(began)
			}
		}
	}
	for asked, end := false, began.Add(365*day); !dc.ended && dc.wall < end; {
		next := end
		if !asked {
			next = began
		}
		if len(faults) > 0 {
			next = min(next, began.Add(faults[0].at-start))
		}
		dc.passUntil(next)
		for ; len(faults) > 0 && began.Add(faults[0].at-start) <= dc.wall; faults = faults[1:] {
			dc.befall(faults[0])
		}
		if !asked && dc.wall == began {
			asked = true
			dc.specify("v2")
		}
		dc.finishUpdates()
		dc.decide()
		dc.startUpdates()
		if dc.updated = dc.countServers(func(s *server) bool { return s.version == "v2" }); dc.mostly == 0 && dc.updated >= servers*95/100 {
			dc.mostly = dc.wall.Sub(began)
		}
	}
	return dc.outcome
}

func (dc *datacenter) adopt() {
	if !dc.pool {
		dc.publish(&events.Set{Name: "v1", Deployment: "gpu", Template: events.Template{"version": "v1"}})
		dc.publish(&events.BudgetSpec{Name: "capacity", MaxTaken: "2%", MaxDown: "12%"})
	}
	for _, s := range dc.servers {
		dc.show(s)
	}
	dc.specify("v1")
	dc.decide()
}

func (dc *datacenter) specify(version string) {
	control := events.Control{CommandTimeout: 3 * events.Hour}
	if dc.pool {
		dc.publish(&events.Pool{Name: "gpu", Target: version, Control: control, Strategy: events.Strategy{MaxUnavailable: "2%"}})
		return
	}
	// The floor is as wide as maxDown, so that it is the budget that binds.
	dc.publish(&events.Deployment{Name: "gpu", Template: events.Template{"version": version}, Control: control, Strategy: events.Strategy{
		Type: events.InPlace, MaxUnavailable: "12%", ExcludeAfter: events.Hour, MaxExcluded: "10%", FailureStop: &events.FailureStop{MaxFailureShare: "5%"},
	}})
}

// passUntil stops early for the end of an update, or for a timer of the engine.
func (dc *datacenter) passUntil(next events.Time) {
	for _, s := range dc.servers {
		if s.update != nil {
			next = min(next, s.done)
		}
	}
	if in, due := dc.engine.Due(dc.wall, dc.now); due {
		next = min(next, dc.wall.Add(in))
	}
	dc.wall, dc.now = next, dc.now.Add(next.Sub(dc.wall))
}

func (dc *datacenter) show(s *server) {
	if !dc.pool {
		dc.publish(&events.Machine{Name: s.name, Deployment: "gpu", Set: map[string]string{"v1": "v1", "v2": "gpu-1"}[s.version], Ready: !s.down()})
		return
	}
	ready := events.Condition{Type: "Ready", Status: events.True}
	if s.down() {
		ready.Status = events.False
	}
	dc.publish(&events.Node{Name: s.name, Pool: "gpu", Running: s.version, Conditions: []events.Condition{ready}})
}

func (dc *datacenter) befall(f faultEdge) {
	s := dc.servers[f.server]
	s.faults += f.change
	s.spoilt = s.spoilt || s.update != nil
	dc.showAndRetry(s)
}

func (dc *datacenter) showAndRetry(s *server) {
	if dc.show(s); s.spoilt && !s.down() && dc.retries {
		s.spoilt = false
		dc.decide() // a failure has to be settled before it can be retried
		dc.publish(&events.Include{Machine: s.name})
	}
}

func (dc *datacenter) finishUpdates() {
	for _, s := range dc.servers {
		if s.update == nil || s.done > dc.wall {
			continue
		}
		result := &events.Result{Command: s.update.ID, Outcome: events.Failed}
		if s.update = nil; !s.spoilt {
			s.version, result.Outcome = "v2", events.Done
		}
		dc.publish(result)
		dc.showAndRetry(s)
	}
}

// startUpdates has a worker claim each new command, and judges those that are granted.
func (dc *datacenter) startUpdates() {
	for ; dc.played < len(dc.commands); dc.played++ {
		c := dc.commands[dc.played]
		if c.Kind == events.CreateMachine || c.Kind == events.DeleteMachine {
			dc.Fatalf("%s %s is ordered", c.Kind, c.Machine)
		}
		if c.Kind != events.UpdateMachine {
			continue
		}
		dc.publish(&events.Result{Command: c.ID, Outcome: events.Started})
		if dc.decide(); dc.state.Claim(c.ID) != events.ClaimGranted {
			dc.Fatalf("the update of %s is not granted, although nothing has changed", c.Machine)
		}
		s := dc.byName[c.Machine]
		s.update, s.done, s.spoilt = c, dc.wall.Add(updateLength), s.faults > 0
		taken := dc.countServers(func(s *server) bool { return s.update != nil })
		down := dc.countServers(func(s *server) bool { return s.down() || s.spoilt })
		if dc.worstDown = max(dc.worstDown, down); !dc.pool && (taken > mostTaken || down > mostDown || s.spoilt) {
			dc.Errorf("with %s, which has %d faults, %d are taken and %d are down", s.name, s.faults, taken, down)
		}
		dc.show(s)
		dc.decide()
	}
}

func (dc *datacenter) countServers(match func(*server) bool) (n int) {
	for _, s := range dc.servers {
		if match(s) {
			n++
		}
	}
	return n
}
