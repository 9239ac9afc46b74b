package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
)

func init() { verbs = append(verbs, auditCommand) }

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", GroupID: groupAnalyse, Args: takes(),
		Short: "Check what a controller did against the declared limits",
		Long: `Audit counts what was really started and really down, whoever was in charge. A breach is an action
that broke a limit: a serving machine taken below the floor or beyond a budget, a held machine taken,
or a machine created above the ceiling. It exits with 3 if there is one.

It also adds up the hours in which machines did not serve, by cause.`,
		Example: `  foldout audit -f trace.jsonl.gz
  foldout audit --data ./data --deployment workers --since -2h
  foldout audit -f night.incident -o markdown > postmortem.md`,
	}
	stall := cmd.Flags().Duration("stall", 0, "list stalls of at least this long (default: three times what such work usually takes)")
	part, t, f := historyPartFlags(cmd), targetFlags(cmd), outputFlag(cmd, "markdown")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *stall < 0 {
			return usagef("--stall cannot be negative")
		}
		var report *analysis.Report
		err := t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) error {
			filter, err := part.filter(ctx, answerer)
			if err == nil {
				report, err = query.Ask[analysis.Report](ctx, answerer, query.Request{Verb: "audit", Filter: filter, Stall: events.Duration(*stall)})
			}
			return err
		})
		if err != nil {
			return err
		}
		forPeople := printAudit
		if f.value == "markdown" {
			forPeople = printPostmortem
		}
		if err := show(cmd, f, report, forPeople); err != nil || len(report.Breaches) == 0 {
			return err
		}
		return errFinding
	}
	return cmd
}

func printAudit(out *screen, r *analysis.Report) {
	const mostShown = 3 * screenful
	if len(r.Breaches) == 0 {
		out.line(span{green, verdictOf(r)})
	} else {
		out.line(span{red, verdictOf(r)})
	}
	if len(r.Deployments) > 0 {
		out.line()
		printGrid(out, countsOf(r))
	}
	for _, s := range sectionsOf(r) {
		out.line()
		out.line(span{bold, s.title})
		if s.caveat != "" {
			out.paragraph("  ", dim, s.caveat)
		}
		for i, f := range s.findings {
			if i == mostShown && s.style != red {
				out.line(dim.of("  … and %d more; -o markdown lists them.", len(s.findings)-i))
				break
			}
			out.now = f.At
			out.line(dim.of("  %s  %s  %s", clock(f.At, r.From), f.evidence(), f.owner(r)))
			out.paragraph("    ", s.style, f.text)
		}
	}
	if len(r.Lost) > 0 {
		out.line()
		out.line(span{bold, lossesTitle})
		printGrid(out, lossesOf(r))
	}
	for _, note := range footnotesOf(r) {
		out.paragraph("", yellow, note)
	}
}
