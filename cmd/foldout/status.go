package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, statusCommand) }

// screenful bounds the entries of a list that is printed for people.
const screenful = 10

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status [NAME]", GroupID: groupAsk, Args: takes("[NAME]"),
		Short: "Show how the fleet stands",
		Example: `  foldout status
  foldout status workers --watch
  foldout status --at 03:12 --data ./data`,
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "keep showing it as it changes")
	all := cmd.Flags().Bool("all", false, "list everything, not just the first screenful")
	at := timeFlag(cmd, "at", "as it stood then")
	t, f := targetFlags(cmd), outputFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("watch", "at")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req := query.Request{Verb: "status", Name: optional(args)}
		forPeople := func(out *screen, s *projections.Status) { printStatus(out, s, *all) }
		if !*watch {
			_, err := answerVerb(cmd, t, f, req, *at, forPeople)
			return err
		}
		return t.withOracle(cmd, func(ctx context.Context, o oracle) error {
			w := watcher{cmd: cmd, json: f.isJSON(), forPeople: forPeople}
			return poll(ctx, true, func() error {
				status, err := ask[projections.Status](ctx, o, req)
				if err != nil {
					return err
				}
				return w.show(status)
			})
		})
	}
	return cmd
}

// A watcher redraws a terminal, and prints only changes anywhere else.
type watcher struct {
	cmd       *cobra.Command
	json      bool
	forPeople func(*screen, *projections.Status)
	record    uint64
	frame     string
}

func (w *watcher) show(status *projections.Status) error {
	out := newScreen(w.cmd.OutOrStdout())
	if (w.json || !out.terminal) && w.frame != "" && status.Record == w.record {
		return nil
	}
	var frame bytes.Buffer
	out.w = &frame
	w.forPeople(out, status)
	unchanged := frame.String() == w.frame
	w.record, w.frame = status.Record, frame.String()
	var err error
	switch {
	case w.json:
		err = jsonLines(w.cmd).Encode(status)
	case unchanged:
	case out.terminal:
		_, err = fmt.Fprint(w.cmd.OutOrStdout(), "\x1b[H\x1b[2J"+w.frame)
	default:
		_, err = fmt.Fprintf(w.cmd.OutOrStdout(), "--- %s\n%s", words.Moment(status.At, status.At), w.frame)
	}
	return err
}

func printStatus(out *screen, s *projections.Status, all bool) {
	if f := s.Frozen; f != nil {
		out.line(red.of("The fleet is frozen: "), plain.of("%s", describeMark(*f, s)))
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
		add(d.Subject, func() { printDeployment(out, d); printOutlook(out, d.Subject) })
	}
	for _, p := range s.Pools {
		add(p.Subject, func() { printPool(out, p); printOutlook(out, p.Subject) })
	}
	for _, c := range s.HealthChecks {
		add(c.Subject, func() { printCheck(out, c); printOutlook(out, c.Subject) })
	}
	for i, entry := range slices.Concat(busy, quiet) {
		if i == screenful && !all {
			out.line(dim.of("… and %d more, %d of them waiting. Name one, or add --all.", len(busy)+len(quiet)-i, max(len(busy)-i, 0)))
			break
		}
		entry()
	}
	if len(busy)+len(quiet) == 0 {
		out.printf("The fleet has no deployments yet. `foldout apply -f` sends one.")
	}
	printFleet(out, s)
}

func printFleet(out *screen, s *projections.Status) {
	if s.MaxDisrupted > 0 {
		out.printf("Fleet cap: %d of %d places in use.", s.Disrupted, s.MaxDisrupted)
	}
	for _, gate := range s.ClosedGates {
		out.printf("Gate %s is closed: %s", gate.Name, describeMark(gate, s))
	}
	for _, name := range s.UnusedGates {
		out.line(yellow.of("%s.", unusedGate(name)))
	}
	for _, hold := range s.Holds {
		out.printf("%s is held: %s", hold.Name, describeMark(hold, s))
	}
	if more := s.Held - len(s.Holds); more > 0 {
		out.printf("… and %d more are held.", more)
	}
	if s.Rejected > 0 {
		out.line(yellow.of("%s rejected so far: `foldout log --kind Reject` says why.", words.Count(s.Rejected, "event")))
	}
	for _, warning := range s.Warnings[:min(len(s.Warnings), screenful)] {
		out.paragraph("", yellow, warning)
	}
}

