package client_test

import (
	"context"
	"log"
	"os"
	"testing"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
)

// TestMain gives the examples a daemon at $NATS_URL, with one deployment that needs a machine.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "foldout")
	check(err)
	defer os.RemoveAll(dir)
	ctx, stop := context.WithCancel(context.Background())
	d, err := daemon.Start(ctx, daemon.Config{Data: dir, Listen: "127.0.0.1:0", Answer: query.Serve})
	check(err)
	check(os.Setenv("NATS_URL", d.URL()))
	c, err := client.Connect(d.URL(), "default")
	check(err)
	_, err = c.Publish(ctx, &events.Deployment{Name: "workers", Template: events.Template{"version": "v1.34.0"}})
	check(err)
	c.Close()

	m.Run()
	stop()
	check(d.Wait())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
