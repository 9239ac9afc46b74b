package live

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/foldout-dev/foldout/adapters/kube"
)

const (
	pageSize    = 500
	pageTimeout = time.Minute
)

// A cluster is one API server.
type cluster struct {
	name   string
	client dynamic.Interface
	feeds  []*feed
	log    *slog.Logger
}

// A feed is how far one kind has been followed.
type feed struct {
	kind      *kind
	namespace string
	listing
}

// A listing is all objects of one kind, as of a resource version.
type listing struct {
	// resource is nil if the kind is not installed, or is forbidden.
	resource  dynamic.ResourceInterface
	forbidden bool
	position  string
	objects   map[string]*object
}

func (f *feed) served() bool { return f.resource != nil }

// list reads every kind anew and returns what differs from before. After an
// error the feeds are as they were.
func (c *cluster) list(ctx context.Context) (b batch, err error) {
	found := make([]listing, len(c.feeds))
	for i, f := range c.feeds {
		if found[i], err = c.find(ctx, f); err != nil {
			return batch{}, err
		}
	}
	now := time.Now()
	for i, f := range c.feeds {
		if !found[i].forbidden {
			b.listed = append(b.listed, f.kind)
		} else if !f.forbidden {
			c.log.Warn("this user may not list a kind, so it is left out", "kind", f.kind.resource)
		}
		if found[i].resource != nil {
			c.log.Info("listed", "kind", f.kind.resource, "objects", len(found[i].objects))
		}
		b.changes = append(b.changes, f.replace(found[i], now)...)
	}
	return b, nil
}

// find lists a kind in the newest version that the cluster serves.
func (c *cluster) find(ctx context.Context, f *feed) (listing, error) {
	for _, version := range f.kind.versions {
		resource := c.client.Resource(schema.GroupVersionResource{Group: f.kind.group, Version: version, Resource: f.kind.resource})
		l, err := readPages(ctx, f.kind, resource.Namespace(f.namespace))
		switch {
		case err == nil:
			return l, nil
		case apierrors.IsForbidden(err) && !f.served():
			// Rights are checked first, so this is also the answer for a kind that is not there.
			return listing{forbidden: true}, nil
		case !apierrors.IsNotFound(err):
			return listing{}, fmt.Errorf("listing %s: %w", f.kind.resource, err)
		}
	}
	return listing{}, nil
}

func readPages(ctx context.Context, k *kind, resource dynamic.ResourceInterface) (listing, error) {
	l := listing{resource: resource, objects: map[string]*object{}}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		limited, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := resource.List(limited, options)
		cancel()
		if err != nil {
			return listing{}, err
		}
		for i := range page.Items {
			o, err := newObject(k, &page.Items[i])
			if err != nil {
				return listing{}, err
			}
			l.objects[o.name] = o
		}
		if l.position, options.Continue = page.GetResourceVersion(), page.GetContinue(); options.Continue == "" {
			return l, nil
		}
	}
}

// replace returns the changes that lead to next, among them the deletions that no watch saw.
func (f *feed) replace(next listing, now time.Time) (changes []change) {
	for _, name := range slices.Sorted(maps.Keys(f.objects)) {
		if was, is := f.objects[name], next.objects[name]; is == nil || is.uid != was.uid {
			changes = append(changes, change{kube.Deleted, now, was})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(next.objects)) {
		switch was, is := f.objects[name], next.objects[name]; {
		case was == nil || was.uid != is.uid:
			changes = append(changes, change{kube.Added, now, is})
		case was.digest != is.digest:
			changes = append(changes, change{kube.Modified, now, is})
		}
	}
	f.listing = next
	return changes
}

// take notes one change from a watch, and reports whether it is more than a heartbeat.
func (f *feed) take(c change) bool {
	was := f.objects[c.name]
	if c.what == kube.Deleted {
		delete(f.objects, c.name)
		return true
	}
	f.objects[c.name] = c.object
	return was == nil || was.digest != c.digest
}

// hasNewKind reports whether a kind has been installed, or allowed, since the last listing.
func (c *cluster) hasNewKind(ctx context.Context) bool {
	return slices.ContainsFunc(c.feeds, func(f *feed) bool {
		if f.served() {
			return false
		}
		l, err := c.find(ctx, f)
		return err == nil && l.resource != nil
	})
}
