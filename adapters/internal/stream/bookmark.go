package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

const bookmarkKey = "sent"

// A Bookmark keeps, on disk and for all of a fleet's daemons, how far its notifications
// have been delivered. One goroutine at a time may use it.
type Bookmark struct{ keyBucket }

// Bookmark returns the fleet's bookmark without contacting the server.
func (f *Fleet) Bookmark(replicas int) *Bookmark { return &Bookmark{f.keyBucket("NOTIFIED", replicas)} }

// Read decodes the bookmark into place, and reports whether there is one.
func (b *Bookmark) Read(ctx context.Context, place any) (found bool, err error) {
	err = b.use(ctx, func(ctx context.Context) error {
		entry, err := b.bucket.Get(ctx, bookmarkKey)
		if found = err == nil; found {
			return json.Unmarshal(entry.Value(), place)
		}
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil
		}
		return err
	})
	return found, err
}

// Write replaces the bookmark. A leader that has been deposed may set it back, which only repeats notifications.
func (b *Bookmark) Write(ctx context.Context, place any) error {
	return b.use(ctx, func(ctx context.Context) error {
		value, err := json.Marshal(place)
		if err == nil {
			_, err = b.bucket.Put(ctx, bookmarkKey, value)
		}
		return err
	})
}

func (b *Bookmark) use(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := b.open(ctx)
	if err == nil {
		err = f(ctx)
	}
	if err != nil {
		b.bucket = nil // it may have been deleted
		return fmt.Errorf("bucket %s: %w", b.name, err)
	}
	return nil
}
