package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/words"
)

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
	return fmt.Sprintf("%s from %s to %s %s.", verdict, clock(r.From, 0), clock(r.Through, r.From), zoneAt(r.Through))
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

var lossWords = map[string]string{
	"update": "being updated", "deletion": "being deleted", "startup": "new, and not yet serving", "repair": "under repair", "loan": "borrowed",
	"failure": "down after a failed command or loan", "exclusion": "down, and excluded", "cordon": "cordoned", "outage": "down by themselves",
}

const lossesTitle = "Machine-hours lost"

// lossesOf returns a table with its heading, and last the total.
func lossesOf(r *analysis.Report) [][]string {
	hours := func(h float64) string { return fmt.Sprintf("%.3f", h) }
	rows, total := [][]string{{"Cause", "Hours", "Machines", "They were"}}, 0.0
	for _, l := range r.Lost {
		rows, total = append(rows, []string{l.Cause, hours(l.MachineHours), strconv.Itoa(l.Machines), lossWords[l.Cause]}), total+l.MachineHours
	}
	return append(rows, []string{"total", hours(total), "", ""})
}

func footnotesOf(r *analysis.Report) []string {
	notes := make([]string, 0, len(r.Warnings)+1)
	if len(r.Budgets) > 0 {
		fullest := slices.MaxFunc(r.Budgets, func(a, b analysis.BudgetAudit) int { return a.PeakDown - b.PeakDown })
		notes = append(notes, fmt.Sprintf("Each take was also judged by %s. The most down in one was %d, in %s.", words.Count(len(r.Budgets), "budget"), fullest.PeakDown, fullest.Name))
	}
	for _, w := range r.Warnings {
		notes = append(notes, "Note: "+w+".")
	}
	if r.Omitted > 0 {
		notes = append(notes, fmt.Sprintf("Note: %d more lines of background were left out; narrow the audit with --since, --until or --deployment.", r.Omitted))
	}
	return notes
}
