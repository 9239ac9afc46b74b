package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, machinesCommand) }

func machinesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "machines [NAME]", GroupID: groupAsk, Args: takes("[NAME]"),
		Short: "List the machines, or those of one deployment or pool",
		Example: `  foldout machines
  foldout machines gpu -l rack=a01
  foldout machines --at 03:12 -o csv > night.csv`,
	}
	labels := cmd.Flags().StringP("selector", "l", "", "only those whose labels match `SELECTOR`, such as rack=r7,role!=db")
	at := timeFlag(cmd, "at", "as they stood then")
	t, f := targetFlags(cmd), outputFlag(cmd, "csv")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		req := query.Request{Verb: "machines", Name: optional(args)}
		if cmd.Flags().Changed("selector") {
			if req.Selector, err = parseSelector(*labels); err != nil {
				return err
			}
		}
		return t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) error {
			if req.At, err = at.in(ctx, answerer); err != nil {
				return err
			}
			req.At += at.RestOfSecond()
			list, err := query.Ask[projections.MachineList](ctx, answerer, req)
			if err != nil {
				return err
			}
			warn(cmd, list.Warnings...)
			if f.value == "csv" {
				return writeMachinesCSV(cmd.OutOrStdout(), list.Machines)
			}
			return show(cmd, f, list.Machines, func(out *screen, _ []projections.MachineRow) { printMachines(out, list) })
		})
	}
	return cmd
}

func printMachines(out *screen, list *projections.MachineList) {
	if out.now = list.At; len(list.Machines) == 0 {
		out.printf("No machines.")
		return
	}
	rows := [][]span{{{dim, "Name"}, {dim, "Deployment"}, {dim, "Set"}, {dim, "Phase"}, dim.of("Since (%s)", zone), {dim, "Labels"}}}
	for _, m := range list.Machines {
		phase := yellow
		if m.Phase == events.PhaseServing {
			phase = green
		}
		var notes []string
		if m.Hold != nil {
			notes = append(notes, "held "+inZone(m.Hold.Describe(list.At), list.At))
		}
		if m.Excluded != nil {
			notes = append(notes, "excluded "+inZone(m.Excluded.Describe(list.At), list.At))
		}
		if m.Request != "" {
			notes = append(notes, "borrowed by request "+m.Request)
		}
		since := ""
		if m.Since != 0 {
			since = clock(m.Since, list.At)
		}
		rows = append(rows, []span{
			{bold, m.Name}, {plain, words.Short(cmp.Or(m.Deployment, m.Pool))}, {plain, words.Short(cmp.Or(m.Set, m.Config))},
			phase.of("%s", m.Phase), {plain, since}, {dim, labelsText(m.Labels)}, {yellow, strings.Join(notes, "; ")},
		})
	}
	out.verbatimTable("", rows)
}

func labelsText(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ",")
}

func writeMachinesCSV(w io.Writer, machines []projections.MachineRow) error {
	stamp := func(t events.Time) string {
		if t == 0 {
			return ""
		}
		return local(t).Format(time.RFC3339)
	}
	rows := [][]string{{
		"name", "deployment", "set", "phase", "since", "labels", "pool", "config",
		"heldBy", "heldSince", "heldUntil", "holdNote", "excludedBy", "excludedSince", "exclusionNote", "request", "command",
	}}
	for _, m := range machines {
		hold, excluded := cmp.Or(m.Hold, &projections.Mark{}), cmp.Or(m.Excluded, &projections.Mark{})
		row := []string{
			m.Name, m.Deployment, m.Set, string(m.Phase), stamp(m.Since), labelsText(m.Labels), m.Pool, m.Config,
			hold.By, stamp(hold.Since), stamp(hold.Until), hold.Note, excluded.By, stamp(excluded.Since), excluded.Note, m.Request, m.Command,
		}
		for i := range row {
			row[i] = asCell(row[i])
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// formulaStart matches where a spreadsheet would begin a formula. Where the decimal sign is a
// comma, it splits lines at semicolons instead, so a cell may begin after one of those too.
var formulaStart = regexp.MustCompile(`(^|;)([\pZ\p{Cf}"]*[=+\-@＝＋－＠])`)

// asCell keeps text from being run as a formula, by the apostrophe that marks a cell as text.
func asCell(text string) string {
	return formulaStart.ReplaceAllString(printable(text, false), "$1'$2")
}
