package lab

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

// shrinkDelays holds back the manager's write that lowers a set's target, as a slow network might.
// That widens a race of milliseconds without touching the controllers. Its keys are URL paths.
type shrinkDelays struct{ byPath sync.Map }

type shrinkDelay struct {
	below    int32
	waiting  atomic.Bool
	released chan struct{}
	release  func()
}

// delayShrink holds any write that would take the set's target below a count.
func (n *Namespace) delayShrink(set string, below int32) *shrinkDelay {
	path := "/apis/cluster.x-k8s.io/" + version + "/namespaces/" + n.Name + "/machinesets/" + set
	delay := &shrinkDelay{below: below, released: make(chan struct{})}
	delay.release = sync.OnceFunc(func() {
		n.lab.shrinks.byPath.Delete(path)
		close(delay.released)
	})
	n.lab.shrinks.byPath.Store(path, delay)
	n.t.Cleanup(delay.release)
	return delay
}

func (s *shrinkDelays) wrap(next http.RoundTripper) http.RoundTripper {
	return delayingTransport{delays: s, next: next}
}

type delayingTransport struct {
	delays *shrinkDelays
	next   http.RoundTripper
}

func (d delayingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	found, ok := d.delays.byPath.Load(request.URL.Path)
	if !ok || request.Method != http.MethodPatch {
		return d.next.RoundTrip(request)
	}
	body, err := io.ReadAll(request.Body)
	_ = request.Body.Close()
	if err != nil {
		return nil, err
	}
	var patch struct{ Spec struct{ Replicas *int32 } }
	if delay := found.(*shrinkDelay); json.Unmarshal(body, &patch) == nil && patch.Spec.Replicas != nil && *patch.Spec.Replicas < delay.below {
		delay.waiting.Store(true)
		select {
		case <-delay.released:
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
	request = request.Clone(request.Context())
	request.Body = io.NopCloser(bytes.NewReader(body))
	return d.next.RoundTrip(request)
}
