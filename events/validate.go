package events

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// A FieldError says which field of an event is wrong, and how.
type FieldError struct {
	// Field is a path such as "strategy.stages[1].soak".
	Field   string
	Problem string
}

func (e *FieldError) Error() string { return e.Field + " " + e.Problem }

// Validate returns a *FieldError for the first fault in e, or nil.
func Validate(e Event) error {
	var c checker
	meta := e.Header()
	c.optionalName("source", meta.Source)
	c.optionalName("by", meta.By)
	c.optionalName("uid", meta.UID)
	c.that(meta.Version >= 0, "version", "must not be negative")
	e.check(&c)
	if c.err != nil {
		return c.err
	}
	return nil
}

// CheckToken reports whether s can name a fleet or an executor. Those names
// become parts of subjects and stream names, so they must hold no NATS syntax.
func CheckToken(s string) error {
	foreign := func(r rune) bool {
		return r != '-' && r != '_' && (r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r))
	}
	if s == "" || len(s) > maxTokenBytes || strings.ContainsFunc(s, foreign) {
		return fmt.Errorf("must be 1 to %d letters, digits, hyphens or underscores, not %q", maxTokenBytes, clip(s))
	}
	return nil
}

// UnknownField returns the error for a field that is not among those known,
// with the nearest known one as a suggestion.
func UnknownField(field string, known []string) *FieldError {
	return &FieldError{fmt.Sprintf("%q", clip(field)), "is not a known field" + suggest(field, known)}
}

func suggest(word string, known []string) string {
	word = strings.ToLower(clip(word))
	best, nearest := "", 2+len(word)/4
	for _, k := range known {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(k)); d < nearest && k != "" {
			best, nearest = k, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// clip shortens input that an error repeats.
func clip(s string) string {
	const most = 64
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "…"
}

// A checker keeps the first fault it is told of.
type checker struct{ err *FieldError }

func (c *checker) fail(field, problem string) {
	if c.err == nil {
		c.err = &FieldError{field, problem}
	}
}

func (c *checker) that(ok bool, field, problem string) {
	if !ok {
		c.fail(field, problem)
	}
}

func (c *checker) name(field, s string) {
	c.that(s != "", field, "is missing")
	c.optionalName(field, s)
}

func (c *checker) optionalName(field, s string) {
	if problem := nameProblem(s); problem != "" {
		c.fail(field, problem)
	}
}

func nameProblem(s string) string {
	switch {
	case len(s) > MaxNameBytes:
		return fmt.Sprintf("is %d bytes long; the limit is %d", len(s), MaxNameBytes)
	case !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl):
		return fmt.Sprintf("holds a control character or is not UTF-8: %q", clip(s))
	case s != strings.TrimSpace(s):
		return fmt.Sprintf("begins or ends with a space: %q", clip(s))
	}
	return ""
}

func (c *checker) names(field string, names []string) {
	c.length(field, len(names), maxListLength)
	for i, name := range names {
		c.name(fmt.Sprintf("%s[%d]", field, i), name)
	}
}

func (c *checker) text(field, s string) {
	if len(s) > MaxTextBytes {
		c.fail(field, fmt.Sprintf("is %d bytes long; the limit is %d", len(s), MaxTextBytes))
	}
}

func (c *checker) length(field string, n, limit int) {
	if n > limit {
		c.fail(field, fmt.Sprintf("has %d entries; the limit is %d", n, limit))
	}
}

func (c *checker) between(field string, n, least, most int) {
	if n < least || n > most {
		c.fail(field, fmt.Sprintf("is %d; it must be from %d to %d", n, least, most))
	}
}

func (c *checker) amount(field string, a Amount) {
	if a == "" {
		return
	}
	if n, err := a.number(); err != nil || n < 0 || n > MaxReplicas {
		c.fail(field, fmt.Sprintf("is %q; it must be a whole number from 0 to %d, or a whole percentage such as 25%%", clip(string(a)), MaxReplicas))
	}
}

// The bounds on durations and times keep their sums within an int64.
const (
	maxDuration = 10 * 365 * 24 * Hour
	maxTime     = Time(232 * 365 * 24 * Hour)
)

func (c *checker) duration(field string, d Duration) {
	c.that(d >= 0 && d <= maxDuration, field, "must be from 0s to ten years")
}

func (c *checker) time(field string, t Time) {
	c.that(t >= 0 && t <= maxTime, field, "must be within the years 1970 to 2200")
}

func (c *checker) labels(field string, labels map[string]string) {
	if len(labels) == 0 {
		return
	}
	c.length(field, len(labels), maxLabels)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		c.that(key != "", field, "has an empty key")
		c.optionalName(field, key)
		if problem := nameProblem(labels[key]); problem != "" {
			c.fail(field+"."+clip(key), problem)
		}
	}
}

func (c *checker) template(field string, t Template) {
	size := 0
	for _, name := range t.Fields() {
		c.that(name != "", field, "has a field with no name")
		c.optionalName(field, name)
		size += len(name) + len(t[name])
	}
	if size > MaxTemplateBytes {
		c.fail(field, fmt.Sprintf("is %d bytes long; the limit is %d", size, MaxTemplateBytes))
	}
}

func oneOf[T ~string](c *checker, field string, value T, allowed ...T) {
	if slices.Contains(allowed, value) {
		return
	}
	var words []string
	for _, a := range allowed {
		if a != "" {
			words = append(words, string(a))
		}
	}
	c.fail(field, fmt.Sprintf("is %q; it must be one of %s", clip(string(value)), strings.Join(words, ", ")))
}
