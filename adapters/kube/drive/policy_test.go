package drive

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/foldout-dev/foldout/adapters/kube/live"
)

// checkAgainst checks the installation in a cluster that has these objects, by the end of their paths.
func checkAgainst(t *testing.T, objects map[string]string) error {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for path, text := range objects {
			if body, err := yaml.YAMLToJSON([]byte(text)); err == nil && strings.HasSuffix(r.URL.Path, path) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write(body)
				return
			}
		}
		http.NotFound(w, r)
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Appendf(nil, "{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}", server.URL)
	if err := os.WriteFile(kubeconfig, text, 0o600); err != nil {
		t.Fatal(err)
	}
	w, err := live.Open(live.Config{Kubeconfig: kubeconfig})
	if err != nil {
		t.Fatal(err)
	}
	d, err := New(w, nil, Options{Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	return d.checkInstallation(t.Context())
}

func TestWeakenedPolicyCountsAsNone(t *testing.T) {
	shipped, err := os.ReadFile("../../../examples/kubernetes/drive/policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, field string }{
		{"capi-manager", "our-manager", ""},
		{"operations: [DELETE]", `operations: ["*"]`, ""},
		{"operations: [DELETE]", "operations: [UPDATE]", "matchConstraints"},
		{"apiVersions: [v1beta2]", "apiVersions: [v1beta1]", "matchConstraints"},
		{"matchPolicy: Exact", "objectSelector: {matchLabels: {a: b}}", "matchConstraints"},
		{"failurePolicy: Fail", "failurePolicy: Ignore", "failurePolicy"},
		{"kind: MachineDeployment}", "kind: MachineSet}", "paramKind"},
		{"name: not-marked", "name: not-in-prod", "matchConditions"},
		{"['foldout.dev/drive']", "['example.com/drive']", "validations"},
		{"policyName: foldout-drive", "policyName: other", "policyName"},
		{"[Deny]", "[Warn, Audit]", "validationActions"},
		{"selector: {}", "name: workers", "paramRef"},
		{"selector: {}", "selector: {matchLabels: {a: b}}", "paramRef"},
		{"[Deny]", "[Deny]\n  matchResources: {namespaceSelector: {matchLabels: {a: b}}}", "matchResources"},
	} {
		policy, binding, _ := strings.Cut(strings.Replace(string(shipped), c.old, c.new, 1), "\n---\n")
		err := checkAgainst(t, map[string]string{
			"/machinedeployments":    "{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeploymentList, items: []}",
			"policies/" + policyName: policy, "bindings/" + policyName: binding,
		})
		if c.field == "" && err != nil || c.field != "" && (!errors.Is(err, errNoPolicy) || !strings.Contains(err.Error(), "spec."+c.field+" ")) {
			t.Errorf("with %q: got %v, want a complaint of %q", c.new, err, c.field)
		}
	}
}

func TestOlderClusterAPIIsNotDriven(t *testing.T) {
	if err := checkAgainst(t, nil); err == nil || !strings.Contains(err.Error(), "v1beta2") {
		t.Errorf("got %v", err)
	}
}
