package drive

import (
	"context"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// adviser returns a function that prints what foldout would do, whenever that changes.
func (d *Driver) adviser() func(context.Context, *projections.Status) error {
	said := map[string]string{}
	return func(_ context.Context, status *projections.Status) (err error) {
		say := func(key, line string) {
			if line != said[key] && line != "" && err == nil {
				_, err = fmt.Fprintln(d.DryRun, line)
			}
			said[key] = line
		}
		driven := slices.DeleteFunc(status.Deployments, func(dep projections.DeploymentStatus) bool { return dep.CreatedBy == "" })
		for _, dep := range driven {
			say("deployment "+dep.FullName(), advice(dep.Subject))
		}
		for _, check := range status.HealthChecks {
			if check.Advice != nil && slices.ContainsFunc(driven, func(dep projections.DeploymentStatus) bool { return dep.Namespace == check.Namespace }) {
				say("check "+check.FullName(), advice(check.Subject))
			}
		}
		if len(driven) == 0 {
			say("", "No MachineDeployment has the annotation foldout.dev/drive, so foldout would delete nothing.")
		}
		return err
	}
}

func advice(s projections.Subject) string {
	switch {
	case s.Advice != nil:
		return fmt.Sprintf("%s: would delete %s now.", s.FullName(), words.List(slices.Concat(s.Advice.Delete, s.Advice.Repair), 0))
	case s.Waiting != nil:
		return fmt.Sprintf("%s: would delete nothing now. %s", s.FullName(), s.Waiting.Summary)
	}
	return s.FullName() + ": would delete nothing now. It is settled."
}
