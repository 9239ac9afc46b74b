package analysis

import (
	"context"

	"github.com/foldout-dev/foldout/projections/analysis/internal/whatif"
	"github.com/foldout-dev/foldout/projections/journal"
)

type (
	// WhatIfOptions say what to change. With none, only the rules are today's.
	WhatIfOptions = whatif.Options
	// An Alternative is how a history would have gone otherwise.
	Alternative = whatif.Alternative
	// A Difference is the first moment at which other commands, or other advice, would have been given.
	Difference = whatif.Difference
	// A Stance is one side of a Difference.
	Stance = whatif.Stance
	// An Estimate is the simulated rest of a history, with foldout in charge.
	Estimate = whatif.Estimate
	// A Comparison sets the courses of one deployment or pool side by side.
	Comparison = whatif.Comparison
	// A Course is how a deployment went from the first difference on.
	Course = whatif.Course
)

// WhatIf decides a history again under another policy, as far as the first
// difference, and estimates the rest.
func WhatIf(ctx context.Context, j *journal.Journal, opt WhatIfOptions) (*Alternative, error) {
	return whatif.Run(ctx, j, opt)
}

// CheckSettings reports the first fault in settings of the form "strategy.maxSurge=2".
func CheckSettings(settings []string) error { return whatif.CheckSettings(settings) }
