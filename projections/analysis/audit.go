package analysis

import (
	"context"

	"github.com/foldout-dev/foldout/projections/analysis/internal/audit"
	"github.com/foldout-dev/foldout/projections/journal"
)

type (
	// AuditOptions narrow an audit. All are optional.
	AuditOptions = audit.Options
	// A Report is what an audit found.
	Report = audit.Report
	// A DeploymentAudit holds the counts of one deployment or pool, as observed.
	DeploymentAudit = audit.DeploymentAudit
	// A BudgetAudit is how full a budget got.
	BudgetAudit = audit.BudgetAudit
	// A Loss is the time that machines did not serve, for one cause.
	Loss = audit.Loss
	// A Sighting says when and where history shows something.
	Sighting = audit.Sighting
	// A Breach is an action that broke a declared limit or a hold.
	Breach = audit.Breach
	// A SetCreation is a new set with its cause.
	SetCreation = audit.SetCreation
	// A Stall is a long time in which work was left and nothing moved.
	Stall = audit.Stall
	// A Restraint is an action of another controller, with foldout's own reason against it.
	Restraint = audit.Restraint
	// A Circumstance is something that moved the counts and broke no limit.
	Circumstance = audit.Circumstance
)

// Audit compares what happened with the declared limits.
func Audit(ctx context.Context, j *journal.Journal, opt AuditOptions) (*Report, error) {
	return audit.History(ctx, j, opt)
}
