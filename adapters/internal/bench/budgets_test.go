package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const (
	sharedMachines = 100_000
	sharedBudgets  = 10_000
	rackSize       = 40
	underWay       = 200
)

// sharedFleet returns machines with nodes, labels and a health check, in some deployments that update in place.
func sharedFleet(deployments int) (fleet []events.Event, specs []*events.Deployment, names []string) {
	for d := range deployments {
		s := spec(fmt.Sprint("workers", d), sharedMachines/deployments, 0)
		s.Strategy = events.Strategy{MaxSurge: "0", MaxUnavailable: events.Count(underWay / deployments), InPlace: []string{"version"}}
		fleet = append(fleet, &events.Set{Name: s.Name + "-1", Deployment: s.Name, Template: s.Template})
		for i := range *s.Replicas {
			name, n := member(s.Name, i), len(names)
			labels := map[string]string{"role": fmt.Sprint("role", n%4), "team": "platform", "rack": fmt.Sprint("r", n/rackSize)}
			fleet = append(fleet, &events.Machine{Name: name, Deployment: s.Name, Set: s.Name + "-1", Ready: true, Labels: labels}, nodeReport(name))
			names = append(names, name)
		}
		fleet, specs = append(fleet, s, healthCheck(s.Name)), append(specs, s)
	}
	return fleet, specs, names
}

// fiveBudgetsEach covers each machine by the fleet, its role, its rack and two shards that lie at random.
func fiveBudgetsEach(names []string, fleetWide events.Amount, racksDown events.Amount) (budgets []events.Event) {
	budgets = append(budgets,
		&events.BudgetSpec{Name: "fleet", MaxTaken: fleetWide, MaxDown: "10%"},
		&events.BudgetSpec{Name: "racks", Per: "rack", MaxDown: "4", MaxGroupsDown: racksDown})
	for role := range 4 {
		selector := &events.Selector{MatchLabels: map[string]string{"role": fmt.Sprint("role", role)}}
		budgets = append(budgets, &events.BudgetSpec{Name: fmt.Sprint("role", role), Selector: selector, MinUp: "90%"})
	}
	shards, random := (sharedBudgets-len(budgets))/2, rand.New(rand.NewPCG(3, 4))
	for layer := range 2 {
		members := make([][]string, shards)
		for i, n := range random.Perm(len(names)) {
			members[i%shards] = append(members[i%shards], names[n])
		}
		for i, machines := range members {
			budgets = append(budgets, &events.BudgetSpec{Name: fmt.Sprint("shard", layer, "-", i), Machines: machines, MaxDown: "1"})
		}
	}
	return budgets
}

// A contest is a rig whose machines end their updates, and whose borrowers return their loans, in random order.
type contest struct {
	*rig
	names                  []string
	asked, updates, grants int
	// waiting is how many requests are kept waiting.
	waiting int
}

func newContest(b *testing.B, fleet ...[]events.Event) *contest {
	c := &contest{rig: &rig{b: b, state: state.New(), now: events.Time(events.Hour), random: rand.New(rand.NewPCG(1, 2))}}
	c.engine, c.onRecord = engine.New(c.state, nil), c.hear
	for _, batch := range fleet {
		c.step(batch)
	}
	return c
}

func (c *contest) hear(record *events.Record) {
	for i := range record.Decisions {
		switch d := &record.Decisions[i]; d.Kind {
		case events.UpdateMachine:
			c.updates++
			c.pending = append(c.pending, &events.Machine{Name: d.Machine, Set: d.Set, Ready: true})
		case events.Grant:
			c.grants++
			c.pending = append(c.pending, &events.Return{ID: d.Request})
		}
	}
}

func (c *contest) ask(priority int) events.Event {
	c.asked++
	return &events.Request{ID: fmt.Sprint("request-", c.asked), Machines: []string{c.names[c.random.IntN(len(c.names))]}, Priority: priority, Expected: 1000 * events.Hour}
}

// perEvent returns the mean time of an event. A request is made for each that is granted, and is an event too.
func (c *contest) perEvent(sample, priority int) time.Duration {
	runtime.GC()
	c.inStep = 0
	for range sample {
		if c.asked-c.grants < c.waiting {
			c.step([]events.Event{c.ask(priority)})
		} else {
			c.answer(1)
		}
	}
	return c.inStep / time.Duration(sample)
}

