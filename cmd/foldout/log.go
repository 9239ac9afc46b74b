package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, logCommand) }

func logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "log", GroupID: groupAsk, Args: takes(),
		Short: "List the decisions",
		Long: `Log lists decisions, oldest first, with times in UTC. It leaves out routine ones, such as healthy
verdicts and commands that ended well, unless --all or --kind asks for them.`,
		Example: `  foldout log --since -20m
  foldout log --machine workers-1-4 --all
  foldout log --kind DeleteMachine -o json | jq -r .machine`,
	}
	var filter projections.Filter
	flags := cmd.Flags()
	flags.StringVar(&filter.Machine, "machine", "", "only decisions on the machine `NAME`")
	flags.StringVar(&filter.Deployment, "deployment", "", "only decisions on the deployment, pool or health check `NAME`")
	flags.StringSliceVar(&filter.Kinds, "kind", nil, "only decisions of this `KIND`, such as DeleteMachine, Wait or Reject; may be repeated")
	flags.BoolVar(&filter.All, "all", false, "include routine decisions, and every change of a wait")
	flags.IntVarP(&filter.Last, "last", "n", 0, "only the last `N`")
	follow := flags.Bool("follow", false, "wait for more")
	when := periodFlags(cmd)
	t, f := targetFlags(cmd), outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkKinds(filter.Kinds); err != nil {
			return err
		}
		printer := logPrinter{out: newScreen(cmd.OutOrStdout()), everyWait: filter.All || filter.Last > 0}
		lines := jsonLines(cmd)
		return t.withOracle(cmd, func(ctx context.Context, o query.Oracle) (err error) {
			if filter.Since, filter.Until, err = when.in(ctx, o); err != nil {
				return err
			}
			return poll(ctx, *follow, func() error {
				req := query.Request{Verb: "log", Filter: filter}
				filter.Last = 0
				return askEach(ctx, o, req, func(line *projections.Line) error {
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
		if !slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, kind) }) {
			return usagef("--kind %q is not a kind of decision; they are %s", kind, strings.Join(known, ", "))
		}
	}
	return nil
}

// A logPrinter prints decisions, and a wait or advice only when it is news.
type logPrinter struct {
	out       *screen
	everyWait bool
	last      events.Time
	outlook   map[string]string
}

func (p *logPrinter) print(line *projections.Line) {
	if p.outlook == nil {
		p.outlook = map[string]string{}
	}
	subject, outlook := cmp.Or(line.Check, line.Deployment), line.Text
	switch {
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
	if day := line.At.Std().Format(time.DateOnly); day != p.last.Std().Format(time.DateOnly) {
		p.out.line(dim.of("%s (UTC)", day))
	}
	p.last = line.At
	p.out.line(dim.of("%s  %s  ", clock(line.At, line.At), words.ID(line.ID)), kindStyle(line.Kind).of("%s", line.Text))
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
