package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, auditCommand) }

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", GroupID: groupAnalyse, Args: takes(),
		Short: "Check what a controller did against the declared limits",
		Long: `Audit counts what was observed, whoever was in charge. A breach is an action that broke a budget:
a healthy, serving machine taken below the floor, or a machine created above the ceiling.
It exits with 3 if there is one.`,
		Example: `  foldout audit -f trace.jsonl.gz
  foldout audit --data ./data --deployment workers --since -2h
  foldout audit -f night.incident -o markdown > postmortem.md`,
	}
	stall := cmd.Flags().Duration("stall", 0, "list stalls of at least this long (default: three times what such work usually takes)")
	part, t, f := stretchFlags(cmd), targetFlags(cmd), outputFlag(cmd, "markdown")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *stall < 0 {
			return usagef("--stall cannot be negative")
		}
		var report *analysis.Report
		err := t.withOracle(cmd, func(ctx context.Context, o oracle) error {
			filter, err := part.filter(ctx, o)
			if err == nil {
				report, err = ask[analysis.Report](ctx, o, query.Request{Verb: "audit", Filter: filter, Stall: events.Duration(*stall)})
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

// A section is one list of a report, ready for either form.
type section struct {
	title, caveat string
	style         style
	findings      []finding
}

type finding struct {
	analysis.Sighting
	text string
}

func sectionOf[T any](title string, st style, items []T, describe func(T) finding) section {
	s := section{title: title, style: st}
	for _, item := range items {
		s.findings = append(s.findings, describe(item))
	}
	return s
}

// sectionsOf returns those that have something to say.
func sectionsOf(r *analysis.Report) []section {
	heldBack := sectionOf("Where foldout would have held back", plain, r.HeldBack, func(h analysis.Restraint) finding { return finding{h.Sighting, h.Text} })
	stalls := sectionOf("Stalls", plain, r.Stalls, func(s analysis.Stall) finding {
		length := "No progress for " + words.Span(s.Duration)
		if s.Ongoing {
			length += ", to the end"
		}
		return finding{s.Sighting, length + ". " + sentences(s.Cause)}
	})
	unfinished := section{title: "Unfinished at the end"}
	for _, d := range r.Deployments {
		if d.Unfinished != nil {
			unfinished.findings = append(unfinished.findings, finding{analysis.Sighting{At: r.Through, Deployment: d.Name}, sentences(*d.Unfinished)})
		}
		if d.Shadow {
			const caveat = "These are foldout's reasons, not those of the controller in charge."
			heldBack.caveat, stalls.caveat, unfinished.caveat = caveat, caveat, caveat
		}
	}
	return slices.DeleteFunc([]section{
		sectionOf("Breaches", red, r.Breaches, func(b analysis.Breach) finding { return finding{b.Sighting, b.Text} }),
		sectionOf("New sets", plain, r.Sets, func(s analysis.SetCreation) finding { return finding{s.Sighting, s.Text} }),
		sectionOf("Context", plain, r.Context, func(c analysis.Circumstance) finding { return finding{c.Sighting, c.Text} }),
		stalls, heldBack, unfinished,
	}, func(s section) bool { return len(s.findings) == 0 })
}

func sentences(a words.Account) string {
	return strings.Join(append([]string{a.Summary}, a.Details...), " ")
}

// evidence says where to look a finding up.
func (f finding) evidence() string {
	switch {
	case f.Line != 0:
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	case f.Event != nil:
		return "event " + f.Event.String()
	}
	return words.ID(f.Decision)
}

// owner names the finding's deployment, unless the report has no other.
func (f finding) owner(r *analysis.Report) string {
	if len(r.Deployments) == 1 {
		return ""
	}
	return "(" + f.Deployment + ")"
}

func verdictOf(r *analysis.Report) string {
	verdict := "No breach"
	if n := len(r.Breaches); n > 0 {
		verdict = fmt.Sprintf("%d %s", n, words.Pick(n, "breach", "breaches"))
	}
	if r.From == 0 {
		return verdict + ": there is no history yet."
	}
	return fmt.Sprintf("%s from %s to %s UTC.", verdict, clock(r.From, 0), clock(r.Through, r.From))
}

// countsOf returns a table with its heading.
func countsOf(r *analysis.Report) [][]string {
	against := func(count int, limit *int) string {
		if limit == nil {
			return strconv.Itoa(count)
		}
		return fmt.Sprintf("%d (%d)", count, *limit)
	}
	rows := [][]string{{"Name", "Peak (ceiling)", "Lowest available (floor)", "Created", "Deleted", "Updated", "New sets"}}
	for _, d := range r.Deployments {
		name := d.Name
		if d.Namespace != "" && r.Deployments[0].Namespace != r.Deployments[len(r.Deployments)-1].Namespace {
			name = d.Namespace + "/" + name
		}
		rows = append(rows, []string{
			name, against(d.PeakMachines, d.Ceiling), against(d.LowestAvailable, d.Floor),
			strconv.Itoa(d.MachinesCreated), strconv.Itoa(d.MachinesDeleted), strconv.Itoa(d.MachinesUpdated), strconv.Itoa(d.SetsCreated),
		})
	}
	return rows
}

func footnotesOf(r *analysis.Report) []string {
	notes := make([]string, 0, len(r.Warnings)+1)
	for _, w := range r.Warnings {
		notes = append(notes, "Note: "+w+".")
	}
	if r.Omitted > 0 {
		notes = append(notes, fmt.Sprintf("Note: %d more lines of background were left out; narrow the audit with --since, --until or --deployment.", r.Omitted))
	}
	return notes
}

// printGrid prints a table whose first row is its heading.
func printGrid(out *screen, grid [][]string) {
	rows := make([][]span, len(grid))
	for i, cells := range grid {
		for _, cell := range cells {
			st := plain
			if i == 0 {
				st = dim
			}
			rows[i] = append(rows[i], span{st, cell})
		}
	}
	out.table("  ", rows)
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
			out.line(dim.of("  %s  %s  %s", clock(f.At, r.From), f.evidence(), f.owner(r)))
			out.paragraph("    ", s.style, f.text)
		}
	}
	for _, note := range footnotesOf(r) {
		out.paragraph("", yellow, note)
	}
}

// asMarkdown keeps text from being read as markup.
var asMarkdown = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "://", `\://`, "@", `\@`,
).Replace

func printPostmortem(out *screen, r *analysis.Report) {
	table := func(rows [][]string) {
		out.line()
		for i, cells := range rows {
			for c := range cells {
				cells[c] = asMarkdown(cells[c])
			}
			if out.printf("| %s |", strings.Join(cells, " | ")); i == 0 {
				out.printf("|%s", strings.Repeat("---|", len(cells)))
			}
		}
	}
	paragraph := func(text string) { out.line(); out.printf("%s", text) }

	out.printf("# Rollout audit")
	paragraph(verdictOf(r))
	table(countsOf(r))
	for _, s := range sectionsOf(r) {
		if paragraph("## " + s.title); s.caveat != "" {
			paragraph(s.caveat)
		}
		rows := [][]string{{"Time (UTC)", "What", "Evidence"}}
		for _, f := range s.findings {
			rows = append(rows, []string{clock(f.At, r.From), f.text, strings.TrimSpace(f.evidence() + " " + f.owner(r))})
		}
		table(rows)
	}
	for _, note := range footnotesOf(r) {
		paragraph(asMarkdown(note))
	}
}
