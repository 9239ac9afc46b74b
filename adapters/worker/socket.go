package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/events"
)

// A program reaches the engine through its worker, on a socket of its own. So it needs
// no address and no credentials, and can speak only of its own command.

const (
	socketVariable = "FOLDOUT_SOCKET"
	// checkpointPatience outlasts a failover or a restart of the daemon.
	checkpointPatience = time.Minute
	progressPatience   = 5 * time.Second
)

// ErrNoWorker is the error of Ask in a program that no worker has started.
var ErrNoWorker = errors.New("this works only inside the program of `foldout work --exec`")

// Ask has the worker that runs this program send a Checkpoint or a Progress for its
// command. For a checkpoint, only nil means that the program may go on.
func Ask(ctx context.Context, outcome events.Outcome, text string) error {
	socket := os.Getenv(socketVariable)
	if socket == "" {
		return ErrNoWorker
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return fmt.Errorf("the worker is gone: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var reply socketReply
	if err = json.NewEncoder(conn).Encode(events.Result{Outcome: outcome, Message: text}); err == nil {
		err = json.NewDecoder(conn).Decode(&reply)
	}
	if err != nil {
		return fmt.Errorf("the worker did not answer: %w", err)
	}
	if !reply.OK {
		return errors.New(reply.Error)
	}
	return nil
}

type socketReply struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
}

// serveSocket answers a program's questions until the listener is closed.
func (w *worker) serveSocket(ctx context.Context, listener net.Listener, cmd *events.Command) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			var question events.Result
			err := json.NewDecoder(io.LimitReader(conn, events.MaxMessageBytes)).Decode(&question)
			if err == nil {
				err = w.relay(ctx, cmd, question)
			}
			reply := socketReply{OK: err == nil}
			if err != nil {
				reply.Error = err.Error()
			}
			_ = json.NewEncoder(conn).Encode(reply) // a program that hears nothing does not go on
		}()
	}
}

func (w *worker) relay(ctx context.Context, cmd *events.Command, question events.Result) error {
	if question.Outcome == events.Progress {
		ctx, cancel := context.WithTimeout(ctx, progressPatience)
		defer cancel()
		return w.client.Progress(ctx, cmd, question.Message)
	}
	ctx, cancel := context.WithTimeout(ctx, checkpointPatience)
	defer cancel()
	for pause := firstPause / 4; ; pause *= 2 {
		err := w.client.Checkpoint(ctx, cmd)
		if err == nil || errors.Is(err, client.ErrGiveBack) {
			return err
		}
		if !wait.For(ctx, min(pause, 5*time.Second)) {
			return fmt.Errorf("%w: no engine has answered in %s: %w", client.ErrGiveBack, checkpointPatience, err)
		}
	}
}
