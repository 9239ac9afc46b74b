package lab_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/kube/e2e/lab"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestMain(m *testing.M) { lab.Main(m) }

func start(t *testing.T) (*lab.Lab, *lab.Namespace) {
	t.Helper()
	l := lab.Start(t)
	t.Parallel()
	return l, l.NewNamespace(t)
}

func TestRepairRaceLosesAHealthyMachine(t *testing.T) {
	_, n := start(t)
	race := n.NewCluster("race").NewRepairRace(nil)
	recorder := race.Deployment.Record()
	race.Begin()
	race.Run()
	lab.Await(t, "a ninth deletion", func() bool { return len(recorder.Report().Deleted) >= 9 })

	report := recorder.Report()
	for _, m := range report.Deleted[5:8] {
		if !slices.Contains(race.Sick, m.Name) {
			t.Errorf("%s went before the sick machines", m.Name)
		}
	}
	last := report.Deleted[8]
	if !slices.Contains(race.Spared, last.Name) || !last.HealthyWhenDeleted || last.AvailableAfterDeletion != 4 || last.DeletedBy != lab.Manager {
		t.Errorf("want the manager to delete a healthy old machine and leave 4, got %v", report)
	}
}

func TestRollingUpdateKeepsItsLimits(t *testing.T) {
	_, n := start(t)
	template := lab.Template{BootDelay: 300 * time.Millisecond, DeletionDelay: 300 * time.Millisecond}
	d := n.NewCluster("rolling").NewDeployment(lab.DeploymentSpec{Replicas: 4, Template: template})
	d.AwaitRolledOut()
	recorder := d.Record()
	d.SetVersion(lab.NextVersion)
	d.AwaitRolledOut()

	report := recorder.Report()
	t.Log("from Available to the next deletion:", report.Reactions())
	if report.Peak != 5 || report.LowestAvailable != 4 || len(report.Machines) != 8 || len(report.Deleted) != 4 || len(report.Reactions()) != 4 {
		t.Errorf("want four replacements one at a time, got %v", report)
	}
	for _, m := range report.Deleted {
		if m.DeletedBy != lab.Manager || !m.HealthyWhenDeleted || m.Version != lab.FirstVersion || m.GoneAt.IsZero() {
			t.Errorf("want a healthy old machine removed by the manager, got %+v", m)
		}
	}
}

func TestClassUpgradeReachesWorkersAfterTheControlPlane(t *testing.T) {
	_, n := start(t)
	c := n.NewClassCluster("class", lab.DeploymentSpec{Replicas: 2, Annotations: map[string]string{"example.com/note": "kept"}})
	c.Workers.AwaitRolledOut()
	recorder := c.Workers.Record()
	release := c.HoldControlPlane()
	c.SetVersion(lab.NextVersion)
	lab.Await(t, "the topology to wait for the control plane", func() bool {
		reconciled := meta.FindStatusCondition(c.Get().Status.Conditions, clusterv1.ClusterTopologyReconciledCondition)
		return reconciled != nil && strings.Contains(reconciled.Message, lab.NextVersion)
	})
	if version := c.Workers.Get().Spec.Template.Spec.Version; version != lab.FirstVersion {
		t.Errorf("the workers were given %s before the control plane had it", version)
	}
	release()
	c.AwaitUpgraded()

	if report := recorder.Report(); report.Peak != 3 || report.LowestAvailable != 2 || len(report.Deleted) != 2 {
		t.Errorf("want two replacements one at a time, got %v", report)
	}
	if annotations := c.Workers.Get().Annotations; annotations["example.com/note"] != "kept" {
		t.Errorf("the annotation is missing from %v", annotations)
	}
}

