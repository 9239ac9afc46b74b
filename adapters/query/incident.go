package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/adapters/incident"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
)

func init() {
	verbHandlers["audit"] = func(ctx context.Context, src projections.Source, req Request, out encoder) error {
		f := req.Filter
		return out.send(analysis.Audit(ctx, src.Journal, analysis.AuditOptions{
			Deployment: f.Deployment, Since: f.Since, Until: f.Until, Stall: req.Stall, Now: src.Now,
		}))
	}
	verbHandlers["whatif"] = func(ctx context.Context, src projections.Source, req Request, out encoder) error {
		return out.send(analysis.WhatIf(ctx, src.Journal, analysis.WhatIfOptions{Set: req.Set, Deployment: req.Filter.Deployment}))
	}
	verbHandlers["export"] = func(ctx context.Context, src projections.Source, req Request, out encoder) error {
		f := req.Filter
		return incident.Write(ctx, out.raw, src, incident.Scope{Deployment: f.Deployment, Since: f.Since, Until: f.Until})
	}
}

// Within fits a request to the scope of an incident file. What the request leaves
// open is narrowed to that scope, and a time after its end is refused, since the
// file cannot tell that nothing happened then.
func (req Request) Within(scope incident.Scope) (Request, error) {
	if scope.Until != 0 && req.At > scope.Until {
		return req, fmt.Errorf("the incident file ends at %v, so nothing is known of %v", scope.Until, req.At)
	}
	f := &req.Filter
	f.Since, f.Until = cmp.Or(f.Since, scope.Since), min(cmp.Or(f.Until, scope.Until), cmp.Or(scope.Until, f.Until))
	if f.Machine == "" && req.Verb != "whatif" {
		f.Deployment = cmp.Or(f.Deployment, scope.Deployment)
	}
	if slices.Contains([]string{"status", "machines", "overview", "map"}, req.Verb) {
		req.Name = cmp.Or(req.Name, scope.Deployment)
	}
	return req, nil
}
