package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/foldout-dev/foldout/adapters/kube/e2e/lab"
)

// driven starts a fleet with one settled deployment.
func driven(t testing.TB, spec lab.DeploymentSpec) (*fleet, *lab.Deployment, *lab.Recorder) {
	t.Helper()
	f := newFleet(t)
	d := f.NewCluster("prod").NewDeployment(spec)
	f.drive()
	f.awaitSettled(d)
	return f, d, d.Record()
}

func wantDeleted(t *testing.T, recorder *lab.Recorder, count int, when string) {
	t.Helper()
	if report := recorder.Report(); len(report.Deleted) != count {
		t.Fatalf("want %d deletions %s, got %v", count, when, report)
	}
}

func TestTenMachinesRollThroughACanaryAGateAHoldFailuresAndKills(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{
		Replicas: 10, Surge: "25%", Unavailable: "25%", Template: lab.Template{BootDelay: 300 * time.Millisecond, DeletionDelay: 300 * time.Millisecond},
		Annotations: optIn("stages: [{machines: 1, manual: true}]\ngates: [slo]"),
	})
	d.NewHealthCheck(lab.HealthCheckSpec{Timeout: time.Second})
	recording := filepath.Join(f.dir, "beside.jsonl")
	watch := f.start("watch", "--kubeconfig", f.kubeconfig, "--namespace", f.Name, "--record", recording)
	lab.Await(t, "the recording to begin", func() bool { text, _ := os.ReadFile(recording); return strings.Contains(string(text), "BOOKMARK") })
	old := d.Machines()
	held := old[0].Name
	f.run("hold", held, "--note", "a long job")

	d.SetVersion(lab.NextVersion)
	f.awaitWait(d, "AwaitingPromote")
	awaitRefusal(t, recorder)
	wantDeleted(t, recorder, 0, "before the canary is approved")

	f.run("gate", "close", "slo", "--note", "errors are up")
	f.run("promote", d.Name)
	f.awaitEvent("GateClosed", "errors are up")
	wantDeleted(t, recorder, 0, "behind a closed gate")

	f.FailNode(old[9].Name)
	f.awaitEvent("DeletedForRepair", old[9].Name)
	wantDeleted(t, recorder, 1, "after a repair behind that gate")

	f.run("gate", "open", "slo")
	lab.Await(t, "the rollout to begin", func() bool { return len(recorder.Report().Deleted) >= 2 })
	f.driver.end(os.Kill)
	fresh := slices.DeleteFunc(d.Machines(), func(m clusterv1.Machine) bool { return m.Spec.Version != lab.NextVersion || !lab.Available(&m) })
	f.FailNode(fresh[0].Name)
	f.drive()
	lab.Await(t, "the rollout to go on", func() bool { return len(recorder.Report().Deleted) >= 7 })
	f.daemon.end(os.Kill)
	f.serve()

	lab.Await(t, "all but the held machine to go", func() bool { return len(recorder.Report().Deleted) >= 10 })
	f.awaitWait(d, "Untakeable")
	if why := f.run("why", d.Name); !strings.Contains(why, held) {
		t.Errorf("why does not name the held machine %s:\n%s", held, why)
	}
	if m := recorder.Report().Machines[0]; m.Name != held || !m.DeletedAt.IsZero() {
		t.Fatalf("want %s untouched, got %+v", held, m)
	}
	f.run("release", held)
	f.awaitSettled(d)
	f.awaitEvent("DeletedForRollout", held)

	wantDeleted(t, recorder, 11, "in all")
	f.checkDeletions(recorder.Report(), 8, 13)
	watch.end(os.Interrupt)
	for _, source := range [][]string{{"-f", recording}, nil} {
		if audit := f.run(append([]string{"audit"}, source...)...); !strings.Contains(audit, "No breach") || strings.Contains(audit, "someone else") {
			t.Errorf("audit %v says:\n%s", source, audit)
		}
	}
	f.run("verify")
}

