package query

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
)

func TestQuestionsQueueAndAreThenRefusedButNotThoseOfAnotherSort(t *testing.T) {
	j, err := journal.OpenMemory()
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	ask := func(ctx context.Context, verb string) error {
		return answerInTurn(ctx, projections.Source{Journal: j}, Request{Verb: verb}, io.Discard)
	}
	if !histories.turn.TryAcquire(1) { // as a long audit would
		t.Fatal("the lane is not free")
	}
	answers := make(chan error)
	for range 10 {
		go func() { answers <- ask(t.Context(), "verify") }()
	}
	if err := <-answers; !errors.Is(err, daemon.ErrBusy) {
		t.Errorf("with nine places and ten questions, the first answer is %v", err)
	}
	for _, verb := range []string{"status", "log", "snapshot", "receipt"} {
		if err := ask(t.Context(), verb); err != nil {
			t.Errorf("%s: %v", verb, err)
		}
	}
	histories.turn.Release(1)
	for range 9 {
		if err := <-answers; err != nil {
			t.Error(err)
		}
	}
}
