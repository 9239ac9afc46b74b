package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	leaseKey = "leader"
	// leaseTimeout is short, so that one lost request does not cost the lease.
	leaseTimeout = time.Second
)

// A Holder is what a lease says of its holder. The zero Holder means it is free.
type Holder struct {
	// Name stays the same when a daemon restarts, and Run does not.
	Name string `json:"name,omitempty"`
	Run  string `json:"run,omitempty"`
	// Leads is how many fleets that daemon leads.
	Leads int `json:"leads,omitempty"`
}

// A Lease is the key that names a fleet's leader. It has no expiry: rivals
// judge by their own clocks how long its revision has stood still, so a jump of
// the server's clock cannot move it. One goroutine at a time may use it.
type Lease struct{ keyBucket }

// A keyBucket is a key-value bucket that is made on first use.
type keyBucket struct {
	js     jetstream.JetStream
	name   string
	config jetstream.StreamConfig
	bucket jetstream.KeyValue // nil until opened, and after a failure
}

// Lease returns the fleet's lease without contacting the server. One kept in
// memory spares the disk, and suits a server that ends with its daemon.
func (f *Fleet) Lease(replicas int, inMemory bool) *Lease {
	l := &Lease{f.keyBucket("LEASE", replicas)}
	if inMemory {
		l.config.Storage = jetstream.MemoryStorage
	}
	return l
}

func (f *Fleet) keyBucket(role string, replicas int) keyBucket {
	// The bucket's stream is spelt out, since nats.go asks for a duplicate window that a server may not allow.
	name := streamName(f.name, role)
	return keyBucket{js: f.js, name: name, config: jetstream.StreamConfig{
		Name: "KV_" + name, Subjects: []string{"$KV." + name + ".>"}, Replicas: replicas, MaxBytes: min(f.MaxBytes, 1<<20),
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, AllowRollup: true, DenyDelete: true, AllowDirect: true,
	}}
}

// Read returns the holder and the revision, which is 0 if there never was one.
func (l *Lease) Read(ctx context.Context) (h Holder, revision uint64, err error) {
	if err := l.open(ctx); err != nil {
		return h, 0, fmt.Errorf("opening bucket %s: %w", l.name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	entry, err := l.bucket.Get(ctx, leaseKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return h, 0, nil
	}
	if err != nil {
		l.bucket = nil // it may have been deleted
		return h, 0, fmt.Errorf("reading the lease: %w", err)
	}
	if json.Unmarshal(entry.Value(), &h) != nil {
		h = Holder{Name: "unreadable", Run: "unreadable"} // and so left to expire
	}
	return h, entry.Revision(), nil
}

// Write replaces the given revision, and returns the new one. It is ErrConflict
// if the lease has moved on.
func (l *Lease) Write(ctx context.Context, h Holder, revision uint64) (uint64, error) {
	value, err := json.Marshal(h)
	if err == nil {
		err = l.open(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	switch {
	case err != nil:
	case revision == 0:
		revision, err = l.bucket.Create(ctx, leaseKey, value)
	default:
		revision, err = l.bucket.Update(ctx, leaseKey, value, revision)
	}
	if err != nil {
		return 0, fmt.Errorf("writing the lease: %w", classifyWrite(err))
	}
	return revision, nil
}

func (l *keyBucket) open(ctx context.Context) (err error) {
	if l.bucket != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if l.bucket, err = l.js.KeyValue(ctx, l.name); errors.Is(err, jetstream.ErrBucketNotFound) {
		if _, err = l.js.CreateStream(ctx, l.config); err == nil {
			l.bucket, err = l.js.KeyValue(ctx, l.name)
		}
	}
	return classify(err)
}
