package transfer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
)

func serve(t *testing.T, produce func(context.Context, io.Writer) error) *nats.Conn {
	t.Helper()
	server, err := stream.StartServer(stream.ServerConfig{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	connect := func() *nats.Conn {
		nc, err := server.Connect()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(nc.Close)
		return nc
	}
	nc := connect()
	_, err = nc.Subscribe("q", func(request *nats.Msg) { _ = Send(t.Context(), nc, request.Reply, produce) })
	if err := errors.Join(err, nc.Flush()); err != nil {
		t.Fatal(err)
	}
	return connect()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestLargeAnswerArrivesWholeBeforeItsError(t *testing.T) {
	want := bytes.Repeat([]byte("0123456789"), 1<<20)
	nc := serve(t, func(_ context.Context, w io.Writer) error {
		_, err := w.Write(want)
		return errors.Join(err, errors.New("then it\nfailed"))
	})
	var got bytes.Buffer
	err := Receive(t.Context(), nc, "q", nil, &got)
	if err == nil || err.Error() != "then it\nfailed" || !bytes.Equal(got.Bytes(), want) {
		t.Fatalf("got %d of %d bytes, then %v", got.Len(), len(want), err)
	}
}

func TestSenderWaitsForTheReceiverAndNoticesItLeave(t *testing.T) {
	var frames atomic.Int64
	ended := make(chan error)
	nc := serve(t, func(_ context.Context, w io.Writer) error {
		for {
			if _, err := w.Write(make([]byte, frameBytes)); err != nil {
				ended <- err
				return err
			}
			frames.Add(1)
		}
	})
	err := Receive(t.Context(), nc, "q", nil, writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe }))
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Fatalf("receiver got %v", err)
	}
	// The sender's buffer holds one frame beyond the window.
	if err := <-ended; !errors.Is(err, errAbandoned) || frames.Load() > window+1 {
		t.Fatalf("sender got %v after %d frames", err, frames.Load())
	}
}

func TestNobodyListens(t *testing.T) {
	if err := Receive(t.Context(), serve(t, nil), "other", nil, io.Discard); !errors.Is(err, nats.ErrNoResponders) {
		t.Fatalf("got %v", err)
	}
}
