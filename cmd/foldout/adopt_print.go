package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/adapters/adopt"
	"github.com/foldout-dev/foldout/projections/words"
)

const keysShown = 40

// adopted is what adopt prints.
type adopted struct {
	*adopt.Report
	DryRun bool `json:"dryRun"`
}

// tense chooses between what has been done and what would be.
func (a adopted) tense(done, would string) string {
	if a.DryRun {
		return would
	}
	return done
}

func printAdopted(out *screen, a adopted) {
	names, notReady, keys := map[adopt.Change][]string{}, map[string][]string{}, map[string]bool{}
	for _, h := range a.Hosts {
		names[h.Change] = append(names[h.Change], h.Name)
		if h.NotReady != "" {
			notReady[h.NotReady] = append(notReady[h.NotReady], h.Name)
		}
		for key := range h.Labels {
			keys[key] = keys[key] || h.Change == adopt.Added
		}
	}
	maps.DeleteFunc(keys, func(_ string, ofAdded bool) bool { return !ofAdded })

	printAdoptedSets(out, a, names[adopt.Added])
	if all := slices.Sorted(maps.Keys(keys)); len(all) > keysShown {
		out.printf("Labels: %s and %d more", strings.Join(all[:keysShown], ", "), len(all)-keysShown)
	} else if len(all) > 0 {
		out.printf("Labels: %s", strings.Join(all, ", "))
	}
	for _, reason := range slices.Sorted(maps.Keys(a.LeftOut)) {
		out.printf("Left out (%s): %s", reason, strings.Join(a.LeftOut[reason], ", "))
	}
	for _, status := range slices.Sorted(maps.Keys(notReady)) {
		out.line(yellow.of("Not ready (%s): ", status), plain.of("%s", words.List(notReady[status], 0)))
	}
	if changed := names[adopt.Relabelled]; len(changed) > 0 {
		out.printf("%s the labels of %s: %s", a.tense("Changed", "Would change"), words.Count(len(changed), "host"), words.List(changed, 0))
	}
	if same := len(names[adopt.Unchanged]); same > 0 {
		out.printf("Unchanged: %s", words.Count(same, "host"))
	}
	if len(a.Missing) > 0 {
		out.line(yellow.of("Not in the file, and still in %s: ", a.Deployment), plain.of("%s", words.List(a.Missing, 0)))
		out.printf("  To set one aside: foldout exclude HOST")
		out.printf("  If it is retired: echo '{kind: Machine, name: HOST, gone: true}' | foldout publish -f -")
	}
	printAdoptedOutlook(out, a)
}

func printAdoptedSets(out *screen, a adopted, added []string) {
	verb, count := a.tense("Adopted", "Would adopt"), words.Count(len(added), "host")
	switch {
	case a.Created:
		out.line(plain.of("%s %s into ", verb, count), bold.of("%s", a.Deployment), plain.of(", a new InPlace deployment."))
	case len(added) == 0:
		out.line(plain.of("No new host for "), bold.of("%s", a.Deployment), plain.of("."))
	default:
		out.line(plain.of("%s %s into ", verb, count), bold.of("%s", a.Deployment), plain.of(": %s", words.List(added, 0)))
	}
	var rows [][]span
	for _, set := range a.Sets[:min(len(a.Sets), screenful)] {
		rows = append(rows, []span{plain.of("%s", words.Short(set.Name)), plain.of("%s", words.Count(set.Added, "host")), plain.of("%s", words.Template(set.Template))})
	}
	out.table("  ", rows)
	if more := len(a.Sets) - screenful; more > 0 {
		out.printf("  and %s", words.Count(more, "more set"))
	}
}

func printAdoptedOutlook(out *screen, a adopted) {
	outdated := words.Count(a.Outdated, "host") + words.Pick(a.Outdated, " does", " do") + " not run " + words.Template(a.Template)
	them := words.Pick(a.Outdated, "it", "them")
	switch {
	case a.Outdated > 0 && a.Paused:
		out.line(yellow.of("%s, and %s %s paused. ", outdated, a.Deployment, a.tense("is", "would be")), plain.of("`foldout resume %s` updates %s.", a.Deployment, them))
	case a.Outdated > 0:
		out.line(yellow.of("%s. ", outdated), plain.of("The unfinished rollout of %s %s %s too.", a.Deployment, a.tense("takes", "would take"), them))
	}
	if a.DryRun {
		out.printf("Nothing was sent.")
	}
}
