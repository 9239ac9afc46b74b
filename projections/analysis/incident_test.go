package analysis_test

import (
	"context"
	"io"

	"github.com/foldout-dev/foldout/adapters/incident"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
)

func init() {
	analysis.WriteIncident = func(ctx context.Context, w io.Writer, src projections.Source) error {
		return incident.Write(ctx, w, src, incident.Scope{})
	}
}
