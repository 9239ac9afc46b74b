package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/poller"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, gateCommand) }

func gateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "gate open|close|poll NAME", GroupID: groupSteer,
		Short: "Open or close a gate that rollouts wait on, or keep it by a health check",
		Long: `A rollout that lists a gate under strategy.gates stops while that gate is closed.
One that is opened with --for closes by itself after that long, unless it is opened again.

Poll takes a reading at intervals until it is interrupted, and keeps the gate open while they are
good. The reading is a PromQL query, whose every value must be within --below and --above, or a
program, which must exit with 0 and, given such bounds, print a number within them. An error, an
empty answer and the death of the poller all close the gate. It never opens one closed by hand.`,
		Example: `  foldout gate close error-rate --note "5xx above 1%"
  foldout gate open error-rate --for 10m
  foldout gate poll error-rate --prometheus http://prometheus:9090 --query 'job:errors:ratio5m' --below 0.01
  foldout gate poll ceph --every 30s -- ./ceph-is-healthy.sh`,
	}
	note := noteFlag(cmd)
	lasts := cmd.Flags().Duration("for", 0, "close the gate after this long (default: never, or with poll four times --every)")
	p := pollFlags(cmd)
	t, withSender := senderFlags(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error { return checkGateArgs(cmd, args, *lasts) }

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "poll" {
			by, _ := cmd.Flags().GetString("by") // senderFlags has made it
			config := poller.Config{Gate: args[1], Every: p.every, For: cmp.Or(*lasts, 4*p.every), By: cmp.Or(by, "poller"), Note: *note}
			return p.run(cmd, t, config, args[2:])
		}
		return withSender(func(ctx context.Context, s *sender) error {
			return setGate(ctx, s, &events.Gate{Name: args[1], Open: args[0] == "open", Note: *note, For: events.Duration(*lasts)})
		})
	}
	return cmd
}

func checkGateArgs(cmd *cobra.Command, args []string, lasts time.Duration) error {
	switch verb := optional(args); {
	case verb != "" && verb != "open" && verb != "close" && verb != "poll":
		return usagef("gate needs open or close, or poll, not %q", verb)
	case cmd.Flags().Changed("for") && (lasts <= 0 || verb == "close"):
		return usagef("--for takes a time above 0s, and is not for close: a closed gate never opens by itself")
	case verb == "poll" && cmd.ArgsLenAtDash() == 2:
		return nil
	case verb != "poll" && slices.ContainsFunc([]string{"every", "prometheus", "prometheus-token-file", "query", "above", "below"}, cmd.Flags().Changed):
		return usagef("--every, --prometheus, --query, --above and --below are for gate poll")
	}
	return takes("open or close", "NAME")(cmd, args)
}

func setGate(ctx context.Context, s *sender, gate *events.Gate) error {
	if gate.For != 0 {
		gate.Until = events.TimeOf(time.Now()).Add(gate.For)
	}
	s.Afterwards = func(status *projections.Status) {
		if slices.Contains(status.UnusedGates, gate.Name) {
			warn(s.cmd, unusedGate(gate.Name))
		}
	}
	applied, err := s.send(ctx, gate)
	if !applied || err != nil {
		return err
	}
	newScreen(s.cmd.OutOrStdout()).printf("Recorded: %s", words.Event(gate))
	if gate.Open && gate.For == 0 && s.Before != nil && slices.ContainsFunc(s.Before.Gates, func(g projections.GateStatus) bool { return g.Name == gate.Name }) {
		warn(s.cmd, "without --for, "+gate.Name+" stays open for good unless its poller is running")
	}
	return nil
}

func unusedGate(name string) string {
	return "No spec lists " + name + " under strategy.gates, so closing it stops nothing"
}

// A gatePoll holds the flags of gate poll.
type gatePoll struct {
	every                        time.Duration
	prometheus, tokenFile, query string
	above, below                 float64
}

func pollFlags(cmd *cobra.Command) *gatePoll {
	p, flags := new(gatePoll), cmd.Flags()
	flags.DurationVar(&p.every, "every", 15*time.Second, "with poll, the time between readings, and the longest that one may take")
	flags.StringVar(&p.prometheus, "prometheus", "", "with poll, the `URL` of Prometheus (or $FOLDOUT_PROMETHEUS, if it holds a password)")
	flags.StringVar(&p.tokenFile, "prometheus-token-file", "", "`FILE` with a bearer token for Prometheus, read anew for each query")
	flags.StringVar(&p.query, "query", "", "with poll, the `PROMQL` to ask")
	flags.Float64Var(&p.above, "above", 0, "a reading is good only above this `NUMBER`")
	flags.Float64Var(&p.below, "below", 0, "a reading is good only below this `NUMBER`")
	return p
}

func (p *gatePoll) run(cmd *cobra.Command, t *target, config poller.Config, program []string) (err error) {
	config.Note, config.Log = cmp.Or(config.Note, words.Excerpt(p.query, 240)), logger(cmd)
	if config.Probe, err = p.probe(cmd, program); err != nil {
		return usageError{err}
	}
	if err := config.Check(); err != nil {
		return usageError{err}
	}
	c, err := t.connect()
	if err != nil {
		return err
	}
	defer c.Close()
	return poller.Run(cmd.Context(), c, config)
}

func (p *gatePoll) probe(cmd *cobra.Command, program []string) (poller.Probe, error) {
	var bounds poller.Bounds
	if cmd.Flags().Changed("above") {
		bounds.Above = &p.above
	}
	if cmd.Flags().Changed("below") {
		bounds.Below = &p.below
	}
	switch forPrometheus := p.prometheus+p.query+p.tokenFile != ""; {
	case math.IsNaN(p.above+p.below) || bounds.Above != nil && bounds.Below != nil && p.above >= p.below:
		return nil, errors.New("no number is within --above and --below")
	case forPrometheus == (len(program) > 0):
		return nil, errors.New("gate poll needs either --prometheus and --query, or -- PROGRAM")
	case !forPrometheus:
		return poller.Program(program[0], program[1:], bounds)
	}
	var token func() (string, error)
	if p.tokenFile != "" {
		token = func() (string, error) { return httpToken(p.tokenFile, "") }
	}
	return poller.Prometheus(cmp.Or(p.prometheus, strings.TrimSpace(os.Getenv("FOLDOUT_PROMETHEUS"))), p.query, bounds, token)
}
