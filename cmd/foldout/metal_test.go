package main

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
)

var hostsARack = flag.Int("hosts-a-rack", 0, "play 20 racks of so many hosts in the kernel update, and not 4 of 6")

// A lab is the hosts of examples/kernel-update, behind a real sshd.
type lab struct {
	*liveFleet
	example string
	hosts   int
}

func startLab(t *testing.T) lab {
	for _, tool := range []string{"sshd", "ssh", "jq"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("%s is not on the path", tool)
		}
	}
	racks, hosts := 4, 6
	if *hostsARack > 0 {
		racks, hosts = 20, *hostsARack
	}
	l := lab{newLiveFleet(t), filepath.Join(repoRoot(t), "examples/kernel-update"), racks * hosts}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	orFatal(t, err)
	orFatal(t, free.Close())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	sshd := fleetProcess{t, exec.Command(l.example+"/lab/start.sh", l.dir, strconv.Itoa(racks), strconv.Itoa(hosts), port)}
	sshd.cmd.Stderr = os.Stderr
	orFatal(t, sshd.cmd.Start())
	t.Cleanup(sshd.kill)
	l.await("sshd listens", func() bool {
		conn, err := net.Dial("tcp", free.Addr().String())
		return err == nil && conn.Close() == nil
	})
	return l
}

func (l lab) run(args ...string) string {
	l.t.Helper()
	return succeed(l.t, "", append(args, "--nats", l.url)...)
}

// apply sends the example's spec, with some of its text replaced.
func (l lab) apply(oldNew ...string) {
	spec, err := os.ReadFile(l.example + "/gpu.yaml")
	orFatal(l.t, err)
	succeed(l.t, strings.NewReplacer(oldNew...).Replace(string(spec)), "apply", "-f", "-", "--nats", l.url)
}

func (l lab) trouble(file string) (end func()) {
	path := filepath.Join(l.dir, "hosts", file)
	orFatal(l.t, os.WriteFile(path, nil, 0o600))
	return func() { orFatal(l.t, os.Remove(path)) }
}

// A deed is a line of the hosts' own record.
type deed struct{ host, what, kernel string }

func (l lab) record() (all []deed) {
	text, _ := os.ReadFile(l.dir + "/record") // there is none before the first deed
	for line := range strings.Lines(string(text)) {
		if f := strings.Fields(line); len(f) == 3 {
			all = append(all, deed{f[0], f[1], f[2]})
		}
	}
	return all
}

func (l lab) hostsThat(what string) (hosts []string) {
	for _, d := range l.record() {
		if d.what == what {
			hosts = append(hosts, d.host)
		}
	}
	return hosts
}

// awaitStatus waits for as long as the hosts keep doing things.
func (l lab) awaitStatus(what string, holds func(projections.DeploymentStatus) bool) {
	l.t.Helper()
	for reached, deeds := false, 0; !reached; deeds = len(l.record()) {
		if !eventually(func() bool { reached = holds(l.status("gpu", 0)); return reached || len(l.record()) > deeds+200 }) {
			l.t.Fatalf("gave up waiting until %s:\n%s", what, l.run("why", "gpu"))
		}
	}
}

func waitsFor(code events.Code) func(projections.DeploymentStatus) bool {
	return func(d projections.DeploymentStatus) bool { return d.Waiting != nil && d.Waiting.Code == code }
}

func (l lab) wantText(text string, args ...string) {
	l.t.Helper()
	if got := strings.Join(strings.Fields(l.run(args...)), " "); !strings.Contains(got, text) {
		l.t.Errorf("foldout %v does not say %q:\n%s", args, text, got)
	}
}

