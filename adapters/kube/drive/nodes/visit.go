package nodes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/events"
)

const (
	// The pauses between looks at what is awaited grow from the first to the longest.
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
	// progressEvery keeps a long wait from filling the history.
	progressEvery = 10 * time.Second
)

// A visit is this process's work on one node, for one command or request.
type visit struct {
	*Driver
	node, owner string
	pool        *pool
	// cmd is nil for a request, and stop for a command.
	cmd  *events.Command
	stop context.CancelFunc
	// mark is as this visit last read or wrote it, and nil before the cordon.
	mark *mark
	// address is the node's own, for the action.
	address string
	// found holds the UIDs of the pods that the drain began with.
	found map[string]bool
	// lastVerdict is that of the last health check to fail.
	lastVerdict error
}

// A refusal says why a node is given back as it was found, to be tried later.
type refusal string

// A failure says why a node may be broken. It stays cordoned.
type failure string

func (r refusal) Error() string { return string(r) }
func (f failure) Error() string { return string(f) }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

var (
	errUnmarked  = errors.New("the node is gone, or has lost foldout's annotation")
	errOvertaken = errors.New("another driver is at work on the node")
)

// isFinal reports whether looking again would not change an error.
func isFinal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	_, broken := errors.AsType[failure](err)
	return refused || broken || errors.Is(err, errUnmarked) || errors.Is(err, errOvertaken)
}

// shortenMiddle leaves room for the advice that follows a note, in the part of a message that `why` shows.
func shortenMiddle(text string) string {
	const most = 800
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most/4]+" … "+text[len(text)-most*3/4:], "")
}

// read returns the node, if it still has this visit's mark.
func (v *visit) read(ctx context.Context) (*corev1.Node, error) {
	n, err := v.api.node(ctx, v.node)
	if err != nil {
		return nil, v.explainAbsence(err)
	}
	return n, v.stillMarked(n)
}

// explainAbsence believes only the watch that a node is gone, since a proxy may say so too.
func (v *visit) explainAbsence(err error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if _, seen := v.seen[v.node]; !seen && apierrors.IsNotFound(err) {
		return errUnmarked
	}
	return err
}

func (v *visit) stillMarked(n *corev1.Node) error {
	switch m := markOf(n); {
	case m == nil:
		return errUnmarked
	case m.Owner != v.mark.Owner || m.Step != v.mark.Step || !m.Since.Equal(v.mark.Since):
		return errOvertaken
	}
	return nil
}

// edit changes the node only if its mark is as this visit knows it. So of two drivers, one takes each step.
func (v *visit) edit(ctx context.Context, change func(*corev1.Node, *mark) error) error {
	var next mark
	err := v.api.editNode(ctx, v.node, func(n *corev1.Node) error {
		if err := v.stillMarked(n); err != nil {
			return err
		}
		next = *v.mark
		return change(n, &next)
	})
	if err == nil {
		v.mark = &next
	}
	return v.explainAbsence(err)
}

// enter records the next step. Check, which may be nil, can object to the node as it is at that moment.
func (v *visit) enter(ctx context.Context, next step, note string, check func(*corev1.Node) error) error {
	return v.edit(ctx, func(n *corev1.Node, m *mark) error {
		if m.enter(n, next, shortenMiddle(note)); check == nil {
			return nil
		}
		return check(n)
	})
}

// release deletes the Jobs, and then has undo take the mark off the node.
func (v *visit) release(ctx context.Context, undo func(*mark, *corev1.Node)) error {
	if _, err := v.read(ctx); err != nil {
		return err
	}
	if err := v.api.deleteJobs(ctx, v.mark); err != nil {
		return err
	}
	return v.edit(ctx, func(n *corev1.Node, m *mark) error {
		undo(m, n)
		return nil
	})
}

// await calls look until it returns nil or a final error. Any other error is what is being waited
// for. Once the time is up, that is returned in the words of late. Look is called at least
// once, so a driver that comes back after the deadline still sees what has happened meanwhile.
func (v *visit) await(ctx context.Context, deadline *time.Time, look func() error, late func(cause error) error) error {
	said, quietUntil := "", time.Now().Add(time.Second)
	backoff := wait.Backoff{First: firstPause, Longest: longestPause, Factor: 1.5}
	for {
		err := look()
		switch now := time.Now(); {
		case err == nil || isFinal(err):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case now.After(*deadline):
			return late(err)
		case err.Error() != said && now.After(quietUntil):
			said, quietUntil = err.Error(), now.Add(progressEvery)
			v.progress(ctx, "waiting: "+said)
		}
		if !backoff.Wait(ctx) {
			return ctx.Err()
		}
	}
}

// deadline returns when the present step will have lasted too long.
func (v *visit) deadline(timeout events.Duration) *time.Time {
	return new(v.mark.Since.Add(timeout.Std()))
}

// progress is for people, so the work goes on without it.
func (v *visit) progress(ctx context.Context, text string) {
	if v.log.Info(text, "node", v.node); v.cmd == nil {
		return
	}
	if v.mark != nil {
		text = string(v.mark.Step) + ", " + text
	}
	ctx, cancel := context.WithTimeout(ctx, longestPause)
	defer cancel()
	_ = v.client.Progress(ctx, v.cmd, text)
}

// catchUp returns once the engine can know of the node's last change.
func (v *visit) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return v.mirror.CatchUpNode(ctx, v.node)
}
