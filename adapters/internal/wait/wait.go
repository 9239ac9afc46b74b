// Package wait owns how adapters wait: a pause that a context can end, the growing
// pauses between attempts, and a grace period for work at shutdown.
package wait

import (
	"context"
	"time"
)

// For reports whether d passed before ctx ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// WithGrace returns a context that ends only a grace period after ctx does, for
// work that is worse to drop than to finish late.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return extended, func() { stop(); cancel() }
}
