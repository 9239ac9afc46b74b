package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine/internal/propose"
	"github.com/foldout-dev/foldout/events"
)

// A record that outgrows a message cannot be stored, so each part that can grow must be weighed.
func TestWeighIsNeverLessThanTheStoredSize(t *testing.T) {
	name, text := strings.Repeat("n", events.MaxNameBytes), strings.Repeat("t", 2000)
	names := slices.Repeat([]string{name}, propose.MaxAdvice)
	const time, number = events.Time(1 << 62), 1 << 20
	for part, d := range map[string]events.Decision{
		"nothing":    {},
		"a refusal":  {Kind: events.Reject, Event: &events.ID{Seq: 1 << 40, Index: 999}, Reason: events.Reason{Code: events.WrongSubject}},
		"numbers":    {Kind: events.Wait, Reason: events.Reason{Code: events.AtFloor, Since: time, Until: time, Count: number, Limit: number, Budget: &events.Budget{Replicas: number, Machines: number, Serving: number}}},
		"reason":     {Request: text, Reason: events.Reason{Name: text, Text: text, By: text, Owner: text, Machine: text}},
		"machines":   {Machines: slices.Repeat(names, 10)},
		"holders":    {Reason: events.Reason{Holders: slices.Repeat([]events.Holder{{Machine: name, Set: name, Message: text, HeldBy: name, Request: name, Since: time, Phase: events.PhaseRepairing}}, 50)}},
		"diff":       {Reason: events.Reason{Diff: slices.Repeat([]events.Change{{Field: name, From: text, To: text}}, 50)}},
		"refusals":   {Reason: events.Reason{Refusals: slices.Repeat([]events.Refusal{{Code: events.RepairsInFlight, Owner: name, Machines: number}}, 50)}},
		"effect":     {Effect: &events.Effect{From: text, Message: text, Zone: text, Wants: text, Gate: text}},
		"spoils":     {Effect: &events.Effect{Spoils: names}},
		"advice":     {Advice: &events.Advice{Delete: names}},
		"time zones": {TimeZone: &events.TimeZone{Offsets: slices.Repeat([]events.Offset{{From: time, Ahead: events.Hour}}, 200)}},
	} {
		d.ID = decisionSpace.String()
		stored, err := events.Msgpack.Marshal(&d)
		if err != nil {
			t.Fatal(err)
		}
		if weigh(&d) < len(stored) {
			t.Errorf("%s: weighed as %d bytes, and stored in %d", part, weigh(&d), len(stored))
		}
	}
}
