package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// OpenData reads a fleet from a data folder that no daemon holds. Other readers
// and daemons wait until the returned function is called.
//
// If the journal is lost, corrupt or behind, and the folder holds the streams,
// it catches up from them first. Nothing is decided and no socket is opened.
// If they are damaged but the journal can be read, the returned function fails
// with ErrStale.
func OpenData(ctx context.Context, dataDir, fleet string) (Source, func() error, error) {
	if err := events.CheckToken(fleet); err != nil {
		return Source{}, nil, fmt.Errorf("the fleet's name %w", err)
	}
	dir := folder(dataDir)
	hasStreams := stream.Stored(dir.streams(), fleet)
	if _, err := os.Stat(JournalDir(dataDir, fleet)); errors.Is(err, os.ErrNotExist) && !hasStreams {
		return Source{}, nil, fmt.Errorf("%s holds no data of fleet %q: check the folder and the fleet's name", dataDir, fleet)
	}
	lock, err := dir.holdFiles(ctx)
	if err != nil {
		return Source{}, nil, err
	}
	r := newReplica(fleet, dir, nil, slog.New(slog.DiscardHandler))
	release := func() error { return errors.Join(r.closeJournal(), lock.Close()) }

	err = r.openReadOnly(ctx)
	lost := errors.Is(err, journal.ErrNotFound) || errors.Is(err, journal.ErrCorrupt)
	if hasStreams && (lost || err == nil && !dir.isLevel(fleet, r.state.Position().Record)) {
		err = r.offline(ctx, r.catchUp)
		if h := asHalt(err); h != nil && r.readable() {
			return r.source(), func() error { return errors.Join(fmt.Errorf("%w: %w", ErrStale, haltOf(fleet, h)), release()) }, nil
		}
	}
	if err != nil {
		return Source{}, nil, errors.Join(err, release())
	}
	return r.source(), release, nil
}

func (r *replica) openReadOnly(ctx context.Context) (err error) {
	r.journal, err = whileBusy(ctx, readerWait, journal.ErrLocked, func() (*journal.Journal, error) { return journal.OpenReadOnly(r.journalDir()) })
	if err != nil {
		return err
	}
	return r.reload()
}

// offline runs a task with the journal open for writing and the folder's own
// streams at hand. The caller holds the folder.
func (r *replica) offline(ctx context.Context, task func(context.Context) error) error {
	if err := r.closeJournal(); err != nil {
		return err
	}
	return r.folder.withStreams(r.name, func(streams *stream.Fleet) error {
		r.streams = streams
		err := r.rebuildIfCorrupt(ctx, r.open(ctx))
		if err == nil {
			err = task(ctx)
		}
		if h := asHalt(err); h != nil {
			return h
		}
		return err
	})
}

func (r *replica) catchUp(ctx context.Context) error {
	if _, err := r.follow(ctx); err != nil {
		return err
	}
	if err := r.align(ctx); err != nil {
		return err
	}
	return r.markIfLevel(ctx)
}

func (f folder) withStreams(fleet string, use func(*stream.Fleet) error) error {
	server, err := stream.StartServer(stream.ServerConfig{Dir: f.streams()})
	if err != nil {
		return err
	}
	defer server.Close()
	nc, err := server.Connect()
	if err != nil {
		return err
	}
	defer nc.Close()
	streams, err := stream.Open(nc, fleet)
	if err != nil {
		return err
	}
	return use(streams)
}

// TrimData is Trim for a data folder that holds the streams, and that no daemon holds.
func TrimData(ctx context.Context, dataDir, fleet string, req TrimRequest) (report *TrimReport, err error) {
	lock, err := folder(dataDir).holdStreams(ctx, fleet)
	if err != nil {
		return nil, err
	}
	r := newReplica(fleet, folder(dataDir), nil, slog.New(slog.DiscardHandler))
	err = r.offline(ctx, func(ctx context.Context) (err error) {
		if err = r.catchUp(ctx); err == nil {
			report, err = r.trim(ctx, req)
		}
		return err
	})
	return report, errors.Join(err, r.closeJournal(), lock.Close())
}

func (f folder) holdStreams(ctx context.Context, fleet string) (io.Closer, error) {
	if err := events.CheckToken(fleet); err != nil {
		return nil, fmt.Errorf("the fleet's name %w", err)
	}
	if !stream.Stored(f.streams(), fleet) {
		return nil, fmt.Errorf("%s holds no streams of fleet %q: check the folder and the fleet's name, or name the NATS server with --nats", f, fleet)
	}
	return f.holdFiles(ctx)
}
