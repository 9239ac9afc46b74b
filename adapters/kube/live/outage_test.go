package live_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/foldout-dev/foldout/adapters/kube/live"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A proxy stands before the API server, and can answer in its place.
type proxy struct {
	*httptest.Server
	kubeconfig string
	// fault answers a request and returns true, or lets it through.
	fault atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func (s *apiServer) proxy(t *testing.T) *proxy {
	config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig(t, watcher, s.Address))
	must(t, err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: s.Address})
	forward.Transport, err = rest.TransportFor(config)
	must(t, err)
	p := &proxy{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := p.fault.Load(); fault == nil || !(*fault)(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(p.Close)
	must(t, os.WriteFile(p.kubeconfig, fmt.Appendf(nil,
		"{clusters: [{name: p, cluster: {server: %q}}], contexts: [{name: p, context: {cluster: p}}], current-context: p}", p.URL), 0o600))
	return p
}

func TestAnErrorDoesNotMeanThatObjectsAreGone(t *testing.T) {
	const ns = "outage"
	s, f := server(t), startFleet(t)
	p, front := s.player(t, ns), s.proxy(t)
	p.put(aCluster, ns, "c")
	p.put(aDeployment, ns, "web")
	p.put(aMachine, ns, "a")
	p.put(aNode, "node-1", 0)
	shadow := f.shadow(live.Config{Kubeconfig: front.kubeconfig, Namespace: ns}, false)
	shadow.log.await(t, complete)

	const notFound = `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404}`
	for i, outage := range []struct {
		under string
		code  int
		body  string
	}{
		{"/", 404, "default backend - 404"},
		{"/apis", 404, notFound},
		{"/apis/cluster.x-k8s.io/", 404, notFound},
		{"/apis/cluster.x-k8s.io/v1beta2/namespaces/outage/machines", 404, notFound},
		{"/", 403, "denied"},
		{"/", 503, ""},
		{"/", 200, `{"kind": "Status", "apiVersion": "v1", "items": []}`},
	} {
		// Only an open watch can be cut, and it shows that it is open by bringing a change.
		p.put(aMachine, ns, fmt.Sprint("before-", i))
		f.until("an open watch", has(map[string]bool{fmt.Sprint(ns, "/before-", i): true}))
		attempts := func() int { return strings.Count(shadow.log.String(), "resuming") }
		before := attempts()
		front.fault.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.HasPrefix(r.URL.Path, outage.under) {
				return false
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(outage.code)
			fmt.Fprint(w, outage.body)
			return true
		}))
		front.CloseClientConnections()
		if !eventually(func() bool { return attempts() >= before+2 }) {
			t.Fatalf("%+v was not taken for an outage", outage)
		}
		front.fault.Store(nil)
		marker := fmt.Sprint("after-", i)
		p.put(aMachine, ns, marker)
		f.until(marker, has(map[string]bool{ns + "/" + marker: true, ns + "/a": true, "node-1": true}))
		if f.holds(func(s *state.State) bool { return len(s.Tombstones()) > 0 }) {
			t.Fatalf("%+v made something count as gone", outage)
		}
		// A watch that has lasted starts its pauses afresh, and a new one does so at once.
		must(t, shadow.stop())
		shadow = f.shadow(live.Config{Kubeconfig: front.kubeconfig, Namespace: ns}, false)
		shadow.log.await(t, complete)
	}
}

func TestARestoredClusterOverrulesWhatCameAfterItsBackup(t *testing.T) {
	const (
		ns    = "restore"
		sized = `{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineDeployment", "metadata": {"namespace": "restore", "name": "web"},
			"spec": {"replicas": %d, "template": {"spec": {"version": "v1.34.0"}}}}`
	)
	s, f := server(t), startFleet(t)
	p, cable, backup := s.player(t, ns), s.cable(t), t.TempDir()
	p.put(sized, 2)
	p.put(aMachine, ns, "deleted-since")
	p.put(aMachine, ns, "replaced-since")
	p.put(aNode, "node-1", 0)
	atBackup, firstUID := p.stored["MachineDeployment.cluster.x-k8s.io/web"], string(p.stored["Machine.cluster.x-k8s.io/replaced-since"].GetUID())
	s.Restart(t, func() { must(t, os.CopyFS(backup, os.DirFS(s.Path("etcd")))) })

	config := live.Config{Kubeconfig: s.Kubeconfig(t, watcher, cable.address), Namespace: ns}
	f.shadow(config, false).log.await(t, complete)
	_, recording := record(t, config)
	for n := range 100 {
		p.put(sized, 3+n)
	}
	p.remove(aMachine, ns, "deleted-since")
	p.remove(aMachine, ns, "replaced-since")
	p.put(aMachine, ns, "replaced-since")
	p.remove(aNode, "node-1", 0)
	p.put(aMachine, ns, "made-since")
	f.until("the later state", has(map[string]bool{ns + "/made-since": true, ns + "/deleted-since": false, "node-1": false}))
	recording.await(t, "made-since")

	cable.cut(func() {
		s.Restart(t, func() {
			must(t, os.RemoveAll(s.Path("etcd")))
			must(t, os.CopyFS(s.Path("etcd"), os.DirFS(backup)))
		})
	})
	restored := func(replicas int) func(*state.State) bool {
		return func(s *state.State) bool {
			return has(map[string]bool{ns + "/made-since": false, ns + "/deleted-since": true, ns + "/replaced-since": true, "node-1": true})(s) &&
				s.Machine(ns+"/replaced-since").Host.UID == firstUID && s.Deployment(ns+"/web").Replicas == replicas
		}
	}
	f.until("the restored state", restored(2))
	p.stored["MachineDeployment.cluster.x-k8s.io/web"] = atBackup
	p.put(sized, 777)
	f.until("a change at a version that was passed before", restored(777))

	recording.await(t, `"replicas":777`)
	if got := lastState(t, imported(t, save(t, recording))); !restored(777)(got) {
		t.Error("the recording does not end in the restored state")
	}
}

