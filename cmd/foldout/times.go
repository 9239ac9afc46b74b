package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/times"
	"github.com/foldout-dev/foldout/events"
)

// A typedTime is a flag that takes a time as people type one, in the chosen zone.
type typedTime struct{ times.Typed }

const timeForms = "14:05, -20m, 2026-01-31 14:05 or RFC 3339"

func timeFlag(cmd *cobra.Command, name, usage string) *typedTime {
	t := new(typedTime)
	cmd.Flags().Var(t, name, usage+": "+timeForms)
	return t
}

func (t *typedTime) String() string { return string(t.Typed) }
func (t *typedTime) Type() string   { return "TIME" }

func (t *typedTime) Set(text string) error {
	t.Typed = times.Typed(strings.TrimSpace(text))
	// The zone is not chosen yet, so chooseZone checks a name of it.
	if !t.WellFormed(events.TimeOf(time.Now())) {
		return errors.New("give a time like " + timeForms)
	}
	return nil
}

// orNow resolves t against the clock, and is the clock if t is unset.
func (t typedTime) orNow() events.Time {
	now := events.TimeOf(time.Now())
	if t.Typed == "" {
		return now
	}
	return t.Resolve(now, zone)
}

// in resolves a typed time against the present of the history asked.
func (t typedTime) in(ctx context.Context, answerer query.Answerer) (events.Time, error) {
	if !t.IsRelative(zone) {
		return t.Resolve(0, zone), nil
	}
	status, err := ask.Status(ctx, answerer)
	if err != nil {
		return 0, err
	}
	return t.Resolve(status.At, zone), nil
}
