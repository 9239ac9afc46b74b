package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts the real program on PATH as "foldout".
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"foldout": main})
}

// waitLimit bounds any wait on a condition.
const waitLimit = 2 * time.Minute

// TestScripts runs testdata/script. Scripts may use $REPO, $SHARED, the
// condition [shared], and the commands until, capture and exits.
func TestScripts(t *testing.T) {
	repo := repoRoot(t)
	shared := filepath.Join(filepath.Dir(repo), "shared")
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repo)
			env.Setenv("SHARED", shared)
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "shared" {
				return false, os.ErrInvalid
			}
			_, err := os.Stat(filepath.Join(shared, "samples"))
			return err == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"until": until, "capture": capture, "exits": exits},
	})
}

// until PATTERN PROGRAM ARGS... runs a program until it succeeds and its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	if !eventually(func() bool { return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) }) {
		ts.Fatalf("the output never matched %s", args[0])
	}
}

// capture NAME PATTERN sets a variable to the pattern's first group in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("the output does not match %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// exits CODE PROGRAM ARGS... runs a program that must fail with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// eventually polls a condition, and reports whether it came to hold.
func eventually(holds func() bool) bool {
	tick, limit := time.NewTicker(40*time.Millisecond), time.After(waitLimit)
	defer tick.Stop()
	for !holds() {
		select {
		case <-tick.C:
		case <-limit:
			return false
		}
	}
	return true
}

func repoRoot(t testing.TB) string {
	t.Helper()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	return root
}
