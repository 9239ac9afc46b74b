package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, logCommand) }

func logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "log", GroupID: groupAsk, Args: takes(),
		Short: "List the decisions, and what operators did",
		Long: `Log lists decisions, oldest first. It leaves out routine ones, such as healthy verdicts and commands
that ended well, unless --all or --kind asks for them.

Among them are the actions of operators: specs, holds, pauses, freezes and the like, with who sent
each. In JSON they appear only with --actions, or when --kind names one.`,
		Example: `  foldout log --since -20m
  foldout log --kind Hold,Release --tz Europe/Berlin
  foldout log --machine workers-1-4 --all
  foldout log --kind DeleteMachine -o json | jq -r .machine`,
	}
	var filter projections.Filter
	flags := cmd.Flags()
	flags.StringVar(&filter.Machine, "machine", "", "only decisions on the machine `NAME`")
	flags.StringVar(&filter.Deployment, "deployment", "", "only decisions on the deployment, pool or health check `NAME`")
	flags.StringSliceVar(&filter.Kinds, "kind", nil, "only decisions or actions of this `KIND`, such as DeleteMachine, Reject or Hold; may be repeated")
	flags.BoolVar(&filter.All, "all", false, "include routine decisions, and every change of a wait")
	flags.IntVarP(&filter.Last, "last", "n", 0, "only the last `N`")
	flags.BoolVar(&filter.Actions, "actions", false, "include the actions of operators (default: yes in text, no in JSON)")
	follow := flags.Bool("follow", false, "wait for more")
	when := periodFlags(cmd)
	t, f := targetFlags(cmd), outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkKinds(filter.Kinds); err != nil {
			return err
		}
		if !flags.Changed("actions") {
			filter.Actions = !f.isJSON() && len(filter.Kinds) == 0 || slices.ContainsFunc(filter.Kinds, projections.IsAction)
		}
		printer := logPrinter{out: newScreen(cmd.OutOrStdout()), everyWait: filter.All || filter.Last > 0}
		lines := jsonLines(cmd)
		return t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) (err error) {
			if filter.Since, filter.Until, err = when.in(ctx, answerer); err != nil {
				return err
			}
			return poll(ctx, *follow, func() error {
				req := query.Request{Verb: "log", Filter: filter}
				filter.Last = 0
				return ask.Each(ctx, answerer, req, func(line *projections.Line) error {
					if filter.AfterRecord = line.Record; f.isJSON() {
						return lines.Encode(line)
					}
					printer.print(line)
					return nil
				})
			})
		})
	}
	return cmd
}

func checkKinds(kinds []string) error {
	var known []string
	for _, kind := range events.DecisionKinds() {
		known = append(known, string(kind))
	}
	for _, kind := range kinds {
		if !projections.IsAction(kind) && !slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, kind) }) {
			return usagef("--kind %q is not a kind of decision; they are %s. An action goes by its event, such as Hold, Pause or Deployment", kind, strings.Join(known, ", "))
		}
	}
	return nil
}

// A logPrinter prints decisions, and a wait or advice only when it is news.
type logPrinter struct {
	out       *screen
	everyWait bool
	day       string
	gates     map[string]events.Gate
	outlook   map[string]string
}

func (p *logPrinter) print(line *projections.Line) {
	if p.outlook == nil {
		p.outlook, p.gates = map[string]string{}, map[string]events.Gate{}
	}
	subject, outlook := cmp.Or(line.Check, line.Deployment), line.Text
	label, st := words.ID(line.ID), kindStyle(line.Kind)
	switch {
	case line.Action != nil:
		if label, st = fmt.Sprintf("%-8s", "event "+line.Event.String()), cyan; p.renewsGate(line) && !p.everyWait {
			return
		}
	case line.Kind == events.Wait:
		outlook = string(line.Reason.Code)
		fallthrough
	case line.Kind == events.Advise:
		if p.outlook[subject] == outlook && !p.everyWait {
			return
		}
		p.outlook[subject] = outlook
	case line.Kind.IsCommand() || line.Kind == events.Finish:
		delete(p.outlook, subject)
	}
	// The heading comes again when the clocks change.
	if day := local(line.At).Format("2006-01-02 (MST)"); day != p.day {
		p.day = day
		p.out.line(dim.of("%s", day))
	}
	p.out.now = line.At
	p.out.line(dim.of("%s  %s  ", clock(line.At, line.At), label), st.of("%s", line.Text))
}

// renewsGate reports whether an action leaves a gate as the same sender last set it, as a poller's often does.
func (p *logPrinter) renewsGate(line *projections.Line) bool {
	var gate events.Gate
	if line.Kind != "Gate" || json.Unmarshal(line.Action, &gate) != nil {
		return false
	}
	last, known := p.gates[gate.Name]
	gate.Until = gate.Lapse(line.At)
	p.gates[gate.Name] = gate
	return known && last.Open == gate.Open && last.By == gate.By && (last.Until == 0 || line.At < last.Until)
}

func kindStyle(kind events.DecisionKind) style {
	switch kind {
	case events.CreateSet, events.UseSet, events.Finish:
		return bold
	case events.CreateMachine:
		return green
	case events.DeleteMachine, events.UpdateMachine, events.RepairMachine:
		return yellow
	case events.Reject, events.Alarm, events.Halt:
		return red
	case events.Wait:
		return dim
	default:
		return plain
	}
}
