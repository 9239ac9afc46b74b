package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// A period is the flags --since and --until.
type period struct{ since, until *typedTime }

func periodFlags(cmd *cobra.Command) period {
	return period{timeFlag(cmd, "since", "only from this time"), timeFlag(cmd, "until", "only up to this time")}
}

// in resolves both ends against the history asked. An end that is not given is zero.
func (p period) in(ctx context.Context, answerer query.Answerer) (since, until events.Time, err error) {
	if since, err = p.since.in(ctx, answerer); err == nil {
		until, err = p.until.in(ctx, answerer)
	}
	return since, until + p.until.RestOfSecond(), err
}

// A historyPart is the flags that pick a part of a history.
type historyPart struct {
	period
	deployment string
}

func historyPartFlags(cmd *cobra.Command) *historyPart {
	p := &historyPart{period: periodFlags(cmd)}
	cmd.Flags().StringVar(&p.deployment, "deployment", "", "only the deployment or pool `NAME`")
	return p
}

func (p *historyPart) filter(ctx context.Context, answerer query.Answerer) (projections.Filter, error) {
	since, until, err := p.in(ctx, answerer)
	return projections.Filter{Deployment: p.deployment, Since: since, Until: until}, err
}
