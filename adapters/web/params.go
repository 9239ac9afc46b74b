package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// params reads a URL's query. It keeps the first error, and refuses what was never asked for.
type params struct {
	values url.Values
	known  []string
	err    error
}

func newParams(rawQuery string) *params {
	values, err := url.ParseQuery(rawQuery)
	return &params{values: values, err: err}
}

func (p *params) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *params) finish() error {
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		if !slices.Contains(p.known, name) {
			return fmt.Errorf("there is no parameter %q, only %s", name, strings.Join(p.known, ", "))
		}
	}
	return p.err
}

func (p *params) list(name string) []string {
	p.known = append(p.known, name)
	return p.values[name]
}

func (p *params) text(name string) string {
	if len(p.list(name)) > 1 {
		p.fail(fmt.Errorf("parameter %s is given more than once", name))
	}
	return p.values.Get(name)
}

func (p *params) required(name string) string {
	text := p.text(name)
	if text == "" {
		p.fail(fmt.Errorf("parameter %s is missing", name))
	}
	return text
}

func (p *params) count(name string) int {
	text := cmp.Or(p.text(name), "0")
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		p.fail(fmt.Errorf("parameter %s must be a whole number, not %q", name, text))
	}
	return n
}

func (p *params) flag(name string) bool {
	text := cmp.Or(p.text(name), "false")
	set, err := strconv.ParseBool(text)
	if err != nil {
		p.fail(fmt.Errorf("parameter %s must be true or false, not %q", name, text))
	}
	return set
}

func (p *params) time(name string) (t events.Time) {
	// The plus of an offset that was not escaped arrives as a space.
	if text := strings.ReplaceAll(p.text(name), " ", "+"); text != "" {
		if err := t.UnmarshalJSON([]byte(strconv.Quote(text))); err != nil {
			p.fail(fmt.Errorf("parameter %s: %w", name, err))
		}
	}
	return t
}

func (p *params) kinds(name string) []string {
	kinds := p.list(name)
	for _, kind := range kinds {
		if !slices.ContainsFunc(events.DecisionKinds(), func(k events.DecisionKind) bool { return strings.EqualFold(string(k), kind) }) {
			p.fail(fmt.Errorf("parameter %s: %q is not a kind of decision; they are %v", name, kind, events.DecisionKinds()))
		}
	}
	return kinds
}
