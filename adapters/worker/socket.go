package worker

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/events"
)

// A program reaches the engine through its worker, on a loopback port of its own. So it
// needs no credentials for NATS, and can speak only of its own command.

const (
	// socketVariable holds KEY@ADDRESS. The key keeps the host's other users out.
	socketVariable = "FOLDOUT_WORKER"
	// checkpointTimeout outlasts a failover or a restart of the daemon.
	checkpointTimeout = time.Minute
	progressTimeout   = 5 * time.Second
)

// ErrNoWorker is the error of Ask in a program that no worker has started.
var ErrNoWorker = errors.New("this works only inside the program of `foldout work --exec`")

// Ask has the worker that runs this program send a Checkpoint or a Progress for its
// command. For a checkpoint, only nil means that the program may go on.
func Ask(ctx context.Context, outcome events.Outcome, text string) error {
	key, address, found := strings.Cut(os.Getenv(socketVariable), "@")
	if !found {
		return ErrNoWorker
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("the worker is gone: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var reply socketReply
	if err = json.NewEncoder(conn).Encode(socketRequest{key, outcome, text}); err == nil {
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

type socketRequest struct {
	Key     string         `json:"key"`
	Outcome events.Outcome `json:"outcome"`
	Message string         `json:"message"`
}

type socketReply struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
}

// listen answers a program's questions until ctx ends. It returns the variable that leads the program here.
func (w *worker) listen(ctx context.Context, cmd *events.Command) (variable string, _ error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	key := rand.Text()
	go w.serveSocket(ctx, listener, key, cmd)
	return socketVariable + "=" + key + "@" + listener.Addr().String(), nil
}

func (w *worker) serveSocket(ctx context.Context, listener net.Listener, key string, cmd *events.Command) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			var question socketRequest
			if json.NewDecoder(io.LimitReader(conn, events.MaxMessageBytes)).Decode(&question) != nil || subtle.ConstantTimeCompare([]byte(question.Key), []byte(key)) != 1 {
				return
			}
			err := w.relay(ctx, cmd, question)
			reply := socketReply{OK: err == nil}
			if err != nil {
				reply.Error = err.Error()
			}
			_ = json.NewEncoder(conn).Encode(reply) // a program that hears nothing does not go on
		}()
	}
}

func (w *worker) relay(ctx context.Context, cmd *events.Command, question socketRequest) error {
	if question.Outcome == events.Progress {
		ctx, cancel := context.WithTimeout(ctx, progressTimeout)
		defer cancel()
		return w.client.Progress(ctx, cmd, question.Message)
	}
	ctx, cancel := context.WithTimeout(ctx, checkpointTimeout)
	defer cancel()
	backoff := wait.Backoff{First: firstPause / 4, Longest: 5 * time.Second}
	for {
		err := w.client.Checkpoint(ctx, cmd)
		if err == nil || errors.Is(err, client.ErrGiveBack) {
			return err
		}
		if !backoff.Wait(ctx) {
			return fmt.Errorf("%w: no engine has answered in %s: %w", client.ErrGiveBack, checkpointTimeout, err)
		}
	}
}
