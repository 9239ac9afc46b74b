package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/timeline"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, timelineCommand) }

func timelineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "timeline [NAME]", GroupID: groupAsk, Args: takes("[NAME]"),
		Short: "Draw a deployment or pool over time",
		Long: `Timeline draws the serving machines, what was waited for, and a lane for each machine. Without a
NAME it picks the first deployment or pool with a breach, or else the busiest. For a page, see ui.`,
		Example: `  foldout timeline
  foldout timeline workers --since -2h
  foldout timeline workers --match workers-2 -o json`,
	}
	var q timeline.Query
	cmd.Flags().StringVar(&q.Match, "match", "", "only machines whose names contain `TEXT`")
	cmd.Flags().IntVar(&q.Lanes, "lanes", 40, "above `N` machines, let them share lanes")
	when := periodFlags(cmd)
	t, f := targetFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q.Deployment = optional(args)
		return t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) (err error) {
			if q.Since, q.Until, err = when.in(ctx, answerer); err != nil {
				return err
			}
			if err := q.Check(); err != nil {
				return usageError{err}
			}
			view, err := query.Ask[timeline.View](ctx, answerer, query.Request{Verb: "timeline", Timeline: q})
			if err != nil {
				return err
			}
			warn(cmd, view.Warnings...)
			return show(cmd, f, view, printTimeline)
		})
	}
	return cmd
}

const timelineLabels = 24

// A chart prints a view as rows of one character for each slice of time.
type chart struct {
	*timeline.View
	out   *screen
	width int
}

func printTimeline(out *screen, v *timeline.View) {
	out.now = v.Until
	if v.Deployment == "" {
		out.printf("This history has no deployment or pool yet.")
		return
	}
	c := chart{v, out, min(max(cmp.Or(out.width, 100)-timelineLabels-16, 20), 160)}
	out.line(bold.of("%s", v.Deployment), plain.of("  %s to %s %s, %s", clock(v.Since, 0), clock(v.Until, v.Since), zoneAt(v.Until), words.Count(v.Machines, "machine")))
	out.line()
	c.printCounts()
	c.printBands()
	out.line()
	for _, lane := range v.Lanes {
		c.printLane(lane)
	}
	out.line()
	c.printLegend()
	for _, b := range v.Breaches {
		out.line(red.of("Breach at %s: %s", clock(b.At, v.Since), b.Text))
	}
	if others := slices.DeleteFunc(slices.Clone(v.Deployments), func(name string) bool { return name == v.Deployment }); len(others) > 0 {
		out.line(dim.of("Also in this history: %s.", words.List(others, 0)))
	}
}

func (c chart) column(t events.Time) int {
	return min(max(int((t-c.Since)/((c.Until-c.Since)/events.Time(c.width)+1)), 0), c.width-1)
}

func (c chart) blank() []span { return slices.Repeat([]span{{plain, " "}}, c.width) }

// paint fills the cells from one time to another, but leaves red ones, so that brief trouble shows.
func (c chart) paint(cells []span, from, to events.Time, cell span) {
	for i := c.column(from); i <= c.column(to); i++ {
		if cells[i].style != red {
			cells[i] = cell
		}
	}
}

// row keeps the end of a long label, which is where machines' names differ.
func (c chart) row(label string, cells []span, note string) {
	if runes := []rune(printable(label, false)); len(runes) > timelineLabels {
		label = "…" + string(runes[len(runes)-timelineLabels+1:])
	}
	c.out.line(slices.Concat([]span{plain.of("%-*s  ", timelineLabels, printable(label, false))}, cells, []span{dim.of("  %s", note)})...)
}

