// Package live owns following a running Kubernetes cluster, and writes nothing to it: listing,
// watching, resuming, and handing what it sees to a fleet or to a recording.
//
// It is apart from package kube so that reading files does not link client-go.
package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the auth providers that kubectl has, such as oidc
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// A Config says which cluster to follow.
type Config struct {
	// Kubeconfig and Context are found as kubectl finds them, if empty.
	Kubeconfig, Context string
	// NodeKubeconfig names another cluster to read Nodes and OpenShift's kinds from.
	NodeKubeconfig string
	// Namespace narrows the namespaced objects of the first cluster; all namespaces if empty.
	Namespace string
	// Log may be nil.
	Log *slog.Logger
}

// A Watch follows a cluster. It can be run once, by Shadow or by Record.
type Watch struct {
	clusters []*cluster
	// source tells this watch's reports from those of another cluster or namespace.
	source string
	log    *slog.Logger
}

// Open reads the kubeconfigs. It does not yet contact a cluster.
func Open(config Config) (*Watch, error) {
	w := &Watch{log: config.Log}
	if w.log == nil {
		w.log = slog.New(slog.DiscardHandler)
	}
	main, err := w.connect(config.Kubeconfig, config.Context)
	if err != nil {
		return nil, err
	}
	nodes := main
	if config.NodeKubeconfig != "" {
		if nodes, err = w.connect(config.NodeKubeconfig, ""); err != nil {
			return nil, err
		}
	}
	for _, k := range kinds {
		home, f := main, &feed{kind: k}
		if k.withNodes {
			home = nodes
		}
		if k.namespaced && home == main {
			f.namespace = config.Namespace
		}
		home.feeds = append(home.feeds, f)
	}
	w.source = "watch:" + path.Join(main.name, config.Namespace)
	if nodes != main {
		w.source += "+" + nodes.name
	}
	return w, nil
}

func (w *Watch) connect(kubeconfig, contextName string) (*cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil // a reader moves no files
	loaded, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, contextName, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	// A file that was named must not fall back on the cluster that we run in.
	if clientcmd.IsEmptyConfig(err) && kubeconfig == "" {
		if config, err = rest.InClusterConfig(); errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("there is no kubeconfig: give --kubeconfig, or set KUBECONFIG")
		}
	} else if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("%s names no cluster to use: it needs a current-context", kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent, config.WarningHandler = "foldout", rest.NoWarnings{}
	config.QPS, config.Burst = 50, 100
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	name := config.Host
	if u, err := url.Parse(name); err == nil && u.Host != "" {
		name = path.Join(u.Host, u.Path)
	}
	c := &cluster{name: name, client: dynamic.New(client), rest: client, config: config, log: w.log.With("cluster", name), probeEvery: probeEvery, quiet: quietTime, hold: holdTime}
	w.clusters = append(w.clusters, c)
	return c, nil
}

// A batch is changes in the order they happened, or what a listing found changed.
type batch struct {
	changes []change
	// listed holds the kinds of which every object is now known. It is empty for a watch's changes.
	listed []*kind
	// gap means that changes may have been missed before this batch.
	gap bool
}

// A sink takes batches, one at a time. Its error ends the watch.
type sink func(context.Context, batch) error

// run fails if the first listing does, since that is when a wrong address or
// missing rights show. After that it outlasts any outage, until ctx ends.
func (w *Watch) run(ctx context.Context, deliver sink) error {
	first, err := w.listAll(ctx)
	if err == nil {
		err = deliver(ctx, first)
	}
	if err == nil {
		err = w.followAll(ctx, deliver)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (w *Watch) listAll(ctx context.Context) (all batch, err error) {
	readable := false
	for _, c := range w.clusters {
		found, err := c.read(ctx)
		if err != nil {
			return batch{}, fmt.Errorf("cluster %s: %w", c.name, err)
		}
		b := c.adopt(found)
		all.changes, all.listed = append(all.changes, b.changes...), append(all.listed, b.listed...)
		readable = readable || slices.ContainsFunc(c.feeds, (*feed).served)
	}
	if !readable {
		return batch{}, errors.New("this user may list none of the kinds that foldout reads; examples/kubernetes/rbac.yaml grants what it needs")
	}
	return all, nil
}

// followAll follows each cluster by itself, so that one outage does not hide the other cluster.
func (w *Watch) followAll(ctx context.Context, deliver sink) error {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range w.clusters {
		group.Go(func() error {
			return c.follow(ctx, func(ctx context.Context, b batch) error {
				mu.Lock()
				defer mu.Unlock()
				return deliver(ctx, b)
			})
		})
	}
	return group.Wait()
}
