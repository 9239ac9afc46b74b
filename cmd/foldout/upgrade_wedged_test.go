package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

// Release 1 takes in specs whose commands fit no record, and then halts at every start.
func testWedgedFolderServesAgain(t *testing.T, release1 binary) {
	labels := map[string]string{}
	for i := range 1024 {
		labels[fmt.Sprintf("%0320d", i)] = strings.Repeat("v", 320)
	}
	spec := func(name string, replicas int, value string, labels map[string]string) string {
		text, err := json.Marshal(events.Deployment{Meta: events.Meta{Kind: "Deployment"}, Name: name, Replicas: &replicas, Template: events.Template{"v": value}, Labels: labels})
		orFatal(t, err)
		return string(text)
	}
	data := t.TempDir()
	old, url := release1.serve(t, data, "--listen", "127.0.0.1:0")
	release1.succeed(t, spec("idle", 0, "1", labels), "apply", "-f", "-", "--nats", url)
	release1.run(t, "["+spec("a", 7, strings.Repeat("x", 60_000), nil)+","+spec("b", 1, "1", labels)+"]", "apply", "-f", "-", "--nats", url)
	if !eventually(old.hasEnded) || !strings.Contains(old.output(t), "too large") {
		t.Fatal("release 1 was not wedged")
	}

	_, url = binary("foldout").serve(t, data, "--listen", "127.0.0.1:0")
	succeed(t, "", "scale", "idle", "1", "--nats", url)
	log := succeed(t, "", "log", "--nats", url)
	if strings.Count(log, "Create a-1-") != 7 || !strings.Contains(log, "labels take") {
		t.Errorf("a should roll out, and b be rejected:\n%s", log)
	}
	if why := succeed(t, "", "why", "idle", "--nats", url); !strings.Contains(why, "its labels take") {
		t.Errorf("of a spec that release 1 let in, why says:\n%s", why)
	}
	succeed(t, "", "verify", "--nats", url)
}