func TestHealthCheckRepairsAFailedNode(t *testing.T) {
	_, n := start(t)
	d := n.NewCluster("repair").NewDeployment(lab.DeploymentSpec{Replicas: 2})
	d.AwaitRolledOut()
	recorder := d.Record()
	failed := d.Machines()[0].Name
	n.FailNode(failed)
	lab.Await(t, "the machine to be unavailable", func() bool { return !lab.Available(&d.Machines()[0]) })
	d.NewHealthCheck(lab.HealthCheckSpec{})
	lab.Await(t, "a deletion", func() bool { return len(recorder.Report().Deleted) > 0 })
	d.AwaitRolledOut()

	report := recorder.Report()
	if len(report.Deleted) != 1 || report.Deleted[0].Name != failed || report.Deleted[0].HealthyWhenDeleted || report.Deleted[0].DeletedBy != lab.Manager {
		t.Errorf("want the manager to delete only %s, got %v", failed, report)
	}
}

func TestBrokenTemplateStallsUntilItsNodeRecovers(t *testing.T) {
	_, n := start(t)
	d := n.NewCluster("broken").NewDeployment(lab.DeploymentSpec{Replicas: 1})
	d.AwaitRolledOut()
	recorder := d.Record()
	d.SetTemplate(lab.Template{Broken: true})
	var broken string
	lab.Await(t, "a Node that is not Ready", func() bool {
		for _, m := range d.Machines() {
			if m.Status.NodeRef.IsDefined() && meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineNodeReadyCondition) {
				broken = m.Name
			}
		}
		return broken != ""
	})
	if report := recorder.Report(); len(report.Deleted) != 0 {
		t.Errorf("want no deletion, got %v", report)
	}
	n.RecoverNode(broken)
	d.AwaitRolledOut()
}

// guard has a ServiceAccount that may delete Machines, and a policy that refuses everyone else.
const guard = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: deleter, namespace: NAMESPACE}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: deleter, namespace: NAMESPACE}
rules: [{apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: deleter, namespace: NAMESPACE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deleter}
subjects: [{kind: ServiceAccount, name: deleter, namespace: NAMESPACE}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: NAMESPACE}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAMESPACE}}
    resourceRules: [{apiGroups: [cluster.x-k8s.io], apiVersions: ["*"], operations: [DELETE], resources: [machines]}]
  validations: [{expression: "request.userInfo.username.endsWith(':deleter')"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: NAMESPACE}
spec: {policyName: NAMESPACE, validationActions: [Deny]}
`

func TestPolicyRefusesTheManagerAndAnAccountDeletes(t *testing.T) {
	l, n := start(t)
	dir := t.TempDir()
	for name, content := range map[string]string{"kustomization.yaml": "resources: [guard.yaml]", "guard.yaml": strings.ReplaceAll(guard, "NAMESPACE", n.Name)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	l.ApplyKustomization(t, dir)
	// The cluster cannot be torn down while the policy refuses the manager.
	t.Cleanup(func() { _, _ = l.Kubectl("", "delete", "validatingadmissionpolicybinding", n.Name) })
	d := n.NewCluster("policy").NewDeployment(lab.DeploymentSpec{Replicas: 1})
	d.AwaitRolledOut()
	recorder := d.Record()
	old := d.Machines()[0]
	lab.Await(t, "the policy to take effect", func() bool { return l.Client.Delete(t.Context(), &old, client.DryRunAll) != nil })
	d.SetVersion(lab.NextVersion)
	lab.Await(t, "the manager to be refused", func() bool { return recorder.Report().Machines[0].Refusals > 0 })

	asAccount := []string{"--kubeconfig", l.KubeconfigFor(t, n.Name, "deleter"), "--namespace", n.Name}
	if _, err := l.Kubectl("", append(asAccount, "get", "machines")...); err == nil || !strings.Contains(err.Error(), "forbidden") {
		t.Errorf("want RBAC to forbid the account a list, got %v", err)
	}
	if _, err := l.Kubectl("", append(asAccount, "delete", "machine", old.Name, "--wait=false")...); err != nil {
		t.Fatal(err)
	}
	d.AwaitRolledOut()
	if report := recorder.Report(); len(report.Deleted) != 1 || report.Deleted[0].DeletedBy != "system:serviceaccount:"+n.Name+":deleter" {
		t.Errorf("want one deletion by the account, got %v", report)
	}
}
