package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/daemon/internal/notify"
	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/events"
)

// A Config says what a daemon serves, and where. Only Data is required.
type Config struct {
	// Data is the folder for the journals and the embedded server's streams.
	Data string
	// Listen is the embedded server's address; 127.0.0.1:4222 if empty. Port 0
	// picks a free one. Access says who may use that server.
	Listen string
	Access Access
	// NATS is the URL of a server to join instead of embedding one.
	NATS        string
	NATSOptions []nats.Option
	// Fleets is just "default" if empty.
	Fleets []string
	// Replicas is how many copies of each stream to keep; 1 if zero.
	Replicas int
	// MaxBytes is the size to make each stream with, where NATS demands one. Zero is no limit.
	MaxBytes int64
	Log      *slog.Logger
	// Zones looks up the time zones that windows name.
	Zones engine.Zones
	// Answer serves Ask. Without it, queries are refused.
	Answer Answer
	// Decided, if set, is told after each record how long the first of its messages
	// took from being stored to having its commands relayed. The engine waits for it.
	Decided func(fleet string, latency time.Duration)
	// Clock is the system's if nil.
	Clock Clock
	// Notify is the URL of a webhook to tell of what needs a person. It is never logged.
	Notify string
	// StallAfter is how long without progress is told as a stall; an hour if zero.
	StallAfter time.Duration
}

// Access says who may use the embedded server. Beyond loopback it needs a token,
// a user and password, or Open.
type Access struct {
	Token, User, Password string
	// Open lets anyone who can reach the server do anything.
	Open bool
}

func (c Config) withDefaults() Config {
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:4222")
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.StallAfter = cmp.Or(c.StallAfter, time.Hour)
	if len(c.Fleets) == 0 {
		c.Fleets = []string{"default"}
	}
	if c.Clock == nil {
		c.Clock = systemClock{time.Now()}
	}
	return c
}

func (c Config) check() error {
	switch {
	case c.Data == "":
		return errors.New("the daemon needs a data folder")
	case c.Replicas < 0 || c.Replicas > 5:
		return fmt.Errorf("a stream can have 1 to 5 replicas, not %d", c.Replicas)
	case c.MaxBytes != 0 && c.MaxBytes < 2*events.MaxMessageBytes:
		return fmt.Errorf("streams of %d bytes would have no room for a large record: give at least 2097152", c.MaxBytes)
	case c.Replicas > 1 && c.NATS == "":
		return errors.New("the embedded NATS server keeps one replica: for more, join a cluster with --nats")
	}
	if _, err := notify.NewWebhook(c.Notify); err != nil && c.Notify != "" {
		return err
	}
	for i, name := range c.Fleets {
		if err := events.CheckToken(name); err != nil {
			return fmt.Errorf("the fleet's name %w", err)
		}
		// They would pass for the fleet's own in a later backup or trim of this folder.
		if old := folder(c.Data).streams(); c.NATS != "" && stream.Stored(old, name) {
			return fmt.Errorf("%s holds streams of fleet %q from the embedded server: to join another server, move that folder away or use a new data folder", old, name)
		}
		// Names become folders, and some file systems ignore case.
		if slices.ContainsFunc(c.Fleets[:i], func(other string) bool { return strings.EqualFold(name, other) }) {
			return fmt.Errorf("fleet %q is given twice", name)
		}
	}
	return nil
}
