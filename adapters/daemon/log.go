package daemon

import (
	"context"
	"log/slog"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

func logDecisions(ctx context.Context, log *slog.Logger, r *events.Record) {
	for i := range r.Decisions {
		d := &r.Decisions[i]
		if level := levelOf(d); log.Enabled(ctx, level) {
			log.LogAttrs(ctx, level, string(d.Kind), attrsOf(d)...)
		}
	}
}

// levelOf keeps what happens to every machine as a matter of course out of the default log.
func levelOf(d *events.Decision) slog.Level {
	switch {
	case d.Kind == events.Reject || d.Kind == events.Alarm || d.Kind == events.Halt:
		return slog.LevelWarn
	case projections.Routine(d):
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

func attrsOf(d *events.Decision) []slog.Attr {
	var attrs []slog.Attr
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	add("deployment", d.Deployment)
	add("check", d.Check)
	add("set", d.Set)
	add("machine", d.Machine)
	add("request", d.Request)
	if d.Event != nil {
		add("event", d.Event.String())
	}
	add("verdict", string(d.Verdict))
	add("outcome", string(d.Outcome))
	add("reason", string(d.Reason.Code))
	add("detail", d.Reason.Text)
	add("id", d.ID)
	return attrs
}
