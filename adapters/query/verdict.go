package query

import (
	"context"
	"fmt"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

func init() { verbHandlers["verdict"] = answerVerdict }

// answerVerdict says what came of the one message Through. No objection means that all
// was applied, so a message that the journal does not hold is an error.
func answerVerdict(_ context.Context, src projections.Source, req Request, out encoder) error {
	receipt, err := src.Receipt(req.Through-1, req.Through)
	if err != nil {
		return err
	}
	if _, err := src.Journal.Message(req.Through); err != nil {
		return fmt.Errorf("there is no verdict on %w: it was never stored, or has been trimmed", err)
	}
	verdict := client.Verdict{Rejected: []client.Objection{}, Skipped: []client.Objection{}}
	for _, line := range receipt.Objections {
		o := client.Objection{Index: line.Event.Index, Code: line.Reason.Code, Text: line.Text, Decision: line.ID}
		if line.Kind == events.Reject {
			verdict.Rejected = append(verdict.Rejected, o)
		} else {
			verdict.Skipped = append(verdict.Skipped, o)
		}
	}
	return out.Encode(verdict)
}
