// Package kubetest starts a real Kubernetes control plane on loopback, for tests.
package kubetest

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// WaitLimit bounds any wait on a condition.
const WaitLimit = 2 * time.Minute

// Eventually polls a condition, and reports whether it came to hold.
func Eventually(holds func() bool) bool {
	for tick, deadline := time.Tick(25*time.Millisecond), time.After(WaitLimit); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			return false
		}
	}
	return true
}

func programPath(name string) string { return filepath.Join(os.Getenv("FOLDOUT_KUBE_BIN"), name) }

// Need skips a test, or in CI fails it, unless the API server and some more programs are installed.
func Need(t testing.TB, more ...string) {
	t.Helper()
	for _, name := range append(more, "etcd", "kube-apiserver", "kubectl") {
		if _, err := exec.LookPath(programPath(name)); err != nil && os.Getenv("CI") != "" {
			t.Fatalf("CI must run this test: %v", err)
		} else if err != nil {
			t.Skipf("put %s on PATH, or name its folder in FOLDOUT_KUBE_BIN: %v", name, err)
		}
	}
}

// A User is known to the server by a random token.
type User struct{ Name, Group, TokenPrefix string }

// A Server is a kube-apiserver and its etcd. Besides its Users it has an admin, whose kubeconfig is admin.yaml.
type Server struct {
	Users []User
	// These are set by Start.
	Address, Etcd string
	Tokens        map[string]string

	dir     string
	running []*exec.Cmd
}

// Path returns that of a file in the server's own folder.
func (s *Server) Path(name string) string { return filepath.Join(s.dir, name) }

// Start returns once the API server, given some more flags, is ready.
func (s *Server) Start(flags ...string) (err error) {
	if s.dir, err = os.MkdirTemp("", "foldout-kube-"); err != nil {
		return err
	}
	addresses, err := freeAddresses(3)
	if err = errors.Join(err, s.writeKeys()); err != nil {
		return err
	}
	s.Address, s.Etcd = addresses[0], "http://"+addresses[1]
	_, port, _ := net.SplitHostPort(s.Address)
	err = errors.Join(
		s.launch("etcd", "--data-dir=etcd", "--listen-client-urls="+s.Etcd, "--advertise-client-urls="+s.Etcd, "--listen-peer-urls=http://"+addresses[2]),
		s.launch("kube-apiserver", append(flags, "--etcd-servers="+s.Etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
			"--cert-dir=certs", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-account-issuer=https://127.0.0.1",
			"--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key")...),
		s.writeKubeconfig(s.Path("admin.yaml"), "admin", s.Address),
	)
	if err != nil {
		return err
	}
	return s.awaitReady()
}

// StartControllers adds the scheduler, and the controller manager with some more flags. Neither listens on any port.
func (s *Server) StartControllers(flags ...string) error {
	common := []string{"--kubeconfig=admin.yaml", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500"}
	return errors.Join(s.launch("kube-scheduler", common...), s.launch("kube-controller-manager", append(flags, common...)...))
}

func (s *Server) awaitReady() error {
	if !Eventually(func() bool {
		return s.Kubectl("", "get", "--raw", "/readyz") == nil && s.Kubectl("", "get", "namespace", "default") == nil
	}) {
		log, _ := os.ReadFile(s.Path("kube-apiserver.log"))
		return fmt.Errorf("the API server did not start:\n%s", log)
	}
	return nil
}

// Restart kills all the programs, and starts them again after meanwhile.
func (s *Server) Restart(t testing.TB, meanwhile func()) {
	stopped := s.kill()
	meanwhile()
	for _, cmd := range stopped {
		must(t, s.launch(filepath.Base(cmd.Args[0]), cmd.Args[1:]...))
	}
	must(t, s.awaitReady())
}

// Stop kills the programs, and removes their data.
func (s *Server) Stop() {
	s.kill()
	_ = os.RemoveAll(s.dir)
}

func (s *Server) kill() (stopped []*exec.Cmd) {
	stopped, s.running = s.running, nil
	for _, cmd := range stopped {
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	return stopped
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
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

func (s *Server) writeKeys() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	var tokens []byte
	s.Tokens = map[string]string{}
	for _, user := range append(s.Users, User{Name: "admin", Group: "system:masters"}) {
		s.Tokens[user.Name] = user.TokenPrefix + rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,%s\n", s.Tokens[user.Name], user.Name, cmp.Or(user.Group, "none"))
	}
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	return errors.Join(os.WriteFile(s.Path("sa.key"), pem.EncodeToMemory(block), 0o600), os.WriteFile(s.Path("tokens.csv"), tokens, 0o600))
}

func (s *Server) writeKubeconfig(path, user, address string) error {
	return os.WriteFile(path, fmt.Appendf(nil, `
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
`, address, s.Path("certs/apiserver.crt"), s.Tokens[user]), 0o600)
}

// Kubeconfig returns the path of one for a user, who reaches the server at an address.
func (s *Server) Kubeconfig(t testing.TB, user, address string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, s.writeKubeconfig(path, user, address))
	return path
}

func (s *Server) launch(name string, args ...string) error {
	log, err := os.Create(s.Path(name + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	path, err := exec.LookPath(programPath(name))
	if err != nil {
		return err
	}
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running = append(s.running, cmd)
	return nil
}

// Kubectl runs as the admin.
func (s *Server) Kubectl(stdin string, args ...string) error {
	cmd := exec.Command(programPath("kubectl"), append([]string{"--kubeconfig", s.Path("admin.yaml"), "--cache-dir", s.Path("cache")}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %v: %w: %s", args, err, output)
	}
	return nil
}

// MustKubectl is Kubectl for a command that has to succeed.
func (s *Server) MustKubectl(t testing.TB, stdin string, args ...string) {
	t.Helper()
	must(t, s.Kubectl(stdin, args...))
}
