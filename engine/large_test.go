package engine_test

import (
	"fmt"
	"math/rand/v2"
)

// largeScenarios have fleets too large for a transcript. Some of the engine's
// shortcuts, such as the lines for wide limits, are taken only in those.
func largeScenarios() (all []scenario) {
	for seed := range uint64(24) {
		all = append(all, scenario{fmt.Sprint("large fleet ", seed), largeScenario(rand.New(rand.NewPCG(seed, 0)))})
	}
	return all
}

// largeScenario rolls two deployments and a pool of their nodes at once, under budgets that overlap.
func largeScenario(random *rand.Rand) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	sizes := map[string]int{"w": 20 + random.IntN(60), "x": 10}
	machine := func() string {
		name := pick(random, "w", "w", "x")
		return fmt.Sprint(name, 1+random.IntN(sizes[name]))
	}
	for _, name := range []string{"w", "x"} {
		add("given Deployment %s %d a b c d e {shadow: %s, strategy: {maxUnavailable: %s, %s%s}}", name, sizes[name], pick(random, "false", "false", "false", "true"),
			pick(random, "2", "25%", "100%"), pick(random, "type: InPlace", "maxSurge: 0, inPlace: [version]", "maxSurge: 2"), pick(random, "", "", ", zoneLabel: zone"))
	}
	nodes := fmt.Sprintf("Pool {name: p, target: v1, strategy: {maxUnavailable: %s%s}}", pick(random, "2", "6"), pick(random, "", ", zoneLabel: zone"))
	for range 16 {
		nodes += fmt.Sprintf("; Node {name: %s, pool: p, running: v1}", machine())
	}
	add("%s", nodes)
	for range random.IntN(4) {
		add("%s", pick(random,
			"Budget {name: all, maxDown: 4}", "Budget {name: taken, maxTaken: 3}", "Budget {name: own, deployment: w, maxDown: 3}", "Fleet {maxDisrupted: 5}",
			"Budget {name: racks, per: zone, maxGroupsDown: 2}", "Budget {name: racks, per: zone, maxGroupsDown: 1}", "Budget {name: each, per: zone, maxDown: 1}",
		))
	}
	if random.IntN(2) == 0 {
		shards := "Budget {name: quorum, quorum: true, machines: [x1, x2, x3]}"
		for i := range 30 {
			shards += fmt.Sprintf("; Budget {name: shard%d, maxDown: 1, machines: [w%d, w%d]}", i, 1+random.IntN(10), 11+random.IntN(10))
		}
		add("%s", shards)
	}
	add("change w {template: {version: v2}}; change x {template: {version: v2}}; change p {target: %s}", pick(random, "v1", "v2"))
	for i := range 8 {
		add("play 3m")
		add("%s", pick(random, "seen "+machine(), "ready "+machine(), fmt.Sprintf("Request {id: r%d, by: bob, machines: [%s]}", i, machine()), fmt.Sprintf("Return {id: r%d}", i/2)))
	}
	return lines
}
