package worker

import "sync"

// turns lets the commands for one machine through one at a time, in order of arrival.
type turns struct {
	mu sync.Mutex
	// last is closed when the last in a machine's line is done.
	last map[string]chan struct{}
}

// await blocks until it is the caller's turn, and returns the function that ends it.
func (t *turns) await(machine string) (done func()) {
	mine := make(chan struct{})
	t.mu.Lock()
	if t.last == nil {
		t.last = map[string]chan struct{}{}
	}
	ahead := t.last[machine]
	t.last[machine] = mine
	t.mu.Unlock()
	if ahead != nil {
		<-ahead
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.last[machine] == mine {
			delete(t.last, machine)
		}
		close(mine)
	}
}
