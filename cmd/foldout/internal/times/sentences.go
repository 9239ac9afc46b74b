package times

import (
	"regexp"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// The daemon words its sentences for every reader, and for JSON, with times in UTC as words.Moment
// writes them. momentOrQuote finds those, and also users' own text, so that it is passed over: a
// quotation, or a note in brackets after that or after a time, even one that has been rewritten already.
var momentOrQuote = regexp.MustCompile(`(?s)".*" \(.*\)|".*"|(\b(?:[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d|\d\d:\d\d:\d\d) [\w+-]+)( \(.*\))?`)

// InZone rewrites the times in a sentence. One without a date is on the day, in UTC, that the sentence was made.
func InZone(sentence string, made events.Time, zone *time.Location) string {
	if zone == time.UTC {
		return sentence
	}
	const long = "Mon 2006-01-02 15:04 MST"
	return momentOrQuote.ReplaceAllStringFunc(sentence, func(match string) string {
		parts := momentOrQuote.FindStringSubmatch(match)
		moment, note := parts[1], parts[2]
		if !strings.HasSuffix(moment, " UTC") {
			return match
		}
		if t, err := time.Parse(long, moment); err == nil {
			return t.In(zone).Format(long) + note
		}
		t, err := time.Parse(time.DateTime+" MST", made.Std().Format(time.DateOnly)+" "+moment)
		switch t = t.In(zone); {
		case err != nil:
			return match
		case t.Format(time.DateOnly) == made.Std().In(zone).Format(time.DateOnly):
			return t.Format("15:04:05 MST") + note
		}
		return t.Format(long) + note
	})
}
