package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func heading(subject projections.Subject, p projections.Progress, done, total int, excluded *int) []span {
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
	share := fmt.Sprintf("%d/%d up to date", done, total)
	if excluded != nil && *excluded > 0 {
		share = words.Share(done, total, *excluded)
	}
	return []span{
		bold.of("%s  ", subject.FullName()), colour.of("%s", strings.Repeat("█", filled)), dim.of("%s", strings.Repeat("░", width-filled)),
		plain.of("  %s  ", share), colour.of("%s", state),
	}
}

var stateWords = map[string]string{
	projections.Settled: "settled", projections.RollingOut: "rolling out", projections.Adjusting: "adjusting",
	projections.Paused: "paused", projections.Halted: "halted", projections.RolledBack: "rolled back", projections.Frozen: "frozen",
}

func printDeployment(out *screen, d projections.DeploymentStatus) {
	out.line(heading(d.Subject, d.Progress, d.CurrentServing, d.Replicas, d.Excluded)...)
	switch {
	case d.CreatedBy != "" && !d.Shadow:
		out.printf("  %d serving (floor %d), %s (ceiling %d), created by %s", d.Serving, d.Floor, words.Count(d.Machines, "machine"), d.Ceiling, d.CreatedBy)
	case d.InPlace:
		out.printf("  %d serving (floor %d), updated in place", d.Serving, d.Floor)
	default:
		out.printf("  %d serving (floor %d), %s (ceiling %d)", d.Serving, d.Floor, words.Count(d.Machines, "machine"), d.Ceiling)
	}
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
		if set.Excluded > 0 {
			counts += fmt.Sprintf(", %d excluded", set.Excluded)
		}
		rows = append(rows, []span{{plain, set.Name}, {plain, role}, {plain, counts}, {dim, words.Template(set.Template)}})
	}
	out.table("  ", rows)
	printFinish(out, d.Finish)
}

func printFinish(out *screen, f *projections.Finish) {
	if f != nil {
		out.paragraph("  ", plain, f.Summary)
	}
}

func printPool(out *screen, p projections.PoolStatus) {
	out.line(heading(p.Subject, p.Progress, p.Updated, p.Machines, p.Excluded)...)
	aim := "aiming at " + p.Target
	if p.Target == "" {
		aim = "with no target config"
	}
	out.printf("  pool of %s %s", words.Count(p.Machines, "node"), aim)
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
	printFinish(out, p.Finish)
}

func printSteering(out *screen, st projections.Steering, now events.Time) {
	if len(st.Exclusions) > 0 {
		names := make([]string, len(st.Exclusions))
		for i, mark := range st.Exclusions {
			names[i] = mark.Name
		}
		out.paragraph("  ", plain, "Excluded: "+words.List(names, *st.Excluded))
	}
	if mark := st.Rollback; mark != nil {
		out.paragraph("  ", plain, fmt.Sprintf("Rolled back to %s %s", mark.Name, mark.Describe(now)))
	}
	if mark := st.Expedite; mark != nil {
		out.paragraph("  ", yellow, fmt.Sprintf("Skipping %s: expedited %s", words.Skipped(st.Skips), mark.Describe(now)))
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
		out.line(dim.of("  Counted as unhealthy while starting, leaving, within a timeout or with no report on the node: %d", c.Undecided))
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
