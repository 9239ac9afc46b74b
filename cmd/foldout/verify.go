package main

import (
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, verifyCommand) }

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify", GroupID: groupAsk, Args: takes(),
		Short:   "Decide the whole history again, and compare",
		Long:    "Verify checks the chain of records, and decides each again from the events it covers.\nIt exits with 3 if any record is damaged or comes out differently.",
		Example: "  foldout verify --data ./data",
	}
	t, f := targetFlags(cmd), outputFlag(cmd)
	t.asFound = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		v, err := answerVerb(cmd, t, f, query.Request{Verb: "verify"}, "", printVerification)
		if err == nil && !v.OK {
			return errFinding
		}
		return err
	}
	return cmd
}

func printVerification(out *screen, v *analysis.Verification) {
	checked := words.Count(v.Records, "record") + " with " + words.Count(v.Decisions, "decision") + " and " + words.Count(v.Commands, "command")
	if v.OK {
		out.line(green.of("Verified: "), plain.of("%s came out the same from %s.", checked, words.Count(v.Messages, "message")))
		return
	}
	for _, m := range v.Mismatches {
		out.line(red.of("Record %d ", m.Record), plain.of("%s.", m.Problem))
		if m.Recorded != nil {
			out.printf("  recorded: %s", m.Recorded.Text)
		}
		if m.Today != nil {
			out.printf("  today:    %s", m.Today.Text)
		}
	}
	out.printf("Not verified, after checking %s.", checked)
}
