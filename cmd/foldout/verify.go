package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, verifyCommand) }

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify", GroupID: groupAsk, Args: takes(),
		Short: "Check the whole history, and decide it again",
		Long: `Verify checks that the records form a chain and fold to the stored state, and decides each again
from the events it covers. It exits with 3 if any record is damaged, or was written by today's rules
and comes out differently. Differences in records of older rules are only listed.`,
		Example: "  foldout verify --data ./data",
	}
	t, f := targetFlags(cmd), outputFlag(cmd)
	t.asFound = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		v, err := answerVerb(cmd, t, f, query.Request{Verb: "verify"}, typedTime{}, printVerification)
		if err == nil && !v.OK {
			return errFinding
		}
		return err
	}
	return cmd
}

func printVerification(out *screen, v *analysis.Verification) {
	if v.Older != nil {
		printOlderRecords(out, v.Older)
	}
	for _, m := range v.Mismatches {
		printMismatch(out, red, m)
	}
	if v.Undecided > 0 {
		out.printf("%s of today's rules %s not decided again.", words.Count(v.Undecided, "record"), words.Pick(v.Undecided, "was", "were"))
	}
	checked := words.Count(v.Records, "record") + " with " + words.Count(v.Decisions, "decision") + " and " + words.Count(v.Commands, "command")
	switch {
	case !v.OK:
		out.printf("Not verified, after checking %s.", checked)
	case v.Older == nil:
		out.line(green.of("Verified: "), plain.of("%s came out the same from %s.", checked, words.Count(v.Messages, "message")))
	default:
		out.line(green.of("Verified: "), plain.of("the chain and the fold are sound in %s.", checked))
		if current := v.Records - v.Older.Records; current > 0 {
			out.printf("The %s of today's rules came out the same.", words.Count(current, "record"))
		}
	}
}

func printOlderRecords(out *screen, o *analysis.OlderRecords) {
	for _, m := range o.Differences {
		printMismatch(out, yellow, m)
	}
	decided := ""
	if o.Decided < o.Records {
		decided = fmt.Sprintf(" Only the first %d were decided again.", o.Decided)
	}
	verdict := "Today's rules decide the same."
	if o.Differing > 0 {
		verdict = fmt.Sprintf("Today's rules differ on %d, which is no fault: history stands as it was recorded.", o.Differing)
	}
	out.paragraph("", plain, fmt.Sprintf("Older rules wrote %s.%s %s", words.Count(o.Records, "record"), decided, verdict))
	out.line()
}

func printMismatch(out *screen, st style, m analysis.Mismatch) {
	out.line(st.of("Record %d ", m.Record), plain.of("%s.", m.Problem))
	if m.Recorded != nil {
		out.printf("  recorded: %s", m.Recorded.Text)
	}
	if m.Today != nil {
		out.printf("  today:    %s", m.Today.Text)
	}
}
