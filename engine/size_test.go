package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

// FuzzStep goes from bytes to a stored record. The rig demands that every record fits a
// message, reads back, and folds to the engine's own state. The seed picks what the fleet
// holds when the bytes arrive, all of it as large as it may be.
func FuzzStep(f *testing.F) {
	for seed, text := range []string{
		`{"kind": "Scale", "deployment": "a", "replicas": 40}`,
		`{"kind": "Freeze"}`,
		`[{"kind": "Machine", "name": "a-1-1", "gone": true}, {"kind": "Restart", "deployment": "b", "id": "r"}]`,
		`{"kind": "Budget", "name": "b", "maxDown": 1}`,
		"[" + strings.Repeat(`{"kind": "Hold", "source": "`+strings.Repeat("s", events.MaxNameBytes)+`"},`, events.MaxBatch-1) + "0]",
		`{"kind": "Deployment", "name": "a", "template": {"v": 2}, "strategy": {"maxSurge": "100%"}}`,
		`{"kind": "Deployment", "name": "a", "template": {"v": 2}, "strategy": {"type": "InPlace", "excludeAfter": "1s", "failureStop": {"maxFailures": "5%"}, "stages": [{"selector": {"matchLabels": {"rack": "a"}}}]}}`,
		`[{"kind": "Exclude", "machine": "a-1-1"}, {"kind": "Include", "machine": "a-1-1"}, {"kind": "Rollback", "deployment": "a"}]`,
		`{"kind": "Expedite", "deployment": "a", "skip": ["stages", "window"], "until": "2026-01-06T00:00:00Z", "note": "n"}`,
		`{"kind": "Label", "machine": "a-1-1", "labels": {"rack": "a"}, "remove": ["zone"]}`,
		`{"kind": "Result", "command": "c", "outcome": "Checkpoint"}`,
	} {
		f.Add(uint64(seed), []byte(text))
	}
	f.Fuzz(func(t *testing.T, seed uint64, data []byte) {
		n := nonsense{rand.New(rand.NewPCG(seed, 0)), newRig(t)}
		n.publish(n.largeSpec("a"), n.largeSpec("b"), n.largeSpec(long("c", events.MaxNameBytes-24)))
		if n.decide(); len(n.commands) < 6 {
			t.Fatalf("the large specs gave only %d commands", len(n.commands))
		}
		n.publish(n.largeSpec("a"), n.event(), n.event())
		class := events.ClassObserved
		if batch, err := events.Decode(data); err == nil && batch[0].Event != nil {
			class = events.ClassOf(batch[0].Event)
		}
		n.append(class, data)
		// A spec for a million machines is no fault, but would take too long.
		for range 3 {
			n.step()
		}
	})
}

// long is made of what JSON escapes.
func long(prefix string, bytes int) string { return prefix + strings.Repeat("<", bytes-len(prefix)) }

func (n nonsense) largeSpec(name string) *events.Deployment {
	labels := map[string]string{}
	for i := range events.MaxLabelBytes / (12*events.MaxNameBytes + 6) {
		labels[long(fmt.Sprint(i), events.MaxNameBytes)] = long("", events.MaxNameBytes)
	}
	return &events.Deployment{
		Name: name, Replicas: new(1 + n.IntN(6)), Labels: labels, Control: events.Control{Encoding: pick(n, events.JSON, events.JSON, events.Msgpack)},
		Template: events.Template{"v": long(n.version(), pick(n, 60_000, events.MaxTemplateBytes-1))},
	}
}

func TestLabelsThatFitNoCommandAreRejected(t *testing.T) {
	n := nonsense{rand.New(rand.NewPCG(1, 0)), newRig(t)}
	spec := n.largeSpec("a")
	spec.Labels[long("more", events.MaxNameBytes)] = long("", events.MaxNameBytes)
	n.publish(spec)
	if n.decide(); n.state.Deployment("a") != nil || n.state.Fleet().Rejected != 1 {
		t.Error("the spec was not rejected")
	}
}
