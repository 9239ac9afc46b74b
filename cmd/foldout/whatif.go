package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, whatIfCommand) }

func whatIfCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "whatif [--set FIELD=VALUE]", GroupID: groupAnalyse, Args: takes(),
		Short: "Run history again under another policy",
		Long: `Whatif decides a history again with changed specs, or only with today's rules, and shows the first
command or advice that differs. From there on it estimates, with durations and failures from the history.`,
		Example: `  foldout whatif --data ./data --set strategy.maxUnavailable=2
  foldout whatif -f trace.jsonl.gz --set strategy.maxSurge=50% --deployment workers
  foldout whatif --data ./data`,
	}
	req := query.Request{Verb: "whatif"}
	cmd.Flags().StringArrayVar(&req.Set, "set", nil, "change a spec's `FIELD=VALUE` throughout; may be repeated")
	cmd.Flags().StringVar(&req.Filter.Deployment, "deployment", "", "change only the deployment, pool, health check or budget `NAME`")
	t, f := targetFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := analysis.CheckSettings(req.Set); err != nil {
			return usageError{err}
		}
		_, err := answerVerb(cmd, t, f, req, typedTime{}, printAlternative)
		return err
	}
	return cmd
}

func printAlternative(out *screen, a *analysis.Alternative) {
	change := cmp.Or(strings.Join(a.Set, ", "), "today's rules")
	if !a.Differs {
		out.line(green.of("No difference: "), plain.of("with %s, all %s give the same commands and advice.", change, words.Count(a.Records, "record")))
		return
	}
	d, recorded := a.First, "As recorded"
	out.now = d.At
	out.line(bold.of("The first difference is for %s, at %s %s, in record %d.", d.Name, clock(d.At, 0), zoneAt(d.At), d.Record))
	if d.Shadow {
		recorded = "With the recorded specs"
		out.paragraph("", dim, "Another controller was in charge: both sides are foldout's advice.")
	}
	out.line()
	printSideBySide(out, [2]string{recorded, "With " + change}, [2]words.Account{d.Recorded.Account, d.WhatIf.Account})
	out.line()
	out.paragraph("", bold, "From there on this is an estimate: a simulation, with foldout in charge.")
	for _, c := range a.Estimate.Deployments {
		out.line()
		printComparison(out, c, d)
	}
	out.line()
	for _, assumption := range a.Estimate.Assumptions {
		out.paragraph("", dim, assumption)
	}
	for _, warning := range a.Estimate.Warnings {
		out.paragraph("", yellow, "Note: "+warning+".")
	}
}

func printSideBySide(out *screen, titles [2]string, sides [2]words.Account) {
	width := max((cmp.Or(out.width, 110)-8)/2, 20)
	left, right := wrap(inZone(sentences(sides[0]), out.now), width), wrap(inZone(sentences(sides[1]), out.now), width)
	rows := [][]span{{{dim, titles[0]}, {dim, "│"}, {dim, titles[1]}}}
	for i := range max(len(left), len(right)) {
		rows = append(rows, []span{{plain, optional(left[min(i, len(left)):])}, {dim, "│"}, {plain, optional(right[min(i, len(right)):])}})
	}
	out.table("  ", rows)
}

func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func printComparison(out *screen, c analysis.Comparison, d *analysis.Difference) {
	row := func(title string, course analysis.Course) []string {
		length := words.Span(course.Duration)
		switch {
		case !course.Finished && course.Rollouts == 0:
			length = "unfinished"
		case !course.Finished:
			length += ", then unfinished"
		case course.Rollouts == 0:
			length = "no rollout"
		case course.Rollouts > 1:
			length += fmt.Sprintf(" in %d rollouts", course.Rollouts)
		}
		oldGone := "-"
		if course.Rollouts > 0 {
			oldGone = words.Span(course.OldGone)
		}
		return []string{title, length, oldGone, strconv.Itoa(course.PeakMachines), strconv.Itoa(course.LowestAvailable)}
	}
	printGrid(out, [][]string{
		{c.Name, "Rollout", "Old ones gone", "Peak", "Lowest available"},
		row("recorded", c.Recorded), row("estimate, unchanged", c.Unchanged), row("estimate, changed", c.WhatIf),
	})
	switch {
	case c.WhatIf.Wait != nil:
		out.paragraph("  ", yellow, "It would not finish. "+words.Wait(c.Name, c.WhatIf.Wait, d.At).Summary)
	case c.Recorded.Finished && c.Unchanged.Finished && c.Recorded.Rollouts > 0 && c.Recorded.Rollouts == c.WhatIf.Rollouts:
		overall := relative(c.WhatIf.Duration, c.Recorded.Duration)
		out.paragraph("  ", plain, fmt.Sprintf("The rollout would be %s recorded, and %s the unchanged estimate.", overall, relative(c.WhatIf.Duration, c.Unchanged.Duration)))
		if replacing := relative(c.WhatIf.OldGone, c.Recorded.OldGone); overall == asLong && replacing != asLong {
			out.paragraph("  ", plain, fmt.Sprintf("Replacing the old machines would be %s recorded: something else decides when the rollout ends.", replacing))
		}
	}
}

const asLong = "about as long as"

// relative compares an estimate with another length, and makes nothing of a few percent.
func relative(estimate, other events.Duration) string {
	switch gain := other - estimate; {
	case gain > other/25:
		return words.Span(gain) + " shorter than"
	case -gain > other/25:
		return words.Span(-gain) + " longer than"
	}
	return asLong
}
