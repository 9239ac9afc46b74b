// Package drive owns acting on a Kubernetes cluster: it carries out the deletions that foldout
// chooses among Cluster API's machines, and says on the objects what it did and waits for.
package drive

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/dynamic"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/adapters/kube/live"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections"
)

const (
	// executor gets the commands of driven MachineDeployments.
	executor = "cluster-api"
	// deleters is how many deletions are asked for at once. Cluster API does the slow part.
	deleters = 4
	// requestTimeout bounds one step against the API server.
	requestTimeout = 10 * time.Second
	// lookEvery is how often the fleet's waits are copied to the cluster.
	lookEvery = 500 * time.Millisecond
)

// Options adjust a Driver.
type Options struct {
	// Fleet names the client's fleet.
	Fleet string
	// DryRun, if not nil, is told what would be deleted. Nothing is written to the cluster.
	DryRun io.Writer
	Log    *slog.Logger
}

// A Driver follows one cluster and acts on it.
type Driver struct {
	Options
	client  *client.Client
	mirror  *live.Mirror
	cluster dynamic.Interface
	// trouble is what keeps it from driving at present.
	trouble atomic.Pointer[error]
}

var errStarting = errors.New("the cluster has yet to be listed")

// New returns a driver that has not yet contacted the cluster.
func New(w *live.Watch, c *client.Client, opt Options) (*Driver, error) {
	d := &Driver{Options: opt, client: c, mirror: w.Mirror(c, opt.Fleet, kube.Driving{Executor: executor, Advise: opt.DryRun != nil})}
	d.trouble.Store(&errStarting)
	var err error
	d.cluster, err = dynamic.NewForConfig(d.mirror.Config())
	return d, err
}

// Trouble returns what keeps the driver from acting, or nil.
func (d *Driver) Trouble() error { return *d.trouble.Load() }

// Run drives until ctx ends, and then returns nil. It fails at once without the admission policy.
func (d *Driver) Run(ctx context.Context) error {
	if err := d.checkInstallation(ctx); err != nil && d.DryRun == nil {
		return err
	} else if err != nil {
		d.Log.Warn("a real run would not start", "cause", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.mirror.Run(ctx) })
	// Commands that waited while no driver ran are judged only on a fresh listing.
	afterListing := func(work func(context.Context) error) {
		group.Go(func() error {
			select {
			case <-d.mirror.Listed():
				return work(ctx)
			case <-ctx.Done():
				return nil
			}
		})
	}
	afterListing(d.watchHealth)
	if d.DryRun != nil {
		afterListing(d.following(d.adviser()))
		return group.Wait()
	}
	announce := d.announcer()
	afterListing(d.following(func(ctx context.Context, status *projections.Status) error {
		return errors.Join(announce(ctx, status), d.unshrinkAll(ctx, status))
	}))
	for range deleters {
		afterListing(func(ctx context.Context) error { return d.client.Subscribe(ctx, executor, d.handle) })
	}
	return group.Wait()
}

// following returns work that shows see the fleet's status whenever that has changed.
func (d *Driver) following(see func(context.Context, *projections.Status) error) func(context.Context) error {
	return func(ctx context.Context) error {
		var seen uint64
		for pause := time.Duration(0); wait.For(ctx, pause); {
			status, err := d.status(ctx, "")
			if err == nil && status.Record != seen {
				err = see(ctx, status)
			}
			if pause = lookEvery; err == nil {
				seen = status.Record
			} else if !errors.Is(err, errChanged) && ctx.Err() == nil {
				pause = requestTimeout
				d.Log.Warn("the cluster is not being told of the fleet's waits", "error", err)
			}
		}
		return nil
	}
}

// status returns that of one deployment, or of all if the name is empty.
func (d *Driver) status(ctx context.Context, name string) (*projections.Status, error) {
	return query.Ask[projections.Status](ctx, query.Remote(d.client.Conn(), d.Fleet), query.Request{Verb: "status", Name: name, Brief: true})
}

// watchHealth keeps Trouble up to date.
func (d *Driver) watchHealth(ctx context.Context) error {
	for pause := time.Duration(0); wait.For(ctx, pause); pause = requestTimeout {
		err := d.checkInstallation(ctx)
		if _, unanswered := d.status(ctx, ""); err == nil {
			err = unanswered
		}
		if was := *d.trouble.Swap(&err); err != nil && ctx.Err() == nil && (was == nil || was.Error() != err.Error()) && d.DryRun == nil {
			d.Log.Error("nothing is being driven or repaired", "cause", err)
		}
	}
	return nil
}
