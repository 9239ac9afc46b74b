// Package words owns the wording of reasons, decisions and events. History
// stores only codes and numbers, so the words can improve with every release.
//
// Times are given in UTC, since a sentence may be read far from where it was made.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// An Account is a lead sentence and the details that back it.
type Account struct {
	Summary string   `json:"summary"`
	Details []string `json:"details,omitempty"`
}

func (a *Account) say(format string, args ...any) { a.Summary = fmt.Sprintf(format, args...) }

// Add appends a sentence to the details.
func (a *Account) Add(format string, args ...any) {
	a.Details = append(a.Details, fmt.Sprintf(format, args...))
}

// Short drops a name's namespace.
func Short(name string) string {
	_, short := events.SplitName(name)
	return short
}

// Count gives "1 machine" or "3 machines".
func Count(n int, noun string) string { return strconv.Itoa(n) + " " + Pick(n, noun, noun+"s") }

// Pick chooses between a singular and a plural.
func Pick(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// List joins the first few names, of total in all.
func List(names []string, total int) string {
	const most = 8
	shown := make([]string, min(len(names), most))
	for i := range shown {
		shown[i] = Short(names[i])
	}
	text := strings.Join(shown, ", ")
	if more := max(total, len(names)) - len(shown); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Span gives a duration to two units at most: "45s", "14m", "2h5m", "3d4h".
func Span(d events.Duration) string {
	const day = 24 * events.Hour
	two := func(big events.Duration, bigUnit string, small events.Duration, smallUnit string) string {
		text := strconv.FormatInt(int64(d/big), 10) + bigUnit
		if rest := d % big / small; rest > 0 {
			text += strconv.FormatInt(int64(rest), 10) + smallUnit
		}
		return text
	}
	switch {
	case d >= 3*day:
		return two(day, "d", events.Hour, "h")
	case d >= events.Hour:
		return two(events.Hour, "h", events.Minute, "m")
	case d >= 10*events.Minute:
		return two(events.Minute, "m", events.Minute, "")
	case d >= events.Minute:
		return two(events.Minute, "m", events.Second, "s")
	case d >= events.Second:
		return d.Std().Truncate(time.Second).String()
	}
	return max(d, 0).Std().Truncate(time.Millisecond).String()
}

// Moment gives a time, with its date only if that is not today's.
func Moment(t, now events.Time) string {
	if t.Std().Format(time.DateOnly) == now.Std().Format(time.DateOnly) {
		return t.Std().Format("15:04:05 UTC")
	}
	return t.Std().Format("Mon 2006-01-02 15:04 UTC")
}

// diffText gives "version: v1.25.0 → v1.26.0" for each change.
func diffText(changes []events.Change) string {
	parts := make([]string, len(changes))
	for i, c := range changes {
		parts[i] = c.Field
		if c.From != c.To {
			parts[i] = fmt.Sprintf("%s: %s → %s", c.Field, orNone(c.From), orNone(c.To))
		}
	}
	return strings.Join(parts, ", ")
}

// Template gives a template's first few fields.
func Template(t events.Template) string {
	const most = 4
	fields := t.Fields()
	var parts []string
	for _, field := range fields[:min(len(fields), most)] {
		parts = append(parts, field+"="+Excerpt(t[field], 48))
	}
	if len(fields) > most {
		parts = append(parts, "…")
	}
	return strings.Join(parts, " ")
}

// Differing gives the fields of a template that another lacks or has otherwise, each by the last part of its name.
func Differing(t, other events.Template) string {
	differing := events.Template{}
	for _, field := range t.Fields() {
		if other[field] != t[field] {
			differing[field[strings.LastIndexByte(field, '.')+1:]] = t[field]
		}
	}
	return Template(differing)
}

// Excerpt puts someone else's text on one line of at most so many characters.
func Excerpt(text string, most int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return string(runes)
}

// ID shortens a decision's ID to what one would type.
func ID(id string) string { return id[:min(len(id), 8)] }

func orNone(value string) string {
	if value == "" {
		return "(none)"
	}
	return Excerpt(value, 120)
}

// by gives " by alice", or nothing.
func by(who string) string {
	if who == "" {
		return ""
	}
	return " by " + who
}

// quoting gives `: "text"`, or nothing.
func quoting(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return `: "` + Excerpt(text, 1024) + `"`
}

// aside gives " (text)", or nothing.
func aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}
