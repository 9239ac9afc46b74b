// Package daemon owns the running engine: the loop that reads each fleet's
// events, commits records, relays commands and keeps the journal, the data
// folder that holds all this, and the service that answers claims and queries.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/internal/stream"
)

// A Daemon runs the engines of one or more fleets.
type Daemon struct {
	url    string
	nc     *nats.Conn
	fleets map[string]*fleet
	// serverFault is that of the embedded server, if there is one.
	serverFault func() error
	// closers release what Start acquired, and run in reverse.
	closers []func() error
	done    chan struct{}
	err     error
}

// Start returns once each fleet has caught up with its recorded decisions, or
// has halted. If all have halted it fails. The daemon then runs until ctx ends.
func Start(ctx context.Context, config Config) (*Daemon, error) {
	config = config.withDefaults()
	if err := config.check(); err != nil {
		return nil, err
	}
	d := &Daemon{fleets: map[string]*fleet{}, done: make(chan struct{})}
	if err := d.open(ctx, config); err != nil {
		return nil, errors.Join(err, d.close())
	}
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		d.run(ctx, config.Fleets)
	}()
	serving := false
	for _, f := range d.fleets {
		serving = <-f.started || serving
	}
	var err error
	if serving {
		err = folder(config.Data).announce(d.url)
	}
	if !serving || err != nil {
		err = cmp.Or(err, ctx.Err())
		stop()
		return nil, cmp.Or(d.Wait(), err)
	}
	return d, nil
}

// URL returns where clients find the daemon's NATS server, without credentials.
func (d *Daemon) URL() string { return d.url }

// Conn returns the daemon's own connection, for clients in the same process.
func (d *Daemon) Conn() *nats.Conn { return d.nc }

// Wait returns once the daemon has shut down, because its context ended or its
// last fleet halted. The error names every halt and what to do about it.
func (d *Daemon) Wait() error {
	<-d.done
	return d.err
}

// Source returns what can be read of a fleet. Ask for it anew for each question:
// a journal that is found corrupt is replaced.
func (d *Daemon) Source(fleet string) (Source, bool) {
	f, ok := d.fleets[fleet]
	if !ok {
		return Source{}, false
	}
	src := f.source()
	return src, src.Journal != nil
}

func (d *Daemon) open(ctx context.Context, config Config) error {
	release, err := folder(config.Data).holdForDaemon(ctx)
	if err != nil {
		return err
	}
	d.closers = append(d.closers, release)
	if err := d.connect(config); err != nil {
		return err
	}
	self := newCandidate(config.Data)
	for _, name := range config.Fleets {
		f, err := newFleet(name, d.nc, config, self)
		if err != nil {
			return err
		}
		d.fleets[name], f.health.server = f, d.serverFault
		d.closers = append(d.closers, f.close)
	}
	return nil
}

func (d *Daemon) connect(config Config) error {
	opts := []nats.Option{
		nats.Name("foldout serve"),
		// A write kept for later would reach a stream that has not been checked again.
		nats.ReconnectBufSize(-1),
		// A server that has fallen silent is left within seconds, not minutes.
		nats.PingInterval(2 * time.Second),
		nats.MaxPingsOutstanding(3),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { config.Log.Warn("NATS error", "error", err) }),
	}
	if config.NATS != "" {
		c, err := client.Connect(config.NATS, config.Fleets[0], append(opts, config.NATSOptions...)...)
		if err != nil {
			return err
		}
		d.nc, d.url = c.Conn(), withoutCredentials(c.Conn().ConnectedUrl())
	} else {
		server, err := stream.StartServer(stream.ServerConfig{Dir: folder(config.Data).streams(), Listen: config.Listen, Access: stream.Access(config.Access), Log: config.Log})
		if err != nil {
			return err
		}
		d.closers = append(d.closers, func() error { server.Close(); return nil })
		if d.nc, err = server.Connect(append(opts, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))...); err != nil {
			return err
		}
		d.url, d.serverFault = server.URL(), server.Fault
	}
	d.closers = append(d.closers, func() error { d.nc.Close(); return nil })
	return nil
}

func withoutCredentials(url string) string {
	scheme, rest, _ := strings.Cut(url, "://")
	return scheme + "://" + rest[strings.LastIndexByte(rest, '@')+1:]
}

// run lets each fleet go on until ctx ends or it halts, and then shuts down.
func (d *Daemon) run(ctx context.Context, names []string) {
	defer close(d.done)
	halts := make([]error, len(names))
	var loops sync.WaitGroup
	for i, name := range names {
		loops.Go(func() { halts[i] = d.fleets[name].run(ctx) })
	}
	loops.Wait()
	d.err = errors.Join(errors.Join(halts...), d.close())
}

func (d *Daemon) close() error {
	var errs []error
	for _, closer := range slices.Backward(d.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}
