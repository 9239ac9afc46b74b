package main

import (
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, replayCommand) }

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "replay ID", GroupID: groupAsk, Args: takes("the ID of a decision, as `foldout log` shows it"),
		Short:   "Show one decision with the state and events it saw",
		Long:    "Replay also decides it again with today's rules, and exits with 3 if they disagree, unless older rules\nmade the decision. The start of an id is enough.",
		Example: "  foldout replay 3fa85f64",
	}
	t, f := targetFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		replay, err := answerVerb(cmd, t, f, query.Request{Verb: "replay", Name: args[0]}, typedTime{}, printReplay)
		if err == nil && !replay.Agrees && !replay.OlderRules {
			return errFinding
		}
		return err
	}
	return cmd
}

func printReplay(out *screen, r *analysis.Replay) {
	d := r.Decision
	out.now = d.At
	out.line(dim.of("%s %s, in record %d at %v, by version %d of the rules", d.Kind, d.ID, d.Record, exactly(d.At), r.Rules))
	printAccount(out, "", bold, r.Account)

	out.line()
	out.line(dim.of("The state it saw:"))
	s := r.State
	for _, deployment := range s.Deployments[:min(len(s.Deployments), screenful)] {
		printDeployment(out, deployment)
	}
	for _, pool := range s.Pools[:min(len(s.Pools), screenful)] {
		printPool(out, pool)
	}
	for _, check := range s.HealthChecks[:min(len(s.HealthChecks), screenful)] {
		printCheck(out, check)
	}
	if m := r.Machine; m != nil {
		out.line(bold.of("%s ", words.Short(m.Machine)), plain.of("%s", words.Phase(m.Phase, 1, m.Since, d.At)))
	}

	out.line()
	if r.RunEvents == 0 {
		out.line(dim.of("The events it saw (its own record applied none):"))
	} else {
		out.line(dim.of("The events it saw (its own record applied %d):", r.RunEvents))
	}
	printChain(out, r.Events, d.At)

	out.line()
	printAgreement(out, r)
}

func printAgreement(out *screen, r *analysis.Replay) {
	disagreement := red
	if r.OlderRules {
		disagreement = yellow
	}
	switch {
	case r.Agrees:
		out.line(green.of("Today's rules agree."))
	case r.Problem != "":
		out.line(disagreement.of("Today's rules cannot decide its record: "), plain.of("%s.", r.Problem))
	case r.Today == nil:
		out.line(disagreement.of("Today's rules disagree: "), plain.of("they decide nothing in its place."))
	default:
		out.line(disagreement.of("Today's rules disagree. "), plain.of("In its place: %s", r.Today.Text))
	}
	if r.OlderRules && !r.Agrees {
		out.printf("That is no fault: version %d of the rules made the decision, and it stands as recorded.", r.Rules)
	}
}
