package main

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/apply"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/specs"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, diffCommand) }

// diffFindings are the values of --fail-on.
var diffFindings = map[string]func(*specs.Diff) bool{
	"any":    (*specs.Diff).Differs,
	"delete": (*specs.Diff).Deletes,
	"loosen": func(d *specs.Diff) bool { return d.Loosenings > 0 },
}

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "diff -f PATH", GroupID: groupAnalyse, Args: takes(),
		Short: "Compare specs with the live ones, and send nothing",
		Long: `Diff shows, field by field, what apply would change. It calls out each change that loosens a limit,
and counts the machines that would be created, updated and deleted.

It prints nothing and exits with 0 if nothing differs. It exits with 3 if anything does, or with
--fail-on only for a change that deletes a machine or a spec, or that loosens a limit.`,
		Example: `  foldout diff -f fleet/
  foldout diff -f fleet/ --fail-on delete,loosen
  foldout get | foldout diff -f -`,
	}
	paths := fileFlag(cmd, "what to compare")
	takeOver := cmd.Flags().Bool("take-over", false, "compare what apply --take-over would send")
	failOn := cmd.Flags().StringSlice("fail-on", []string{"any"}, "the `CHANGES` to exit with 3 for: any, delete or loosen")
	t, f := targetFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(*failOn) == 0 || slices.ContainsFunc(*failOn, func(what string) bool { return diffFindings[what] == nil }) {
			return usagef("--fail-on takes any, delete or loosen, not %q", strings.Join(*failOn, ","))
		}
		in, err := load(cmd, *paths, *takeOver)
		if err != nil {
			return err
		}
		warn(cmd, in.Warnings...)
		var diff *specs.Diff
		err = t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) error {
			s, err := ask.State(ctx, answerer)
			if err != nil {
				return err
			}
			now := events.TimeOf(time.Now())
			change := apply.Change{Input: in, TakeOver: *takeOver, Confirmed: true, Before: projections.StatusOf(s, "", now)}
			warn(cmd, change.NamespaceWarnings()...)
			if others := summaryOf(in.Events).Reports; others > 0 {
				warn(cmd, fmt.Sprintf("apply would also send %s, which show here only if they change a spec, take machines or loosen a limit", words.Count(others, "other event")))
			}
			batch, err := change.Batch(warner(cmd))
			if err == nil {
				diff, err = specs.Compare(s, batch, now)
			}
			if err != nil {
				return fmt.Errorf("apply would be refused: %w", err)
			}
			return nil
		})
		if err == nil {
			err = show(cmd, f, diff, printDiff)
		}
		if err == nil && slices.ContainsFunc(*failOn, func(what string) bool { return diffFindings[what](diff) }) {
			return errFinding
		}
		return err
	}
	return cmd
}

func printDiff(out *screen, d *specs.Diff) {
	if !d.Differs() {
		return
	}
	printChanges(out, d, true)
	verdict := words.Count(len(d.Specs), "spec") + words.Pick(len(d.Specs), " differs", " differ")
	if d.Loosenings > 0 {
		verdict += ", with " + words.Count(d.Loosenings, "loosening")
	}
	out.line(bold.of("%s. %s", verdict, workText(d.Machines)))
	if d.NeedsConfirm != "" {
		out.paragraph("", yellow, "Apply needs --confirm. "+d.NeedsConfirm)
	}
}

func printChanges(out *screen, d *specs.Diff, withWork bool) {
	for _, c := range d.Specs {
		sign := map[specs.Action]span{specs.Added: {green, "+ "}, specs.Changed: {yellow, "~ "}, specs.Removed: {red, "- "}}[c.Action]
		out.line(sign, bold.of("%s", strings.TrimSpace(c.Kind+" "+c.Name)))
		for _, field := range c.Fields {
			switch c.Action {
			case specs.Added:
				out.verbatim(plain.of("    %s: %s", field.Path, valueText(field.To)))
			default:
				out.verbatim(plain.of("    %s: %s → %s", field.Path, valueText(field.From), valueText(field.To)))
			}
			if field.Loosens != "" {
				out.line(red.of("      loosens %s: %s", field.Path, field.Loosens))
			}
		}
		if c.Loosens != "" {
			out.line(red.of("    %s it loosens: %s.", map[specs.Action]string{specs.Added: "Adding", specs.Removed: "Removing"}[c.Action], c.Loosens))
		}
		if withWork && c.Machines != (specs.Work{}) {
			out.printf("    %s", workText(c.Machines))
		}
		out.line()
	}
	for _, e := range d.Events {
		out.line(yellow.of("! "), bold.of("%s", strings.TrimSpace(e.Kind+" "+e.Name)))
		out.line(red.of("    Sending it loosens: %s.", e.Loosens))
		out.line()
	}
}

func workText(w specs.Work) string {
	if w == (specs.Work{}) {
		return "No machine is touched."
	}
	return fmt.Sprintf("Machines: %d to create, %d to update, %d to delete.", w.Create, w.Update, w.Delete)
}

var quotedWord = regexp.MustCompile(`^"[\w./%-]+"$`)

// valueText leaves out the quotes around a word.
func valueText(value json.RawMessage) string {
	if value == nil {
		return "(none)"
	}
	if quotedWord.Match(value) {
		return strings.Trim(string(value), `"`)
	}
	return string(value)
}
