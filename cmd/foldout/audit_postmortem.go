package main

import (
	"strings"

	"github.com/foldout-dev/foldout/projections/analysis"
)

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
		rows := [][]string{{"Time (" + zone.String() + ")", "What", "Evidence"}}
		for _, f := range s.findings {
			rows = append(rows, []string{clock(f.At, r.From), inZone(f.text, f.At), strings.TrimSpace(f.evidence() + " " + f.owner(r))})
		}
		table(rows)
	}
	if len(r.Lost) > 0 {
		paragraph("## " + lossesTitle)
		table(lossesOf(r))
	}
	for _, note := range footnotesOf(r) {
		paragraph(asMarkdown(note))
	}
}
