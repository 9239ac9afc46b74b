package adopt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/projections/words"
)

// explain adds to the report whatever the file or the flags say that is not acted on.
func (p *plan) explain() {
	r := &p.report
	r.LeftOut, r.Warnings = map[string][]string{}, append([]string{}, p.file.Warnings...)
	for _, o := range p.file.LeftOut {
		r.LeftOut[o.Reason] = append(r.LeftOut[o.Reason], o.Name)
	}
	assumed := map[string][]string{}
	var runsOther, stillReady []string
	for i, h := range p.hosts {
		m := p.known(h.Name)
		if m != nil && m.Ready() && h.downStatus != "" {
			stillReady = append(stillReady, h.Name)
		}
		if r.Hosts[i].Change == Added {
			for _, field := range h.assumed {
				assumed[field] = append(assumed[field], h.Name)
			}
		} else if p.contradicts(h, m.Set) {
			runsOther = append(runsOther, h.Name)
		}
	}
	about := func(names []string, sentence string) {
		if len(names) > 0 {
			r.Warnings = append(r.Warnings, sentence+": "+list(names))
		}
	}
	for _, field := range p.template.Fields() {
		about(assumed[field], fmt.Sprintf("where the file gives no %s, a host is taken to run %s", field, p.template[field]))
	}
	about(runsOther, "the file and foldout differ on what these members run, and foldout's record stays")
	about(stillReady, "adopt never changes the readiness of a known host, so these stay ready despite their status")
	if d := p.existing; d != nil && len(r.Sets) > 0 && d.Spec.Template.Diff(p.template) != nil {
		r.Warnings = append(r.Warnings, fmt.Sprintf("--template only says what the new hosts run; the template of %s stays %s", p.name, words.Template(d.Spec.Template)))
	}
}

// contradicts reports whether a column says that a member runs something else than its set.
func (p *plan) contradicts(h host, setName string) bool {
	set := p.state.Sets(p.name).Get(setName)
	for field := range p.runs {
		if set != nil && !slices.Contains(h.assumed, field) && set.Template[field] != h.template[field] {
			return true
		}
	}
	return false
}

// list is words.List for text in which a slash does not end a namespace.
func list(items []string) string {
	const most = 8
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}
