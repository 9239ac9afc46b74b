package times

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

func berlin(t *testing.T) *time.Location {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestTimesAreReadInTheChosenZone(t *testing.T) {
	zone := berlin(t)
	// The clocks went forward at 01:00 UTC.
	present := events.TimeOf(time.Date(2026, 3, 29, 6, 0, 0, 0, time.UTC))
	for typed, want := range map[Typed]string{
		"07:30":                     "2026-03-29T05:30:00Z",
		"00:30":                     "2026-03-28T23:30:00Z",
		"23:00":                     "2026-03-28T22:00:00Z",
		"03:12:05 UTC":              "2026-03-29T03:12:05Z",
		"2026-10-25 02:30 CEST":     "2026-10-25T00:30:00Z",
		"2026-10-25 02:30 CET":      "2026-10-25T01:30:00Z",
		"2026-01-31":                "2026-01-30T23:00:00Z",
		"2026-01-31T14:05:00-05:00": "2026-01-31T19:05:00Z",
		"-20m":                      "2026-03-29T05:40:00Z",
	} {
		if got := typed.Resolve(present, zone).String(); got != want {
			t.Errorf("%s is %s, want %s", typed, got, want)
		}
	}
	if got := Typed("06:00").ResolveAhead(present.Add(-12*events.Hour), zone).String(); got != "2026-03-29T04:00:00Z" {
		t.Errorf("the next 06:00 is %s", got)
	}
	if got := Typed("03:12 PST").Resolve(present, zone); got != 0 {
		t.Errorf("another zone's name gives %v", got)
	}
}

func TestSentencesArePrintedInTheChosenZone(t *testing.T) {
	zone := berlin(t)
	made := events.TimeOf(time.Date(2026, 3, 29, 6, 0, 0, 0, time.UTC))
	after := func(hours events.Duration) string { return words.Moment(made.Add(hours*events.Hour), made) }
	for sentence, want := range map[string]string{
		"from " + after(-6) + " to " + after(1) + ".":        "from 01:00:00 CET to 09:00:00 CEST.",
		"until " + after(17):                                 "until Mon 2026-03-30 01:00 CEST",
		"until " + after(48):                                 "until Tue 2026-03-31 08:00 CEST",
		"rolloutAfter (" + after(48) + ") has passed":        "rolloutAfter (Tue 2026-03-31 08:00 CEST) has passed",
		"at " + after(0) + `: "a "b" 14:00:00 UTC" (by ana)`: `at 08:00:00 CEST: "a "b" 14:00:00 UTC" (by ana)`,
		"At " + after(0) + ` its poller read "down at 01:00:00 UTC" (up{t="02:00:00 UTC"} at 03:00:00 UTC).`: `At 08:00:00 CEST its poller read "down at 01:00:00 UTC" (up{t="02:00:00 UTC"} at 03:00:00 UTC).`,
		"since " + after(0) + " (back at 14:00:00 UTC)":                                                      "since 08:00:00 CEST (back at 14:00:00 UTC)",
	} {
		if got := InZone(sentence, made, zone); got != want || InZone(got, made, zone) != want {
			t.Errorf("%s becomes %s, want %s", sentence, got, want)
		}
	}
}
