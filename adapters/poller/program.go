package poller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/adapters/internal/group"
)

// Program returns a Probe that runs a program, never through a shell. It is good if that
// exits with 0 and, where there are bounds, prints one number that is within them.
func Program(path string, args []string, bounds Bounds) (Probe, error) {
	if _, err := exec.LookPath(path); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (string, error) {
		var stdout, stderr tail
		process := exec.CommandContext(ctx, path, args...)
		process.Stdout, process.Stderr, process.WaitDelay = &stdout, &stderr, 100*time.Millisecond
		process.Cancel = func() error { group.Interrupt(process.Process); return nil }
		err := group.Start(process)
		if err == nil {
			err = process.Wait()
			group.Kill(process.Process) // or each reading might leave a child behind
		}
		said := cmp.Or(stdout.lastLine(), stderr.lastLine())
		switch {
		case ctx.Err() != nil:
			return "", errors.New("the program did not end in time")
		case err != nil && said != "":
			return "", fmt.Errorf("%w: %s", err, cmp.Or(stderr.lastLine(), said))
		case err != nil:
			return "", err
		case !bounds.given():
			return cmp.Or(said, "exit status 0"), nil
		}
		printed := strings.TrimSpace(string(stdout))
		value, err := strconv.ParseFloat(printed, 64)
		if err != nil {
			return "", fmt.Errorf("the program must print one number, and printed %q", printed)
		}
		return bounds.judge(value, "")
	}, nil
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 4 << 10
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-kept, 0):]
	return len(p), nil
}

func (t *tail) lastLine() string {
	text := strings.TrimSpace(string(*t))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
