package projections_test

import (
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

func TestARangeWhoseEndsReadAlikeIsGivenOnce(t *testing.T) {
	const now = events.Time(1767614400 * events.Second)
	for latest, want := range map[events.Duration]string{29 * events.Minute: "in about 29m, ", 40 * events.Minute: "in 29m to 40m, "} {
		f := projections.Finish{Earliest: now.Add(29 * events.Minute), Latest: now.Add(latest)}
		if got := f.Worded(now).Summary; !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}
