package words

import (
	"testing"
)

func TestNamesSortAsPeopleCount(t *testing.T) {
	want := []string{"", "web", "web-01", "web-1", "web-1-2", "web-1-10", "web-2", "web-10", "web-99999999999999999999", "web-a"}
	for i, a := range want {
		for j, b := range want {
			if got := Compare(a, b); (got < 0) != (i < j) || (got == 0) != (i == j) {
				t.Errorf("Compare(%q, %q) = %d", a, b, got)
			}
		}
	}
}
