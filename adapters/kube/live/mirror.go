package live

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

// Whoever acts on a cluster cannot wait seconds for its changes to be put in order.
// They are safe without that, since they call CatchUp before they act.
const (
	drivenQuiet = 10 * time.Millisecond
	drivenHold  = 40 * time.Millisecond
)

// A Mirror is a watch for a driver. It knows how much of the cluster the fleet has been told.
type Mirror struct {
	watch       *Watch
	publisher   *publisher
	translation *translation

	mu sync.Mutex
	// told holds the last state that was published, by resource and name. News is closed when that changes.
	told   map[string]map[string]*object
	news   chan struct{}
	listed chan struct{}
}

// Mirror returns a watch that puts foldout in charge of the deployments which opt in.
func (w *Watch) Mirror(c *client.Client, fleet string, driving kube.Driving) *Mirror {
	for _, cluster := range w.clusters {
		cluster.quiet, cluster.hold = drivenQuiet, drivenHold
	}
	m := &Mirror{
		watch: w, translation: w.newTranslation(), told: map[string]map[string]*object{}, news: make(chan struct{}), listed: make(chan struct{}),
		publisher: &publisher{client: c, ShadowOptions: ShadowOptions{Fleet: fleet}, log: w.log, drives: !driving.Advise},
	}
	m.translation.translator.Drive(driving)
	return m
}

// Run publishes the cluster's changes until ctx ends, and then returns nil.
func (m *Mirror) Run(ctx context.Context) error {
	first := sync.OnceFunc(func() { close(m.listed) })
	return m.watch.run(ctx, func(ctx context.Context, b batch) error {
		if err := m.publisher.publish(ctx, m.translation.events(b)); errors.Is(err, errInCharge) {
			return fmt.Errorf("%w (only `foldout watch` has that flag)", err)
		} else if err != nil {
			return err
		}
		m.note(b)
		first()
		return nil
	})
}

// Listed is closed once the first listing has been published.
func (m *Mirror) Listed() <-chan struct{} { return m.listed }

// Config returns the way to the cluster that has Cluster API's objects.
func (m *Mirror) Config() *rest.Config { return m.watch.clusters[0].config }

// NodeConfig returns the way to the cluster that has the Nodes.
func (m *Mirror) NodeConfig() *rest.Config { return m.watch.NodeConfig() }

// Namespace returns the one that is watched, or "" for all.
func (m *Mirror) Namespace() string { return m.watch.clusters[0].feeds[0].namespace }

func (m *Mirror) note(b batch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range b.changes {
		resource := c.kind.String()
		if m.told[resource] == nil {
			m.told[resource] = map[string]*object{}
		}
		// An object that could not be read has told the fleet nothing.
		if c.what == kube.Deleted {
			delete(m.told[resource], c.name)
		} else if m.translation.unreadable[c.uid] == nil {
			m.told[resource][c.name] = c.object
		}
	}
	close(m.news)
	m.news = make(chan struct{})
}

// UID returns that of a Cluster API object as it was last published, or "".
func (m *Mirror) UID(resource, name string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if o := m.told[resource+"."+clusterAPI][name]; o != nil {
		return o.uid
	}
	return ""
}

// A Reading is a deployment as the API server has it now.
type Reading struct {
	// Deployment is nil if there is none.
	Deployment *unstructured.Unstructured
	Machines   []unstructured.Unstructured
}

