package live_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// The users of the test server. The watcher has only what the shipped RBAC grants.
const (
	admin   = "admin"
	watcher = "system:serviceaccount:default:foldout-watch"
	nobody  = "nobody"
	// limited has only what a test grants it, and openID a token in the form of an ID token.
	limited = "limited"
	openID  = "openid"
)

const patience = 2 * time.Minute

// An apiServer is a real kube-apiserver and its etcd, on loopback.
type apiServer struct {
	dir, address, etcd string
	programs           map[string]string
	tokens             map[string]string
	running            []*exec.Cmd
}

// shared is started by the first test that needs it. Those tests run one at a time.
var (
	shared      = &apiServer{programs: map[string]string{}, tokens: map[string]string{}}
	startShared = sync.OnceValue(shared.start)
)

func TestMain(m *testing.M) {
	defer shared.stop()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(holds func() bool) bool {
	for tick, deadline := time.Tick(25*time.Millisecond), time.After(patience); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			return false
		}
	}
	return true
}

func server(t *testing.T) *apiServer {
	t.Helper()
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl"} {
		path, err := exec.LookPath(filepath.Join(os.Getenv("FOLDOUT_KUBE_BIN"), name))
		if err != nil && os.Getenv("CI") != "" {
			t.Fatalf("CI must run this test: %v", err)
		} else if err != nil {
			t.Skipf("put %s on PATH, or name its folder in FOLDOUT_KUBE_BIN: %v", name, err)
		}
		shared.programs[name] = path
	}
	must(t, startShared())
	t.Cleanup(func() { shared.mustKubectl(t, "", "delete", "--raw", "/api/v1/nodes") })
	return shared
}

func (s *apiServer) path(name string) string { return filepath.Join(s.dir, name) }

func (s *apiServer) start() (err error) {
	if s.dir, err = os.MkdirTemp("", "foldout-kube-"); err != nil {
		return err
	}
	addresses, err := freeAddresses(3)
	if err = errors.Join(err, s.writeKeys()); err != nil {
		return err
	}
	s.address, s.etcd = addresses[0], "http://"+addresses[1]
	_, port, _ := net.SplitHostPort(s.address)
	err = errors.Join(
		s.launch("etcd", "--data-dir=etcd", "--listen-client-urls="+s.etcd, "--advertise-client-urls="+s.etcd, "--listen-peer-urls=http://"+addresses[2]),
		s.launch("kube-apiserver", "--etcd-servers="+s.etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
			"--cert-dir=certs", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-account-issuer=https://127.0.0.1",
			"--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key",
			"--disable-admission-plugins=TaintNodesByCondition",
			"--watch-cache-sizes=nodes#0"), // so that compacting etcd expires the watches of nodes
		s.writeKubeconfig(s.path("admin.yaml"), admin, s.address),
	)
	if err != nil {
		return err
	}
	if err := s.awaitReady(); err != nil {
		return err
	}
	return s.install()
}

func (s *apiServer) awaitReady() error {
	if !eventually(func() bool {
		return s.kubectl("", "get", "--raw", "/readyz") == nil && s.kubectl("", "get", "namespace", "default") == nil
	}) {
		log, _ := os.ReadFile(s.path("kube-apiserver.log"))
		return fmt.Errorf("the API server did not start:\n%s", log)
	}
	return nil
}

// restart kills both programs, and starts them again after meanwhile.
func (s *apiServer) restart(t *testing.T, meanwhile func()) {
	stopped := s.running
	for _, cmd := range stopped {
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	s.running = nil
	meanwhile()
	for _, cmd := range stopped {
		must(t, s.launch(filepath.Base(cmd.Args[0]), cmd.Args[1:]...))
	}
	must(t, s.awaitReady())
}

// define installs a kind until the test ends, or until the function it returns is called.
func (s *apiServer) define(t *testing.T, group, version, kind, scope string) (remove func()) {
	name := strings.ToLower(kind) + "s." + group
	s.mustKubectl(t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: %s
  scope: %s
  names: {kind: %s, plural: %ss}
  versions: [{name: %s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, name, group, scope, kind, strings.ToLower(kind), version), "create", "--validate=false", "-f", "-")
	s.mustKubectl(t, "", "wait", "--for=condition=Established", "--timeout=2m", "crd", name)
	remove = sync.OnceFunc(func() { s.mustKubectl(t, "", "delete", "crd", name) })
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
		s.kubectl("", "create", "--validate=false", "-f", "../../../examples/kubernetes/rbac.yaml"),
		s.kubectl(definitions, "create", "--validate=false", "-f", "-"),
		s.kubectl("", "wait", "--for=condition=Established", "--timeout=2m", "crd", "--all"),
	)
}

func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		addresses = append(addresses, l.Addr().String())
	}
	return addresses, nil
}

func (s *apiServer) writeKeys() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	var tokens []byte
	for user, group := range map[string]string{admin: "system:masters", watcher: "none", nobody: "none", limited: "none", openID: "system:masters"} {
		if s.tokens[user] = rand.Text(); user == openID {
			s.tokens[user] = "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 99999999999}`)) + "." + rand.Text()
		}
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,%s\n", s.tokens[user], user, group)
	}
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	return errors.Join(os.WriteFile(s.path("sa.key"), pem.EncodeToMemory(block), 0o600), os.WriteFile(s.path("tokens.csv"), tokens, 0o600))
}

func (s *apiServer) writeKubeconfig(path, user, address string) error {
	return os.WriteFile(path, fmt.Appendf(nil, `
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
`, address, s.path("certs/apiserver.crt"), s.tokens[user]), 0o600)
}

func (s *apiServer) kubeconfig(t *testing.T, user, address string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, s.writeKubeconfig(path, user, address))
	return path
}

func (s *apiServer) launch(name string, args ...string) error {
	log, err := os.Create(s.path(name + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(s.programs[name], args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running = append(s.running, cmd)
	return nil
}

func (s *apiServer) stop() {
	for _, cmd := range s.running {
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *apiServer) kubectl(stdin string, args ...string) error {
	cmd := exec.Command(s.programs["kubectl"], append([]string{"--kubeconfig", s.path("admin.yaml"), "--cache-dir", s.path("cache")}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %v: %w: %s", args, err, output)
	}
	return nil
}

func (s *apiServer) mustKubectl(t *testing.T, stdin string, args ...string) {
	t.Helper()
	must(t, s.kubectl(stdin, args...))
}
