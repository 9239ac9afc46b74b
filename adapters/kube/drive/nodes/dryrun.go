package nodes

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/foldout-dev/foldout/adapters/kube/live"
	"github.com/foldout-dev/foldout/events"
)

// DryRun says of each selected node what it runs, and what would keep it from being drained now.
// It changes nothing, and needs no engine.
func DryRun(ctx context.Context, w *live.Watch, config *Config, fleet string, out io.Writer) error {
	a, err := newAPI(w.NodeConfig())
	if err != nil {
		return err
	}
	nodes, err := a.nodes(ctx)
	if err != nil {
		return err
	}
	d, selected := &Driver{api: a, config: config, fleet: fleet, log: slog.New(slog.DiscardHandler)}, 0
	for _, n := range nodes {
		p := config.poolOf(&n)
		if p == nil {
			continue
		}
		selected++
		verdict := "needs no update"
		if p.Target != "" && p.version(&n) != p.Target {
			v := &visit{Driver: d, node: n.Name, owner: "dry-run", pool: p, cmd: &events.Command{ID: "dry-run", Pool: p.Name, Target: p.Target}}
			obstacle := v.createAction(ctx, true)
			if obstacle == nil {
				_, obstacle = v.survey(ctx)
			}
			if verdict = "would be updated to " + p.Target; obstacle != nil {
				verdict = "would be skipped: " + obstacle.Error()
			}
		}
		fmt.Fprintf(out, "%s, of pool %s, runs %s and %s.\n", n.Name, p.Name, p.version(&n), verdict)
	}
	fmt.Fprintf(out, "The pools select %d of %d nodes.\n", selected, len(nodes))
	for _, warning := range config.budgetWarnings(nodes) {
		fmt.Fprintln(out, warning)
	}
	if err := config.findPrograms(); err != nil {
		fmt.Fprintf(out, "The driver would not start on this host: %v.\n", err)
	}
	return ctx.Err()
}
