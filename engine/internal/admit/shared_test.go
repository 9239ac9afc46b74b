package admit

import (
	"testing"

	"github.com/foldout-dev/foldout/events"
)

func TestBudgetNamesTheBoundThatRefuses(t *testing.T) {
	one := Need{Down: 1, Taken: 1, Felt: true}
	for name, c := range map[string]struct {
		spec  events.BudgetSpec
		group Group
		need  Need
		when  Outlook
		want  string
	}{
		"a share rounds down":              {events.BudgetSpec{MaxDown: "25%"}, Group{Members: 11, Down: 2}, one, Now, "maxDown"},
		"to at least one":                  {events.BudgetSpec{MaxDown: "2%"}, Group{Members: 3}, one, Now, ""},
		"but for zero":                     {events.BudgetSpec{MaxDown: "0%"}, Group{Members: 300}, one, Ever, "maxDown"},
		"minUp rounds up":                  {events.BudgetSpec{MinUp: "70%"}, Group{Members: 3}, one, Now, "minUp"},
		"half is no quorum":                {events.BudgetSpec{Quorum: true}, Group{Members: 4, Down: 1}, one, Now, "quorum"},
		"three of five are":                {events.BudgetSpec{Quorum: true}, Group{Members: 5, Down: 1}, one, Now, ""},
		"faults are not takes":             {events.BudgetSpec{MaxTaken: "1"}, Group{Members: 9, Down: 5}, one, Now, ""},
		"the dead cost nothing":            {events.BudgetSpec{MaxDown: "0"}, Group{Members: 3, Down: 2}, Need{Deletes: true}, Now, ""},
		"unless the quorum is lost":        {events.BudgetSpec{Quorum: true}, Group{Members: 3, Down: 2}, Need{Deletes: true}, Now, QuorumLost},
		"a take under way will come back":  {events.BudgetSpec{MaxDown: "1"}, Group{Members: 3, Down: 1, Passing: 1}, one, Eventually, ""},
		"a dead host may not":              {events.BudgetSpec{MaxDown: "1"}, Group{Members: 3, Down: 1}, one, Eventually, "maxDown"},
		"room is kept for the first":       {events.BudgetSpec{MaxDown: "3"}, Group{Members: 9, Down: 1, Reserved: 2}, one, Now, "maxDown for another"},
		"what is left over may be used":    {events.BudgetSpec{MaxDown: "4"}, Group{Members: 9, Down: 1, Reserved: 2}, one, Now, ""},
		"a full bound outranks a kept one": {events.BudgetSpec{MaxDown: "3", MaxTaken: "1"}, Group{Members: 9, Down: 1, Taken: 1, Reserved: 2}, one, Now, "maxTaken"},
	} {
		got := ""
		if v, refuses := Budget(&c.spec, c.group, c.need, c.when); refuses && v.ForOther {
			got = v.Name + " for another"
		} else if refuses {
			got = v.Name
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
