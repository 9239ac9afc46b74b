package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/words"
)

// printForecast is told which deployments and pools get another spec, since a new strategy shows in no command.
func printForecast(out *screen, f *analysis.Forecast, respecified map[string]bool) {
	out.now = f.Start
	for _, d := range f.Deployments {
		printCourse(out, f, d, respecified[d.Name])
		out.line()
	}
	budgets := slices.SortedStableFunc(slices.Values(f.Budgets), func(a, b analysis.BudgetForecast) int { return b.PeakDown - a.PeakDown })
	for _, b := range budgets[:min(len(budgets), statusNotes)] {
		out.printf("Budget %s has at most %d down, and %d taken.", b.Name, b.PeakDown, b.PeakTaken)
	}
	if more := len(budgets) - statusNotes; more > 0 {
		out.line(dim.of("… and %s; -o json lists them.", words.Count(more, "more budget")))
	}
	a := f.Assumed
	exactness := "exactly"
	if a.Seed != 0 {
		exactness = fmt.Sprintf("give or take half (seed %d)", a.Seed)
	}
	assumed := "Assumed"
	if slices.ContainsFunc(f.Deployments, func(d analysis.DeploymentForecast) bool { return len(d.Timings) > 0 }) {
		assumed = "Assumed of all other work"
	}
	out.paragraph("", dim, fmt.Sprintf(assumed+": ready after %s, deleted after %s, updated after %s, %s.",
		words.Span(a.ReadyAfter), words.Span(a.DeleteAfter), words.Span(a.UpdateAfter), exactness))
	if a.Broken {
		out.line(dim.of("Assumed: no machine on the new template ever serves."))
	}
	for _, warning := range f.Warnings {
		out.paragraph("", yellow, warning)
	}
}

func printCourse(out *screen, f *analysis.Forecast, d analysis.DeploymentForecast, respecified bool) {
	switch {
	case d.Finished && len(d.Commands) == 0 && d.Duration == 0 && respecified:
		out.line(bold.of("%s", d.Name), plain.of(" gets a new spec, and no machine is touched."))
		return
	case d.Finished && len(d.Commands) == 0 && d.Duration == 0:
		out.line(bold.of("%s", d.Name), plain.of(" stays as it is."))
		return
	case d.Finished:
		out.line(bold.of("%s", d.Name), green.of(" finishes in %s", words.Span(d.Duration)), plain.of(", at %s.", words.Moment(f.Start.Add(d.Duration), f.Start)))
	default:
		out.line(bold.of("%s", d.Name), red.of(" does not finish"), plain.of(": it stops after %s.", words.Span(d.Duration)))
	}
	out.printf("  %d created, %d deleted, %d updated. At most %d machines (ceiling %d), at least %d available (floor %d).",
		d.Created, d.Deleted, d.Updated, d.PeakMachines, d.Ceiling, d.LowestAvailable, d.Floor)
	if len(d.Timings) > 0 {
		out.paragraph("  ", plain, "The times go by "+projections.DescribeTimings(d.Timings)+".")
	}
	if d.Wait != nil {
		printAccount(out, "  ", yellow, words.Wait(d.Name, d.Wait, f.Start.Add(d.Duration)))
	}
	printChart(out, d)

	var rows [][]span
	for _, c := range d.Commands[:min(len(d.Commands), screenful)] {
		rows = append(rows, []span{dim.of("+%s", words.Span(c.Offset)), kindStyle(c.Kind).of("%s", c.Kind), {plain, words.Short(c.Machine)}})
	}
	out.table("  ", rows)
	if more := len(d.Commands) - screenful; more > 0 {
		out.line(dim.of("  … and %d more; -o json lists them.", more))
	}
	var waits []string
	spent := map[string]events.Duration{}
	for _, w := range d.Waits {
		phrase := words.WaitingFor(w.Code)
		if _, listed := spent[phrase]; !listed {
			waits = append(waits, phrase)
		}
		spent[phrase] += w.Duration
	}
	for i, phrase := range waits {
		waits[i] = words.Span(spent[phrase]) + " " + phrase
	}
	if len(waits) > 0 {
		out.paragraph("  ", plain, "Time goes to: "+strings.Join(waits, ", ")+".")
	}
}

// printChart draws each count over time, scaled from its own lowest to its highest.
func printChart(out *screen, d analysis.DeploymentForecast) {
	const columns = 48
	if d.Duration == 0 || len(d.Series) < 2 {
		return
	}
	bars := []rune("▁▂▃▄▅▆▇█")
	row := func(name string, count func(analysis.ForecastPoint) int) []span {
		low, high := count(d.Series[0]), count(d.Series[0])
		for _, p := range d.Series {
			low, high = min(low, count(p)), max(high, count(p))
		}
		line, i := make([]rune, columns), 0
		for column := range line {
			for at := d.Duration / (columns - 1) * events.Duration(column); i+1 < len(d.Series) && (d.Series[i+1].Offset <= at || column == columns-1); {
				i++
			}
			line[column] = bars[len(bars)/2]
			if high > low {
				line[column] = bars[(count(d.Series[i])-low)*(len(bars)-1)/(high-low)]
			}
		}
		return []span{{dim, name}, {plain, string(line)}, dim.of("%d to %d", low, high)}
	}
	out.line()
	out.table("  ", [][]span{
		row("machines", func(p analysis.ForecastPoint) int { return p.Machines }),
		row("available", func(p analysis.ForecastPoint) int { return p.Available }),
		row("up to date", func(p analysis.ForecastPoint) int { return p.Updated }),
	})
	out.line()
}
