// Package poller owns the health gate: it takes a reading at intervals, from Prometheus
// or a program, and keeps a gate open for as long as the readings are good.
//
// Whatever goes wrong closes the gate. A reading that fails does so at once, and a
// poller that dies or is cut off does so when its last opening lapses.
package poller

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// readingLength bounds a reading in characters, each of which may take four of the bytes that an event allows.
const readingLength = 240

// A Config says which gate to keep, and by what.
type Config struct {
	Gate  string
	Probe Probe
	// Every is the time between readings, and the longest that one may take. For is how
	// long a good one keeps the gate open.
	Every, For time.Duration
	// By and Note are recorded with each report.
	By, Note string
	Log      *slog.Logger
}

// A Probe takes one reading, and says it in a few words. An error is a bad reading.
type Probe func(ctx context.Context) (reading string, err error)

// Check returns what is wrong with a Config, in the terms of its flags.
func (c Config) Check() error {
	switch {
	case c.Every < 100*time.Millisecond:
		return errors.New("--every must be at least 100ms")
	// A renewal is due after a third of For, waits for the next reading, and that may take as long again.
	case c.For < 3*c.Every:
		return fmt.Errorf("--for must be at least three times --every, or the gate could lapse between two good readings: give %s or more", 3*c.Every)
	}
	return events.Validate(&events.Gate{Meta: events.Meta{By: c.By}, Name: c.Gate, Open: true, For: events.Duration(c.For), Note: c.Note})
}

// Run polls until ctx ends. It stores each change, and otherwise a report for each third of
// For. It leaves the gate to lapse, so that a quick restart does not start a soak again.
func Run(ctx context.Context, c *client.Client, config Config) error {
	if err := config.Check(); err != nil {
		return err
	}
	// A source of its own keeps this run's reports in order, whatever other pollers send.
	meta := events.Meta{Source: "poller " + rand.Text()[:8], By: config.By}
	var last *events.Gate // nil unless the last report is known to be stored
	var lastTaken time.Time
	var trouble string
	ticks := time.NewTicker(config.Every)
	defer ticks.Stop()
	for {
		taken := time.Now()
		report := read(ctx, config, taken)
		if ctx.Err() != nil {
			return nil // a reading that was cut short says nothing of the service
		}
		changed := last == nil || last.Open != report.Open
		if changed || taken.Sub(lastTaken) >= config.For/3-config.Every/2 {
			meta.Version++
			report.Meta = meta
			if err := publish(ctx, c, report, config.Every); err == nil {
				if last, lastTaken, trouble = report, taken, ""; changed {
					config.Log.Info("reported", "gate", config.Gate, "open", report.Open, "reading", report.Reading)
				}
			} else if last = nil; err.Error() != trouble && ctx.Err() == nil {
				trouble = err.Error()
				config.Log.Warn("a reading was not stored; the gate lapses if this lasts", "gate", config.Gate, "cause", err)
			}
		}
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return nil
		}
	}
}

func read(ctx context.Context, config Config, taken time.Time) *events.Gate {
	ctx, cancel := context.WithTimeout(ctx, config.Every)
	defer cancel()
	reading, err := config.Probe(ctx)
	report := &events.Gate{Name: config.Gate, Open: err == nil, Note: config.Note}
	if err == nil {
		report.For, report.Until = events.Duration(config.For), events.TimeOf(taken.Add(config.For))
	} else {
		reading = err.Error()
	}
	report.Reading = words.Excerpt(reading, readingLength)
	return report
}

func publish(ctx context.Context, c *client.Client, report *events.Gate, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, max(limit, time.Second))
	defer cancel()
	_, err := c.Publish(ctx, report)
	return err
}

// Bounds say which numbers are good. Either may be nil.
type Bounds struct{ Above, Below *float64 }

func (b Bounds) given() bool { return b.Above != nil || b.Below != nil }

// String gives "above 3 and below 10".
func (b Bounds) String() string {
	var parts []string
	if b.Above != nil {
		parts = append(parts, "above "+number(*b.Above))
	}
	if b.Below != nil {
		parts = append(parts, "below "+number(*b.Below))
	}
	return strings.Join(parts, " and ")
}

// margin is how far inside the bounds a value lies. It is above 0 only for a good one.
func (b Bounds) margin(value float64) float64 {
	// Both come of dividing by zero, as when no request is served at all.
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return math.Inf(-1)
	}
	margin := math.Inf(1)
	if b.Above != nil {
		margin = min(margin, value-*b.Above)
	}
	if b.Below != nil {
		margin = min(margin, *b.Below-value)
	}
	return margin
}

// judge returns a Probe's answer for one value. Whose, if not empty, says where it is from.
func (b Bounds) judge(value float64, whose string) (string, error) {
	if b.margin(value) > 0 {
		return fmt.Sprintf("%s is %s%s", number(value), b, whose), nil
	}
	return "", fmt.Errorf("%s is not %s%s", number(value), b, whose)
}

func number(value float64) string { return strconv.FormatFloat(value, 'g', 6, 64) }
