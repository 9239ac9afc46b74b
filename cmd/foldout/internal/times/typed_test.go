package times

import (
	"testing"
	"time"

	"github.com/foldout-dev/foldout/events"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	present := events.TimeOf(time.Date(2026, 3, 1, 3, 30, 0, 0, time.UTC))
	for typed, want := range map[Typed]string{
		"-20m":                      "2026-03-01T03:10:00Z",
		"03:12":                     "2026-03-01T03:12:00Z",
		"3:12:05.5":                 "2026-03-01T03:12:05.5Z",
		"03:12:05 UTC":              "2026-03-01T03:12:05Z",
		"23:50":                     "2026-02-28T23:50:00Z",
		"2026-01-31 14:05":          "2026-01-31T14:05:00Z",
		"2026-01-31T14:05:00+02:00": "2026-01-31T12:05:00Z",
	} {
		if got := typed.Resolve(present, time.UTC).String(); got != want {
			t.Errorf("%s is %s, want %s", typed, got, want)
		}
	}
	if got := Typed("02:00").ResolveAhead(present, time.UTC).String(); got != "2026-03-02T02:00:00Z" {
		t.Errorf("the next 02:00 is %s", got)
	}
	for typed, whole := range map[Typed]bool{"03:12:05": true, "2026-01-31T14:05:00+02:00": true, "03:12:05.5": false, "03:12": false, "-20m": false} {
		if got := typed.RestOfSecond() != 0; got != whole {
			t.Errorf("%s names a whole second: %v, want %v", typed, got, whole)
		}
	}
	for _, typed := range []string{"", "20m", "yesterday", "25:00", "01/02/2026"} {
		if Typed(typed).WellFormed(present) {
			t.Errorf("%q was taken for a time", typed)
		}
	}
}