func (c chart) printCounts() {
	if len(c.Points) == 0 {
		return
	}
	last := c.Points[len(c.Points)-1]
	ceiling := strconv.Itoa(last.Machines)
	if !c.Pool {
		ceiling += fmt.Sprintf(", ceiling %d", last.Ceiling)
	}
	c.row("machines", c.bars(func(p timeline.Point) (int, bool) { return p.Machines, !c.Pool && p.Machines > p.Ceiling }), ceiling)
	c.row("serving", c.bars(func(p timeline.Point) (int, bool) { return p.Serving, p.Serving < p.Floor }), fmt.Sprintf("%d, floor %d", last.Serving, last.Floor))
	if len(c.Breaches) > 0 {
		cells := c.blank()
		for _, b := range c.Breaches {
			c.paint(cells, b.At, b.At, span{red, "▲"})
		}
		c.row("breaches", cells, "")
	}
}

// bars draws a count, in red where it is beyond its limit.
func (c chart) bars(read func(timeline.Point) (count int, beyond bool)) []span {
	heights, cells := []rune("▁▂▃▄▅▆▇█"), c.blank()
	low, high := c.Points[0].Serving, 0
	for _, p := range c.Points {
		low, high = min(low, p.Serving), max(high, p.Machines)
	}
	for i, p := range c.Points {
		until := c.Until
		if i+1 < len(c.Points) {
			until = c.Points[i+1].At
		}
		count, beyond := read(p)
		cell := span{plain, string(heights[(count-low)*(len(heights)-1)/max(high-low, 1)])}
		if beyond {
			cell.style = red
		}
		c.paint(cells, p.At, until, cell)
	}
	return cells
}

func (c chart) printBands() {
	styles := map[timeline.Tone]style{timeline.ForMachines: dim, timeline.ByPolicy: yellow, timeline.Stopped: red}
	for _, band := range c.Bands {
		cells := c.blank()
		for _, w := range band.Waits {
			c.paint(cells, w.From, w.To, span{styles[w.Tone], "─"})
			if from, label := c.column(w.From), []rune("├"+w.Label); from+len(label) <= c.column(w.To) {
				for i, r := range label {
					cells[from+i] = span{styles[w.Tone], string(r)}
				}
			}
		}
		label := "rollout waits"
		if band.Check {
			label = "repair waits"
		}
		c.row(label, cells, "")
	}
}

// A serving machine is drawn with its set's letter, which needs no colour.
func setLetter(index int) span {
	colours := []style{"34", "36", "35", green}
	return span{colours[index%len(colours)], string(rune('a' + index%26))}
}

var phaseCells = map[events.Phase]span{
	events.PhaseOrdered: {dim, "."}, events.PhaseStarting: {dim, "."}, events.PhaseWarming: {dim, "."},
	events.PhaseUpdating: {yellow, "~"}, events.PhaseRepairing: {yellow, "~"}, events.PhaseBorrowed: {yellow, "~"},
	events.PhaseNotReady: {yellow, "?"}, events.PhaseCordoned: {yellow, "?"}, events.PhaseExcluded: {yellow, "?"},
	events.PhaseUnhealthy: {red, "!"}, events.PhaseFailed: {red, "!"},
	events.PhaseDeleting: {dim, "-"},
}

func (c chart) printLane(lane timeline.Lane) {
	cells, note := c.blank(), ""
	for _, s := range lane.Spans {
		c.paint(cells, s.From, s.To, cmp.Or(phaseCells[s.Phase], setLetter(s.Set)))
	}
	if lane.Machines > 1 {
		note = fmt.Sprintf("+%d more", lane.Machines-1)
	}
	name := words.Short(lane.Machine)
	if rest, ok := strings.CutPrefix(name, words.Short(c.Deployment)+"-"); ok && len(name) > timelineLabels {
		name = "…" + rest
	}
	c.row(name, cells, note)
}

func (c chart) printLegend() {
	for i, set := range c.Sets {
		c.out.line(setLetter(i), plain.of(" serving on %s", cmp.Or(words.Short(set.Name), "no set")), dim.of("  %s", set.About))
	}
	c.out.line(span{dim, ". starting   ~ updating   ? not ready   ! unhealthy   - being deleted"})
}
