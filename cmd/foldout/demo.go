package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/adapters/simfleet"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/workguard"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, demoCommand) }

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "demo", GroupID: groupRun, Args: takes(),
		Short: "Watch a whole rollout with an incident, in seconds",
		Long: "Demo runs the real engine, NATS server and journal against simulated machines, and keeps the history for you to question.\n" +
			"With --http it keeps a larger fleet busy instead, for you to steer from the console, until it is interrupted.",
		Example: `  foldout demo
  foldout demo --data ./demo-data
  foldout demo --http 127.0.0.1:8080`,
	}
	data := cmd.Flags().String("data", "", "an empty folder `DIR` for the history (default: a new temporary one)")
	listener := listenerFlags(cmd, "", "serve the console of a busy fleet on `HOST:PORT`, until interrupted")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if listener.config.Address == "" && listener.used() {
			return usagef("the --http-… flags need --http HOST:PORT")
		}
		if *data == "" {
			if *data, err = os.MkdirTemp("", "foldout-demo-"); err != nil {
				return err
			}
		}
		if entries, _ := os.ReadDir(*data); len(entries) > 0 {
			return fmt.Errorf("%s is not empty, and the demo must not mix with another history: remove it, or name another folder", *data)
		}
		out := newScreen(cmd.OutOrStdout())
		d := &demo{out: out, log: logPrinter{out: out}}
		if listener.config.Address != "" {
			server, err := listener.listen(cmd)
			if err != nil {
				return err
			}
			return d.serveConsole(cmd.Context(), *data, server)
		}
		if err := d.run(cmd.Context(), *data); err != nil {
			return err
		}
		d.suggest(*data)
		return nil
	}
	return cmd
}

type demo struct {
	out      *screen
	log      logPrinter
	engine   *daemon.Daemon
	client   *client.Client
	answerer query.Answerer
	machines *simfleet.Fleet
	record   uint64 // the last that was printed

	// What the story came to, for the questions at the end.
	victim, replaced, repair string
}

// withEngine runs body beside a daemon of the demo's own.
func (d *demo) withEngine(ctx context.Context, data string, body func(context.Context) error) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	d.engine, err = daemon.Start(ctx, daemon.Config{Data: data, Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler), Answer: query.Serve})
	if err != nil {
		return err
	}
	defer func() { stop(); err = errors.Join(err, d.engine.Wait()) }()
	if d.client, err = client.Connect(d.engine.URL(), "default"); err != nil {
		return err
	}
	defer d.client.Close()
	if err := workguard.Check(ctx, d.client, "default", events.DefaultExecutor, true, false); err != nil {
		return err
	}
	d.answerer = query.Remote(d.client.Conn(), "default")
	return body(ctx)
}

func (d *demo) run(ctx context.Context, data string) error {
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	return d.withEngine(ctx, data, func(ctx context.Context) error {
		d.machines = simfleet.New(d.client, sim.Behaviour{ReadyAfter: events.Second / 2, DeleteAfter: events.Second / 4}, slog.New(slog.DiscardHandler))
		ctx, endStory := context.WithCancel(ctx)
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return d.machines.Run(ctx, events.DefaultExecutor, 8) })
		group.Go(func() error { defer endStory(); return d.tell(ctx) })
		return group.Wait()
	})
}

func demoSpec(version string) *events.Deployment {
	return &events.Deployment{
		Meta: events.Meta{By: "demo"}, Name: "workers", Replicas: new(5),
		Template: events.Template{"version": version, "image": "ubuntu-24.04"},
		Strategy: events.Strategy{MaxSurge: "1", MaxUnavailable: "1"},
	}
}

func (d *demo) tell(ctx context.Context) error {
	check := &events.HealthCheck{
		Name: "workers-health", Deployment: "workers",
		NodeConditions: []events.Symptom{{Type: "Ready", Status: events.False, Timeout: new(2 * events.Second)}},
	}
	finished := func(l *projections.Line) bool { return l.Kind == events.Finish }
	err := d.scene(ctx, "1. Five workers come up on v1.33.0. One extra machine is allowed, and four must always serve.",
		finished, demoSpec("v1.33.0"), check)
	if err != nil {
		return err
	}
	deletions := 0
	err = d.scene(ctx, "2. The template changes to v1.34.0.", func(l *projections.Line) bool {
		if l.Kind == events.CreateMachine && d.victim == "" {
			d.victim = l.Machine
		}
		if l.Kind == events.DeleteMachine {
			d.replaced = l.Machine
			deletions++
		}
		return deletions >= 3 // only once the first two new machines serve
	}, demoSpec("v1.34.0"))
	if err != nil {
		return err
	}
	d.machines.Fail(d.victim)
	return d.scene(ctx, "3. The node of "+d.victim+" fails. The rollout counts the loss at once, and repair replaces the machine.", func(l *projections.Line) bool {
		if l.Kind == events.DeleteMachine && l.Reason.Code == events.Repair {
			d.repair = l.ID
		}
		return finished(l)
	})
}

// scene publishes events and prints the decisions that follow, up to one that ends it.
func (d *demo) scene(ctx context.Context, title string, ends func(*projections.Line) bool, batch ...events.Event) error {
	d.out.line()
	d.out.paragraph("", bold, title)
	if len(batch) > 0 {
		if _, err := d.client.Publish(ctx, batch...); err != nil {
			return err
		}
	}
	tick := time.NewTicker(25 * time.Millisecond)
	defer tick.Stop()
	for over := false; !over; <-tick.C {
		req := query.Request{Verb: "log", Filter: projections.Filter{AfterRecord: d.record}}
		err := ask.Each(ctx, d.answerer, req, func(l *projections.Line) error {
			d.record, over = l.Record, ends(l) || over
			if l.Kind != events.Wait || l.Reason.Code == events.AtFloor && d.victim != "" {
				d.log.print(l)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) suggest(data string) {
	d.out.line()
	d.out.line(bold.of("The history is in %s. Ask it:", data))
	question := func(command, meaning string) []span {
		return []span{plain.of("foldout %s --data %s", command, data), dim.of("# %s", meaning)}
	}
	d.out.table("  ", [][]span{
		question("why "+d.victim, "why was that new machine deleted?"),
		question("why "+d.replaced, "and that old one?"),
		question("replay "+words.ID(d.repair), "the repair, with the state it saw"),
		question("log", "every decision"),
		question("verify", "decide it all again, and compare"),
	})
}
