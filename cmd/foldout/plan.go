package main

import (
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, planCommand) }

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "plan -f PATH", GroupID: groupAnalyse, Args: takes(),
		Short: "Show the next decisions for a dump, with no server",
		Long: `Plan says what foldout would do next with the machines in the input, or why it would wait.
Its counts describe the input before the plan acts. It sends nothing.`,
		Example: `  kubectl get cluster,md,ms,machines,mhc -A -o yaml | foldout plan -f -
  oc get mcp,nodes -o yaml | foldout plan -f -
  foldout plan -f dump.yaml --now 2026-01-31T14:05:00Z -o json`,
	}
	paths, now, f := fileFlag(cmd, "specs and machines"), timeFlag(cmd, "now", "plan as of this time"), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		in, err := load(cmd, *paths, true)
		if err != nil {
			return err
		}
		plan, err := analysis.PlanFor(in.Events, now.orNow())
		if err != nil {
			return err
		}
		if plan.Warnings = append(plan.Warnings, in.Warnings...); !f.isJSON() {
			warn(cmd, plan.Warnings...)
		}
		return show(cmd, f, plan, printPlan)
	}
	return cmd
}

func printPlan(out *screen, plan *analysis.Plan) {
	out.now = plan.At
	entries := 0
	gap := func() {
		if entries++; entries > 1 {
			out.line()
		}
	}
	for _, d := range plan.Deployments {
		gap()
		printDeployment(out, d.DeploymentStatus)
		total := d.Create + len(d.Delete) + len(d.Update)
		if d.NewSet != nil {
			total++
		}
		printSteps(out, d.Steps, total, d.Subject)
	}
	for _, p := range plan.Pools {
		gap()
		printPool(out, p.PoolStatus)
		printSteps(out, p.Steps, len(p.Update), p.Subject)
	}
	for _, c := range plan.HealthChecks {
		gap()
		printCheck(out, c.CheckStatus)
		printSteps(out, c.Steps, len(c.Repair), c.Subject)
	}
	if len(plan.Budgets)+len(plan.Requests) > 0 {
		gap()
		printFleet(out, &projections.Status{At: plan.At, Budgets: plan.Budgets, Requests: plan.Requests}, false)
	}
	if entries == 0 {
		out.printf("There is nothing to plan: the input holds no deployment, pool or health check.")
	}
}

func printSteps(out *screen, steps []analysis.Step, total int, subject projections.Subject) {
	for _, step := range steps {
		out.paragraph("  ", kindStyle(step.Kind), "→ "+step.Summary)
	}
	if more := total - len(steps); more > 0 {
		out.printf("  → and %s.", words.Count(more, "more command"))
	}
	switch {
	case subject.Waiting != nil && len(steps) > 0:
		out.paragraph("  ", dim, "After that, "+subject.Waiting.Summary)
	case subject.Waiting != nil:
		out.line()
		printAccount(out, "  ", bold, subject.Waiting.Account)
	case len(steps) == 0:
		out.line(dim.of("  Nothing to do."))
	}
}
