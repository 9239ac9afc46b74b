package live

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

// A NodeDriver is what a mirror of Nodes needs from whoever acts on them.
type NodeDriver struct {
	// Specs are sent with each listing, so that no pool is planned on an old view.
	Specs []events.Event
	// Pools names those whose nodes the driver may report on.
	Pools []string
	// Amend completes a report from the Node's JSON, which is nil if the node is gone.
	Amend func(*events.Node, json.RawMessage) error
}

// NodeConfig returns the way to the cluster that has the Nodes.
func (w *Watch) NodeConfig() *rest.Config { return w.clusters[len(w.clusters)-1].config }

// MirrorNodes returns a mirror of the Nodes alone. It is run with RunNodes.
func (w *Watch) MirrorNodes(c *client.Client, fleet string) *Mirror {
	home := w.clusters[len(w.clusters)-1]
	home.feeds = slices.DeleteFunc(home.feeds, func(f *feed) bool { return f.kind.resource != "nodes" })
	w.clusters = []*cluster{home}
	return w.Mirror(c, fleet, kube.Driving{Advise: true})
}

// RunNodes is Run for a driver of Nodes.
func (m *Mirror) RunNodes(ctx context.Context, d NodeDriver) error {
	m.publisher.drivenPools = d.Pools
	first, latest := sync.OnceFunc(func() { close(m.listed) }), map[string]json.RawMessage{}
	return m.watch.run(ctx, func(ctx context.Context, b batch) error {
		var out []events.Event
		for _, c := range b.changes {
			if latest[c.name] = c.data; c.what == kube.Deleted {
				delete(latest, c.name)
			}
			// A translator passes over changes to fields that it does not read, and the driver reads more.
			if len(b.listed) == 0 {
				reports := m.watch.newTranslation().events(batch{changes: []change{c}})
				if err := d.amend(reports, latest); err != nil {
					return err
				}
				out = append(out, reports...)
			}
		}
		if listing := m.translation.events(b); len(b.listed) > 0 {
			if err := d.amend(listing, latest); err != nil {
				return err
			}
			listing[0].(*events.InventoryBegin).Scope = d.Pools
			out = slices.Insert(listing, len(listing)-1, d.Specs...)
		}
		if err := m.publisher.publish(ctx, out); err != nil {
			return err
		}
		m.note(b)
		first()
		return nil
	})
}

func (d NodeDriver) amend(reports []events.Event, latest map[string]json.RawMessage) error {
	for i, e := range reports {
		n, ok := e.(*events.Node)
		if !ok {
			continue
		}
		// The translator keeps what it has returned.
		report, data := *n, latest[n.Name]
		if reports[i] = &report; n.Gone {
			data = nil
		}
		if err := d.Amend(&report, data); err != nil {
			return err
		}
	}
	return nil
}

// CatchUpNode returns once the fleet has been told of a node as it is now, and so of all
// that happened to other nodes before its last change.
func (m *Mirror) CatchUpNode(ctx context.Context, name string) error { return m.awaitNode(ctx, name) }
