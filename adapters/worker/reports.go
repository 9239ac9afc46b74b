package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

const source = "worker"

// readReports reads the events that the program wrote. One fault spoils them all.
func readReports(path string) ([]events.Event, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("$FOLDOUT_EVENTS: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, events.MaxMessageBytes+1))
	if err != nil {
		return nil, fmt.Errorf("$FOLDOUT_EVENTS: %w", err)
	}
	if len(data) > events.MaxMessageBytes {
		return nil, fmt.Errorf("$FOLDOUT_EVENTS is longer than %d bytes", events.MaxMessageBytes)
	}
	var reports []events.Event
	for values := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))); ; {
		report, err := nextReport(values)
		if errors.Is(err, io.EOF) {
			return reports, nil
		}
		if err != nil {
			return nil, fmt.Errorf("event %d in $FOLDOUT_EVENTS: %w", len(reports)+1, err)
		}
		reports = append(reports, report)
	}
}

func nextReport(values *json.Decoder) (events.Event, error) {
	var value json.RawMessage
	if err := values.Decode(&value); err != nil {
		return nil, err
	}
	if value[0] != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	decoded, err := events.Decode(value)
	if err != nil {
		return nil, err
	}
	switch report := decoded[0].Event; report.(type) {
	case nil:
		return nil, decoded[0].Err
	case *events.Machine, *events.Node, *events.Label:
		report.Header().Source = cmp.Or(report.Header().Source, source)
		return report, events.Validate(report)
	default:
		return nil, fmt.Errorf("it is a %s, and a program may report only a Machine, a Node or a Label", events.KindOf(report))
	}
}

// conclude tells the engine how a run ended. It is safe to repeat.
func (w *worker) conclude(ctx context.Context, cmd *events.Command, end ending) error {
	if end.outcome != events.Done {
		// The failure goes first: a report could otherwise settle the command as done.
		if err := w.client.Report(ctx, cmd, end.outcome, end.message); err != nil {
			return err
		}
		_, err := w.client.Publish(ctx, signed(cmd, end.reports)...)
		return err
	}
	// The effect goes first: a command reported done is not run again, so
	// nobody would make up for a report that died with this worker.
	reports, err := w.withEffect(ctx, cmd, end.reports)
	if err != nil {
		return err
	}
	if _, err := w.client.Publish(ctx, signed(cmd, reports)...); err != nil {
		return err
	}
	// A result for a settled command would only clutter the log.
	if view, err := w.client.Inspect(ctx, cmd.Node, ""); err == nil && (view.Command == nil || view.Command.ID != cmd.ID) {
		return nil
	}
	return w.client.Report(ctx, cmd, events.Done, end.message)
}

// signed names the command in each report. This worker may have been stalled while
// another finished the command, and then the engine must not believe it.
func signed(cmd *events.Command, reports []events.Event) []events.Event {
	for _, report := range reports {
		switch r := report.(type) {
		case *events.Machine:
			r.Command = cmd.ID
		case *events.Node:
			r.Command = cmd.ID
		}
	}
	return reports
}

// withEffect adds the report that success implies, unless the program made its own.
func (w *worker) withEffect(ctx context.Context, cmd *events.Command, reports []events.Event) ([]events.Event, error) {
	if cmd.Kind == events.RepairMachine {
		return reports, nil
	}
	if cmd.Pool != "" {
		return w.withNodeUpdated(ctx, cmd, reports)
	}
	own := false
	for _, report := range reports {
		if m, ok := report.(*events.Machine); ok && m.Name == cmd.Machine {
			own, m.Set = true, cmp.Or(m.Set, cmd.Set)
		}
	}
	if own {
		return reports, nil
	}
	effect := &events.Machine{Meta: events.Meta{Source: source}, Name: cmd.Machine, Gone: true}
	if cmd.Kind != events.DeleteMachine {
		effect.Gone, effect.Ready, effect.Deployment, effect.Set = false, true, cmd.Deployment, cmd.Set
	}
	return append(reports, effect), nil
}

// withNodeUpdated starts from the last report, because a Node states all its fields.
func (w *worker) withNodeUpdated(ctx context.Context, cmd *events.Command, reports []events.Event) ([]events.Event, error) {
	if slices.ContainsFunc(reports, func(e events.Event) bool { return events.KindOf(e) == "Node" && e.About() == cmd.Node }) {
		return reports, nil
	}
	view, err := w.client.Inspect(ctx, cmd.Node, "")
	if err != nil || view.Node == nil {
		return reports, err
	}
	node := view.Node
	// The source stays, so that its inventories still cover the node, and so
	// does the version, so that a newer report from it wins.
	node.Running, node.Desired, node.State, node.Message = cmd.Target, "", events.NodeDone, ""
	return append(reports, node), nil
}
