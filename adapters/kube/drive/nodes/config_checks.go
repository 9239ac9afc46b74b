package nodes

import (
	"fmt"
	"os/exec"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/foldout-dev/foldout/events"
)

// findPrograms fails if this host lacks a program that the file names.
func (c *Config) findPrograms() error {
	for _, p := range c.pools {
		for _, program := range [][]string{p.Action.Program, p.Verify.Program} {
			if len(program) == 0 {
				continue
			}
			if _, err := exec.LookPath(program[0]); err != nil {
				return fmt.Errorf("pool %s: %w", p.Name, err)
			}
		}
	}
	return nil
}

// budgetWarnings names what looks like a mistake in the file's budgets. Each could also be meant, since a
// budget may cover machines of which the driver knows nothing. Without nodes, labels are not checked.
func (c *Config) budgetWarnings(nodes []corev1.Node) (all []string) {
	for _, spec := range c.specs {
		b, ok := spec.(*events.BudgetSpec)
		if !ok {
			continue
		}
		if b.Deployment != "" && !slices.ContainsFunc(c.pools, func(p *pool) bool { return p.Name == b.Deployment }) {
			all = append(all, fmt.Sprintf("Budget %s names %s, which is no pool in this file, so it protects none of these pools.", b.Name, b.Deployment))
		}
		labelled := func(n corev1.Node) bool { _, found := n.Labels[b.Per]; return found }
		if len(nodes) > 0 && b.Per != "" && b.Per != "zone" && !slices.ContainsFunc(nodes, labelled) {
			all = append(all, fmt.Sprintf("Budget %s counts by the label %s, which no node has, so it lets none be taken.", b.Name, b.Per))
		}
	}
	return all
}
