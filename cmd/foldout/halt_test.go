package main

import (
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
)

func TestHaltedFleetAnswersAndSaysItsHalt(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	kill := inBackground(t, "serve", "--data", data, "--listen", "127.0.0.1:0", "--fleet", "default", "--fleet", "other")
	var url string
	if !eventually(func() (running bool) { url, running = daemon.Running(data); return running }) {
		t.Fatal("the daemon did not start")
	}
	succeed(t, "{kind: Deployment, name: web, replicas: 1, template: {version: v1}}", "apply", "--data", data, "-f", "-")
	c, err := client.Connect(url, "default")
	orFatal(t, err)
	defer c.Close()
	for _, subject := range []string{"foldout.default.decisions", "foldout.default.events.spec"} {
		_, err := c.Conn().RequestWithContext(t.Context(), subject, []byte("junk"))
		orFatal(t, err)
	}
	for _, next := range []func(){kill, func() {}} {
		stdout, stderr, code := program(t, "", "why", "web", "--data", data)
		if code != exitFailure || !strings.Contains(stdout, "web") || !strings.Contains(stderr, "has halted") {
			t.Errorf("why exited with %d:\n%s%s", code, stdout, stderr)
		}
		next()
	}
}
