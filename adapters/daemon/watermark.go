package daemon

import (
	"context"
	"sync"
)

// A watermark is a sequence number that goroutines can wait on.
type watermark struct {
	mu    sync.Mutex
	level uint64
	moved chan struct{} // nil while nobody waits
}

func (w *watermark) set(level uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.level = level
	if w.moved != nil {
		close(w.moved)
		w.moved = nil
	}
}

func (w *watermark) get() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.level
}

// await returns once the level is at least want, or with the cause of ctx's end.
func (w *watermark) await(ctx context.Context, want uint64) error {
	for {
		w.mu.Lock()
		if w.level >= want {
			w.mu.Unlock()
			return nil
		}
		if w.moved == nil {
			w.moved = make(chan struct{})
		}
		moved := w.moved
		w.mu.Unlock()
		select {
		case <-moved:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
