// Package client lets a Go program publish events to a fleet and act on its
// commands. It depends only on the events package and nats.go.
package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/events"
)

var (
	// ErrNoFleet means the server has no streams for the fleet.
	ErrNoFleet = errors.New("no such fleet")
	// ErrNoEngine means no daemon is there to answer for the fleet.
	ErrNoEngine = errors.New("no engine is running")
)

// A Client talks to one fleet. It is safe for concurrent use.
type Client struct {
	nc       *nats.Conn
	js       jetstream.JetStream
	fleet    string
	ownsConn bool
	frozen   *frozenClaims
}

// New returns a client on a connection that stays the caller's to close. It
// sends nothing, so a missing fleet shows as ErrNoFleet on first use.
func New(nc *nats.Conn, fleet string) (*Client, error) {
	if err := events.CheckToken(fleet); err != nil {
		return nil, fmt.Errorf("the fleet's name %w", err)
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	return &Client{nc: nc, js: js, fleet: fleet, frozen: new(frozenClaims)}, nil
}

// Connect returns a client with a connection of its own, which reconnects
// without limit unless opts say otherwise.
func Connect(url, fleet string, opts ...nats.Option) (*Client, error) {
	defaults := []nats.Option{nats.Name("foldout client"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond)}
	nc, err := nats.Connect(url, append(defaults, opts...)...)
	if err != nil {
		return nil, connectError(url, err)
	}
	c, err := New(nc, fleet)
	if err != nil {
		nc.Close()
		return nil, err
	}
	c.ownsConn = true
	return c, nil
}

// Conn returns the connection the client uses.
func (c *Client) Conn() *nats.Conn { return c.nc }

// Close closes the connection, if Connect made it.
func (c *Client) Close() {
	if c.ownsConn {
		c.nc.Close()
	}
}

func (c *Client) subject(tokens ...string) string {
	return "foldout." + c.fleet + "." + strings.Join(tokens, ".")
}

func (c *Client) commandStream() string { return "FOLDOUT_" + c.fleet + "_COMMANDS" }

// explain turns the ways NATS says that nothing is there into ErrNoFleet.
func (c *Client) explain(err error) error {
	if isAny(err, jetstream.ErrNoStreamResponse, jetstream.ErrStreamNotFound, jetstream.ErrJetStreamNotEnabled, nats.ErrNoResponders) {
		return fmt.Errorf("%w: the NATS server has no streams for fleet %q; check the name, or run foldout serve for it", ErrNoFleet, c.fleet)
	}
	return err
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
