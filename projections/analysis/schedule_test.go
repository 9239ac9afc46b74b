package analysis_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
)

const (
	shardedMachines, shardCount = 300, 1000
	roundLength                 = 10 * events.Minute
)

// drawShards gives each shard three machines: one from each of three zones that no label shows, or any three.
func drawShards(seed uint64, zoned bool) (shards [][]int) {
	random := rand.New(rand.NewPCG(seed, 0))
	hidden := random.Perm(shardedMachines)
	for range shardCount {
		shard := random.Perm(shardedMachines)[:3]
		for i := range shard {
			if zoned {
				shard[i] = hidden[i*shardedMachines/3+random.IntN(shardedMachines/3)]
			}
		}
		shards = append(shards, shard)
	}
	return shards
}

// roundsFor simulates an update of all machines, checks that no round has two of a shard, and counts the rounds.
func roundsFor(t *testing.T, shards [][]int) int {
	name := func(i int) string { return fmt.Sprintf("m%03d", i) }
	spec := func(version string) *events.Deployment {
		strategy := events.Strategy{MaxSurge: "0", MaxUnavailable: "100%", InPlace: []string{"version"}}
		return &events.Deployment{Name: "db", Replicas: new(shardedMachines), Template: events.Template{"version": version}, Strategy: strategy}
	}
	now := []events.Event{&events.Set{Name: "old", Deployment: "db", Template: spec("v1").Template}}
	for i := range shardedMachines {
		now = append(now, &events.Machine{Name: name(i), Deployment: "db", Set: "old", Ready: true})
	}
	for i, shard := range shards {
		now = append(now, &events.BudgetSpec{Name: fmt.Sprint("shard-", i), Machines: []string{name(shard[0]), name(shard[1]), name(shard[2])}, MaxDown: "1"})
	}
	forecast, err := analysis.Simulate(append(now, spec("v1")), []events.Event{spec("v2")}, analysis.SimulateOptions{UpdateAfter: roundLength})
	if err != nil {
		t.Fatal(err)
	}
	d, round := forecast.Deployments[0], map[string]events.Duration{}
	for _, c := range d.Commands {
		round[c.Machine] = c.Offset / roundLength
	}
	if !d.Finished || len(round) != shardedMachines {
		t.Fatalf("%d machines are updated, and it waits for %+v", len(round), d.Wait)
	}
	for _, shard := range shards {
		if a, b, c := round[name(shard[0])], round[name(shard[1])], round[name(shard[2])]; a == b || b == c || a == c {
			t.Fatalf("shard %v loses two replicas in one round", shard)
		}
	}
	return int(d.Duration / roundLength)
}

// The bounds are what Ganeti's hroller needs for such fleets.
func TestShardsTakeFewRounds(t *testing.T) {
	t.Parallel()
	const seeds = 10
	var zoned, random []int
	sum := 0
	for seed := range uint64(seeds) {
		zoned, random = append(zoned, roundsFor(t, drawShards(seed, true))), append(random, roundsFor(t, drawShards(seed, false)))
		sum += random[seed]
	}
	t.Logf("by seed, in three zones: %v; at random: %v", zoned, random)
	if slices.Max(zoned) > 3 || slices.Max(random) > 9 || 10*sum > 84*seeds {
		t.Error("want 3 rounds in zones, and at random at most 9, with a mean of at most 8.4")
	}
}
