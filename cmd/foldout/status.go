package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, statusCommand) }

const (
	// screenful bounds the entries of a list that is printed for people.
	screenful = 10
	// A status begins no entry after statusLines, and lists statusNotes of each kind below them.
	statusLines, statusNotes = 25, 3
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status [NAME]", GroupID: groupAsk,
		Short: "Show how the fleet stands",
		Long: `Status shows how the fleet stands, or one deployment, pool, health check, budget or request.

With --wait it takes any number of deployments and pools, or all of them, and waits. It exits with 0
when their rollouts have finished, with 3 when one halts or is rolled back, and otherwise with 1.`,
		Example: `  foldout status
  foldout status control-plane workers --wait --timeout 2h
  foldout status workers --watch
  foldout status --at 03:12 --data ./data`,
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "keep showing it as it changes")
	all := cmd.Flags().Bool("all", false, "list everything, not just the first screenful")
	at := timeFlag(cmd, "at", "as it stood then")
	t, f := targetFlags(cmd), outputFlag(cmd)
	wait := cmd.Flags().Bool("wait", false, "wait until the rollouts have finished, or one halts")
	timeout := cmd.Flags().Duration("timeout", 0, "with --wait, give up after this long (default: never)")
	cmd.MarkFlagsMutuallyExclusive("watch", "at", "wait")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *timeout < 0 || !*wait && cmd.Flags().Changed("timeout") {
			return usagef("--timeout goes with --wait, and cannot be negative")
		} else if *wait {
			return nil
		}
		return takes("[NAME]")(cmd, args)
	}

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req := query.Request{Verb: "status", Name: optional(args)}
		forPeople := func(out *screen, s *projections.Status) { printStatus(out, s, *all) }
		if *wait {
			return waitForRollouts(cmd, t, f, args, *timeout, forPeople)
		}
		if !*watch {
			_, err := answerVerb(cmd, t, f, req, *at, forPeople)
			return err
		}
		return t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) error {
			w := watcher{cmd: cmd, json: f.isJSON(), forPeople: forPeople}
			return poll(ctx, true, func() error {
				status, err := query.Ask[projections.Status](ctx, answerer, req)
				if err != nil {
					return err
				}
				return w.show(status)
			})
		})
	}
	return cmd
}

func printStatus(out *screen, s *projections.Status, all bool) {
	out.now = s.At
	if f := s.Frozen; f != nil {
		out.line(red.of("The fleet is frozen: "), plain.of("%s", f.Describe(s.At)))
	}
	// What needs attention comes first, so that it survives the cut.
	var busy, quiet []func()
	add := func(subject projections.Subject, entry func()) {
		if subject.Waiting != nil || subject.Advice != nil {
			busy = append(busy, entry)
		} else {
			quiet = append(quiet, entry)
		}
	}
	for _, d := range s.Deployments {
		add(d.Subject, func() { printDeployment(out, d); printSteering(out, d.Steering, s.At); printOutlook(out, d.Subject) })
	}
	for _, p := range s.Pools {
		add(p.Subject, func() { printPool(out, p); printSteering(out, p.Steering, s.At); printOutlook(out, p.Subject) })
	}
	for _, c := range s.HealthChecks {
		add(c.Subject, func() { printCheck(out, c); printOutlook(out, c.Subject) })
	}
	for i, entry := range slices.Concat(busy, quiet) {
		if out.lines >= statusLines && !all {
			out.line(dim.of("… and %d more, %d of them waiting. Name one, or add --all.", len(busy)+len(quiet)-i, max(len(busy)-i, 0)))
			break
		}
		entry()
	}
	if len(busy)+len(quiet)+len(s.Budgets)+len(s.Requests) == 0 {
		out.printf("The fleet has no deployments yet. `foldout apply -f` sends one.")
	}
	printFleet(out, s, all)
}

func printFleet(out *screen, s *projections.Status, all bool) {
	list := func(what string, given, total int, entry func(i int)) {
		if !all {
			given = min(given, statusNotes)
		}
		for i := range given {
			entry(i)
		}
		if total > given {
			out.line(dim.of("… and %s.", words.Count(total-given, "more "+what)))
		}
	}
	if s.MaxDisrupted > 0 {
		out.printf("Fleet cap: %d of %d places in use.", s.Disrupted, s.MaxDisrupted)
	}
	budgets, requests := fullestFirst(s.Budgets), grantedFirst(s.Requests)
	list("budget", len(budgets), len(budgets), func(i int) { printBudget(out, budgets[i]) })
	list("request", len(requests), len(requests), func(i int) { printRequest(out, requests[i], s) })
	list("closed gate", len(s.ClosedGates), len(s.ClosedGates), func(i int) {
		gate := s.ClosedGates[i]
		out.printf("Gate %s is closed: %s", gate.Name, gate.Describe(s.At))
		if slices.Contains(s.UnusedGates, gate.Name) {
			out.line(yellow.of("%s.", unusedGate(gate.Name)))
		}
	})
	list("held machine", len(s.Holds), s.Held, func(i int) { out.printf("%s is held: %s", s.Holds[i].Name, s.Holds[i].Describe(s.At)) })
	if s.Rejected > 0 {
		out.line(yellow.of("%s rejected so far: `foldout log --kind Reject` says why.", words.Count(s.Rejected, "event")))
	}
	list("warning", len(s.Warnings), len(s.Warnings), func(i int) { out.paragraph("", yellow, s.Warnings[i]) })
}
