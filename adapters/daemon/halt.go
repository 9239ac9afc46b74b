package daemon

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
)

// What an operator can do about a halt.
const (
	restoreStreams = "Restore the fleet's streams from a backup and start again, or begin a new fleet under another name"
	matchJournal   = "If this is the wrong NATS server, start with the right one. If its streams were lost or rewound, restore them from a backup. To accept them as they are, delete the journal at %s"
	refillCommands = "If only the command stream is at fault, delete it and start again: it is refilled from the decisions, and workers get every command again under its old ID. Otherwise restore the fleet's streams from a backup"
	mendJournal    = "Check the disk, or delete the journal at %s to have it rebuilt from the streams, and start again"
	newerOrRestore = "Unless a newer release wrote it, restore the fleet's streams from a backup"
	dropSnapshot   = "Delete the object named latest from bucket %s, and the journal at %s, and start again. Please report this, and run foldout verify"
	reportBug      = "Nothing was committed. This is a fault in foldout: please report it with this message"
	mendAndRestart = "Mend that, and start again"
)

// A halt is a failure that trying again cannot cure. Every other is retried.
type halt struct {
	cause  error
	advice string
}

func (h *halt) Error() string { return fmt.Sprintf("%v. %s", h.cause, h.advice) }

func (h *halt) Unwrap() error { return h.cause }

// asHalt returns nil for an error that may pass.
func asHalt(err error) *halt {
	if h, ok := errors.AsType[*halt](err); ok {
		return h
	}
	switch _, unfit := errors.AsType[stream.UnfitError](err); {
	case errors.Is(err, stream.ErrDamaged):
		return &halt{err, restoreStreams}
	case errors.Is(err, stream.ErrNewerFormat), unfit:
		return &halt{err, mendAndRestart}
	case errors.Is(err, nats.ErrConnectionClosed):
		return &halt{err, "Check the NATS server's log and this daemon's credentials, and start again"}
	case errors.Is(err, nats.ErrMaxPayload):
		return &halt{err, "Raise the NATS server's max_payload, and start again"}
	}
	return nil
}

// adviseOnDamage gives damage to a stream more exact advice than the default.
func adviseOnDamage(err error, advice string) error {
	if errors.Is(err, stream.ErrDamaged) {
		return &halt{err, advice}
	}
	return err
}

// blamesStreams reports whether err is a halt for what the streams hold.
func blamesStreams(err error) bool {
	return errors.Is(err, stream.ErrDamaged) || errors.Is(err, errMismatch)
}

// clusterHaltDelay outlasts the 20 s for which a NATS server that is cut off may
// still answer as the leader of a stream that has moved on without it.
const clusterHaltDelay = 30 * time.Second

// A haltDelay keeps a passing view of the streams from being taken for damage.
// Nothing is decided while it lasts.
type haltDelay struct {
	length time.Duration

	mu    sync.Mutex
	since time.Time
}

// confirm returns the halt that an attempt's outcome calls for, if any.
func (d *haltDelay) confirm(err error) *halt {
	if !blamesStreams(err) {
		d.clear()
		return asHalt(err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.since.IsZero() {
		d.since = time.Now()
	}
	if time.Since(d.since) < d.length {
		return nil
	}
	return asHalt(err)
}

func (d *haltDelay) clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.since = time.Time{}
}