// BenchmarkEventUnderBudgets times an event of a rollout among 100,000 machines under 10,000
// budgets with 1,000 requests waiting, against the same rollout with none of either.
func BenchmarkEventUnderBudgets(b *testing.B) {
	const waiting, sample, rounds = 1000, 2000, 10
	for _, c := range []struct {
		name                 string
		deployments          int
		fleetWide, racksDown events.Amount
		// priority is that of the requests. Below the rollout's, they wait throughout.
		priority int
	}{
		{"requests-behind", 1, "2%", "", -1},
		{"requests-served", 1, "2%", "", 0},
		{"full-budget", 1, events.Count(underWay * 3 / 4), "", -1},
		{"racks-bounded", 1, "2%", "40", -1},
		{"100-rollouts", 100, events.Count(underWay * 3 / 4), "", -1},
	} {
		b.Run(c.name, func(b *testing.B) {
			prepare := func(shared bool) *contest {
				fleet, specs, names := sharedFleet(c.deployments)
				r := newContest(b, fleet)
				if r.names = names; shared {
					r.step(fiveBudgetsEach(names, c.fleetWide, c.racksDown))
					r.waiting = waiting
				}
				var next []events.Event
				for _, s := range specs {
					s.Template = events.Template{"version": "v1", "image": s.Template["image"]}
					next = append(next, s)
				}
				r.step(next)
				r.perEvent(2*sample, c.priority)
				return r
			}
			for b.Loop() {
				// The two take turns, since the speed of a shared host drifts.
				plain, shared := prepare(false), prepare(true)
				var baseline, scaled time.Duration
				for range rounds {
					baseline, scaled = baseline+plain.perEvent(sample, c.priority), scaled+shared.perEvent(sample, c.priority)
				}
				if open := shared.asked - shared.grants; open < waiting-underWay || shared.updates+shared.grants < rounds*sample/4 {
					b.Fatalf("%d requests wait, after %d updates and %d grants", open, shared.updates, shared.grants)
				}
				b.ReportMetric(float64(baseline/rounds), "ns/event-baseline")
				b.ReportMetric(float64(scaled/rounds), "ns/event")
				b.ReportMetric(ratio(scaled, baseline), "x-baseline")
			}
		})
	}
}

// BenchmarkHeapUnderBudgets measures machines with five budgets each: settled, and then in mid-rollout with 1,000 requests.
func BenchmarkHeapUnderBudgets(b *testing.B) {
	for b.Loop() {
		before := liveHeap()
		fleet, specs, names := sharedFleet(1)
		r := newContest(b, fleet)
		b.ReportMetric((liveHeap()-before)/sharedMachines, "B/machine-baseline")
		r.step(fiveBudgetsEach(names, events.Count(underWay*3/4), ""))
		b.ReportMetric((liveHeap()-before)/sharedMachines, "B/machine")
		specs[0].Template = events.Template{"version": "v1", "image": specs[0].Template["image"]}
		r.step([]events.Event{specs[0]})
		r.names, r.waiting = names, 1000
		r.perEvent(10_000, 0)
		b.ReportMetric((liveHeap()-before)/sharedMachines, "B/machine-mid-rollout")
		runtime.KeepAlive(r)
	}
}

// BenchmarkGrant times a request until its borrower has the grant, and a return until the
// next in line has, turn about with an event through the bare relay.
func BenchmarkGrant(b *testing.B) {
	const sample = 2000
	s := newStack(b)
	s.publish(b, &events.Machine{Name: "m", Ready: true}, &events.BudgetSpec{Name: "one", MaxDown: "1"})
	bare, err := client.New(s.client.Conn(), "bare")
	must(b, err)
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	arrived, failed := make(chan time.Time, 1), make(chan error, 3)
	go func() { failed <- s.relay(ctx) }()
	go func() {
		failed <- bare.Subscribe(ctx, events.DefaultExecutor, func(context.Context, *events.Command) error { arrived <- time.Now(); return nil })
	}()
	until := func(began time.Time) time.Duration {
		select {
		case at := <-arrived:
			return at.Sub(began)
		case err := <-failed:
			b.Fatal(err)
			return 0
		}
	}
	asked := 0
	borrow := func(waiting func(*client.Standing)) string {
		asked++
		id := fmt.Sprint("request-", asked)
		go func() {
			if _, err := s.client.Borrow(ctx, &events.Request{ID: id, Machines: []string{"m"}}, waiting); err != nil {
				failed <- err
			}
			arrived <- time.Now()
		}()
		return id
	}
	for b.Loop() {
		var relayed, fresh, next []time.Duration
		for range sample {
			began := time.Now()
			_, err := bare.Publish(ctx, &events.Return{ID: "request"})
			must(b, err)
			relayed = append(relayed, until(began))

			began = time.Now()
			first := borrow(nil)
			fresh = append(fresh, until(began))

			second := borrow(func(*client.Standing) { arrived <- time.Now() })
			until(began)
			began = time.Now()
			must(b, s.client.Return(ctx, first, false))
			next = append(next, until(began))
			must(b, s.client.Return(ctx, second, false))
			s.journaled(b)
		}
		slices.Sort(relayed)
		for kind, times := range map[string][]time.Duration{"asked": fresh, "freed": next} {
			slices.Sort(times)
			for name, i := range map[string]int{"median": sample / 2, "p99": sample * 99 / 100} {
				b.ReportMetric(times[i].Seconds()*1000, "ms-"+kind+"-"+name)
				b.ReportMetric(ratio(times[i], relayed[i]), "x-baseline-"+kind+"-"+name)
			}
		}
	}
}
