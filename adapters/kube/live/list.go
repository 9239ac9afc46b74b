package live

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/foldout-dev/foldout/adapters/kube"
)

const (
	pageSize    = 500
	pageTimeout = time.Minute
)

// A cluster is one API server.
type cluster struct {
	name       string
	client     dynamic.Interface
	rest       rest.Interface
	config     *rest.Config
	feeds      []*feed
	log        *slog.Logger
	probeEvery time.Duration
	// quiet and hold are quietTime and holdTime, or less while foldout acts on what it sees.
	quiet, hold time.Duration
}

// A feed is how far one kind has been followed.
type feed struct {
	kind      *kind
	namespace string
	listing
	// polled means that its watch was refused, and refusedMidway that this came after it had begun.
	polled, refusedMidway bool
	// owed holds the UIDs of the objects that a listing lacked, and whose end no watch has yet brought.
	owed map[string]bool
}

// A listing is all objects of one kind, as of a resource version.
type listing struct {
	// resource is nil if the kind is not installed, or was refused.
	resource   dynamic.ResourceInterface
	apiVersion string
	// refusal is why nothing is known of the kind now.
	refusal  error
	position string
	objects  map[string]*object
}

func (f *feed) served() bool { return f.resource != nil }

func (f *feed) watch(ctx context.Context) (watch.Interface, error) {
	return f.resource.Watch(ctx, metav1.ListOptions{ResourceVersion: f.position, AllowWatchBookmarks: true})
}

// read lists every kind anew, in the order of the feeds, and changes none of them.
func (c *cluster) read(ctx context.Context) (found []listing, err error) {
	found, d := make([]listing, len(c.feeds)), &discovery{client: c.rest}
	for i, f := range c.feeds {
		if found[i], err = c.find(ctx, d, f); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// adopt moves the feeds to what was read, and returns what differs from before.
func (c *cluster) adopt(found []listing) (b batch) {
	now := time.Now()
	for i, f := range c.feeds {
		l := found[i]
		switch {
		case l.refusal != nil && f.refusal == nil:
			c.log.Warn("a kind cannot be listed, so it is left as it was; examples/kubernetes/rbac.yaml grants what is needed", "kind", f.kind, "error", l.refusal)
		case l.resource != nil:
			c.log.Info("listed", "kind", f.kind, "objects", len(l.objects))
		case l.refusal == nil && len(f.objects) > 0:
			c.log.Warn("the cluster no longer serves a kind, so its objects are gone", "kind", f.kind)
		}
		if l.refusal != nil {
			l.objects = f.objects
		} else {
			b.listed = append(b.listed, f.kind)
		}
		b.changes = append(b.changes, f.replace(l, now)...)
	}
	return b
}

// find lists a kind in the newest version that the cluster serves. It returns an
// empty listing only if discovery says that there is no such version.
func (c *cluster) find(ctx context.Context, d *discovery, f *feed) (listing, error) {
	var unexplained error
	for _, version := range f.kind.versions {
		resource := c.client.Resource(schema.GroupVersionResource{Group: f.kind.group, Version: version, Resource: f.kind.resource})
		l, err := readPages(ctx, f.kind, resource.Namespace(f.namespace))
		if l.apiVersion = version; err == nil {
			return l, nil
		}
		failed := fmt.Errorf("listing %s: %w", f.kind, err)
		// Rights are checked first, so Forbidden is also the answer for a kind that is not there.
		forbidden := apierrors.IsForbidden(err)
		if !forbidden && !apierrors.IsNotFound(err) {
			return listing{}, failed
		}
		switch served, unknown := d.serves(ctx, f.kind, version); {
		case unknown == nil && !served:
		case forbidden && (unknown == nil || !f.served()):
			return listing{refusal: err}, nil
		case unknown == nil || f.served() && version == f.apiVersion:
			return listing{}, failed
		default:
			unexplained = unknown
		}
	}
	return listing{refusal: unexplained}, nil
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
		if !strings.HasSuffix(page.GetKind(), "List") {
			return listing{}, fmt.Errorf("the answer is a %.64q, and not a list", page.GetKind())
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
		// The fleet has to learn of a version that went back, or it would skip the changes to come.
		case was.digest != is.digest || isBefore(is.version, was.version):
			changes = append(changes, change{kube.Modified, now, is})
		}
	}
	f.listing, f.owed = next, nil
	return changes
}

// take notes one change from a watch, and reports whether it is more than a heartbeat.
func (f *feed) take(c change) bool {
	was := f.objects[c.name]
	if c.what == kube.Deleted {
		delete(f.objects, c.name)
		delete(f.owed, c.uid)
		return true
	}
	f.objects[c.name] = c.object
	return was == nil || was.digest != c.digest
}

// follows reports whether a change from a watch can come after what is known.
func (f *feed) follows(c change) bool {
	was := f.objects[c.name]
	return c.what != kube.Modified || was != nil && was.uid == c.uid
}
