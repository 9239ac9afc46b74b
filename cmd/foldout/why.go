package main

import (
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, whyCommand) }

func whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "why NAME", GroupID: groupAsk, Args: takes("the NAME of a machine, deployment, pool, health check, budget or request"),
		Short: "Explain a machine, deployment, pool, health check, budget or request",
		Long: `Why says what caused something to be as it is: the reason, its arithmetic, who holds the budget,
what would release it, and the chain of events. It knows machines that are long gone, and decision ids.`,
		Example: `  foldout why workers                 why is nothing moving?
  foldout why workers-1-4             why was that machine deleted?
  foldout why workers --at 03:12      what was it waiting for then?`,
	}
	at := timeFlag(cmd, "at", "as it was then")
	t, f := targetFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := answerVerb(cmd, t, f, query.Request{Verb: "why", Name: args[0]}, *at, printExplanation)
		return err
	}
	return cmd
}

func printExplanation(out *screen, x *projections.Explanation) {
	out.now = x.At
	printAccount(out, "", bold, x.Account)
	if len(x.Chain) > 0 {
		out.line()
		printChain(out, x.Chain, x.At)
	}
	if x.Decision != "" {
		out.line()
		out.line(dim.of("`foldout replay %s` shows the state that this decision saw.", words.ID(x.Decision)))
	}
}

func printAccount(out *screen, indent string, lead style, a words.Account) {
	out.paragraph(indent, lead, a.Summary)
	for _, detail := range a.Details {
		out.paragraph(indent, plain, detail)
	}
}

func printChain(out *screen, chain []projections.Link, now events.Time) {
	rows := make([][]span, len(chain))
	for i, link := range chain {
		label := words.ID(link.Decision)
		if link.Event != nil {
			label = "event " + link.Event.String()
		}
		rows[i] = []span{{dim, clock(link.At, now)}, {dim, label}, {plain, inZone(link.Text, link.At)}}
	}
	out.table("  ", rows)
}
