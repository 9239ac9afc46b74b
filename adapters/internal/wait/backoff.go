package wait

import (
	"cmp"
	"context"
	"time"
)

// A Backoff gives the pauses between attempts, which grow from First to Longest.
// With 1 s and 5 s they are 1, 2, 4, 5, 5 and so on.
type Backoff struct {
	First, Longest time.Duration
	// Factor is how much longer each pause is than the one before; 2 if zero.
	Factor float64

	last time.Duration
}

// Next returns the next pause, for a caller that logs it or keeps its own timer.
func (b *Backoff) Next() time.Duration {
	grown := time.Duration(float64(b.last) * cmp.Or(b.Factor, 2))
	b.last = min(max(grown, b.First), b.Longest)
	return b.last
}

// Wait reports whether the next pause passed before ctx ended.
func (b *Backoff) Wait(ctx context.Context) bool { return For(ctx, b.Next()) }

// Reset starts again from First, for when the trouble is over.
func (b *Backoff) Reset() { b.last = 0 }
