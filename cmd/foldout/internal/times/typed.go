// Package times reads times as people type them, and rewrites the times in
// foldout's sentences into the zone that the reader has chosen.
package times

import (
	"regexp"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// Typed is a time as someone typed it. It is resolved late, because "14:05"
// and "-20m" depend on the history they are about.
type Typed string

// WellFormed reports whether t reads as a time. It passes over the name of a
// zone at its end, which only Resolve can judge.
func (t Typed) WellFormed(now events.Time) bool {
	return Typed(zoneName.ReplaceAllString(string(t), "")).Resolve(now, time.UTC) > 0
}

// zoneName matches the end of a time as foldout prints one: " UTC", " CEST" or " +04".
var zoneName = regexp.MustCompile(` ([A-Z][A-Za-z]{2,4}|[+-]\d{2,4})$`)

// splitZone returns the time without the name of its zone, and that zone. It is nil for a name that
// is neither UTC nor one that the given zone goes by, in winter or in summer.
func (t Typed) splitZone(zone *time.Location) (string, *time.Location) {
	suffix := zoneName.FindString(string(t))
	text, name := strings.TrimSuffix(string(t), suffix), strings.TrimSpace(suffix)
	switch name {
	case "":
		return text, zone
	case "UTC":
		return text, time.UTC
	}
	for _, month := range []time.Month{time.January, time.July} {
		if known, offset := time.Date(time.Now().Year(), month, 1, 0, 0, 0, 0, zone).Zone(); known == name {
			return text, time.FixedZone(name, offset)
		}
	}
	return text, nil
}

// Resolve returns the time meant, or 0. A bare time of day is the latest such
// time up to present, and all times without a zone are in the given one, as foldout prints them.
func (t Typed) Resolve(present events.Time, zone *time.Location) events.Time {
	text, in := t.splitZone(zone)
	if in == nil {
		return 0
	}
	if text == "now" {
		return present
	}
	if d, err := time.ParseDuration(text); err == nil && (text[0] == '-' || text[0] == '+') {
		return present.Add(events.Duration(d))
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04Z07:00", time.DateOnly} {
		if parsed, err := time.ParseInLocation(layout, text, in); err == nil && parsed.Year() >= 1970 && parsed.Year() <= 2200 {
			return events.TimeOf(parsed)
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if parsed, err := time.Parse(layout, text); err == nil {
			year, month, day := present.Std().In(in).Date()
			at := time.Date(year, month, day, parsed.Hour(), parsed.Minute(), parsed.Second(), parsed.Nanosecond(), in)
			// A time a little after the end of a history means that day, not the day before.
			if at.After(present.Std().Add(time.Hour)) {
				at = at.AddDate(0, 0, -1)
			}
			return events.TimeOf(at)
		}
	}
	return 0
}

var wholeSecond = regexp.MustCompile(`(^|[ T])\d?\d:\d\d:\d\d([^.,]|$)`)

// RestOfSecond returns what is left of the second that t names. Logs print whole seconds,
// so asking about one means after all that happened in it.
func (t Typed) RestOfSecond() events.Time {
	if wholeSecond.MatchString(string(t)) {
		return events.Time(events.Second - 1)
	}
	return 0
}

// IsRelative reports whether Resolve needs to know the present.
func (t Typed) IsRelative(zone *time.Location) bool {
	return t.Resolve(1<<60, zone) != t.Resolve(1<<61, zone)
}

// ResolveAhead is Resolve for a time to come: a bare time of day is the next such time.
func (t Typed) ResolveAhead(present events.Time, zone *time.Location) events.Time {
	at := t.Resolve(present, zone)
	if at != 0 && at < present && t.IsRelative(zone) && !strings.HasPrefix(string(t), "-") {
		_, in := t.splitZone(zone)
		return events.TimeOf(at.Std().In(in).AddDate(0, 0, 1))
	}
	return at
}
