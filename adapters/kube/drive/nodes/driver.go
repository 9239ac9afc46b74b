// Package nodes owns rolling the Nodes of any Kubernetes cluster: it reports them as pools, and for
// each update or loan it cordons, drains, acts, verifies and restores. All that it must remember is
// written on the node, so it may be killed at any moment.
package nodes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/kube/live"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// Foldout's own pods have this label, as in examples/kubernetes.
const ownLabel, ownLabelValue = "app.kubernetes.io/name", "foldout"

// A Driver rolls the nodes of one cluster.
type Driver struct {
	api    *api
	config *Config
	fleet  string
	log    *slog.Logger
	client *client.Client
	mirror *live.Mirror
	// own holds the nodes that foldout ran on when the driver started.
	own   map[string]bool
	turns turns
	// trouble is what keeps it from driving at present.
	trouble atomic.Pointer[error]

	mu sync.Mutex
	// seen holds each node as the watch last saw it, and visits the work under way in this process.
	seen   map[string]seenNode
	visits map[string]*visit
}

type seenNode struct {
	*corev1.Node
	pool *pool
	mark *mark
}

var errStarting = errors.New("the cluster has yet to be listed")

// New returns a driver that has not yet contacted the cluster.
func New(w *live.Watch, c *client.Client, config *Config, fleet string, log *slog.Logger) (*Driver, error) {
	if err := config.findPrograms(); err != nil {
		return nil, err
	}
	for _, warning := range config.budgetWarnings(nil) {
		log.Warn(warning)
	}
	a, err := newAPI(w.NodeConfig())
	d := &Driver{
		api: a, config: config, fleet: fleet, log: log, client: c, mirror: w.MirrorNodes(c, fleet),
		seen: map[string]seenNode{}, visits: map[string]*visit{},
	}
	d.trouble.Store(&errStarting)
	return d, err
}

// Trouble returns what keeps the driver from acting, or nil.
func (d *Driver) Trouble() error { return *d.trouble.Load() }

// Run drives until ctx ends, and then returns nil. Work under way is left for the next driver.
func (d *Driver) Run(ctx context.Context) error {
	pools, err := d.ownPools(ctx)
	if err != nil {
		return err
	}
	if d.own, err = d.api.ownNodes(ctx); err != nil {
		return fmt.Errorf("looking for foldout's own pods: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return d.mirror.RunNodes(ctx, live.NodeDriver{Specs: d.config.specs, Pools: pools, Amend: d.amend})
	})
	group.Go(func() error {
		// Commands that waited while no driver ran are judged only on a fresh listing.
		select {
		case <-d.mirror.Listed():
		case <-ctx.Done():
			return nil
		}
		// The taints must be in place before the first pod is evicted.
		d.keepTidy(ctx, group, sync.OnceFunc(func() { d.subscribe(ctx, group, new(atomic.Int64)) }))
		return nil
	})
	return group.Wait()
}

// subscribe keeps one subscriber idle, so that the engine's limits alone say how many nodes are at work.
func (d *Driver) subscribe(ctx context.Context, group *errgroup.Group, idle *atomic.Int64) {
	idle.Add(1)
	group.Go(func() error {
		return d.client.Subscribe(ctx, events.NodeExecutor, func(handling context.Context, cmd *events.Command) error {
			if idle.Add(-1) == 0 {
				d.subscribe(ctx, group, idle)
			}
			defer idle.Add(1)
			err := d.handle(handling, cmd)
			if err != nil && ctx.Err() == nil {
				d.log.Warn("left for later", "node", cmd.Node, "cause", err)
			}
			return err
		})
	})
}

// ownPools returns the pools of the file, and those that earlier files had.
func (d *Driver) ownPools(ctx context.Context) (names []string, _ error) {
	status, err := d.status(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range d.config.pools {
		names = append(names, p.Name)
	}
	for _, p := range status.Pools {
		view, err := d.client.Inspect(ctx, "", p.FullName())
		switch inFile := d.config.pool(p.FullName()) != nil; {
		case err != nil:
			return nil, err
		case view.Pool == nil:
		case view.Pool.Executor != events.NodeExecutor && inFile:
			return nil, fmt.Errorf("fleet %s has a pool %s already, which something else acts on: choose another name or --fleet", d.fleet, p.FullName())
		case view.Pool.Executor == events.NodeExecutor && !inFile:
			names = append(names, p.FullName())
		}
	}
	return names, nil
}

func (a *api) ownPods(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := fetch[corev1.PodList](ctx, a.core.Get().Resource("pods").Param("labelSelector", ownLabel+"="+ownLabelValue))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !isOwn(&pod) || finished(&pod) }), err
}

func (a *api) ownNodes(ctx context.Context) (map[string]bool, error) {
	pods, err := a.ownPods(ctx)
	own := map[string]bool{}
	for _, pod := range pods {
		own[pod.Spec.NodeName] = true
	}
	return own, err
}

func (d *Driver) status(ctx context.Context) (*projections.Status, error) {
	return query.Ask[projections.Status](ctx, query.Remote(d.client.Conn(), d.fleet), query.Request{Verb: "status"})
}

// amend adds to a report what the pools and the node's mark say. An update is settled by these
// reports alone, so it stays open until the node has been verified and restored.
func (d *Driver) amend(e *events.Node, data json.RawMessage) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if data == nil {
		delete(d.seen, e.Name)
		return nil
	}
	n := new(corev1.Node)
	if err := json.Unmarshal(data, n); err != nil {
		return fmt.Errorf("node %s: %w", e.Name, err)
	}
	n.Status.Images = nil // they are most of a node's size
	p, m := d.config.poolOf(n), markOf(n)
	d.seen[e.Name] = seenNode{n, p, m}
	e.Pool, e.Running, e.Desired, e.State, e.Message, e.Last = "", "", "", "", "", d.own[e.Name]
	if p != nil {
		e.Pool, e.Running = p.Name, p.version(n)
	}
	switch {
	case !m.isOf(d.fleet):
	case m.Step == failed:
		e.State, e.Desired = events.NodeDegraded, m.Target
		e.Message = fmt.Sprintf("%s. It stays cordoned: once it is mended, run `kubectl uncordon %s`", shortenMiddle(m.Note), e.Name)
	case m.Step == lent:
		e.DrainedFor = m.Owner
	case m.updating():
		e.State, e.Desired = events.NodeWorking, m.Target
	}
	// Anyone who may annotate a node could otherwise stop the reports on all of them.
	if events.Validate(e) != nil {
		e.State, e.Desired, e.DrainedFor, e.Message = events.NodeDegraded, "", "", "its annotation "+markAnnotation+" cannot be read"
	}
	return nil
}

// seenNodes returns the nodes by name.
func (d *Driver) seenNodes() []seenNode {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := make([]seenNode, 0, len(d.seen))
	for _, name := range slices.Sorted(maps.Keys(d.seen)) {
		all = append(all, d.seen[name])
	}
	return all
}

// occupy keeps other work in this process off a node until leave, which is nil if there is such work already.
func (d *Driver) occupy(v *visit) (leave func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.visits[v.node] != nil {
		return nil
	}
	d.visits[v.node] = v
	return func() {
		d.turns.leave(v.node)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.visits, v.node)
	}
}
