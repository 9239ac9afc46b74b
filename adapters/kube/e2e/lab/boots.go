package lab

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// bootLimits holds how many more machines may boot in each namespace that has a limit.
type bootLimits struct {
	mu       sync.Mutex
	left     map[string]int
	admitted map[types.UID]bool
}

// LimitBoots lets only so many more machines of the namespace boot, which stops a rollout at an
// exact step. The others wait without a Node. A later call replaces the limit.
func (n *Namespace) LimitBoots(count int) {
	b := &n.lab.boots
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.left == nil {
		b.left, b.admitted = map[string]int{}, map[types.UID]bool{}
	}
	b.left[n.Name] = count
}

// ReleaseBoots removes the limit that LimitBoots set.
func (n *Namespace) ReleaseBoots() {
	b := &n.lab.boots
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.left, n.Name)
}

// admit remembers whom it admitted, so that a boot which is tried again counts once.
func (b *bootLimits) admit(namespace string, machine types.UID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if left, limited := b.left[namespace]; !limited || b.admitted[machine] {
		return true
	} else if left <= 0 {
		return false
	}
	b.left[namespace]--
	b.admitted[machine] = true
	return true
}
