package lab

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// Kubectl runs kubectl as Admin and returns its standard output. An error quotes its standard error.
func (l *Lab) Kubectl(stdin string, args ...string) (string, error) {
	cmd := exec.Command(program("kubectl"), append([]string{"--kubeconfig", l.Kubeconfig, "--cache-dir", l.path("kubectl-cache")}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(output), err
}

// Apply runs kubectl apply on YAML.
func (l *Lab) Apply(t testing.TB, manifests string) {
	t.Helper()
	_, err := l.Kubectl(manifests, "apply", "-f", "-")
	must(t, err)
}

// ApplyKustomization runs kubectl apply -k on a directory.
func (l *Lab) ApplyKustomization(t testing.TB, dir string) {
	t.Helper()
	_, err := l.Kubectl("", "apply", "-k", dir)
	must(t, err)
}
