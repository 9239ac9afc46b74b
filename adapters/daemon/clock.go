package daemon

import (
	"time"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A Clock is where a daemon's engines get their time.
type Clock interface {
	// Wall may jump either way.
	Wall() time.Time
	// Elapsed counts steadily from any fixed moment.
	Elapsed() time.Duration
	// At signals once Elapsed has reached elapsed.
	At(elapsed time.Duration) <-chan time.Time
}

type systemClock struct{ start time.Time }

func (systemClock) Wall() time.Time { return time.Now() }

func (c systemClock) Elapsed() time.Duration { return time.Since(c.start) }

func (c systemClock) At(elapsed time.Duration) <-chan time.Time {
	return time.After(elapsed - c.Elapsed())
}

// A stopwatch keeps engine time, which passes only while an engine leads. An
// outage thus never counts against machines that could not report during it.
type stopwatch struct {
	clock Clock
	// reading was the engine time when the clock's Elapsed was since. It is zero
	// until the fleet has a record.
	reading events.Instant
	since   time.Duration
	// pausedAfter is the last record at the time of a pause, and otherwise zero.
	pausedAfter uint64
}

// resume goes on from where pause left off, unless another engine has written a
// record since: then it goes on from that record's time.
func (s *stopwatch) resume(at state.Position) {
	if s.pausedAfter == 0 || s.pausedAfter != at.Record {
		s.reading = at.Now
	}
	s.since, s.pausedAfter = s.clock.Elapsed(), 0
}

func (s *stopwatch) pause(at state.Position) {
	_, s.reading = s.read()
	s.pausedAfter = at.Record
}

func (s *stopwatch) read() (events.Time, events.Instant) {
	wall, elapsed := events.TimeOf(s.clock.Wall()), s.clock.Elapsed()
	if s.reading == 0 {
		return wall, events.Instant(wall)
	}
	return wall, s.reading.Add(events.Duration(elapsed - s.since))
}

// alarm signals once engine time has reached at.
func (s *stopwatch) alarm(at events.Instant) <-chan time.Time {
	return s.clock.At(s.since + at.Sub(s.reading).Std())
}