func describeMark(m projections.Mark, s *projections.Status) string {
	text := "since " + words.Moment(m.Since, s.At)
	if m.By != "" {
		text = "by " + m.By + " " + text
	}
	if m.Until != 0 {
		text += ", until " + words.Moment(m.Until, s.At)
	}
	if m.Note != "" {
		text += " (" + words.Excerpt(m.Note, 200) + ")"
	}
	return text
}

func heading(subject projections.Subject, p projections.Progress, done, total int) []span {
	state, colour := stateWords[p.State], yellow
	switch p.State {
	case projections.Settled:
		colour = green
	case projections.Halted, projections.RolledBack, projections.Frozen:
		colour = red
	}
	if p.Stage > 0 {
		state += fmt.Sprintf(", stage %d of %d", p.Stage, p.Stages)
	}
	if subject.Shadow {
		state += " (shadow)"
	}
	const width = 20
	filled := width
	if total > 0 {
		filled = width * min(done, total) / total
	}
	return []span{
		bold.of("%s  ", subject.FullName()), colour.of("%s", strings.Repeat("█", filled)), dim.of("%s", strings.Repeat("░", width-filled)),
		plain.of("  %d/%d up to date  ", done, total), colour.of("%s", state),
	}
}

var stateWords = map[string]string{
	projections.Settled: "settled", projections.RollingOut: "rolling out", projections.Adjusting: "adjusting",
	projections.Paused: "paused", projections.Halted: "halted", projections.RolledBack: "rolled back", projections.Frozen: "frozen",
}

func printDeployment(out *screen, d projections.DeploymentStatus) {
	out.line(heading(d.Subject, d.Progress, d.CurrentServing, d.Replicas)...)
	out.printf("  %d serving (floor %d), %s (ceiling %d)", d.Serving, d.Floor, words.Count(d.Machines, "machine"), d.Ceiling)
	var rows [][]span
	for _, set := range slices.Backward(d.Sets) {
		role := "old"
		if set.Current {
			role = "current"
		}
		counts := fmt.Sprintf("%d of %d serving", set.Serving, set.Machines)
		if set.Updating > 0 {
			counts += fmt.Sprintf(", %d updating", set.Updating)
		}
		if set.Leaving > 0 {
			counts += fmt.Sprintf(", %d leaving", set.Leaving)
		}
		rows = append(rows, []span{{plain, set.Name}, {plain, role}, {plain, counts}, {dim, words.Template(set.Template)}})
	}
	out.table("  ", rows)
}

func printPool(out *screen, p projections.PoolStatus) {
	out.line(heading(p.Subject, p.Progress, p.Updated, p.Machines)...)
	out.printf("  pool of %s aiming at %s", words.Count(p.Machines, "node"), p.Target)
	out.printf("  %d updated, %d ready, %d unavailable, %d degraded; at most %d unavailable", p.Updated, p.Ready, p.Unavailable, p.Degraded, p.MaxUnavailable)
	if len(p.Holders) > 0 {
		names := make([]string, len(p.Holders))
		for i, h := range p.Holders {
			names[i] = h.Machine
		}
		out.paragraph("  ", plain, "Holding a slot: "+words.List(names, p.Unavailable+p.Failed-p.FailedTwice))
	}
	if p.Skipped > 0 {
		out.paragraph("  ", dim, "Skipped, since they report no config: "+words.List(p.SkippedNodes, p.Skipped))
	}
}

func printCheck(out *screen, c projections.CheckStatus) {
	colour := plain
	if c.Blocked {
		colour = red
	}
	out.line(bold.of("%s  ", c.FullName()), plain.of("health check, %d of %d healthy: ", c.CurrentHealthy, c.ExpectedMachines), colour.of("%s", c.Summary))
	if unhealthy := c.ExpectedMachines - c.CurrentHealthy - c.Undecided; unhealthy > 0 {
		out.printf("  Judged unhealthy: %s", words.List(c.Unhealthy, unhealthy))
	}
	if c.Undecided > 0 {
		out.line(dim.of("  Counted as unhealthy while starting, leaving or within a timeout: %d", c.Undecided))
	}
	if c.RepairsInFlight > 0 {
		out.printf("  Under repair: %s", words.List(c.Repairing, c.RepairsInFlight))
	}
}

func printOutlook(out *screen, s projections.Subject) {
	if s.Advice != nil {
		out.paragraph("  ", plain, "In charge, foldout would "+words.Advice(s.Advice)+".")
	} else if s.Waiting != nil {
		out.paragraph("  ", plain, s.Waiting.Summary)
	}
}
