package nodes

import (
	"fmt"
	"slices"
	"sync"
)

// Two half-drained nodes can deadlock: each has used up a disruption budget that the other needs, and
// its evicted pod can start only once that node is back. So a node takes the turn at all the budgets of
// its pods before it is cordoned, and keeps each until the last pod under it has been evicted. It can
// then be waiting only for nodes that began before it, and those never wait for it.

// turns holds the budgets, as NAMESPACE/NAME, at which each node has the turn.
type turns struct {
	mu      sync.Mutex
	held    map[string][]string
	changed chan struct{}
}

// take gives a node the turn at all of the budgets, or else says who is in the way. Evicting are the
// nodes that are marked as draining. One that an earlier driver left may need any budget, until it is resumed.
func (t *turns) take(node string, budgets, evicting []string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, other := range evicting {
		if _, resumed := t.held[other]; !resumed && len(budgets) > 0 {
			return fmt.Errorf("the drain of node %s has yet to be resumed", other)
		}
	}
	for other, held := range t.held {
		if i := slices.IndexFunc(budgets, func(b string) bool { return slices.Contains(held, b) }); i >= 0 && other != node {
			return fmt.Errorf("node %s is evicting pods under disruption budget %s", other, budgets[i])
		}
	}
	t.set(node, budgets)
	return nil
}

// taken reports whether a node has been let go ahead. Its mark may not have been written or seen yet.
func (t *turns) taken(node string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, taken := t.held[node]
	return taken
}

// keep says which budgets a node that is cordoned still needs.
func (t *turns) keep(node string, budgets []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	freed := !isSubset(t.held[node], budgets)
	if _, known := t.held[node]; freed || !known {
		t.tell()
	}
	t.set(node, budgets)
}

func (t *turns) leave(node string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.held[node]) > 0 {
		t.tell()
	}
	delete(t.held, node)
}

// news returns a channel that is closed when a turn may have come free.
func (t *turns) news() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	return t.changed
}

func (t *turns) set(node string, budgets []string) {
	if t.held == nil {
		t.held = map[string][]string{}
	}
	t.held[node] = budgets
}

func (t *turns) tell() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}
