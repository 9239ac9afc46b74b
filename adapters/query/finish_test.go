package query

import (
	"testing"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/projections/journal"
)

func TestForecastsOfThePastDoNotPileUp(t *testing.T) {
	key, s := forecastKey{journal: new(journal.Journal)}, state.New()
	if err := forecasts.turn.Acquire(t.Context(), 1); err != nil { // as a long forecast would
		t.Fatal(err)
	}
	first, _ := forecasts.of(key, s, 1, nil)
	again, _ := forecasts.of(key, s, 1, nil)
	other, _ := forecasts.of(key, s, 2, nil)
	forecasts.turn.Release(1)
	if again != first || other != nil {
		t.Errorf("while %p waits, its moment gets %p and another gets %p", first, again, other)
	}
	<-first.done
	if next, _ := forecasts.of(key, s, 2, nil); next == nil || next == first {
		t.Errorf("afterwards, the other moment gets %p", next)
	}
}
