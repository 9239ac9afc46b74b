//go:build unix

package chaos

import (
	"errors"
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

func TestOutsideViewTellsGoodLogsFromBad(t *testing.T) {
	// A machine has one command in these logs, which bears its name.
	claimBy := func(worker int, machine string, seq uint64) entry {
		return entry{What: claimed, Command: machine, Worker: worker, Seq: seq}
	}
	claim := func(machine string, seq uint64) entry { return claimBy(1, machine, seq) }
	begin := func(kind events.DecisionKind, p phase) func(string) entry {
		return func(machine string) entry {
			return entry{What: began, Machine: machine, Kind: kind, Phase: p, Command: machine, Worker: 1}
		}
	}
	create, update, remove := begin(events.CreateMachine, starting), begin(events.UpdateMachine, updating), begin(events.DeleteMachine, stopping)
	repeatUpdate := begin(events.UpdateMachine, up)
	end := func(machine string, p phase) entry { return entry{What: ended, Machine: machine, Phase: p} }
	hold := func(machine string, seq uint64) entry { return entry{What: restrained, Machine: machine, Seq: seq} }
	release := func(machine string) entry { return entry{What: freed, Machine: machine} }
	pause := func(seq uint64) entry { return hold("", seq) }
	die := func(machine string, seq uint64) entry {
		return entry{What: died, Machine: machine, Phase: dead, Seq: seq}
	}
	revive := func(machine string, seq uint64) entry {
		return entry{What: revived, Machine: machine, Phase: up, Seq: seq}
	}

	// No engine led from message 20 to 29, so one record covers them all.
	h := &history{records: []*events.Record{{Through: 1}, {Through: 2}, {Through: 3}, {Through: 4}, {Through: 19}, {Through: 22, Backlog: true}, {Through: 29}}}
	threeUp := []entry{end("a", up), end("b", up), end("c", up)}

	for name, c := range map[string]struct {
		want error
		log  []entry
	}{
		"one take":                         {nil, []entry{claim("a", 1), remove("a")}},
		"a take after another has ended":   {nil, []entry{claim("a", 1), update("a"), end("a", up), claim("b", 2), update("b")}},
		"two takes at once":                {errFloor, []entry{claim("a", 1), update("a"), claim("b", 2), remove("b")}},
		"a take before the new host is up": {errFloor, []entry{claim("a", 1), remove("a"), claim("d", 2), create("d"), claim("b", 3), remove("b")}},
		"a repeat that changes nothing":    {nil, []entry{die("b", 1), claim("a", 2), repeatUpdate("a")}},

		"a take after a known death":       {errFloor, []entry{die("b", 1), claim("a", 2), remove("a")}},
		"a death reported after the grant": {nil, []entry{die("b", 2), claim("a", 1), remove("a")}},
		"a late death excuses only itself": {errFloor, []entry{claim("a", 1), claim("c", 2), die("b", 3), remove("a"), remove("c")}},
		"a death reported in the outage":   {errFloor, []entry{claim("a", 20), die("b", 25), remove("a")}},
		"a take of a dead host":            {nil, []entry{die("a", 1), die("b", 2), claim("a", 3), remove("a")}},
		"a revival after the grant":        {nil, []entry{die("a", 1), die("b", 2), claim("a", 3), revive("a", 4), remove("a")}},
		"a revival before the claim":       {errFloor, []entry{die("a", 1), die("b", 2), revive("a", 3), claim("a", 4), remove("a")}},

		"a creation after a deletion has ended": {nil, []entry{claim("d", 1), create("d"), end("a", absent), claim("e", 2), create("e")}},
		"a creation while a host is stopping":   {errCeiling, []entry{claim("d", 1), create("d"), claim("a", 2), remove("a"), claim("e", 3), create("e")}},

		"a run with no claim":             {errNoClaim, []entry{remove("a")}},
		"a run on another worker's claim": {errNoClaim, []entry{claimBy(2, "a", 1), remove("a")}},

		"a claim after a hold":                {errHeld, []entry{hold("a", 1), claim("a", 2), remove("a")}},
		"a hold after the grant":              {nil, []entry{claim("a", 1), hold("a", 2), remove("a")}},
		"a hold sent first and stored second": {nil, []entry{hold("a", 2), claim("a", 1), remove("a")}},
		"a hold after an unanswered claim":    {errHeld, []entry{claim("a", 20), hold("a", 25), remove("a")}},
		"a second claim after a hold":         {errHeld, []entry{claim("a", 1), hold("a", 2), claim("a", 3), update("a")}},
		"a grant that a woken worker acts on": {nil, []entry{claim("a", 1), hold("a", 2), claimBy(2, "a", 3), update("a")}},
		"a hold on another machine":           {nil, []entry{hold("b", 1), claim("a", 2), remove("a")}},
		"a run after the release":             {nil, []entry{hold("a", 1), claim("a", 2), release("a"), remove("a")}},
		"a run just before the release":       {errHeld, []entry{hold("a", 1), claim("a", 2), remove("a"), release("a")}},
		"a hold on a dead host":               {errHeld, []entry{claim("a", 1), die("a", 2), hold("a", 3), claim("a", 4), update("a")}},

		"a claim after a pause":              {errPaused, []entry{pause(1), claim("a", 2), update("a")}},
		"a pause after the grant":            {nil, []entry{claim("a", 1), pause(2), update("a")}},
		"a second claim after a pause":       {errPaused, []entry{claim("a", 1), pause(2), claim("a", 3), update("a")}},
		"a creation during a pause":          {nil, []entry{pause(1), claim("d", 2), create("d")}},
		"a run after the resume":             {nil, []entry{pause(1), release(""), claim("a", 2), update("a")}},
		"new work on a dead host in a pause": {errPaused, []entry{die("a", 1), pause(2), claim("a", 3), update("a")}},
		"old work on a dead host in a pause": {nil, []entry{claim("a", 1), die("a", 2), pause(3), claim("a", 4), update("a")}},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := viewFromOutside(slices.Concat(threeUp, c.log), limits{floor: 2, ceiling: 4}, h.storedWhenJudged); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}
