package live_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube/internal/kubetest"
)

// The users of the test server. The watcher has only what the shipped RBAC grants.
const (
	watcher = "system:serviceaccount:default:foldout-watch"
	nobody  = "nobody"
	// limited has only what a test grants it, and openID a token in the form of an ID token.
	limited = "limited"
	openID  = "openid"
)

var eventually = kubetest.Eventually

// An apiServer has Cluster API's kinds installed.
type apiServer struct{ kubetest.Server }

// shared is started by the first test that needs it. Those tests run one at a time.
var (
	shared      = new(apiServer)
	startShared = sync.OnceValue(shared.start)
)

func TestMain(m *testing.M) {
	defer shared.Stop()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func server(t *testing.T) *apiServer {
	t.Helper()
	kubetest.Need(t)
	must(t, startShared())
	t.Cleanup(func() { shared.MustKubectl(t, "", "delete", "--raw", "/api/v1/nodes") })
	return shared
}

func (s *apiServer) start() error {
	s.Users = []kubetest.User{
		{Name: watcher}, {Name: nobody}, {Name: limited},
		{Name: openID, Group: "system:masters", TokenPrefix: "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 99999999999}`)) + "."},
	}
	// With no cache of nodes, compacting etcd expires their watches.
	if err := s.Start("--disable-admission-plugins=TaintNodesByCondition", "--watch-cache-sizes=nodes#0"); err != nil {
		return err
	}
	return s.install()
}

// define installs a kind until the test ends, or until the function it returns is called.
func (s *apiServer) define(t *testing.T, group, version, kind, scope string) (remove func()) {
	name := strings.ToLower(kind) + "s." + group
	s.MustKubectl(t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: %s
  scope: %s
  names: {kind: %s, plural: %ss}
  versions: [{name: %s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, name, group, scope, kind, strings.ToLower(kind), version), "create", "--validate=false", "-f", "-")
	s.MustKubectl(t, "", "wait", "--for=condition=Established", "--timeout=2m", "crd", name)
	remove = sync.OnceFunc(func() { s.MustKubectl(t, "", "delete", "crd", name) })
	t.Cleanup(remove)
	return remove
}

// install leaves out MachineConfigPools, and serves Clusters only in their older version.
func (s *apiServer) install() error {
	const definition = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[2]ss.cluster.x-k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, for tests"}
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
    - {name: %[3]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`
	definitions := fmt.Sprintf(definition, "Cluster", "cluster", "v1beta1")
	for _, kind := range []string{"MachineDeployment", "MachineHealthCheck", "MachineSet", "Machine"} {
		definitions += fmt.Sprintf(definition, kind, strings.ToLower(kind), "v1beta2")
	}
	return errors.Join(
		s.Kubectl("", "create", "--validate=false", "-f", "../../../examples/kubernetes/rbac.yaml"),
		s.Kubectl(definitions, "create", "--validate=false", "-f", "-"),
		s.Kubectl("", "wait", "--for=condition=Established", "--timeout=2m", "crd", "--all"),
	)
}