func TestAKernelUpdateGoesAsTheGuideSays(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.serve(t.TempDir())
	l.run("adopt", "-f", l.dir+"/hosts.csv", "--deployment", "gpu", "--template", "kernel=6.1")
	l.wantText(fmt.Sprintf("%d/%[1]d up to date settled", l.hosts), "status")
	if commands := l.run("commands", "--follow=false"); strings.Contains(commands, "gpu") {
		t.Fatalf("adoption issued commands:\n%s", commands)
	}
	l.start("work", "--concurrency", "20", "--exec", "env", "--", "SSH_CONFIG="+l.dir+"/ssh_config", l.example+"/update.sh")
	l.run("gate", "open", "alerts")

	// A bad kernel breaks the canary, and is rolled back although the gate is closed.
	l.apply(`"6.12"`, `"6.12-bad"`)
	l.await("the canary has failed", func() bool { return strings.Contains(l.run("why", "gpu"), "no GPU found") })
	l.run("gate", "close", "alerts", "--note", "canary down")
	l.run("rollback", "gpu", "--by", "ana", "--note", "no GPUs")
	l.awaitStatus("all are back", func(d projections.DeploymentStatus) bool { return d.Rollback != nil && d.CurrentServing == l.hosts })
	l.wantText("by ana", "status")
	l.wantText("(no GPUs)", "why", "gpu")
	const canary = "gpu-a01-01"
	if got := l.hostsThat("reboot"); !slices.Equal(got, []string{canary, canary}) {
		t.Fatalf("these were rebooted: %v", got)
	}
	l.run("gate", "open", "alerts")

	const dead, held, stubborn, draining = "gpu-b01-02", "gpu-a02-03", "gpu-a01-04", "gpu-b02-01"
	l.run("hold", held, "--note", "a customer's run")
	relent, finishDrain := l.trouble(stubborn+".stubborn"), l.trouble(draining+".busy")
	l.apply()
	l.awaitStatus("the canary serves", waitsFor(events.AwaitingPromote))
	l.trouble(dead + ".dead")
	l.run("promote", "gpu")

	// The host that will not drain holds its rack's stage up, and no other is taken in its stead.
	rack := l.hosts / max(4, min(*hostsARack, 1)*20)
	l.awaitStatus("the rest of the rack serves", func(d projections.DeploymentStatus) bool {
		return d.CurrentServing == rack-1 && waitsFor(events.Untakeable)(d)
	})
	if i := slices.IndexFunc(l.hostsThat("drain"), func(host string) bool { return !strings.HasPrefix(host, "gpu-a01-") }); i >= 0 {
		t.Errorf("the stage spilled over to %s", l.hostsThat("drain")[i])
	}
	l.await("why advises an exclusion", func() bool { return strings.Contains(l.run("why", "gpu"), "exclude "+stubborn) })
	l.run("exclude", stubborn, "--note", "job 4711")

	l.awaitStatus("a long drain has begun", func(projections.DeploymentStatus) bool { return slices.Contains(l.hostsThat("drain"), draining) })
	l.wantText(`"draining"`, "why", draining)
	l.run("hold", draining, "--note", "not now")
	finishDrain()
	l.awaitStatus("only the held are left", func(d projections.DeploymentStatus) bool {
		return d.CurrentServing == l.hosts-4 && *d.Excluded == 2 && d.Serving == l.hosts-2
	})
	if slices.Contains(l.hostsThat("reboot"), draining) || !slices.Contains(l.hostsThat("undrain"), draining) {
		t.Errorf("%s was rebooted despite its hold, or left drained", draining)
	}
	l.run("exclude", held, draining)
	l.wantText(fmt.Sprintf("%d of %d, 4 excluded settled", l.hosts-4, l.hosts), "status")
	for _, name := range []string{dead, held, stubborn, draining} {
		l.wantText(name+" is excluded", "why", "gpu")
	}

	relent()
	l.run("release", "-l", "role=GPU")
	l.run("include", held, stubborn, draining)
	l.awaitStatus("they have caught up", func(d projections.DeploymentStatus) bool { return d.CurrentServing == l.hosts-1 })
	l.compareWithAudit(dead)
	l.run("verify")
}

// compareWithAudit counts, from the hosts' own record, who was out of service.
func (l lab) compareWithAudit(dead string) {
	out, kernels, peak := map[string]bool{}, map[string]string{}, 0
	for _, d := range l.record() {
		if out[d.host], kernels[d.host] = true, d.kernel; d.what == "undrain" {
			delete(out, d.host)
		}
		peak = max(peak, len(out))
	}
	if len(out) > 0 || len(kernels) != l.hosts-1 || kernels[dead] != "" || peak > 20 {
		l.t.Errorf("%d hosts were touched, %d at once, and these are still out: %v", len(kernels), peak, out)
	}
	for host, kernel := range kernels {
		if kernel != "6.12" {
			l.t.Errorf("%s runs %s", host, kernel)
		}
	}
	report := jsonValues[analysis.Report](l.t, l.run("audit", "-o", "json"))[0]
	audit, reboots := report.Deployments[0], len(l.hostsThat("reboot"))
	l.t.Logf("by the hosts' record: %d reboots, at most %d drained at once; by the audit: %d updated, at most %d down", reboots, peak, audit.MachinesUpdated, l.hosts-audit.LowestAvailable)
	// The audit counts from the grant to the report, which is a little longer, and leaves out the drain that came to nothing.
	down := l.hosts - audit.LowestAvailable
	if len(report.Breaches) > 0 || audit.MachinesUpdated != reboots || audit.MachinesCreated+audit.MachinesDeleted > 0 || down < peak-1 || down > 21 {
		l.t.Errorf("the audit disagrees: %+v, %+v", audit, report.Breaches)
	}
}
