package engine_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/foldout-dev/foldout/events"
)

var exhaustive = flag.Bool("exhaustive", false, "explore the larger bounds, which takes many minutes")

// In each fleet another limit is the tightest, since that one hides the faults of the rest.
var quickFleets = []smallFleet{
	{name: "floor", hosts: 3, inPlace: true, unavailable: 1, slots: 2, maxDown: 2},
	{name: "budget", hosts: 3, inPlace: true, unavailable: 2, slots: 2, maxDown: 1, actions: 1},
	{name: "faults", hosts: 3, inPlace: true, unavailable: 2, slots: 1, maxDown: 2, faults: 1},
	{name: "replacing", hosts: 3, unavailable: 2, slots: 1, maxDown: 2},
}

var largeFleets = []smallFleet{
	{name: "four hosts", hosts: 4, inPlace: true, unavailable: 2, slots: 2, maxDown: 2, faults: 1},
	{name: "two faults", hosts: 3, inPlace: true, unavailable: 2, slots: 2, maxDown: 1, faults: 2},
	{name: "a fault and an action", hosts: 3, inPlace: true, unavailable: 1, slots: 2, maxDown: 2, faults: 1, actions: 1},
	{name: "surge with a fault", hosts: 3, surge: 1, slots: 2, maxDown: 2, faults: 1},
	{name: "surge with an action", hosts: 3, surge: 1, slots: 2, maxDown: 2, actions: 1},
	{name: "no surge with a fault", hosts: 3, unavailable: 2, slots: 1, maxDown: 2, faults: 1},
	{name: "no surge with an action", hosts: 3, unavailable: 1, slots: 2, maxDown: 1, actions: 1},
}

// TestExplore visits every state that the engine can reach on small fleets. docs/reference/simulator.md gives the bounds.
func TestExplore(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // each move makes an engine, and drops it
	fleets := quickFleets
	if *exhaustive {
		fleets = largeFleets
	}
	for _, f := range fleets {
		t.Run(f.name, func(t *testing.T) {
			s := &search{TB: t, fleet: &f}
			found := s.run()
			t.Logf("%d states, %d moves, depth %d", len(s.nodes), s.steps, s.depth)
			if found != nil {
				body, last := s.script(found.path)
				t.Errorf("a promise is broken: %s\nThis shortest way there is a script for testdata:\n\n== %s\n%s", found.promise, f.name, newScript(t).run(body+last))
			}
		})
	}
}

// script takes the steps again, and writes them as a script does. The last line says what should have happened.
func (s *search) script(path []int32) (body, last string) {
	own := &stepper{TB: s}
	made, commands := own.first(s.fleet), map[string]string{}
	body = s.line(made, commands)
	for _, i := range path {
		for _, h := range made.to.world.hosts {
			commands[h.job.id] = "$" + h.name
		}
		made = own.expand(made.to)[i]
		body += s.line(made, commands)
	}
	if made.breach == nil {
		return body, "play\nwant w: wait=none\nwant p: wait=none\n"
	}
	d := made.breach.decision
	return body, fmt.Sprintf("want no decision %s %s\n", d.Kind, cmp.Or(d.Request, d.Machine))
}

func (s *search) line(made step, commands map[string]string) string {
	var statements []string
	for _, e := range made.told {
		statements = append(statements, s.statement(e, commands))
	}
	switch {
	case made.kind == outage:
		statements = append(statements, "outage")
	case made.kind == delay || made.kind == stall:
		statements = append(statements, fmt.Sprint("wait ", longDelay))
	case statements == nil:
		statements = append(statements, "# A worker dies.")
	}
	return strings.Join(statements, "; ") + "\n"
}

// statement writes an event on one line, with commands named after their machines.
func (s *search) statement(e events.Event, commands map[string]string) string {
	e.Header().Confirm = false // scripts set it
	data, err := json.Marshal(e)
	var document yaml.Node
	if err = cmp.Or(err, yaml.Unmarshal(data, &document)); err != nil {
		s.Fatal(err)
	}
	var unquote func(n *yaml.Node)
	unquote = func(n *yaml.Node) {
		if n.Kind == yaml.ScalarNode && n.Value != "" {
			n.Style, n.Value = 0, cmp.Or(commands[n.Value], n.Value)
		}
		for _, child := range n.Content {
			unquote(child)
		}
	}
	unquote(&document)
	event := document.Content[0]
	var kept []*yaml.Node
	for field := range slices.Chunk(event.Content, 2) {
		if field[0].Value != "kind" && field[0].Value != "v" {
			kept = append(kept, field...)
		}
	}
	event.Content = kept
	if data, err = yaml.Marshal(event); err != nil {
		s.Fatal(err)
	}
	return events.KindOf(e) + " " + strings.TrimSpace(string(data))
}
