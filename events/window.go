package events

import (
	"fmt"
	"slices"
	"time"
)

// A Window is a weekly span of local time in which a rollout may take machines.
type Window struct {
	// Days are those the window opens on, "Mon" to "Sun"; every day if empty.
	Days []string `json:"days,omitempty"`
	// Start and End are like "22:00". An End at or before Start is on the next day.
	Start string `json:"start"`
	End   string `json:"end"`
	// TimeZone is an IANA name such as "Europe/Berlin"; UTC if empty.
	TimeZone string `json:"timeZone,omitempty"`
}

var dayNames = []string{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"}

// OpensOn reports whether the window opens on that day.
func (w Window) OpensOn(day time.Weekday) bool {
	return len(w.Days) == 0 || slices.Contains(w.Days, dayNames[day])
}

// Span returns the window's start and end, counted from midnight of a day it opens on.
func (w Window) Span() (start, end Duration) {
	start, _ = timeOfDay(w.Start)
	end, _ = timeOfDay(w.End)
	if end <= start {
		end += 24 * Hour
	}
	return start, end
}

func timeOfDay(text string) (Duration, bool) {
	if text == "24:00" {
		return 24 * Hour, true
	}
	t, err := time.Parse("15:04", text)
	return Duration(t.Hour())*Hour + Duration(t.Minute())*Minute, err == nil
}

func (w Window) check(c *checker, path string) {
	c.length(path+".days", len(w.Days), len(dayNames))
	for i, day := range w.Days {
		oneOf(c, fmt.Sprintf("%s.days[%d]", path, i), day, dayNames...)
	}
	start, ok := timeOfDay(w.Start)
	c.that(ok && start < 24*Hour, path+".start", `must be a time of day such as "22:00"`)
	_, ok = timeOfDay(w.End)
	c.that(ok, path+".end", `must be a time of day such as "06:00"`)
	c.optionalName(path+".timeZone", w.TimeZone)
	c.that(w.TimeZone != "Local", path+".timeZone", `must name a zone: "Local" differs from host to host`)
}

// A TimeZone is a zone's offsets from UTC over a stretch of time. The engine
// records the offsets it uses, so a later time-zone database cannot alter a replay.
type TimeZone struct {
	Name string `json:"name"`
	// Offsets are in order, and the first applies from when the zone was looked
	// up. There are none if the name is unknown.
	Offsets []Offset `json:"offsets,omitempty"`
	// Expires is when the zone should be looked up again.
	Expires Time `json:"expires"`
}

// An Offset is how far local time is ahead of UTC from some time on.
type Offset struct {
	From  Time     `json:"from"`
	Ahead Duration `json:"ahead"`
}
