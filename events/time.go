package events

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// A Time is a wall-clock time in nanoseconds since 1970, for people and
// calendars. Zero means unknown. In JSON it is RFC 3339 text.
type Time int64

// TimeOf converts t. The zero time.Time becomes the zero Time.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixNano())
}

// Std returns t in UTC.
func (t Time) Std() time.Time { return time.Unix(0, int64(t)).UTC() }

// Add returns the time d after t.
func (t Time) Add(d Duration) Time { return t + Time(d) }

// Sub returns how long after u t is.
func (t Time) Sub(u Time) Duration { return Duration(t - u) }

func (t Time) String() string { return t.Std().Format(time.RFC3339Nano) }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	if t == 0 {
		return []byte("null"), nil
	}
	return json.Marshal(t.String())
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(data []byte) error {
	var parsed time.Time
	err := parsed.UnmarshalJSON(data)
	// Databases put a space before the hour, and strftime no colon in the offset.
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if err != nil {
			parsed, err = time.Parse(layout, strings.Replace(scalarText(data), " ", "T", 1))
		}
	}
	if err != nil {
		return fmt.Errorf("%s is not a time such as \"2026-01-31T14:05:00Z\"", clip(string(data)))
	}
	if !parsed.IsZero() && (parsed.Year() < 1970 || parsed.Year() > 2200) {
		return fmt.Errorf("%s is outside the years 1970 to 2200", data)
	}
	*t = TimeOf(parsed)
	return nil
}

// An Instant is a reading of engine time, in nanoseconds, for timeouts. Engine
// time starts at the wall time of a fleet's first record, never runs backwards
// and ignores jumps of the wall clock.
type Instant int64

// Add returns the instant d after i.
func (i Instant) Add(d Duration) Instant { return i + Instant(d) }

// Sub returns how long after j i is.
func (i Instant) Sub(j Instant) Duration { return Duration(i - j) }

// A Duration is a length of time in nanoseconds. In JSON it is text such as "5m".
type Duration int64

// Units of Duration.
const (
	Second = Duration(time.Second)
	Minute = Duration(time.Minute)
	Hour   = Duration(time.Hour)
)

// Std converts d.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return d.Std().String() }

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }

// UnmarshalJSON implements json.Unmarshaler. A bare number other than 0 is
// refused, since its unit would be a guess.
func (d *Duration) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	parsed, err := time.ParseDuration(scalarText(data))
	if err != nil {
		return fmt.Errorf("%s is not a duration such as \"90s\", \"5m\" or \"1h30m\"", clip(string(data)))
	}
	*d = Duration(parsed)
	return nil
}

// scalarText returns a JSON string's content, or any other value as written.
func scalarText(data []byte) string {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return string(data)
	}
	return text
}
