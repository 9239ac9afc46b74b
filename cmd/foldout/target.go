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
	"github.com/foldout-dev/foldout/cmd/foldout/internal/importing"
	"github.com/foldout-dev/foldout/events"
)

// A target is the fleet that a verb works on, and the way to it.
type target struct {
	url, data, fleet string
	// files are an incident file or recordings, in place of a fleet.
	files  []string
	access natsAccess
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
	if readsHistory(cmd) {
		flags.StringArrayVarP(&t.files, "file", "f", nil, "`PATH` of an incident file or a Kubernetes recording to read instead; may be repeated")
		cmd.MarkFlagsMutuallyExclusive("nats", "data", "file")
	}
	return t
}

// readsHistory reports whether a verb can do with a history that has no daemon.
func readsHistory(cmd *cobra.Command) bool {
	// The -f of diff is the change. Its --data may still name a file.
	return (cmd.GroupID == groupAsk || cmd.GroupID == groupAnalyse) && cmd.Name() != "commands" && cmd.Name() != "diff"
}

// paths returns the files to read in place of a fleet. --data may name one too.
func (t *target) paths() []string {
	if info, err := os.Stat(t.data); err == nil && !info.IsDir() {
		return []string{t.data}
	}
	return t.files
}

// remote reports whether questions go to a daemon.
func (t *target) remote() bool {
	if len(t.paths()) > 0 {
		return false
	}
	_, running := daemon.Running(t.data)
	return t.data == "" || running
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
	if paths := t.paths(); len(paths) > 0 {
		return nil, fmt.Errorf("%s is a file, which can only be read; this needs a running daemon", paths[0])
	}
	if t.data != "" {
		if err := importing.RefuseImported(t.data); err != nil {
			return nil, err
		}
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

// atRest reports whether the target is a data folder that no daemon holds.
func (t *target) atRest() bool {
	_, running := daemon.Running(t.data)
	return t.data != "" && !running
}
