// Package lab runs a real Cluster API on loopback, for tests: etcd, kube-apiserver, Cluster API's
// unmodified reconcilers and webhooks, and a fake provider.
//
// A test binary has one lab, which its tests share by taking a Namespace each. Its TestMain must
// call Main. The one API server is both the management cluster and every workload cluster.
package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The users that the API server sees.
const (
	// Admin is the user of Lab.Client, Lab.Config and Lab.Kubeconfig.
	Admin = "admin"
	// Manager is the user of Cluster API's controllers, as in a stock installation.
	Manager = "system:serviceaccount:" + managerNamespace + ":" + managerAccount

	managerNamespace = "capi-system"
	managerAccount   = "capi-manager"
)

// A Lab is a running management cluster.
type Lab struct {
	// Client reads and writes as Admin, without a cache.
	Client client.WithWatch
	// Config connects as Admin.
	Config *rest.Config
	// Kubeconfig is the path of a kubeconfig for Admin.
	Kubeconfig string

	dir       string
	processes []*process
	stopLoops context.CancelFunc
	boots     bootLimits
	shrinks   shrinkDelays
}

var (
	shared      = &Lab{}
	startShared = sync.OnceValue(shared.start)
	mainRunning bool
)

// Main runs the tests, and then stops the lab if one of them started it. The lab's logs are kept
// when a test fails.
func Main(m *testing.M) {
	mainRunning = true
	code := m.Run()
	shared.stop()
	if code != 0 && shared.dir != "" {
		fmt.Fprintln(os.Stderr, "The lab's logs are in", shared.dir)
		return
	}
	_ = os.RemoveAll(shared.dir)
}

// Start returns the lab, starting it if this is the first call. It skips the test where a program
// is missing, except in CI, where it fails.
func Start(t testing.TB) *Lab {
	t.Helper()
	if !mainRunning {
		t.Fatal("TestMain must call lab.Main, or nothing would stop the lab")
	}
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl"} {
		if _, err := exec.LookPath(program(name)); err != nil && os.Getenv("CI") != "" {
			t.Fatalf("CI must run this test: %v", err)
		} else if err != nil {
			t.Skipf("put %s on PATH, or name its folder in FOLDOUT_KUBE_BIN: %v", name, err)
		}
	}
	must(t, startShared())
	return shared
}

func (l *Lab) start() (err error) {
	if l.dir, err = os.MkdirTemp("", "foldout-lab-"); err != nil {
		return err
	}
	var ctx context.Context
	ctx, l.stopLoops = context.WithCancel(context.Background())
	for _, step := range []func(context.Context) error{
		l.logToFile, l.startAPIServer, l.installKinds, l.startManager, l.startProvider,
	} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("starting the lab in %s: %w", l.dir, err)
		}
	}
	return nil
}

func (l *Lab) stop() {
	if l.stopLoops != nil {
		l.stopLoops()
	}
	for _, p := range l.processes {
		p.kill()
	}
}

func (l *Lab) path(name string) string { return filepath.Join(l.dir, name) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
