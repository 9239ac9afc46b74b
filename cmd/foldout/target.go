package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/events"
)

// A target is the fleet that a verb works on, and the way to it.
type target struct {
	url, data, fleet string
	access           natsAccess
	// asFound reads a data folder's journal as it is, without catching up.
	asFound bool
}

func targetFlags(cmd *cobra.Command) *target {
	t := new(target)
	flags := cmd.Flags()
	flags.StringVar(&t.url, "nats", "", "`URL` of the NATS server (default $NATS_URL, or "+nats.DefaultURL+")")
	flags.StringVar(&t.data, "data", "", "the daemon's data folder `DIR`, in place of --nats")
	flags.StringVar(&t.fleet, "fleet", "default", "the fleet's `NAME`")
	t.access.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("nats", "data")
	return t
}

func (t *target) check() error {
	if err := events.CheckToken(t.fleet); err != nil {
		return usagef("--fleet %v", err)
	}
	return nil
}

// connect reaches the NATS server of a running daemon.
func (t *target) connect() (*client.Client, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	url := cmp.Or(t.url, os.Getenv("NATS_URL"), nats.DefaultURL)
	if t.data != "" {
		var running bool
		if url, running = daemon.Running(t.data); !running {
			return nil, fmt.Errorf("no daemon is running on %s; start one with `foldout serve --data %s`", t.data, t.data)
		}
	}
	options, err := t.access.options()
	if err != nil {
		return nil, err
	}
	return client.Connect(url, t.fleet, options...)
}

// withClient runs a verb's body with a connection.
func (t *target) withClient(cmd *cobra.Command, body func(context.Context, *client.Client) error) error {
	c, err := t.connect()
	if err != nil {
		return err
	}
	defer c.Close()
	return body(cmd.Context(), c)
}