func TestBrokenTemplateHaltsWithTheOldMachinesIntact(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 4, Unavailable: "2", Annotations: optIn("failureStop: {progressDeadline: 5s}")})
	working := d.Get().Spec.Template.Spec.InfrastructureRef.Name
	d.SetTemplate(lab.Template{Broken: true})
	f.awaitStatus(d, "the halt", func(s deploymentStatus) bool { return s.State == "Halted" })
	awaitRefusal(t, recorder)
	f.awaitEvent("DeadlinePassed", d.Name)
	wantDeleted(t, recorder, 0, "for a template that never served")

	d.Patch(`{"spec": {"template": {"spec": {"infrastructureRef": {"name": "` + working + `"}}}}}`)
	f.awaitSettled(d)
	for _, m := range recorder.Report().Machines[:4] {
		if !m.DeletedAt.IsZero() {
			t.Errorf("the old machine %s did not survive the way back", m.Name)
		}
	}
	f.checkDeletions(recorder.Report(), 4, 5)
}

func TestRejectedCanaryCostsNoOldMachine(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 3, Annotations: optIn("stages: [{machines: 1, manual: true}]")})
	d.SetVersion(lab.NextVersion)
	f.awaitWait(d, "AwaitingPromote")
	awaitRefusal(t, recorder)
	d.SetVersion(lab.FirstVersion)
	f.awaitSettled(d)
	if report := recorder.Report(); len(report.Machines) != 4 || len(report.Deleted) != 1 || report.Deleted[0].Version != lab.NextVersion {
		t.Errorf("want only the canary created and deleted, got %v", report)
	}
	f.awaitEvent("SizeRestored", "back to 3")
}

func TestClusterClassUpgradeIsGated(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	c := f.NewClassCluster("prod", lab.DeploymentSpec{Replicas: 2, Annotations: optIn("gates: [upgrade]")})
	f.drive()
	f.awaitSettled(c.Workers)
	recorder := c.Workers.Record()
	f.run("gate", "close", "upgrade")
	c.SetVersion(lab.NextVersion)
	f.awaitWait(c.Workers, "GateClosed")
	awaitRefusal(t, recorder)
	wantDeleted(t, recorder, 0, "behind a closed gate")

	f.run("gate", "open", "upgrade")
	c.AwaitUpgraded()
	wantDeleted(t, recorder, 2, "in all")
	f.checkDeletions(recorder.Report(), 2, 3)
}

func TestTakingOverAndHandingBackInMidRollout(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 5})
	f.awaitStatus(d, "shadow mode", func(s deploymentStatus) bool { return s.Shadow })
	f.LimitBoots(1)
	d.SetVersion(lab.NextVersion)
	lab.Await(t, "Cluster API to delete one", func() bool { return len(recorder.Report().Deleted) == 1 })

	d.Annotate(annotation, "stages: [{machines: 3, manual: true}]")
	f.awaitStatus(d, "the take-over", func(s deploymentStatus) bool { return !s.Shadow })
	f.ReleaseBoots()
	f.awaitWait(d, "AwaitingPromote")
	awaitRefusal(t, recorder)

	d.RemoveAnnotation(annotation)
	f.awaitSettled(d)
	report := recorder.Report()
	var by []string
	for _, m := range report.Deleted {
		by = append(by, m.DeletedBy)
	}
	if !slices.Equal(by, []string{lab.Manager, account, lab.Manager, lab.Manager, lab.Manager}) || report.Peak != 6 || report.LowestAvailable != 5 {
		t.Errorf("want foldout to delete the second of five, within the limits, got %v", report)
	}
}