// The restored server may have counted past the old versions before the watch is back.
func TestAnotherHistoryIsNoticedAtHigherVersions(t *testing.T) {
	s := server(t)
	p, front := s.player(t, "history-1"), s.proxy(t)
	s.player(t, "history-2").put(aMachine, "history-2", "always-there")
	p.put(aMachine, "history-1", "never-was")
	_, recording := record(t, live.Config{Kubeconfig: front.kubeconfig, Namespace: "history-1"})
	// The listing comes before the watch opens, and only an open watch can be cut.
	p.put(aMachine, "history-1", "watched")
	recording.await(t, `"watched"`)
	front.fault.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		r.URL.Path = strings.Replace(r.URL.Path, "history-1", "history-2", 1)
		return false
	}))
	front.CloseClientConnections()
	recording.await(t, "always-there")
	recording.await(t, `"DELETED"`)
}

func TestAKindThatCannotBeWatchedIsAWarning(t *testing.T) {
	const ns = "unwatched"
	s, f := server(t), startFleet(t)
	p := s.player(t, ns)
	s.define(t, "controlplane.cluster.x-k8s.io", "v1beta2", "KubeadmControlPlane", "Namespaced")
	s.MustKubectl(t, `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: limited}
rules:
  - {apiGroups: [cluster.x-k8s.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
`, "create", "--validate=false", "-f", "-")
	s.MustKubectl(t, "", "create", "clusterrolebinding", limited, "--clusterrole="+limited, "--user="+limited)
	p.put(aDeployment, ns, "doomed")
	config := live.Config{Kubeconfig: s.Kubeconfig(t, limited, s.Address), Namespace: ns}
	shadow := f.shadow(config, false)
	shadow.log.await(t, `level=WARN msg="a kind cannot be watched`)
	p.put(aMachine, ns, "watched")
	p.put(aNode, "polled", 0)
	f.until("both kinds", has(map[string]bool{ns + "/watched": true, "polled": true}))
	if log := shadow.log.String(); strings.Count(log, "WARN") != 2 || !strings.Contains(log, "kind=kubeadmcontrolplanes") {
		t.Errorf("want one warning of nodes, one of control planes, and none of kinds that are not installed")
	}

	// Control planes may not be listed, which says nothing against the listing of deployments.
	must(t, shadow.stop())
	p.remove(aDeployment, ns, "doomed")
	f.shadow(config, false)
	f.until("the end of the deployment", func(s *state.State) bool { return s.Deployment(ns+"/doomed") == nil })
}

func TestAWatchKilledMidListingHoldsUpOnlyWhatItLists(t *testing.T) {
	const ns = "killed"
	s, f := server(t), startFleet(t)
	s.player(t, ns).put(aDeployment, ns, "web")
	w, err := live.Open(live.Config{Kubeconfig: s.Kubeconfig(t, watcher, s.Address), Namespace: ns})
	must(t, err)
	listing, err := w.FirstListing(t.Context())
	must(t, err)
	f.publish(slices.DeleteFunc(listing, func(e events.Event) bool { _, ends := e.(*events.InventoryComplete); return ends })...)
	f.publish(&events.Deployment{Name: "ours", Template: events.Template{"version": "v1"}})
	f.until("a machine ordered beside the open inventory", func(s *state.State) bool {
		listed := s.Deployment(ns + "/web")
		return s.Machine("ours-1-1") != nil && listed != nil && listed.Wait != nil && listed.Wait.Code == events.InventoryOpen
	})
}

func TestAKubeconfigWithAnOpenIDToken(t *testing.T) {
	s := server(t)
	path := s.Kubeconfig(t, openID, s.Address)
	text, err := os.ReadFile(path)
	must(t, err)
	plain := fmt.Sprintf("token: %q", s.Tokens[openID])
	provider := fmt.Sprintf(`auth-provider: {name: oidc, config: {idp-issuer-url: "https://%s", client-id: foldout, id-%s}}`, s.Address, plain)
	must(t, os.WriteFile(path, []byte(strings.Replace(string(text), plain, provider, 1)), 0o600))
	s.player(t, "openid").put(aNode, "seen-with-oidc", 0)
	_, recording := record(t, live.Config{Kubeconfig: path, Namespace: "openid"})
	recording.await(t, "seen-with-oidc")
}
