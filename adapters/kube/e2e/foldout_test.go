package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube/e2e/lab"
)

const (
	root       = "../../.."
	manifests  = root + "/examples/kubernetes/drive"
	annotation = "foldout.dev/drive"
	// account is the user that the shipped manifests give the driver.
	account = "system:serviceaccount:foldout:foldout"
)

var (
	program string
	install sync.Once
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "foldout-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "foldout")
	build := exec.Command("go", "build", "-o", program, "./cmd/foldout")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building foldout: %v\n%s", err, out))
	}
	lab.Main(m)
}

// A fleet is a daemon and a driver for one namespace of the lab, with no rights but the shipped ones.
type fleet struct {
	*lab.Namespace
	t              testing.TB
	lab            *lab.Lab
	dir            string
	nats, probes   string
	kubeconfig     string
	daemon, driver *process
}

// newFleet installs the manifests, if no test has yet, and starts the daemon.
func newFleet(t testing.TB) *fleet {
	t.Helper()
	l := lab.Start(t)
	install.Do(func() { l.ApplyKustomization(t, manifests) })
	f := &fleet{
		Namespace: l.NewNamespace(t), t: t, lab: l, dir: t.TempDir(),
		nats: freeAddress(t), probes: freeAddress(t), kubeconfig: l.KubeconfigFor(t, "foldout", "foldout"),
	}
	f.serve()
	return f
}

func freeAddress(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return l.Addr().String()
}

func (f *fleet) serve() {
	f.t.Helper()
	f.daemon = f.start("serve", "--data", filepath.Join(f.dir, "data"), "--listen", f.nats)
	lab.Await(f.t, "the daemon", func() bool { _, err := f.try("status"); return err == nil })
}

func (f *fleet) drive(flags ...string) {
	f.driver = f.start(append([]string{"drive", "--kubeconfig", f.kubeconfig, "--namespace", f.Name, "--http-probes", f.probes}, flags...)...)
}

// A process is a run of foldout that lasts until it is ended, or the test is.
type process struct {
	cmd *exec.Cmd
	log string
}

func (f *fleet) command(args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"NATS_URL=nats://" + f.nats, "USER=tester", "HOME=" + f.dir}
	return cmd
}

func (f *fleet) start(args ...string) *process {
	f.t.Helper()
	log, err := os.CreateTemp(f.dir, args[0])
	if err != nil {
		f.t.Fatal(err)
	}
	defer log.Close()
	p := &process{f.command(args...), log.Name()}
	if p.cmd.Stdout, p.cmd.Stderr = log, log; args[0] == "serve" {
		p.cmd.Env = p.cmd.Env[1:]
	}
	if err := p.cmd.Start(); err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() {
		if f.t.Failed() && args[0] == "serve" {
			status, _ := f.try("status")
			decisions, _ := f.try("log")
			f.t.Log(decisions, status)
		}
		if p.end(os.Kill); f.t.Failed() && args[0] != "serve" {
			f.t.Logf("%s said:\n%s", args[0], p.output())
		}
	})
	return p
}

func (p *process) end(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	_ = p.cmd.Wait()
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

func (f *fleet) try(args ...string) (string, error) {
	var complaints bytes.Buffer
	cmd := f.command(args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("foldout %s: %w\n%s%s", strings.Join(args, " "), err, out, &complaints)
	}
	return string(out), err
}

func (f *fleet) run(args ...string) string {
	f.t.Helper()
	out, err := f.try(args...)
	if err != nil {
		f.t.Fatal(err)
	}
	return out
}

type deploymentStatus struct {
	Name, State, CreatedBy string
	Shadow                 bool
	Waiting                struct{ Code string }
}

// awaitStatus waits until foldout's view of a deployment is as wanted.
func (f *fleet) awaitStatus(d *lab.Deployment, what string, wanted func(deploymentStatus) bool) {
	f.t.Helper()
	lab.Await(f.t, what, func() bool {
		var status struct{ Deployments []deploymentStatus }
		out, err := f.try("status", d.Name, "-o", "json")
		return err == nil && json.Unmarshal([]byte(out), &status) == nil && len(status.Deployments) == 1 && wanted(status.Deployments[0])
	})
}

func (f *fleet) awaitWait(d *lab.Deployment, code string) {
	f.t.Helper()
	f.awaitStatus(d, "the wait "+code, func(s deploymentStatus) bool { return s.Waiting.Code == code })
}

// awaitSettled waits until the deployment is rolled out, and foldout knows that.
func (f *fleet) awaitSettled(d *lab.Deployment) {
	f.t.Helper()
	d.AwaitRolledOut()
	f.awaitStatus(d, "foldout to find it settled", func(s deploymentStatus) bool { return s.State == "Settled" })
}

// chosen returns the reason for each machine that foldout decided to delete.
func (f *fleet) chosen() map[string]string {
	f.t.Helper()
	reasons := map[string]string{}
	for lines := json.NewDecoder(strings.NewReader(f.run("log", "--kind", "DeleteMachine", "-o", "json"))); lines.More(); {
		var entry struct {
			Machine string
			Reason  struct{ Code string }
		}
		if err := lines.Decode(&entry); err != nil {
			f.t.Fatal(err)
		}
		reasons[strings.TrimPrefix(entry.Machine, f.Name+"/")] = entry.Reason.Code
	}
	return reasons
}

// checkDeletions holds what the API server saw to the limits, and to foldout's choices.
func (f *fleet) checkDeletions(report lab.Report, floor, ceiling int) {
	f.t.Helper()
	chosen := f.chosen()
	for _, m := range report.Deleted {
		if m.DeletedBy != account || chosen[m.Name] == "" {
			f.t.Errorf("%s was deleted by %s, and foldout chose %v", m.Name, m.DeletedBy, chosen)
		}
		if m.HealthyWhenDeleted && chosen[m.Name] != "Repair" && m.AvailableAfterDeletion < floor {
			f.t.Errorf("%s was healthy, and its deletion left %d of at least %d", m.Name, m.AvailableAfterDeletion, floor)
		}
	}
	if report.Peak > ceiling {
		f.t.Errorf("%d machines existed, of at most %d", report.Peak, ceiling)
	}
	if f.t.Failed() {
		f.t.Log(report)
	}
}

// awaitEvent waits until kubectl shows an Event of that reason with the text.
func (f *fleet) awaitEvent(reason, text string) {
	f.t.Helper()
	lab.Await(f.t, fmt.Sprintf("an Event %s that says %q", reason, text), func() bool {
		out, err := f.lab.Kubectl("", "get", "events", "--namespace", f.Name, "--field-selector", "source=foldout,reason="+reason, "-o", "jsonpath={.items[*].message}")
		return err == nil && strings.Contains(out, text)
	})
}

// awaitRefusal waits until Cluster API has tried to delete a machine that is still there.
func awaitRefusal(t testing.TB, recorder *lab.Recorder) {
	t.Helper()
	lab.Await(t, "Cluster API to be refused", func() bool {
		for _, m := range recorder.Report().Machines {
			if m.Refusals > 0 && m.DeletedAt.IsZero() {
				return true
			}
		}
		return false
	})
}

func optIn(strategy string) map[string]string { return map[string]string{annotation: strategy} }