func TestSecondTemplateInMidRolloutCreatesNoOldMachine(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 4, Unavailable: "1", Annotations: optIn("true")})
	f.LimitBoots(2)
	d.SetVersion(lab.NextVersion)
	lab.Await(t, "the rollout to run out of boots", func() bool { return len(recorder.Report().Deleted) == 3 && len(d.Machines()) == 5 })
	before := len(recorder.Report().Machines)
	d.SetVersion("v1.34.1")
	lab.Await(t, "a third set", func() bool { return len(d.Sets()) == 3 })
	f.ReleaseBoots()
	f.awaitSettled(d)
	report := recorder.Report()
	for _, m := range report.Machines[before:] {
		if m.Version != "v1.34.1" {
			t.Errorf("%s was created at %s", m.Name, m.Version)
		}
	}
	f.checkDeletions(report, 3, 5)
}

func TestRepairRaceLosesNoHealthyMachine(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.drive()
	race := f.NewCluster("prod").NewRepairRace(optIn("true"))
	d := race.Deployment
	f.awaitSettled(d)
	recorder := d.Record()
	race.Begin()
	// Otherwise foldout would rightly take an old machine while eight serve, and there would be no race.
	f.run("pause", d.Name)
	race.Run()
	f.run("resume", d.Name)
	f.awaitWait(d, "AtFloor")
	lab.Await(t, "Cluster API to be refused a healthy machine", func() bool {
		return slices.ContainsFunc(recorder.Report().Machines, func(m lab.MachineRecord) bool { return m.Refusals > 0 && slices.Contains(race.Spared, m.Name) })
	})
	lab.Await(t, "the three repairs", func() bool { return len(recorder.Report().Deleted) >= 8 })
	wantDeleted(t, recorder, 8, "while five serve")

	f.ReleaseBoots()
	f.awaitSettled(d)
	chosen := f.chosen()
	for _, name := range race.Sick {
		if chosen[name] != "Repair" {
			t.Errorf("%s went for %q, not for repair", name, chosen[name])
		}
	}
	wantDeleted(t, recorder, 11, "in all")
	f.checkDeletions(recorder.Report(), 7, 9)
}

func TestFixThatFollowsACanaryGetsACanaryOfItsOwn(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 2, Annotations: optIn("stages: [{machines: 1, manual: true}]")})
	d.SetVersion(lab.NextVersion)
	f.awaitWait(d, "AwaitingPromote")
	awaitRefusal(t, recorder)
	d.SetVersion("v1.34.1")
	lab.Await(t, "the second canary", func() bool { return len(recorder.Report().Machines) == 4 })
	f.awaitWait(d, "AwaitingPromote")
	wantDeleted(t, recorder, 1, "to make room")
	f.run("promote", d.Name)
	f.awaitSettled(d)
	f.checkDeletions(recorder.Report(), 2, 3)
}

func TestWorkersGoAfterTheirControlPlane(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 1, Annotations: optIn("after: [cp]")})
	cp := d.Cluster.NewKubeadmControlPlane("cp")
	old := cp.AddMachine(lab.FirstVersion)
	serving := func(count string) {
		lab.Await(t, count+" of the control plane to serve", func() bool {
			status, _ := f.try("status", cp.Name, "-o", "json")
			return strings.Contains(status, `"serving": `+count)
		})
	}
	serving("1")

	cp.SetVersion(lab.NextVersion)
	d.SetVersion(lab.NextVersion)
	f.awaitEvent("AwaitingOther", cp.Name)
	awaitRefusal(t, recorder)
	cp.AddMachine(lab.NextVersion)
	serving("2")
	f.awaitWait(d, "AwaitingOther")
	wantDeleted(t, recorder, 0, "while the control plane has an old machine")

	if _, err := f.lab.Kubectl("", "delete", "machine", old, "--namespace", f.Name, "--wait=false"); err != nil {
		t.Fatal(err)
	}
	f.awaitSettled(d)
	f.checkDeletions(recorder.Report(), 1, 2)
	if chosen := f.chosen(); len(chosen) != 1 {
		t.Errorf("want foldout to choose the one worker, got %v", chosen)
	}
}
