package lab

import (
	"fmt"
	"testing"
	"time"
)

// waitLimit is long because it only matters when a test fails or the machine is overloaded.
const waitLimit = 2 * time.Minute

// Await returns once the condition holds, and fails the test if it does not within two minutes.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	must(t, await(what, holds))
}

func await(what string, holds func() bool) error {
	for tick, deadline := time.Tick(200*time.Millisecond), time.After(waitLimit); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			return fmt.Errorf("waited %v for %s", waitLimit, what)
		}
	}
	return nil
}
