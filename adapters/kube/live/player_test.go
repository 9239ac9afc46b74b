package live_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

type step struct {
	Type   string
	Object *unstructured.Unstructured
}

func readSteps(t *testing.T, path string) (steps []step) {
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	must(t, err)
	for lines := json.NewDecoder(text); lines.More(); {
		var s step
		must(t, lines.Decode(&s))
		steps = append(steps, s)
	}
	return steps
}

// A player makes an API server go through the states in a recording.
type player struct {
	*testing.T
	server *apiServer
	client dynamic.Interface
	// stored holds the server's last answer for each object, and version the latest of all.
	stored  map[string]*unstructured.Unstructured
	version string
}

func (s *apiServer) player(t *testing.T, namespace string) *player {
	config, err := clientcmd.BuildConfigFromFlags("", s.Path("admin.yaml"))
	must(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	must(t, err)
	p := &player{T: t, server: s, client: client, stored: map[string]*unstructured.Unstructured{}}
	p.put(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %q}}`, namespace)
	return p
}

func (p *player) parse(format string, args ...any) *unstructured.Unstructured {
	u := new(unstructured.Unstructured)
	must(p.T, u.UnmarshalJSON(fmt.Appendf(nil, format, args...)))
	return u
}

func (p *player) put(format string, args ...any) { p.play(step{"MODIFIED", p.parse(format, args...)}) }

func (p *player) remove(format string, args ...any) {
	p.play(step{"DELETED", p.parse(format, args...)})
}

func (p *player) play(steps ...step) {
	for _, s := range steps {
		want, key := s.Object, s.Object.GroupVersionKind().GroupKind().String()+"/"+s.Object.GetName()
		plural := strings.ToLower(want.GetKind()) + "s"
		resource := p.client.Resource(want.GroupVersionKind().GroupVersion().WithResource(plural)).Namespace(want.GetNamespace())
		var err error
		switch stored := p.stored[key]; {
		case s.Type == "DELETED":
			delete(p.stored, key)
			err = p.finish(resource, stored)
		case stored == nil:
			unstructured.RemoveNestedField(want.Object, "metadata", "resourceVersion")
			p.stored[key], err = resource.Create(p.Context(), want, metav1.CreateOptions{})
		default:
			p.stored[key], err = p.update(resource, stored, want)
		}
		if err != nil {
			p.Fatalf("%s %s: %v", s.Type, key, err)
		}
		if stored := p.stored[key]; stored != nil {
			p.version = stored.GetResourceVersion()
		}
	}
}

func (p *player) update(resource dynamic.ResourceInterface, stored, want *unstructured.Unstructured) (_ *unstructured.Unstructured, err error) {
	if want.GetDeletionTimestamp() != nil && stored.GetDeletionTimestamp() == nil {
		// The object's finalizer keeps it, as it did when it was recorded.
		must(p.T, resource.Delete(p.Context(), want.GetName(), metav1.DeleteOptions{}))
		if stored, err = resource.Get(p.Context(), want.GetName(), metav1.GetOptions{}); err != nil {
			return nil, err
		}
	}
	want.SetUID(stored.GetUID())
	want.SetResourceVersion(stored.GetResourceVersion())
	want.SetDeletionTimestamp(stored.GetDeletionTimestamp())
	want.SetDeletionGracePeriodSeconds(stored.GetDeletionGracePeriodSeconds())
	if stored, err = resource.Update(p.Context(), want, metav1.UpdateOptions{}); err != nil || want.GetKind() != "Node" {
		return stored, err
	}
	want.SetResourceVersion(stored.GetResourceVersion())
	return resource.UpdateStatus(p.Context(), want, metav1.UpdateOptions{})
}

func (p *player) finish(resource dynamic.ResourceInterface, stored *unstructured.Unstructured) error {
	if len(stored.GetFinalizers()) > 0 {
		stored.SetFinalizers(nil)
		if _, err := resource.Update(p.Context(), stored, metav1.UpdateOptions{}); err != nil || stored.GetDeletionTimestamp() != nil {
			return err
		}
	}
	return resource.Delete(p.Context(), stored.GetName(), metav1.DeleteOptions{})
}

// compact makes etcd forget all before the last write.
func (p *player) compact() {
	response, err := http.Post(p.server.Etcd+"/v3/kv/compaction", "application/json", strings.NewReader(`{"revision": `+p.version+`}`))
	must(p.T, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		p.Fatalf("etcd answered %s", response.Status)
	}
}

// A cable leads to the API server, and can be cut.
type cable struct {
	address string
	mu      sync.Mutex
	broken  bool
	open    []net.Conn
}

func (s *apiServer) cable(t *testing.T) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c := &cable{address: listener.Addr().String()}
	t.Cleanup(func() { listener.Close(); c.cut(func() {}) })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			c.join(near, s.Address)
		}
	}()
	return c
}

func (c *cable) join(near net.Conn, address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	far, err := net.Dial("tcp", address)
	if err != nil {
		near.Close()
		return
	}
	relay := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(to, from) // it ends when either side does
	}
	if c.open = append(c.open, near, far); c.broken {
		near.Close()
	}
	go relay(near, far)
	go relay(far, near)
}

// cut drops every connection, and lets none through during meanwhile.
func (c *cable) cut(meanwhile func()) {
	c.setBroken(true)
	meanwhile()
	c.setBroken(false)
}

func (c *cable) setBroken(broken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.open {
		conn.Close()
	}
	c.broken, c.open = broken, nil
}