// CatchUp reads a MachineDeployment with its cluster, sets and machines, and one node, from the API
// server. It returns once the fleet has been told all that, so that a claim made then is judged on it.
func (m *Mirror) CatchUp(ctx context.Context, deployment, node string) (r Reading, _ error) {
	namespace, name := events.SplitName(deployment)
	main := m.watch.clusters[0].client
	resource := func(plural string) dynamic.ResourceInterface {
		return main.Resource(schema.GroupVersionResource{Group: clusterAPI, Version: "v1beta2", Resource: plural}).Namespace(namespace)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if r.Deployment, err = m.awaitOne(ctx, "machinedeployments."+clusterAPI, resource("machinedeployments"), namespace, name); r.Deployment == nil {
			return err
		}
		cluster, _, _ := unstructured.NestedString(r.Deployment.Object, "spec", "clusterName")
		_, err = m.awaitOne(ctx, "clusters."+clusterAPI, resource("clusters"), namespace, cluster)
		return err
	})
	group.Go(func() error {
		_, err := m.awaitMembers(ctx, "machinesets."+clusterAPI, resource("machinesets"), deployment)
		return err
	})
	group.Go(func() (err error) {
		r.Machines, err = m.awaitMembers(ctx, "machines."+clusterAPI, resource("machines"), deployment)
		return err
	})
	group.Go(func() error { return m.awaitNode(ctx, node) })
	return r, group.Wait()
}

// awaitNode passes over a node that the fleet has never been told of, as when it lives in a cluster that is not watched.
func (m *Mirror) awaitNode(ctx context.Context, name string) error {
	m.mu.Lock()
	known := m.told["nodes"][name] != nil
	m.mu.Unlock()
	if !known {
		return nil
	}
	nodes := m.watch.clusters[len(m.watch.clusters)-1].client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"})
	_, err := m.awaitOne(ctx, "nodes", nodes, "", name)
	return err
}

// awaitOne returns nil for an object that does not exist.
func (m *Mirror) awaitOne(ctx context.Context, resource string, client dynamic.ResourceInterface, namespace, name string) (*unstructured.Unstructured, error) {
	u, err := client.Get(ctx, name, metav1.GetOptions{})
	if namespace != "" {
		name = namespace + "/" + name
	}
	if apierrors.IsNotFound(err) {
		// Only the watch is believed in that, since a proxy may say it too.
		return nil, m.await(ctx, resource+" "+name, func() bool { return m.told[resource][name] == nil })
	}
	if err != nil {
		return nil, err
	}
	return u, m.awaitObjects(ctx, resource, *u)
}

func (m *Mirror) awaitMembers(ctx context.Context, resource string, client dynamic.ResourceInterface, deployment string) ([]unstructured.Unstructured, error) {
	namespace, name := events.SplitName(deployment)
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: deploymentLabel + "=" + name})
	if err != nil {
		return nil, err
	}
	present := map[string]bool{}
	for _, u := range list.Items {
		present[string(u.GetUID())] = true
	}
	gone := m.await(ctx, "a deletion among the "+resource, func() bool {
		for _, o := range m.told[resource] {
			if space, _ := events.SplitName(o.name); o.deployment == name && space == namespace && !present[o.uid] && !isBefore(list.GetResourceVersion(), o.version) {
				return false
			}
		}
		return true
	})
	return list.Items, errors.Join(gone, m.awaitObjects(ctx, resource, list.Items...))
}

func (m *Mirror) awaitObjects(ctx context.Context, resource string, objects ...unstructured.Unstructured) error {
	for _, u := range objects {
		is, err := newObject(nil, u.DeepCopy())
		if err != nil {
			return err
		}
		// One that is being deleted may have gone since, and then will never be heard of again.
		leaving := u.GetDeletionTimestamp() != nil
		if err := m.await(ctx, resource+" "+is.name, func() bool {
			told := m.told[resource][is.name]
			return told == nil && leaving || told != nil && (told.digest == is.digest || isBefore(is.version, told.version))
		}); err != nil {
			return err
		}
	}
	return nil
}

// await calls told with the lock held.
func (m *Mirror) await(ctx context.Context, what string, told func() bool) error {
	for {
		m.mu.Lock()
		done, news := told(), m.news
		m.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-news:
		case <-ctx.Done():
			return fmt.Errorf("the watch has yet to report %s: %w", what, ctx.Err())
		}
	}
}
