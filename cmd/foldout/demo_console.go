package main

import (
	"context"
	"errors"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/foldout-dev/foldout/adapters/simfleet"
	"github.com/foldout-dev/foldout/adapters/web"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/showcase"
	"github.com/foldout-dev/foldout/events"
)

// serveConsole keeps a simulated fleet busy behind the console, until ctx ends.
func (d *demo) serveConsole(ctx context.Context, data string, server *web.Server) error {
	err := d.withEngine(ctx, data, func(ctx context.Context) error {
		if err := showcase.Start(ctx, d.client, d.answerer); err != nil {
			return err
		}
		server.Mount(web.Site{Daemon: d.engine, Fleets: []web.Fleet{{Name: "default", Ask: d.answerer, Client: d.client}}})
		d.out.line(bold.of("The console is at %s", server.URL()))
		d.out.paragraph("", plain, "Its machines are simulated, so try anything: web will ask for your approval, and search will halt. Ctrl-C ends it.")
		d.out.line(dim.of("The verbs work on it too, as in: foldout status --data %s", data))

		const atOnce = 24 // more than the fleet's limits let run
		machines := simfleet.New(d.client, showcase.Behaviour, slog.New(slog.DiscardHandler))
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return machines.Run(ctx, events.DefaultExecutor, atOnce) })
		group.Go(func() error { return showcase.Play(ctx, d.client, d.answerer) })
		return group.Wait()
	})
	return errors.Join(err, server.Close())
}
