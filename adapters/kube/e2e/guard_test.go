package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube/e2e/lab"
)

func (f *fleet) awaitProbe(status int) {
	f.t.Helper()
	lab.Await(f.t, "/readyz to answer "+http.StatusText(status), func() bool {
		answer, err := http.Get("http://" + f.probes + "/readyz")
		return err == nil && answer.Body.Close() == nil && answer.StatusCode == status
	})
}

// The policy is the whole lab's, so this test runs alone.
func TestNothingIsDrivenWithoutThePolicy(t *testing.T) {
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 1, Annotations: optIn("true")})
	f.awaitProbe(http.StatusOK)
	if _, err := f.lab.Kubectl("", "delete", "validatingadmissionpolicybinding", "foldout-drive"); err != nil {
		t.Fatal(err)
	}
	defer f.lab.ApplyKustomization(t, manifests)
	if _, err := f.try("drive", "--kubeconfig", f.kubeconfig, "--namespace", f.Name); err == nil || !strings.Contains(err.Error(), "kubectl apply -f examples/kubernetes/drive/policy.yaml") {
		t.Errorf("want a refusal that says how to install the policy, got %v", err)
	}
	d.SetVersion(lab.NextVersion)
	d.AwaitRolledOut()
	if report := recorder.Report(); len(report.Deleted) != 1 || report.Deleted[0].DeletedBy != lab.Manager {
		t.Errorf("want one deletion, by Cluster API, got %v", report)
	}
	f.awaitProbe(http.StatusServiceUnavailable)
}

func TestDryRunNamesTheMachineThatARealRunDeletes(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	d := f.NewCluster("prod").NewDeployment(lab.DeploymentSpec{Replicas: 2, Annotations: optIn("true")})
	f.drive("--dry-run")
	f.awaitSettled(d)
	recorder, first := d.Record(), d.Machines()[0].Name
	d.SetVersion(lab.NextVersion)
	lab.Await(t, "the advice", func() bool { return strings.Contains(f.driver.output(), "would delete "+first) })
	awaitRefusal(t, recorder)
	wantDeleted(t, recorder, 0, "in a dry run")
	if events, err := f.lab.Kubectl("", "get", "events", "--namespace", f.Name, "--field-selector", "source=foldout", "-o", "name"); events != "" || err != nil {
		t.Errorf("a dry run made Events: %s %v", events, err)
	}

	f.driver.end(os.Interrupt)
	f.drive()
	f.awaitSettled(d)
	if report := recorder.Report(); report.Deleted[0].Name != first {
		t.Errorf("want %s to go first, got %v", first, report)
	}
	f.checkDeletions(recorder.Report(), 2, 3)
}

func TestCommandThatWaitedForADriverIsJudgedOnTheClusterAsItIs(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 3, Annotations: optIn("gates: [go]")})
	old := d.Machines()
	f.run("gate", "close", "go")
	d.SetVersion(lab.NextVersion)
	awaitRefusal(t, recorder)
	lab.Await(t, "foldout to count four", func() bool { return strings.Contains(f.run("status", d.Name, "-o", "json"), `"serving": 4`) })
	f.driver.end(os.Kill)
	f.run("gate", "open", "go")
	lab.Await(t, "a command", func() bool { return f.chosen()[old[0].Name] != "" })
	f.LimitBoots(0)
	f.FailNode(old[2].Name)

	f.drive()
	lab.Await(t, "a deletion", func() bool { return len(recorder.Report().Deleted) > 0 })
	if report := recorder.Report(); len(report.Deleted) != 1 || report.Deleted[0].Name != old[2].Name {
		t.Errorf("want only the dead machine %s to go, got %v", old[2].Name, report)
	}
}

func TestMistypedAnnotationFreezesAndSaysWhy(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 1, Annotations: optIn("true")})
	d.Annotate(annotation, "stages: [{machines: 1, manuel: true}]")
	d.SetVersion(lab.NextVersion)
	f.awaitEvent("Frozen", "manuel")
	awaitRefusal(t, recorder)
	wantDeleted(t, recorder, 0, "under a strategy that cannot be read")
	d.Annotate(annotation, "true")
	f.awaitSettled(d)
	f.checkDeletions(recorder.Report(), 1, 2)
}

func TestScaleDownsByTheAutoscalerAndByHand(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 4, Annotations: optIn("true")})
	drained := d.Machines()[2].Name
	if _, err := f.lab.Kubectl("", "annotate", "machine", drained, "--namespace", f.Name, "cluster.x-k8s.io/delete-machine=now"); err != nil {
		t.Fatal(err)
	}
	f.run("hold", drained) // which does not bind Cluster API, and must not make foldout take another
	d.Patch(`{"spec": {"replicas": 3}}`)
	f.awaitSettled(d)
	if audit := f.run("audit"); !strings.Contains(audit, drained+" was deleted by someone else") {
		t.Errorf("the audit lacks the autoscaler's deletion:\n%s", audit)
	}
	d.Patch(`{"spec": {"replicas": 2}}`)
	f.awaitSettled(d)
	report := recorder.Report()
	if len(report.Machines) != 4 || len(report.Deleted) != 2 || report.Deleted[0].Name != drained || report.Deleted[0].DeletedBy != lab.Manager || report.Deleted[1].DeletedBy != account {
		t.Errorf("want Cluster API to delete %s and foldout one more, got %v", drained, report)
	}
}

func TestDeletionThatFailedIsNotRepeatedOnceTheMachineIsNeeded(t *testing.T) {
	t.Parallel()
	f, d, recorder := driven(t, lab.DeploymentSpec{Replicas: 2, Annotations: optIn("true")})
	// The driver does not take this answer for a refusal, so to it the deletion may have worked.
	f.lab.Apply(t, strings.ReplaceAll(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: NAME}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAME}}
    resourceRules: [{apiGroups: [cluster.x-k8s.io], apiVersions: [v1beta2], resources: [machines], operations: [DELETE]}]
  validations: [{expression: "false", reason: RequestEntityTooLarge, message: out of order}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: NAME}
spec: {policyName: NAME, validationActions: [Deny]}
`, "NAME", f.Name))
	lab.Await(t, "deletions to fail", func() bool {
		_, err := f.lab.Kubectl("", "delete", "machine", d.Machines()[0].Name, "--namespace", f.Name, "--dry-run=server")
		return err != nil
	})
	d.Patch(`{"spec": {"replicas": 1}}`)
	lab.Await(t, "a deletion to fail", func() bool { return strings.Contains(f.driver.output(), "out of order") })
	d.Patch(`{"spec": {"replicas": 2}}`)
	lab.Await(t, "foldout to count on both again", func() bool {
		status := f.run("status", d.Name, "-o", "json")
		return strings.Contains(status, `"replicas": 2`) && strings.Contains(status, `"openCommands": 0`)
	})
	if _, err := f.lab.Kubectl("", "delete", "validatingadmissionpolicybinding", f.Name); err != nil {
		t.Fatal(err)
	}
	f.awaitSettled(d)
	wantDeleted(t, recorder, 0, "after the scale-down was taken back")
}
