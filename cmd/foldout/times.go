package main

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// A typedTime is a flag that takes a time as people type one. It is resolved
// late, because "14:05" and "-20m" depend on the history they are about.
type typedTime string

const timeForms = "14:05, -20m, 2026-01-31 14:05 or RFC 3339"

func timeFlag(cmd *cobra.Command, name, usage string) *typedTime {
	t := new(typedTime)
	cmd.Flags().Var(t, name, usage+": "+timeForms)
	return t
}

func (t *typedTime) String() string { return string(*t) }
func (t *typedTime) Type() string   { return "TIME" }

func (t *typedTime) Set(text string) error {
	*t = typedTime(strings.TrimSpace(text))
	// The zone is not chosen yet, so chooseZone checks a name of it.
	if typedTime(zoneName.ReplaceAllString(string(*t), "")).resolve(events.TimeOf(time.Now())) <= 0 {
		return errors.New("give a time like " + timeForms)
	}
	return nil
}

// zoneName matches the end of a time as foldout prints one: " UTC", " CEST" or " +04".
var zoneName = regexp.MustCompile(` ([A-Z][A-Za-z]{2,4}|[+-]\d{2,4})$`)

// zoned returns the time without the name of its zone, and that zone. It is nil for a name that
// is neither UTC nor one that the chosen zone goes by, in winter or in summer.
func (t typedTime) zoned() (string, *time.Location) {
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

// resolve returns the time meant, or 0. A bare time of day is the latest such
// time up to present, and all times without a zone are in the chosen one, as foldout prints them.
func (t typedTime) resolve(present events.Time) events.Time {
	text, in := t.zoned()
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

// rest returns what is left of the second that t names. Logs print whole seconds,
// so asking about one means after all that happened in it.
func (t typedTime) rest() events.Time {
	if wholeSecond.MatchString(string(t)) {
		return events.Time(events.Second - 1)
	}
	return 0
}

// relative reports whether resolve needs to know the present.
func (t typedTime) relative() bool {
	return t.resolve(1<<60) != t.resolve(1<<61)
}

// orNow resolves t against the clock, and is the clock if t is unset.
func (t typedTime) orNow() events.Time {
	now := events.TimeOf(time.Now())
	if t == "" {
		return now
	}
	return t.resolve(now)
}

// ahead is resolve for a time to come: a bare time of day is the next such time.
func (t typedTime) ahead(present events.Time) events.Time {
	at := t.resolve(present)
	if at != 0 && at < present && t.relative() && !strings.HasPrefix(string(t), "-") {
		_, in := t.zoned()
		return events.TimeOf(at.Std().In(in).AddDate(0, 0, 1))
	}
	return at
}

// in resolves a typed time against the present of the history asked.
func (t typedTime) in(ctx context.Context, o query.Oracle) (events.Time, error) {
	if !t.relative() {
		return t.resolve(0), nil
	}
	status, err := query.Ask[projections.Status](ctx, o, query.Request{Verb: "status", Brief: true})
	if err != nil {
		return 0, err
	}
	return t.resolve(status.At), nil
}
