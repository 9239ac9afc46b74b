package wait

import "testing"

func TestBackoffGrowsToItsLongestAndStartsAgain(t *testing.T) {
	for name, c := range map[string]struct {
		backoff Backoff
		want    []int64
	}{
		"doubling":               {Backoff{First: 100, Longest: 500}, []int64{100, 200, 400, 500, 500}},
		"a factor":               {Backoff{First: 100, Longest: 300, Factor: 1.5}, []int64{100, 150, 225, 300}},
		"first over the longest": {Backoff{First: 100, Longest: 30}, []int64{30, 30}},
	} {
		for range 2 {
			for i, want := range c.want {
				if got := c.backoff.Next(); int64(got) != want {
					t.Errorf("%s: pause %d is %d, want %d", name, i+1, got, want)
				}
			}
			c.backoff.Reset()
		}
	}
}
